/* Characters and strings, in UTF-8, UTF-16 or UTF-32 by the size of their type. */
#include "frames/eval/formatter.h"
#include "frames/eval/object.h"

struct character {
	uint32_t code;
	size_t size;
	bool valid;
};

static struct character decode(const uint8_t *at, size_t left, size_t width)
{
	struct character character = {(uint32_t)load_le(at, width), width, true};
	uint32_t code = character.code;
	if (width == 1) {
		size_t size = utf8_decode(at, left, &code);
		return size ? (struct character){code, size, true}
			    : (struct character){*at, 1, false};
	}
	uint32_t low = width == 2 && left >= 4 ? (uint32_t)load_le(at + 2, 2) : 0;
	if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10)
		return (struct character){0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)), 4,
					  true};
	character.valid = code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
	return character;
}

void utf8_encode(uint32_t code, struct text *text)
{
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	text_add_char(text, (char)(more ? 0xff80 >> more | code >> 6 * more : code));
	while (more--)
		text_add_char(text, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static void add_character(const uint8_t *at, struct character character, size_t width, char quote,
			  struct text *text)
{
	if (width == 1) {
		text_add_escaped(text, at, character.size, quote);
		return;
	}
	size_t start = text->length;
	if (character.valid) {
		AUTO_TEXT struct text encoded = {};
		utf8_encode(character.code, &encoded);
		text_add_escaped(text, encoded.data, encoded.length, quote);
		if (character.code < 0x80 || text->data[start] != '\\')
			return;
	}
	text_truncate(text, start);
	text_printf(text, character.code <= 0777 ? "\\%03o" : "\\x%x", character.code);
}

static const char *prefix_of(struct type *type)
{
	while (!type->is_character && type->target)
		type = type->target;
	if (type_strip(type)->size == 1)
		return "";
	return *type->name == 'w' ? "L" : type_strip(type)->size == 2 ? "u" : "U";
}

void format_character(struct type *type, uint64_t code, struct text *text)
{
	uint8_t bytes[8];
	size_t width = type_strip(type)->size;
	store_le(bytes, sizeof(bytes), code);
	text_printf(text, "%s'", prefix_of(type));
	add_character(bytes, decode(bytes, width, width), width, '\'', text);
	text_add_char(text, '\'');
}

void format_characters(struct formatter *formatter, struct type *type, struct bytes bytes, bool cut)
{
	const struct format_options *options = &formatter->options;
	struct text *text = formatter->text;
	size_t width = type_strip(type)->size;
	text_add(text, prefix_of(type));
	if (!bytes.size) {
		text_add(text, cut ? "\"\"..." : "\"\"");
		return;
	}
	const uint8_t *at = bytes.data, *end = at + bytes.size;
	bool quoted = false;
	for (size_t shown = 0, run; at < end && (!options->elements || shown < options->elements);
	     shown += run) {
		struct character character = decode(at, end - at, width);
		size_t size = character.size;
		for (run = 1; (run + 1) * size <= (size_t)(end - at); run++)
			if (memcmp(at, at + run * size, size) != 0)
				break;
		bool repeats = options->repeats && run > options->repeats;
		if (repeats || !quoted) {
			text_add(text, quoted ? "\", " : at > bytes.data ? ", " : "");
			text_add_char(text, repeats ? '\'' : '"');
		}
		quoted = !repeats;
		for (size_t i = 0; i < (repeats ? 1 : run); i++)
			add_character(at, character, width, repeats ? '\'' : '"', text);
		if (repeats)
			text_printf(text, "' <repeats %zu times>", run);
		at += run * size;
	}
	text_add(text, quoted ? "\"" : "");
	text_add(text, cut || at < end ? "..." : "");
}

/*
 * Appends up to `limit` characters, ending at a terminator if `terminated`. False if memory gave
 * out first. Reads stay within small aligned blocks, since a string may end just before a hole.
 */
static bool read_string(struct scope *scope, uint64_t address, size_t width, uint64_t limit,
			bool terminated, struct text *string)
{
	uint8_t block[256];
	for (uint64_t left = limit * width; left;) {
		size_t wanted = MIN(sizeof(block) - address % sizeof(block) / width * width, left);
		size_t size = scope_read(scope, address, block, wanted) / width * width;
		for (size_t at = 0; terminated && at < size; at += width) {
			if (!load_le(block + at, width)) {
				text_append(string, block, at);
				return true;
			}
		}
		text_append(string, block, size);
		if (size < wanted)
			return false;
		address += size;
		left -= size;
	}
	return true;
}

uint64_t format_string_at(struct formatter *formatter, struct type *type, uint64_t address,
			  uint64_t count)
{
	size_t width = type_strip(type)->size;
	uint64_t limit = VALUE_SIZE_MAX / width;
	if (formatter->options.elements)
		limit = MIN(limit, formatter->options.elements);
	AUTO_TEXT struct text string = {};
	bool readable = read_string(formatter->scope, address, width, MIN(count, limit + 1),
				    count == UINT64_MAX, &string);
	size_t size = MIN(string.length, limit * width);
	bool cut = size < string.length;
	/* Do not end in the middle of a character. */
	for (int i = 0;
	     i < 3 && cut && width == 1 && size > 1 && (string.data[size] & 0xc0) == 0x80; i++)
		size--;
	if (size || readable)
		format_characters(formatter, type,
				  (struct bytes){(const uint8_t *)string.data, size}, cut);
	if (!readable && scope_memory_is_lost(formatter->scope, address + string.length))
		text_add(formatter->text, lack_name(LACK_UNAVAILABLE));
	else if (!readable)
		format_error(formatter, error_memory(address + string.length));
	return size + (readable && !cut ? width : 0);
}

uint64_t format_string_in_memory(struct scope *scope, uint64_t address, size_t width,
				 const struct format_options *options, struct text *text)
{
	struct formatter formatter = {scope, *options, text, .start = text->length};
	enum builtin unit = width == 1   ? BUILTIN_CHAR
			    : width == 2 ? BUILTIN_CHAR16
					 : BUILTIN_CHAR32;
	return format_string_at(&formatter, type_builtin(scope->evaluator, unit), address,
				UINT64_MAX);
}

struct error *value_to_string(struct scope *scope, struct value *value, uint64_t limit,
			      struct text *string)
{
	TRY(value_unreferenced(scope, value, &value));
	struct container container;
	uint64_t address = 0;
	size_t start = string->length;
	bool counted = is_library_string(value->type) && container_open(scope, value, &container);
	struct type *unit = counted ? container.element : type_strip(value->type)->target;
	if (unit && type_is_textual(unit) && type_size(unit) > 1)
		return error_failed("A wide string can only be printed, by `print' or `%%V'.");
	if (type_strip(value->type)->kind == TYPE_ARRAY && value->storage != STORED_IN_MEMORY) {
		const uint8_t *bytes;
		TRY(value_bytes(scope, value, &bytes));
		text_append(string, bytes,
			    strnlen((const char *)bytes, MIN(type_size(value->type), limit)));
		return nullptr;
	}
	if (counted) {
		address = container.start;
		limit = MIN(limit, container.count);
	} else {
		TRY(value_to_address(scope, value, &address));
	}
	if (!read_string(scope, address, 1, MIN(limit, VALUE_SIZE_MAX + 1), !counted, string) &&
	    !scope->types_only)
		return error_memory(address + string->length - start);
	return string->length - start > VALUE_SIZE_MAX
		       ? error_failed("The string is longer than %d bytes.", VALUE_SIZE_MAX)
		       : nullptr;
}
