/* The session's frames, with their arguments and source. */
#include "cli/frame_view.h"
#include "cli/session/values.h"

void print_frame(struct cli *cli, struct thread *thread, const struct source_frame *frame,
		 unsigned parts)
{
	struct session *session = cli->session;
	struct frame_view view;
	frame_view_of(session->space, session->unwinder, frame, &view);
	AUTO_TEXT struct text arguments = {};
	if ((parts & FRAME_SHOW_ARGUMENTS) && frame->kind != FRAME_SIGNAL)
		session_format_arguments(session, thread, frame->level, &arguments);
	view.arguments = arguments.data;
	frame_view_print(cli->out, &view, parts);
	if ((parts & FRAME_SHOW_SOURCE) && frame->kind != FRAME_SIGNAL && frame->place->file)
		print_source_line(cli, frame->place);
}

static void add_frame_json(struct cli *cli, const struct source_frame *frame, struct text *json)
{
	struct frame_view view;
	frame_view_of(cli->session->space, cli->session->unwinder, frame, &view);
	frame_view_json(json, &view);
}

json_t *frame_json(struct cli *cli, const struct source_frame *frame)
{
	AUTO_TEXT struct text json = {};
	add_frame_json(cli, frame, &json);
	return json_loadb(json.data, json.length, 0, nullptr);
}

struct error *print_selected_frame(struct cli *cli)
{
	struct session *session = cli->session;
	struct source_frame frame;
	TRY(session_frame(session, session->thread, session->level, &frame));
	if (cli->out->json)
		out_json(cli->out, json_pack("{siso}", "thread", session->thread->number, "frame",
					     frame_json(cli, &frame)));
	else
		print_frame(cli, session->thread, &frame,
			    FRAME_SHOW_LEVEL | FRAME_SHOW_METHOD | FRAME_SHOW_ARGUMENTS |
				    FRAME_SHOW_SOURCE);
	return nullptr;
}

void print_symbol_at(struct cli *cli, uint64_t address)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(cli->session, nullptr, 0, &arena);
	AUTO_TEXT struct text symbol = {};
	format_symbol_at(&scope, address, &symbol);
	out_styled(cli->out, STYLE_FUNCTION, text_string(&symbol));
}

void print_address(struct cli *cli, uint64_t address)
{
	out_address(cli->out, address, 0);
	print_symbol_at(cli, address);
}

void describe_thread(const struct target *target, const struct thread *thread, struct text *text)
{
	text_printf(text, "%s %lld", target->bare_metal ? "Thread" : "LWP", (long long)thread->tid);
	if (!thread->name)
		return;
	text_add(text, " \"");
	text_add_escaped(text, thread->name, strlen(thread->name), '"');
	text_add(text, "\"");
}
