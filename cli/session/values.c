#include "cli/session/values.h"

#include "cli/session/run.h"

struct session_values {
	struct evaluator *evaluator;
	struct print_settings settings;
	VEC(struct display *) displays;
	int last_display;
};

static struct error *find_trace(void *session, struct thread *thread, struct trace **trace)
{
	return session_trace(session, thread, trace);
}

static struct error *make_call(void *session, const struct call *call)
{
	return run_call(session, call);
}

static void forget_stop(void *session)
{
	session_invalidate(session);
}

static struct session_values *values_of(struct session *session)
{
	if (!session->values) {
		struct evaluator_hooks hooks = {find_trace, make_call, forget_stop, session};
		session->values = NEW(struct session_values);
		session->values->evaluator = evaluator_create(session->space, &hooks);
		session->values->settings.format = FORMAT_DEFAULTS;
	}
	return session->values;
}

static void display_destroy(struct display *display)
{
	expression_destroy(display->expression);
	free(display->format);
	free(display);
}

void session_values_destroy(struct session_values *values)
{
	if (!values)
		return;
	VEC_EACH(display, &values->displays)
		display_destroy(*display);
	VEC_FREE(&values->displays);
	evaluator_destroy(values->evaluator);
	free(values);
}

struct evaluator *session_evaluator(struct session *session)
{
	return values_of(session)->evaluator;
}

struct print_settings *session_print_settings(struct session *session)
{
	return &values_of(session)->settings;
}

struct scope session_scope(struct session *session, struct thread *thread, size_t level,
			   struct arena *arena)
{
	return (struct scope){session_evaluator(session), arena, thread, .level = level};
}

struct scope session_selected_scope(struct session *session, struct arena *arena)
{
	return session_scope(session, session->thread, session->level, arena);
}

struct error *session_evaluate_integer(struct session *session, const char *text, int64_t *result)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(session, &arena);
	struct value *value;
	TRY(evaluate(&scope, text, &value));
	return value_to_integer(&scope, value, result);
}

struct error *session_evaluate_address(struct session *session, const char *text, uint64_t *result)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(session, &arena);
	struct value *value;
	TRY(evaluate(&scope, text, &value));
	if (value_doubt(value))
		report_warning(session->reporter, "The address comes from an UNRELIABLE frame: %s.",
			       value_doubt(value));
	return value_to_address(&scope, value, result);
}

void session_format_arguments(struct session *session, struct thread *thread, size_t level,
			      struct text *text)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(session, thread, level, &arena);
	const struct print_settings *settings = session_print_settings(session);
	struct format_options options = settings->format;
	options.style = settings->frame_arguments == ARGUMENTS_ALL ? STYLE_NESTED : STYLE_SCALARS;
	options.pretty = false;
	if (settings->frame_arguments == ARGUMENTS_PRESENCE)
		text_add(text, scope_arguments(&scope).count ? "..." : "");
	else
		scope_format_arguments(
			&scope, settings->frame_arguments == ARGUMENTS_NONE ? nullptr : &options,
			text);
}

struct error *session_add_display(struct session *session, const char *format, const char *text,
				  struct display **display)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(session, &arena);
	struct session_values *values = values_of(session);
	struct expression *expression;
	TRY(expression_parse(&scope, text, nullptr, &expression));
	*display = NEW(struct display);
	**display =
		(struct display){++values->last_display, true, alloc_string(format), expression};
	VEC_PUSH(&values->displays, *display);
	return nullptr;
}

struct display *session_display(struct session *session, size_t index)
{
	struct session_values *values = session->values;
	return values && index < values->displays.count ? values->displays.items[index] : nullptr;
}

void session_rebind_displays(struct session *session)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(session, &arena);
	struct display *display;
	for (size_t i = 0; (display = session_display(session, i)); i++) {
		struct expression *stale = display->expression, *fresh;
		if (expression_is_stale(stale, &scope) &&
		    succeeded(expression_parse(&scope, expression_text(stale), nullptr, &fresh))) {
			display->expression = fresh;
			expression_destroy(stale);
		}
	}
}

void session_remove_display(struct session *session, struct display *display)
{
	struct session_values *values = values_of(session);
	size_t kept = 0;
	VEC_EACH(other, &values->displays)
		if (*other != display)
			values->displays.items[kept++] = *other;
	values->displays.count = kept;
	display_destroy(display);
}
