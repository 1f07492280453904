/* The text of a symbol file: an index of its records, whose bodies are read on demand. */
#pragma once

#include "support/map.h"
#include "support/vec.h"
#include "symbols/breakpad/breakpad.h"

struct record {
	uint64_t key; /* an address, or the number of a file or inlined function */
	uint64_t size;
	size_t rest; /* where its line goes on, after the numbers */
};

/* Sorted by key. */
typedef VEC(struct record) records;

struct symbol_file {
	struct bytes contents;
	records functions, publics, frames, files, origins;
	uint64_t link_address; /* of the module's start, if the file gives one */
	struct map named;      /* the look-ups made so far */
	struct arena arena;
};

/* Refuses a file that is not for this build ID. */
[[nodiscard]] struct error *symbol_file_open(const char *path, struct bytes build_id,
					     struct symbol_file **file);
/* Accepts null. */
void symbol_file_destroy(struct symbol_file *file);

/* The last record with a key of at most `key`; or null. */
const struct record *record_before(const records *list, uint64_t key);
/* The record whose range holds `offset`; or null. */
const struct record *record_covering(const records *list, uint64_t offset);
/* The text from the rest of a record's line to the end of the file. */
struct cursor record_text(const struct symbol_file *file, const struct record *record);

/* Takes a line, without its ending or the spaces before that. */
struct cursor record_line(struct cursor *text);
/* Takes a word and the spaces after it; it is empty at the end of the line. */
struct bytes record_word(struct cursor *line);
/* Takes the next word if it is `word`. */
bool record_keyword(struct cursor *line, const char *word);
/* Takes a word that is a number, perhaps negative; any other word fails the cursor. */
uint64_t record_number(struct cursor *line, unsigned radix);
