/* A frame, or a place in code at rest, as its variables see it. */
#pragma once

#include "frames/eval/block.h"
#include "frames/eval/contents.h"

/* What is remembered about one address in a binary. */
struct code {
	uint64_t address; /* the file's */
	struct die *innermost, *subprogram;
	struct die *call_site; /* of the call that ends after `address` */
	bool sought_call_site;
	struct bytes frame_base;
	struct die *frame_base_owner; /* Null if there is no frame base here */
	int base_register;            /* if the frame base is just a register */
	uint64_t entry;               /* of the subprogram */
	uint64_t body;                /* where its prologue ends; 0 until that is known */
	int8_t moves_sp; /* whether SP is not where the body has it; -1 until that is known */
};

/* Valid until the target is written to or runs. */
struct site {
	struct scope *scope;
	struct trace *trace; /* Null without a frame */
	struct source_frame frame;
	struct module *module; /* may be null */
	struct code *code;     /* Null without debugging information */
	struct die *function;  /* the subprogram or inlined copy; may be null */
	bool has_regs;
	struct regs regs;
};

/* False if there is no such frame; the site is then one of no code. */
bool site_of_frame(struct scope *scope, size_t level, struct site *site);
/* The scope's frame, else its address. */
void site_of_scope(struct scope *scope, struct site *site);
/* The innermost block of the site's function. die_parent leads from it to the function. */
struct die *site_block(const struct site *site);

/* The register that DWARF means by `reg` for a value that reaches `bits` into it. */
int register_holding(const struct arch *arch, int reg, uint64_t bits);
struct register_home site_register_home(struct site *site, int reg);
/* Gives how many leading bytes of a register are known. `buffer` has room for any. */
size_t site_read_register(struct site *site, int reg, uint8_t *buffer);
/* The same, for one that the compiler's description names, which may outlast a call by its word. */
size_t site_read_described_register(struct site *site, int reg, uint8_t *buffer);
[[nodiscard]] struct error *site_write_register(struct site *site, int reg, const uint8_t *data);
bool site_frame_base(struct site *site, uint64_t *address);
/* Clang counts from a register, whether or not the frame that it is to point to stands. */
bool site_base_holds(struct site *site, int reg, uint64_t value);
/* Whether the epilogue has given a register back to the caller, which compilers fail to note. */
bool site_has_restored(struct site *site, int reg);
/* Whether it was stopped in its prologue; `however_long` takes in all that may be part of it. */
bool site_in_prologue(struct site *site, bool however_long);

/* The call that the site is in, if the compiler recorded it. */
struct die *site_call(struct site *site);

/* How to read a variable at one address. */
struct binding {
	struct die *die;
	const char *name;
	struct type *type;
	struct bytes location;
	struct die *owner; /* of the location; null if it has none here */
	bool moves;        /* its location depends on the address */
};

struct binding site_bind(const struct site *site, struct die *variable);
/* Never null: a value that cannot be located holds the reason. */
struct value *site_value(struct site *site, const struct binding *binding);
/* Reads the pieces at once. `owner` is as in a binding. */
struct value *site_gather(struct site *site, struct type *type, struct pieces pieces,
			  struct die *owner);
/* Evaluates an expression of the entry `owner` for its value. */
bool site_compute(struct site *site, struct die *owner, struct bytes code, struct operand *value);

/* The register that a parameter arrived in, if it was one; else NO_REGISTER. */
int site_entry_register(struct site *site, struct die *parameter);
/*
 * What the caller says it passed in `reg`, or with NO_REGISTER as `parameter`; with `pointee`, what
 * that pointed to. Fills up to OPERAND_BYTES_MAX bytes, and gives how many; 0 if it is unknown.
 */
size_t site_entry_value(struct site *site, int reg, struct die *parameter, bool pointee,
			uint8_t *buffer);

/* `name@entry`. */
struct value *parameter_on_entry(struct site *site, struct die *die);

/* The piece that says what a pointer which was optimized out points to; or null. */
const struct piece *implicit_piece(const struct value *pointer);
/* What lies `offset` past a pointer that was optimized out; null if it is not such a pointer. */
struct value *implicit_pointee(struct scope *scope, struct value *pointer, uint64_t offset);
/* Turns the address of an object into that of its virtual base. */
[[nodiscard]] struct error *locate_member(struct scope *scope, struct die *member,
					  uint64_t *address);
/* Where the scope's thread has the byte at `offset` in a module's thread-local block. */
[[nodiscard]] struct error *locate_thread_local(struct scope *scope, struct module *module,
						uint64_t offset, uint64_t *address);
