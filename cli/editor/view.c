#include "cli/editor/view.h"
#include "cli/source.h"

#include <inttypes.h>
#include <sys/stat.h>

struct error *editor_need_stop(struct session *session)
{
	if (!run_is_running(session))
		return nullptr;
	return error_failed("Selected thread is running.");
}

struct error *editor_thread(struct session *session, int64_t number, struct thread **thread)
{
	bool possible = session->target && number > 0 && number <= INT32_MAX;
	*thread = possible ? target_thread_by_number(session->target, (int)number) : nullptr;
	return *thread ? nullptr : error_failed("Invalid thread id: %" PRId64, number);
}

const char *editor_frame_name(const struct frame_view *view)
{
	if (view->kind == FRAME_SIGNAL)
		return "<signal handler called>";
	return view->function ? view->function : "??";
}

char *editor_source_path(struct cli *cli, const char *path)
{
	char *found = source_find(cli, path);
	if (!found)
		return alloc_string(path);
	/* An editor would open "a/../b.c" beside "b.c", as another file. */
	char *plain = *found != '/' || strstr(found, "./") ? realpath(found, nullptr) : nullptr;
	free(plain ? found : nullptr);
	return plain ? plain : found;
}

static char *quoted_location(const char *file, const char *place)
{
	const char *quote = strchr(file, '"') ? "'" : "\"";
	return alloc_printf("%s%s%s:%s", quote, file, quote, place);
}

static bool is_found_at(struct cli *cli, const char *compiled, const struct stat *wanted)
{
	AUTO_FREE char *found = compiled ? source_find(cli, compiled) : nullptr;
	struct stat status;
	return found && !stat(found, &status) && status.st_dev == wanted->st_dev &&
	       status.st_ino == wanted->st_ino;
}

/* The editor has the path where the file is now, which need not be where it was compiled. */
char *editor_location(struct cli *cli, const char *file, const char *place)
{
	struct stat wanted;
	if (*file != '/' || stat(file, &wanted) < 0)
		return quoted_location(file, place);
	AUTO_FREE char *by_name = quoted_location(strrchr(file, '/') + 1, place);
	AUTO_VEC code_locations namesakes = {};
	error_destroy(linespec_resolve(cli->session->space, nullptr, by_name, LINESPEC_LIST,
				       nullptr, &namesakes));
	const char *moved = nullptr;
	VEC_EACH(namesake, &namesakes) {
		const char *path = namesake->file.path;
		if (path && !strcmp(path, file))
			return quoted_location(file, place);
		if (is_found_at(cli, path, &wanted))
			moved = path;
	}
	return quoted_location(moved ? moved : file, place);
}

const char *editor_value_text(struct session *session, struct scope *scope, struct value *value,
			      enum format_style style, char letter)
{
	struct format_options options = session_print_settings(session)->format;
	options.style = style;
	options.pretty = false;
	if (letter)
		options.letter = letter;
	AUTO_TEXT struct text text = {};
	value_format(scope, value, &options, &text);
	return arena_string(scope->arena, text_string(&text));
}

const char *editor_type_text(struct scope *scope, struct value *value)
{
	AUTO_TEXT struct text text = {};
	type_format(value_type(value), nullptr, &text);
	return arena_string(scope->arena, text_string(&text));
}

struct error *editor_check_readable(struct scope *scope, struct value *value)
{
	if (!type_is_scalar(value_type(value)))
		return nullptr;
	struct error *error = value_fetch(scope, value_copy(scope->arena, value));
	if (error && error->kind == ERROR_MEMORY)
		return error;
	error_destroy(error);
	return nullptr;
}

struct value *editor_keep(struct scope *scope, struct value *value, struct arena *arena)
{
	if (!value_address(value, &(uint64_t){}))
		error_destroy(value_fetch(scope, value));
	return value_copy(arena, value);
}

struct error *editor_assign(struct scope *scope, struct value *target, const char *path,
			    const char *text, struct value **result)
{
	struct value *source = nullptr;
	TRY(evaluate(scope, text, &source));
	if (!value_is_assignable(target) && path)
		TRY(evaluate(scope, path, &target));
	return value_assign(scope, target, source, result);
}

struct error *editor_read_memory(struct session *session, struct arena *arena, uint64_t address,
				 int64_t size, struct bytes *bytes)
{
	if (size < 0 || size > MEMORY_REQUEST_MAX)
		return error_failed("A request reads from 0 to %d bytes.", MEMORY_REQUEST_MAX);
	uint8_t *data = arena_alloc(arena, size);
	*bytes = (struct bytes){data, space_read(session->space, address, data, size)};
	return nullptr;
}

struct error *editor_write_memory(struct session *session, uint64_t address, const void *data,
				  size_t size)
{
	if (!session->target)
		return error_failed("Cannot access memory at address 0x%" PRIx64, address);
	session_invalidate(session);
	return target_write(session->target, address, data, size);
}

struct code_name editor_code_name(struct space *space, uint64_t address)
{
	struct places places = space_places(space, address);
	const struct place *outermost = &places.items[places.count - 1];
	const struct module *module = space_module_at(space, address);
	if (!module || !outermost->entry || address - module->bias < outermost->entry)
		return (struct code_name){};
	return (struct code_name){outermost->function, address - module->bias - outermost->entry};
}

char *editor_spaced_hex(const uint8_t *bytes, size_t size)
{
	struct text text = {};
	for (size_t i = 0; i < size; i++)
		text_printf(&text, "%s%02x", i ? " " : "", bytes[i]);
	return text_take(&text);
}
