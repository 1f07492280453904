#include "cli/editor/view.h"

struct error *editor_need_stop(struct session *session)
{
	if (!run_is_running(session))
		return nullptr;
	return error_failed("Selected thread is running.");
}

const char *editor_frame_name(const struct frame_view *view)
{
	if (view->kind == FRAME_SIGNAL)
		return "<signal handler called>";
	return view->function ? view->function : "??";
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

struct type *editor_object_type(struct value *value)
{
	struct type *type = type_resolve(value_type(value));
	return type->kind == TYPE_REFERENCE ? type_resolve(type->target) : type;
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

struct error *editor_check_memory_size(int64_t size)
{
	if (size < 0 || size > MEMORY_REQUEST_MAX)
		return error_failed("A request takes from 0 to %d bytes.", MEMORY_REQUEST_MAX);
	return nullptr;
}

uint64_t editor_to_next_page(uint64_t address)
{
	constexpr uint64_t least_page_size = 4096;
	return least_page_size - address % least_page_size;
}

struct error *editor_read_memory(struct session *session, struct arena *arena, uint64_t address,
				 int64_t size, struct bytes *bytes)
{
	TRY(editor_check_memory_size(size));
	uint8_t *data = arena_alloc(arena, size);
	*bytes = (struct bytes){data, space_read(session->space, address, data, size)};
	return nullptr;
}

char *editor_spaced_hex(const uint8_t *bytes, size_t size)
{
	struct text text = {};
	for (size_t i = 0; i < size; i++)
		text_printf(&text, "%s%02x", i ? " " : "", bytes[i]);
	return text_take(&text);
}
