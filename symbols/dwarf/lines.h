/* Line tables. Addresses are the file's own; source files live as long as the binary. */
#pragma once

#include "support/vec.h"
#include "symbols/dwarf/die.h"

struct line_row {
	uint64_t address;
	uint64_t end; /* the next higher address that has a row; never equal to `address` */
	const struct source_file *file;
	unsigned line; /* 0 for code that belongs to no line */
	bool is_stmt, prologue_end;
};

typedef VEC(struct line_row) line_rows;

/* The row that covers `address`, as GDB picks it: of those at one address, the last statement. */
bool lines_at(struct binary *binary, uint64_t address, struct line_row *row);
/* The last row at that address: the line that the instruction itself was compiled from. */
bool lines_of_instruction(struct binary *binary, uint64_t address, struct line_row *row);
/* Appends every row that starts in a range of one function, by address; several may share one. */
void lines_in_range(struct binary *binary, uint64_t start, uint64_t end, line_rows *rows);
/*
 * Appends the statement rows of `line` in the source files that match `file`. If `or_later` and
 * there are none, those of the nearest later line that has some.
 */
void lines_of_source(struct binary *binary, const char *file, unsigned line, bool or_later,
		     line_rows *rows);
/* Where `break` stops in a subprogram: past its prologue if the lines tell, else at its entry. */
uint64_t lines_after_prologue(struct die *function);

/* Whether `wanted` is the file's name, its path or a trailing part of it, in whole components. */
bool source_file_matches(const struct source_file *file, const char *wanted);
/* Return false to stop. */
typedef bool source_visitor(void *context, const struct source_file *file);
/* Visits the files of every line table, so some repeatedly; false if stopped or interrupted. */
bool lines_each_file(struct binary *binary, source_visitor *visit, void *context);
/* The same, for those that match `file`. */
bool lines_each_match(struct binary *binary, const char *file, source_visitor *visit,
		      void *context);
