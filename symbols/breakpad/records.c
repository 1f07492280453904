#include "symbols/breakpad/records.h"

#include "support/file.h"

#include <ctype.h>
#include <strings.h>

struct cursor record_line(struct cursor *text)
{
	const uint8_t *end = memchr(text->at, '\n', cursor_left(text));
	struct cursor line = cursor_slice(text, (size_t)((end ? end : text->end) - text->at));
	cursor_take(text, end != nullptr);
	while (cursor_left(&line) && isspace(line.end[-1]))
		line.end--;
	return line;
}

struct bytes record_word(struct cursor *line)
{
	struct bytes word = {line->at, 0};
	for (; line->at < line->end && *line->at != ' '; line->at++)
		word.size++;
	while (line->at < line->end && *line->at == ' ')
		line->at++;
	return word;
}

bool record_keyword(struct cursor *line, const char *word)
{
	if (!cursor_left(line) || *line->at != (uint8_t)*word)
		return false;
	struct cursor rest = *line;
	struct bytes found = record_word(&rest);
	if (found.size != strlen(word) || memcmp(found.data, word, found.size) != 0)
		return false;
	*line = rest;
	return true;
}

uint64_t record_number(struct cursor *line, unsigned radix)
{
	struct bytes word = record_word(line);
	bool negative = word.size > 1 && word.data[0] == '-', valid = word.size > 0;
	uint64_t value = 0;
	for (size_t i = negative; i < word.size; i++) {
		int digit = word.data[i];
		valid &= isdigit(digit) || (radix == 16 && isxdigit(digit));
		value = value * radix + (isdigit(digit) ? digit - '0' : (digit & 7) + 9);
	}
	if (!valid)
		cursor_fail(line);
	return negative ? -value : value;
}

struct bytes breakpad_hash(struct binary *binary, uint8_t hash[static BREAKPAD_HASH_SIZE])
{
	enum {
		HASHED_BYTES = 4096
	};
	struct bytes code = {};
	const struct section *section = binary_section(binary, ".text");
	/* Breakpad takes whole blocks, even past the section's end. */
	if (section)
		code = binary_file_range(binary, section->offset,
					 (MIN(section->size, HASHED_BYTES) + 15) / 16 * 16);
	memset(hash, 0, BREAKPAD_HASH_SIZE);
	for (size_t i = 0; i < code.size; i++)
		hash[i % BREAKPAD_HASH_SIZE] ^= code.data[i];
	return (struct bytes){hash, BREAKPAD_HASH_SIZE};
}

void breakpad_format_id(struct bytes build_id, struct text *text)
{
	/* The first 16 bytes are read as a little-endian GUID, and an age of 0 follows. */
	static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
	for (size_t i = 0; i < COUNT_OF(order); i++)
		text_printf(text, "%02X", order[i] < build_id.size ? build_id.data[order[i]] : 0);
	text_add_char(text, '0');
}

static bool starts_alike(struct bytes word, const struct text *text)
{
	return !strncasecmp((const char *)word.data, text_string(text),
			    MIN(word.size, text->length));
}

static struct error *check_header(struct cursor text, struct bytes build_id)
{
	AUTO_TEXT struct text id = {}, code_id = {};
	breakpad_format_id(build_id, &id);
	text_add_hex(&code_id, build_id.data, build_id.size);
	struct cursor line = record_line(&text);
	if (!record_keyword(&line, "MODULE") && !record_keyword(&line, "\xef\xbb\xbfMODULE"))
		return error_failed("It does not start with a MODULE line.");
	if (memchr(line.at, '\r', cursor_left(&line)))
		return error_failed("Its lines end with CR alone; convert it to LF or CR LF.");
	/* Without its last changes, a record would give wrong rules. */
	if (text.end[-1] != '\n')
		return error_failed("Its last line has no ending, so it may be cut short.");
	record_word(&line); /* the system */
	record_word(&line); /* the architecture */
	struct bytes word = record_word(&line);
	bool same = word.size == id.length && starts_alike(word, &id);
	line = record_line(&text);
	if (record_keyword(&line, "INFO") && record_keyword(&line, "CODE_ID"))
		same = same && starts_alike(record_word(&line), &code_id);
	return same ? nullptr : error_failed("It is for another build than %s.", code_id.data);
}

static bool is_for_arm(struct cursor text)
{
	record_word(&text); /* MODULE */
	record_word(&text); /* the system */
	return record_keyword(&text, "arm");
}

static void index_line(struct symbol_file *file, struct cursor line)
{
	records *list = nullptr;
	if (record_keyword(&line, "FUNC"))
		list = &file->functions;
	else if (record_keyword(&line, "PUBLIC"))
		list = &file->publics;
	else if (record_keyword(&line, "FILE"))
		list = &file->files;
	else if (record_keyword(&line, "INLINE_ORIGIN"))
		list = &file->origins;
	else if (record_keyword(&line, "STACK") && record_keyword(&line, "CFI") &&
		 record_keyword(&line, "INIT"))
		list = &file->frames;
	else if (record_keyword(&line, "INFO") && record_keyword(&line, "LINK_ADDRESS"))
		file->link_address = record_number(&line, 16);
	if (!list)
		return;
	record_keyword(&line, "m"); /* it has other names too */
	bool numbered = list == &file->files || list == &file->origins;
	struct record record = {.key = record_number(&line, numbered ? 10 : 16)};
	if (list == &file->functions || list == &file->frames)
		record.size = record_number(&line, 16);
	if (list == &file->functions || list == &file->publics)
		record_number(&line, 16); /* the size of its parameters */
	record.rest = (size_t)(line.at - file->contents.data);
	if (!line.failed)
		VEC_PUSH(list, record);
}

struct error *symbol_file_open(const char *path, struct bytes build_id, struct symbol_file **file)
{
	struct bytes contents;
	TRY(file_map(path, &contents));
	struct cursor text = cursor_over(contents);
	struct error *error = check_header(text, build_id);
	if (error) {
		file_unmap(contents);
		return error;
	}
	struct symbol_file *opened = *file = NEW(struct symbol_file);
	opened->contents = contents;
	while (cursor_left(&text))
		index_line(opened, record_line(&text));
	if (is_for_arm(cursor_over(contents))) /* Breakpad leaves the Thumb bit in */
		VEC_EACH(public, &opened->publics)
			public->key &= ~UINT64_C(1);
	VEC_SORT(&opened->functions, compare_keys);
	VEC_SORT(&opened->publics, compare_keys);
	VEC_SORT(&opened->frames, compare_keys);
	VEC_SORT(&opened->files, compare_keys);
	VEC_SORT(&opened->origins, compare_keys);
	return nullptr;
}

void symbol_file_destroy(struct symbol_file *file)
{
	if (!file)
		return;
	map_free(&file->named);
	arena_free(&file->arena);
	VEC_FREE(&file->functions);
	VEC_FREE(&file->publics);
	VEC_FREE(&file->frames);
	VEC_FREE(&file->files);
	VEC_FREE(&file->origins);
	file_unmap(file->contents);
	free(file);
}

const struct record *record_before(const records *list, uint64_t key)
{
	size_t count = count_up_to(list->items, list->count, sizeof(*list->items), key);
	return count ? &list->items[count - 1] : nullptr;
}

const struct record *record_covering(const records *list, uint64_t offset)
{
	const struct record *record = record_before(list, offset);
	return record && offset - record->key < record->size ? record : nullptr;
}

struct cursor record_text(const struct symbol_file *file, const struct record *record)
{
	struct cursor text = cursor_over(file->contents);
	cursor_seek(&text, record->rest);
	return text;
}
