/* Breakpad symbol files. Their addresses are offsets from the start of the module. */
#pragma once

#include "support/text.h"
#include "symbols/place.h"

struct symbol_file;
/* Those that a store has looked for. */
struct symbol_files;

/* The store provides these: where it keeps them, and where it sends warnings. */
struct symbol_files **store_symbol_files(struct store *store);
const struct reporter *store_reporter(const struct store *store);

/* These two accept null. Forgetting makes the store look again; open files stay valid. */
void symbol_files_forget(struct symbol_files *files);
void symbol_files_destroy(struct symbol_files *files);

/*
 * Looks for NAME/ID/NAME.sym under the debug file directories, with any NAME. The file lives as
 * long as the store. Null if there is none.
 */
struct symbol_file *breakpad_of_module(struct module *module);
/* The target address from which its symbol file counts; false if that cannot be told. */
bool breakpad_base(struct module *module, const struct symbol_file *file, uint64_t *base);

enum {
	BREAKPAD_HASH_SIZE = 16,
};

/* What Breakpad takes for the build ID of a file that has none: a hash of its first page of code.
 */
struct bytes breakpad_hash(struct binary *binary, uint8_t hash[static BREAKPAD_HASH_SIZE]);
/* Appends the ID by which Breakpad knows a build ID. */
void breakpad_format_id(struct bytes build_id, struct text *text);

/* Names an offset; false if no function covers it. `base` is the module's start in the file. */
bool breakpad_places(struct symbol_file *file, uint64_t base, uint64_t offset,
		     struct places *places);
/* The same for a target address. */
bool breakpad_module_places(struct module *module, uint64_t address, struct places *places);
