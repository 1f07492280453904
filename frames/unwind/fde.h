/* Finds and parses the entries of .eh_frame and .debug_frame. Addresses are the file's own. */
#pragma once

#include "frames/unwind/row.h"

/* A cursor that knows where its bytes are loaded, for pointers that are relative to themselves. */
struct pointer_reader {
	struct cursor cursor;
	uint64_t address; /* of `cursor.start` */
	uint8_t word_size;
};

/* Over up to `size` bytes that the binary loads at `address`. */
struct pointer_reader pointer_reader_at(struct binary *binary, uint64_t address, uint64_t size);
/* Reads a pointer in a DW_EH_PE_ encoding. Indirection is not followed, and zero stays zero. */
uint64_t pointer_read(struct pointer_reader *reader, uint8_t encoding);

/* A function's entry, with what it shares with others. */
struct fde {
	struct span range;
	struct pointer_reader common_program, program;
	uint64_t code_factor, data_factor; /* the second is signed, and wraps */
	uint64_t return_column;
	uint64_t lsda; /* 0 if it has none */
	uint8_t address_encoding, lsda_encoding;
	bool augmented, signal_frame;
};

enum frame_section {
	EH_FRAME,
	DEBUG_FRAME,
};

/* Gives null, or a clause that says why there is no entry for `address`. */
const char *fde_find(struct binary *binary, enum frame_section section, uint64_t address,
		     struct fde *fde);
/* A section's entries are numbered in the order of their addresses. */
size_t fde_count(struct binary *binary, enum frame_section section);
uint64_t fde_start(struct binary *binary, enum frame_section section, size_t number);
