/* Functions, lines and inlined calls, from a symbol file. */
#include "symbols/breakpad/records.h"

enum {
	INLINE_DEPTH_MAX = 64,
};

struct named_offset {
	uint64_t base;
	struct places places;
};

/* A function, and the place within it that leads further in. */
struct level {
	const char *function;
	uint64_t file, line;
};

struct nesting {
	struct level levels[INLINE_DEPTH_MAX + 1]; /* outermost first */
	size_t depth;
	struct level innermost;
	bool at_line_start;
};

static const char *rest_of_line(struct symbol_file *file, const struct record *record)
{
	struct cursor text = record_text(file, record), line = record_line(&text);
	return arena_substring(&file->arena, (const char *)line.at, cursor_left(&line));
}

static const char *numbered(struct symbol_file *file, const records *list, uint64_t number)
{
	const struct record *record = record_before(list, number);
	return record && record->key == number ? rest_of_line(file, record) : nullptr;
}

/* Reads an address and a size; gives how far into that range `offset` is, or UINT64_MAX. */
static uint64_t take_range(struct cursor *line, uint64_t offset)
{
	uint64_t distance = offset - record_number(line, 16), size = record_number(line, 16);
	return !line->failed && distance < size ? distance : UINT64_MAX;
}

static size_t count_words(struct cursor line)
{
	size_t count = 0;
	while (record_word(&line).size)
		count++;
	return count;
}

static void read_inline(struct symbol_file *file, struct cursor line, uint64_t offset,
			struct nesting *nesting)
{
	uint64_t depth = record_number(&line, 10), call_line = record_number(&line, 10);
	uint64_t call_file = record_number(&line, 10), origin = record_number(&line, 10);
	if (depth != nesting->depth || depth >= INLINE_DEPTH_MAX)
		return;
	for (struct cursor ranges = line; cursor_left(&ranges);) {
		if (take_range(&ranges, offset) == UINT64_MAX)
			continue;
		if (count_words(line) % 2) /* an older form, in which every field has moved */
			return;
		nesting->levels[depth].file = call_file;
		nesting->levels[depth].line = call_line;
		nesting->levels[++nesting->depth].function = numbered(file, &file->origins, origin);
		return;
	}
}

/* A function's INLINE and line records follow it, perhaps among the names that they refer to. */
static void read_body(struct symbol_file *file, const struct record *function, uint64_t offset,
		      struct nesting *nesting)
{
	struct cursor text = record_text(file, function);
	record_line(&text);
	while (cursor_left(&text)) {
		struct cursor line = record_line(&text);
		if (record_keyword(&line, "INLINE")) {
			read_inline(file, line, offset, nesting);
		} else if (cursor_left(&line) && !record_keyword(&line, "INLINE_ORIGIN") &&
			   !record_keyword(&line, "FILE")) {
			uint64_t distance = take_range(&line, offset);
			struct level level = {.line = record_number(&line, 10)};
			level.file = record_number(&line, 10);
			if (line.failed)
				return;
			if (distance != UINT64_MAX) {
				nesting->innermost = level;
				nesting->at_line_start = !distance;
			}
		}
	}
}

/* A PUBLIC record has no size. Unless a FUNC record gives one, call frame information may. */
static const struct record *public_covering(const struct symbol_file *file, uint64_t offset)
{
	const struct record *public = record_before(&file->publics, offset);
	const struct record *frame = record_covering(&file->frames, offset);
	const struct record *function = record_before(&file->functions, offset);
	if (!public || (function && function->key >= public->key))
		return nullptr;
	return public->key == offset || (frame && frame->key == public->key) ? public : nullptr;
}

static struct places look_up(struct symbol_file *file, uint64_t base, uint64_t offset)
{
	struct nesting nesting = {};
	const struct record *function = record_covering(&file->functions, offset);
	if (function)
		read_body(file, function, offset, &nesting);
	else if (!(function = public_covering(file, offset)))
		return (struct places){};
	nesting.levels[0].function = rest_of_line(file, function);

	size_t count = nesting.depth + 1;
	struct place *places = arena_alloc(&file->arena, count * sizeof(*places));
	for (size_t i = 0; i < count; i++) {
		const struct level *level = &nesting.levels[nesting.depth - i];
		const struct level *source = i ? level : &nesting.innermost;
		const char *path =
			source->line ? numbered(file, &file->files, source->file) : nullptr;
		places[i] = (struct place){.function = level->function,
					   .file = path,
					   .path = path,
					   .line = path ? (unsigned)source->line : 0,
					   .at_line_start = !i && nesting.at_line_start,
					   .entry = base + function->key};
	}
	return (struct places){places, count};
}

bool breakpad_places(struct symbol_file *file, uint64_t base, uint64_t offset,
		     struct places *places)
{
	struct named_offset *named = map_find(&file->named, offset);
	if (!named || named->base != base) {
		named = named ? named : map_add(&file->named, offset, sizeof(*named));
		*named = (struct named_offset){base, look_up(file, base, offset)};
	}
	if (named->places.count)
		*places = named->places;
	return named->places.count > 0;
}

bool breakpad_module_places(struct module *module, uint64_t address, struct places *places)
{
	struct symbol_file *file = breakpad_of_module(module);
	uint64_t base;
	if (!file || !breakpad_base(module, file, &base))
		return false;
	return breakpad_places(file, base - module->bias, address - base, places);
}
