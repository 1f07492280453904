/* One unit's line program, decoded. */
#pragma once

#include "symbols/dwarf/spans.h"
#include "symbols/dwarf/unit.h"

struct table_row {
	uint64_t address;
	uint32_t line;
	unsigned file : 29;
	unsigned is_stmt : 1, prologue_end : 1;
	unsigned ends_sequence : 1; /* such a row has only an address */
};

/* Rows in order of address, followed by the one that ends them. */
struct sequence {
	const struct table_row *rows;
	size_t count;
};

struct line_table;

/* Reads only the header. Null, which the other functions accept, if the unit has no lines. */
struct line_table *line_table_of(struct unit *unit);
void line_table_destroy(struct line_table *table);
/* Frees the rows, which are decoded again if they are wanted. */
void line_table_forget_rows(struct line_table *table);

/* File numbers are below this, though not all of them need be in use. */
size_t line_table_file_count(struct line_table *table);
/* The name as it is stored, which is cheaper than the whole; both give null for a bad number. */
const char *line_table_file_name(struct line_table *table, uint64_t number);
const struct source_file *line_table_file(struct line_table *table, uint64_t number);

/* Every row of live code, one sequence after another. */
const struct table_row *line_table_rows(struct line_table *table, size_t *count);
/* The sequence that covers `address`; without rows if there is none. */
struct sequence line_table_sequence(struct line_table *table, uint64_t address);

/* `name` within `directory`, which may be null, unless it is absolute. Free it. */
char *source_path_join(const char *directory, const char *name);
