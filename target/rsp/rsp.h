/* GDB's remote serial protocol as a target. */
#pragma once

#include "support/text.h"
#include "target/live.h"

enum rsp_choice {
	RSP_AUTO,
	RSP_ON,
	RSP_OFF,
};

struct rsp_options {
	int timeout_seconds; /* of silence from the stub; 0 for no limit */
	int baud;            /* 0 leaves a serial device's speed as it is */
	int no_ack;          /* enum rsp_choice; auto is on except over a serial device */
	int pipeline;        /* enum rsp_choice; auto is on for Linux stubs in no-ack mode */
	bool debug;          /* pass every packet to `trace` */
	char *exec_file;     /* the program that an extended stub runs; or null */
	bool extended;
	int socket;              /* used, and closed, in place of a null address */
	const struct arch *arch; /* the program's, for a stub that does not say; or null */

	/* Either may be null. The text is untrusted. */
	void (*console)(void *context, const char *text);
	void (*trace)(void *context, const char *line);
	void *context;

	/* Optional: the address of one of the program's symbols, for a bare-metal stub. */
	bool (*find_symbol)(void *context, const char *name, uint64_t *address);
	void *symbol_context;
};

/*
 * `address` is HOST:PORT, a Unix socket, a serial device, or "| COMMAND". `options` and `reporter`
 * must outlive the target. An extended stub may give a target with no threads yet.
 */
[[nodiscard]] struct error *rsp_connect(const char *address, const struct rsp_options *options,
					const struct reporter *reporter, struct target **target);

/* The rest take a TARGET_REMOTE. */

bool rsp_is_running(struct target *target);
/* Makes target_destroy leave the program with the stub, stopped as it is. */
void rsp_leave_stopped(struct target *target);
/* Lets the stub ask for symbols again, as it did on connecting; due when the program changes. */
void rsp_offer_symbols(struct target *target);
/* Runs one of the stub's own commands, whose output goes to the console. */
[[nodiscard]] struct error *rsp_monitor(struct target *target, const char *command);
/* Sends any packet and appends its reply. */
[[nodiscard]] struct error *rsp_send_packet(struct target *target, const char *packet,
					    struct text *reply);

struct memory_region {
	uint64_t start, end;
	enum {
		REGION_RAM,
		REGION_ROM,
		REGION_FLASH
	} kind;
	uint64_t block_size; /* what flash erases at a time */
};

/* The stub's memory map, sorted and disjoint; there may be none. */
const struct memory_region *rsp_memory_map(struct target *target, size_t *count);

struct load_piece {
	uint64_t address;
	struct bytes contents;
};

/* Writes to RAM and flash alike. What shares a flash block with a piece keeps its contents. */
[[nodiscard]] struct error *rsp_load(struct target *target, const struct load_piece *pieces,
				     size_t count);
/* Whether the target holds these bytes, by the stub's checksum where it has one. */
[[nodiscard]] struct error *rsp_compare(struct target *target, struct load_piece piece, bool *same);
