/* An architecture, then the records that follow a symbol file's MODULE line. */
#include "frames/unwind/breakpad.h"
#include "symbols/breakpad/records.h"
#include "tests/fuzz/fuzz.h"

enum {
	RECORDS_VISITED_MAX = 16,
};

static void visit(struct symbol_file *file, const struct arch *arch, const records *list)
{
	for (size_t i = 0; i < 2 * MIN(list->count, RECORDS_VISITED_MAX); i++) {
		const struct record *record = &list->items[i / 2];
		uint64_t offset = record->key + i % 2 * (record->size - 1);
		struct places places;
		struct row row;
		AUTO_TEXT struct text text = {};
		breakpad_places(file, 0, offset, &places);
		if (!symbol_file_row(file, arch, offset, &row))
			for (int rule = 0; rule < row.count; rule++)
				rule_format(arch, &row.rules[rule], &text);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over((struct bytes){data, size});
	const struct arch *arch = fuzz_arch(&input);
	AUTO_TEXT struct text text = {};
	text_printf(&text, "MODULE Linux any %033d name\n", 0);
	text_append(&text, input.at, cursor_left(&input));
	text_add_char(&text, '\n');
	struct symbol_file *file;
	const char *path = fuzz_file((struct bytes){(const uint8_t *)text.data, text.length});
	if (!succeeded(symbol_file_open(path, (struct bytes){(const uint8_t *)"", 1}, &file)))
		return 0;
	visit(file, arch, &file->functions);
	visit(file, arch, &file->publics);
	visit(file, arch, &file->frames);
	symbol_file_destroy(file);
	return 0;
}
