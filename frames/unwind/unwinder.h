/* What the parts of the unwinder share. */
#pragma once

#include "disasm/code.h"
#include "frames/unwind/stack.h"

struct unwinder {
	struct space *space;
	unsigned generation; /* of the space, when the rest was learnt */
	struct decoder *decoder;
	uint8_t methods[METHOD_COUNT]; /* in the order tried */
	int method_count;

	struct code code;
	struct map spots[18];    /* of callers; of interrupted frames, by their flags */
	struct map pads;         /* landing pads, by the address of the call */
	struct map leads;        /* answers of call_leads_to */
	struct arena rows;       /* frames point at these */
	bool read_volatile_code; /* from no file, so it may differ at the next stop */
	uint8_t fetched[INSTRUCTION_BYTES_MAX];
};

/* What code analysis made of a place. */
struct analysis {
	const struct row *row; /* Null if nothing */
	const char *doubt;     /* Null if proved */
	bool done;
	bool returns;       /* it was found by following the code to a return */
	bool is_particular; /* to the frame that it was made for */
	uint64_t sp;        /* of the frame that it was made for */
	uint64_t known;     /* the registers that it could draw on */
};

enum answer : uint8_t {
	ANSWER_NONE,
	ANSWER_YES,
	ANSWER_NO,
};

/* What holds for every frame at one PC. */
struct spot {
	struct module *module; /* may be null */
	bool is_code;
	bool is_readable; /* its instructions are */
	bool is_trampoline;
	bool ends_coroutine;            /* it is returned to, though it follows no call */
	const struct instruction *call; /* that returns here; null for an interrupted frame */

	enum answer starts_thread, follows_from_entry;
	struct table_entry {
		bool asked;
		bool checked; /* against the code */
		const struct row *row;
		const char *why_not;
	} cfi, exidx, breakpad;
	struct analysis analysis;
};

/* A frame with its registers, as the walk holds it. */
struct foothold {
	struct frame frame;
	struct regs regs;
	struct spot *spot;
	struct thread *thread;
	uint64_t pointer; /* the PC as it was found, with its low and high bits */
	uint8_t granules; /* AArch64's VG, or one of the two values below */
};

enum {
	GRANULES_AS_THREAD, /* no frame below has changed it; it is read only if a rule needs it */
	GRANULES_LOST = UINT8_MAX,
};

/* Drops what was learnt about modules that are gone. */
void unwinder_refresh(struct unwinder *unwinder);
struct code_source unwinder_code_source(struct unwinder *unwinder);
bool unwinder_uses(const struct unwinder *unwinder, enum method method);
const struct row *unwinder_keep_row(struct unwinder *unwinder, const struct row *row);
/* Null for a null module, or one without that section. */
const struct section *module_section_at(struct module *module, uint64_t address);
/* The extent of the symbol or unwind entry that covers an address. */
bool unwinder_known_function(struct unwinder *unwinder, uint64_t address, struct span *bounds,
			     bool *is_entry);

/* A return address without its pointer-authentication bits. */
uint64_t without_signature(const struct space *space, uint64_t pointer);
/* Completes a foothold whose registers, `isa` and `interrupted` are set. */
void foothold_settle(struct unwinder *unwinder, struct foothold *here);
/* The instruction that a frame is in the middle of: its call, or the next to run. */
struct code_point foothold_point(const struct foothold *here);
/* The flags of an interrupted frame, in the form of condition_holds; 0 if unknown. */
uint16_t foothold_flags(const struct unwinder *unwinder, const struct foothold *here);
/* One of a frame's general registers, or AArch64's VG; false if it is not known. */
bool foothold_register(struct space *space, const struct foothold *here, int reg, uint64_t *value);
/* The call that a frame, which may be null, is in; or null. */
const struct instruction *frame_call(struct unwinder *unwinder, const struct frame *frame);
/* Reads target memory, for instruction_execute. */
bool unwinder_read(void *unwinder, uint64_t address, size_t size, uint64_t *value);
