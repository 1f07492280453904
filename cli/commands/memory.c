/* Ranges of memory: find, dump and append. */
#include "cli/commands/command.h"
#include "cli/commands/examine.h"
#include "cli/frame_view.h"
#include "cli/session/values.h"
#include "support/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

enum {
	BLOCK_BYTES = 64 * 1024,
	DUMP_MAX = 1 << 30,
};

/* Appends the next block of `range` and shortens it; fails if not a byte of that can be read. */
static struct error *read_block(struct cli *cli, struct span *range, struct text *bytes)
{
	TRY(cli_check_interrupt(cli));
	uint8_t block[BLOCK_BYTES];
	size_t size = space_read(cli->session->space, range->start, block,
				 MIN(range->end - range->start, sizeof(block)));
	if (!size)
		return error_memory(range->start);
	text_append(bytes, block, size);
	range->start += size;
	return nullptr;
}

struct search {
	size_t unit;    /* of each value; 0 for that of its type */
	uint64_t limit; /* on the matches */
	struct span range;
	struct text pattern;
	uint64_t found, last;
};

static void search_free(struct search *search)
{
	text_free(&search->pattern);
}

/* The next item of a list that is separated by commas, for the caller to free. */
static char *take_item(const char **arguments)
{
	const char *start = *arguments, *comma = find_outer_comma(start);
	*arguments = comma ? skip_spaces(comma + 1) : "";
	return alloc_substring(start, comma ? (size_t)(comma - start) : strlen(start));
}

static struct error *take_search_options(const char **arguments, struct search *search)
{
	static const char sizes[] = "bhwg";
	while (**arguments == '/') {
		char *at = (char *)*arguments + 1;
		while (*at && !isspace((unsigned char)*at) && *at != '/') {
			if (isdigit((unsigned char)*at))
				search->limit = strtoull(at, &at, 10);
			else if (strchr(sizes, *at))
				search->unit = (size_t)1 << (strchr(sizes, *at++) - sizes);
			else
				return error_create(ERROR_USAGE, "Invalid size granularity.");
		}
		*arguments = skip_spaces(at);
	}
	return nullptr;
}

static struct error *take_search_range(struct cli *cli, const char **arguments, struct span *range)
{
	AUTO_FREE char *first = take_item(arguments);
	AUTO_FREE char *second = take_item(arguments);
	if (!**arguments)
		return error_create(ERROR_USAGE, "Usage: find START, END | +LENGTH, VALUE...");
	TRY(take_address(cli, first, &range->start));
	TRY(take_address(cli, second + (*second == '+'), &range->end));
	range->end += *second == '+' ? range->start : 1;
	return range->end < range->start ? error_failed("Invalid search space, end precedes start.")
					 : nullptr;
}

/* A string counts with its terminator, as in GDB. */
static struct error *add_to_pattern(struct cli *cli, const char *text, struct search *search)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct value *value;
	TRY(evaluate(&scope, text, &value));
	struct type *type = type_strip(value_type(value));
	if (type->kind == TYPE_ARRAY || (!search->unit && type->kind != TYPE_FUNCTION)) {
		const uint8_t *bytes;
		TRY(value_bytes(&scope, value, &bytes));
		text_append(&search->pattern, bytes, type_size(type));
		return nullptr;
	}
	int64_t number;
	uint8_t bytes[8];
	TRY(value_to_integer(&scope, value, &number));
	store_le(bytes, sizeof(bytes), number);
	text_append(&search->pattern, bytes,
		    search->unit ? search->unit : cli->session->space->arch->word_size);
	return nullptr;
}

static struct error *print_matches(struct cli *cli, struct search *search)
{
	const struct text *pattern = &search->pattern;
	AUTO_TEXT struct text window = {};
	while (search->range.start < search->range.end && search->found < search->limit) {
		/* A match may start in one block and end in the next. */
		size_t kept = MIN(window.length, pattern->length - 1);
		if (kept)
			memmove(window.data, window.data + window.length - kept, kept);
		text_truncate(&window, kept);
		TRY(read_block(cli, &search->range, &window));
		const char *end = window.data + window.length;
		for (const char *at = window.data;
		     search->found < search->limit &&
		     (at = memmem(at, end - at, pattern->data, pattern->length));
		     at++) {
			search->found++;
			search->last = search->range.start - (end - at);
			print_address(cli, search->last);
			out_text(cli->out, "\n");
		}
	}
	return nullptr;
}

static struct error *find_command(struct cli *cli, const char *arguments)
{
	CLEANUP(search_free) struct search search = {.limit = UINT64_MAX};
	TRY(take_search_options(&arguments, &search));
	TRY(take_search_range(cli, &arguments, &search.range));
	while (*arguments) {
		AUTO_FREE char *item = take_item(&arguments);
		TRY(add_to_pattern(cli, item, &search));
	}
	if (!search.pattern.length)
		return error_create(ERROR_USAGE, "Missing search pattern.");
	struct error *error = print_matches(cli, &search);
	convenience_set_integer(session_evaluator(cli->session), "numfound", (int64_t)search.found);
	if (search.found)
		examine_set_next(cli, search.last);
	TRY(error);
	if (search.found)
		out_printf(cli->out, "%" PRIu64 " pattern%s found.\n", search.found,
			   search.found > 1 ? "s" : "");
	else
		out_text(cli->out, "Pattern not found.\n");
	return nullptr;
}

/* It is all read first, so that a bad range leaves the file as it was. */
static struct error *save_memory(struct cli *cli, const char *arguments, int mode)
{
	AUTO_FREE char *name = take_word(&arguments);
	AUTO_FREE char *first = take_word(&arguments);
	if (!*arguments)
		return error_create(ERROR_USAGE,
				    "Give a file, a start address and an end address.");
	struct span range;
	TRY(take_address(cli, first, &range.start));
	TRY(take_address(cli, arguments, &range.end));
	if (range.end <= range.start)
		return error_failed("Invalid memory address range (start >= end).");
	if (range.end - range.start > DUMP_MAX)
		return error_failed("At most %d MB can be saved at a time.", DUMP_MAX >> 20);
	AUTO_TEXT struct text bytes = {};
	while (range.start < range.end)
		TRY(read_block(cli, &range, &bytes));
	AUTO_FREE char *path = parse_path(name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0600);
	return fd >= 0 && file_write_all(fd, bytes.data, bytes.length) ? nullptr
								       : error_errno("%s", path);
}

static struct error *dump_memory(struct cli *cli, const char *arguments)
{
	return save_memory(cli, arguments, O_TRUNC);
}

static struct error *append_memory(struct cli *cli, const char *arguments)
{
	return save_memory(cli, arguments, O_APPEND);
}

static const struct command commands[] = {
	{.name = "find",
	 .run = find_command,
	 .usage = "[/SIZE] [/COUNT] START, END | +LENGTH, VALUE...",
	 .help = "Search memory for a sequence of values.\n"
		 "SIZE is b, h, w or g, in place of each integer's own.  A string includes its "
		 "terminator.\n$_ becomes the last address found, and $numfound their number.",
	 .complete = complete_symbols},
	{.name = "dump memory",
	 .aliases = "dump binary memory",
	 .run = dump_memory,
	 .usage = "FILE START END",
	 .help = "Write the memory from START up to END to a file."},
	{.name = "append memory",
	 .aliases = "append binary memory",
	 .run = append_memory,
	 .usage = "FILE START END",
	 .help = "Add the memory from START up to END to a file."},
	{},
};
static const struct topic memory_ranges = {"data", "Examining data", commands, nullptr};
REGISTER(topic, memory_ranges);
