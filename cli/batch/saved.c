#include "cli/batch/saved.h"

#include <ctype.h>
#include <stdio.h>

enum {
	FAULTS_MAX = 20,
	LINE_MEGABYTES_MAX = 2048, /* a trace may have 4,000,000 frames, of some 300 bytes each */
};

const char *json_member_text(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

int64_t json_member_integer(const json_t *object, const char *name)
{
	double number = json_number_value(json_object_get(object, name));
	return number > -0x1p62 && number < 0x1p62 ? (int64_t)number : 0;
}

/* A tool that rewrites JSON may give 12.0 for 12, which is as good; "12" would pass for 0. */
static struct error *check_numbers(const json_t *object)
{
	static const char names[][8] = {"thread", "tid", "count", "level", "line"};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (json_is_string(json_object_get(object, names[i])))
			return error_failed("\"%s\" is a string, where a number belongs.",
					    names[i]);
	return nullptr;
}

static bool member_address(const json_t *object, const char *name, uint64_t *address)
{
	const char *text = json_member_text(object, name);
	char *end;
	if (!text || !isdigit((uint8_t)*text))
		return false;
	*address = strtoull(text, &end, 16);
	return !*end;
}

static struct bytes member_build_id(const json_t *object, struct arena *arena)
{
	const char *hex = json_member_text(object, "build_id");
	size_t size = hex ? strlen(hex) / 2 : 0;
	if (!size || size > BUILD_ID_MAX || strspn(hex, "0123456789abcdefABCDEF") != strlen(hex))
		return (struct bytes){};
	uint8_t *id = arena_alloc(arena, size);
	for (size_t i = 0; i < size; i++)
		id[i] = strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, nullptr, 16);
	return (struct bytes){id, size};
}

/* Sets `result` to the value from `first` to `last` that `name_of` calls as the member says. */
#define READ_NAMED(result, object, member, name_of, first, last)                \
	for (int value_ = (first); value_ <= (last); value_++)                  \
		if (json_member_text(object, member) &&                         \
		    !strcmp(json_member_text(object, member), name_of(value_))) \
	(result) = value_

static bool read_frame(const json_t *object, struct saved_trace *trace, struct frame_view *view)
{
	*view = (struct frame_view){
		.level = json_member_integer(object, "level"),
		.method = METHOD_COUNT,
		.after_gap = json_is_true(json_object_get(object, "gap")),
		.word_size = trace->arch->word_size,
		.function = json_member_text(object, "function"),
		.file = json_member_text(object, "file"),
		.line = json_member_integer(object, "line"),
		.module = json_member_text(object, "module"),
		.build_id = member_build_id(object, &trace->arena),
	};
	READ_NAMED(view->kind, object, "kind", frame_kind_name, FRAME_NORMAL, FRAME_SIGNAL);
	READ_NAMED(view->method, object, "method", method_name, 0, METHOD_COUNT - 1);
	READ_NAMED(view->position, object, "position", position_name, POSITION_PROLOGUE,
		   POSITION_EPILOGUE);
	view->interrupted = json_is_true(json_object_get(object, "interrupted")) ||
			    view->method == METHOD_REGISTERS;
	if (!json_is_true(json_object_get(object, "reliable"))) {
		view->doubt = json_member_text(object, "doubt");
		view->doubt = view->doubt ? view->doubt : "the saved trace does not vouch for it";
	}
	return member_address(object, "pc", &view->pc) && view->method != METHOD_COUNT &&
	       (!view->module || member_address(object, "offset", &view->offset));
}

struct error *saved_trace_read(const json_t *object, struct saved_trace *trace)
{
	const json_t *frames = json_object_get(object, "frames");
	const char *program = json_member_text(object, "program");
	trace->arch = arch_for_name(json_member_text(object, "arch"));
	if (!trace->arch || !json_is_array(frames))
		return error_failed("The trace lacks \"frames\" or a known \"arch\".");
	trace->end = END_UNKNOWN;
	READ_NAMED(trace->end, object, "end", stack_end_name, END_OUTERMOST, END_UNKNOWN);
	trace->end_detail = json_member_text(object, "end_detail");
	for (size_t i = 0; i < json_array_size(frames); i++) {
		struct frame_view view;
		if (!read_frame(json_array_get(frames, i), trace, &view))
			return error_failed(
				"Frame %zu has no valid \"pc\", \"method\" or \"offset\".", i);
		view.in_program = program && view.module && !strcmp(program, view.module);
		view.hide_pc =
			view.file && i && trace->frames.list.items[i - 1].kind == FRAME_INLINE;
		VEC_PUSH(&trace->frames.list, view);
	}
	return nullptr;
}

void saved_trace_free(struct saved_trace *trace)
{
	VEC_FREE(&trace->frames.list);
	arena_free(&trace->arena);
}

void saved_trace_print(struct output *out, const struct saved_trace *trace, size_t limit)
{
	for (size_t i = 0; i < MIN(trace->frames.list.count, limit); i++)
		frame_view_print(out, &trace->frames.list.items[i], FRAME_AS_IN_BACKTRACE);
	if (trace->frames.list.count > limit)
		out_text(out, "(More stack frames follow...)\n");
	else
		print_trace_end(out, trace->end, trace->end_detail);
}

static struct error *parse_line(const char *line, size_t length, json_t **object)
{
	json_error_t fault;
	*object = json_loadb(line, length, 0, &fault);
	if (!json_is_object(*object))
		return error_failed("Not a JSON object on one line, as --json writes them (%s).",
				    *object ? "it is an array" : fault.text);
	const json_t *frames = json_object_get(*object, "frames");
	for (size_t i = 0; i < json_array_size(frames); i++)
		TRY(check_numbers(json_array_get(frames, i)));
	return check_numbers(*object);
}

/* Leaves `line` empty at the end of the file. */
static struct error *read_line(FILE *file, struct text *line)
{
	text_truncate(line, 0);
	for (int byte = 0; byte != '\n' && (byte = getc_unlocked(file)) != EOF;) {
		if (!byte)
			return error_failed("Not a file of JSON lines: it is binary, or UTF-16.");
		if (line->length == (size_t)LINE_MEGABYTES_MAX << 20)
			return error_failed("A line is longer than the limit of %d MB.",
					    LINE_MEGABYTES_MAX);
		text_add_char(line, (char)byte);
	}
	return ferror(file) ? error_errno("Cannot be read") : nullptr;
}

bool saved_lines_read(struct cli *cli, const char *path,
		      struct error *(*take)(void *context, json_t *object), void *context)
{
	bool from_input = !strcmp(path, "-");
	FILE *file = from_input ? stdin : fopen(path, "re");
	if (!file)
		return cli_report(cli, error_errno("%s", path));
	const char *name = from_input ? "standard input" : path;
	AUTO_TEXT struct text line = {};
	size_t number = 0, faults_in_a_row = 0;
	struct error *fatal = nullptr;
	bool clean = true;
	while (!fatal && !(fatal = error_wrap(read_line(file, &line), "%s", name)) && line.length) {
		size_t mark = !number++ && !strncmp(line.data, "\xef\xbb\xbf", 3) ? 3 : 0;
		if (strspn(line.data + mark, " \t\r\n") == line.length - mark)
			continue;
		AUTO_JSON json_t *object = nullptr;
		struct error *error = parse_line(line.data + mark, line.length - mark, &object);
		faults_in_a_row = !json_is_object(object) ? faults_in_a_row + 1 : 0;
		error = error ? error : take(context, object);
		clean &= cli_report(cli, error_wrap(error, "%s:%zu", name, number));
		fatal = faults_in_a_row == FAULTS_MAX
				? error_failed("%s: Not a file of JSON lines.", name)
				: cli_check_interrupt(cli);
	}
	if (!from_input)
		fclose(file);
	return cli_report(cli, fatal) && clean;
}
