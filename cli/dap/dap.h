/* What the parts of the Debug Adapter Protocol interpreter share. */
#pragma once

#include <time.h>

#include "cli/dap/message.h"
#include "cli/editor/view.h"

enum handle_kind {
	HANDLE_FRAME,
	HANDLE_LABEL,  /* stands in the call stack, but is no frame */
	HANDLE_LOCALS, /* with the arguments */
	HANDLE_REGISTERS,
	HANDLE_VALUE,
};

/* What a frame ID or a variables reference stands for, until the program runs. */
struct handle {
	enum handle_kind kind;
	int thread; /* its number; 0 for the global scope */
	size_t level;
	struct value *value; /* kept; see editor_keep */
	const char *path;    /* an expression for it; or null */
};

/* A breakpoint that the editor set. The strings are owned. */
struct editor_breakpoint {
	char *group;     /* those of one group are replaced together */
	json_t *request; /* how it was described */
	json_t *answer;  /* what the editor was last told of it; or null */
	int number;
	const char *reason; /* for a `stopped` event; a constant */
};

enum dap_start {
	START_NOTHING,
	START_LAUNCH,
	START_STOPPED, /* attached, with the stop yet to be announced */
	START_CONTINUE,
	START_DONE,
};

struct dap {
	struct cli *cli;
	struct session *session;
	struct channel channel;
	struct message_reader reader;
	struct output console; /* becomes output events */
	json_int_t last_number;
	struct reporter reporter;    /* as the cli had it */
	struct dap_request *request; /* that is being carried out; or null */
	json_t *held;                /* events that must follow its response */

	int line_shift; /* -1 if the editor counts lines from 0 */
	int first_column;
	bool refetches; /* the editor takes `invalidated` events */
	bool configured, launched;
	bool no_debug; /* nothing is to stop the program */
	enum dap_start start;
	enum launch_stop launch_until;
	bool running, terminated;

	VEC(struct editor_breakpoint) breakpoints;
	VEC(struct handle) handles;
	int64_t handles_before; /* how many earlier stops used, so that none is mistaken */
	struct arena stop;      /* for what handles point to */
};

struct dap_request {
	struct dap *dap;
	struct session *session;
	const struct dap_command *command;
	json_t *arguments; /* may be null */
	json_t *body;
	struct text written_body; /* JSON that, unless empty, is sent in its place */
	struct arena arena;
	struct timespec began;
	/* What the editor must fetch again if the request turns out to change the program. */
	bool affects_variables, affects_stacks;
};

enum dap_flag {
	DAP_STOPPED = 1,  /* it is refused while the program runs */
	DAP_QUIET = 2,    /* its response stands in for events about breakpoints */
	DAP_RESUMES = 4,  /* and for the `continued` event */
	DAP_ATTACHES = 8, /* its stops are announced later, as one */
	DAP_YIELDS = 16,  /* it may take for ever, so the editor can call it off */
};

struct dap_command {
	const char *name;
	struct error *(*run)(struct dap_request *request);
	unsigned flags;
	int variant; /* tells apart the commands that share `run` */
};

static inline bool request_has(const struct dap *dap, enum dap_flag flag)
{
	return dap->request && dap->request->command && dap->request->command->flags & flag;
}

/* Each ends with a zeroed entry. */
extern const struct dap_command dap_breakpoint_commands[], dap_control_commands[],
	dap_memory_commands[], dap_stack_commands[], dap_variable_commands[];

/* interpreter.c */
/* For one that is zeroed but for its open channel. It takes over `cli->out`. */
void dap_start(struct dap *dap, struct cli *cli);
void dap_finish(struct dap *dap);
/* Carries out and answers a message, and releases it. */
void dap_handle_message(struct dap *dap, json_t *message);
/* Sends an event, after the response if one is due. It takes `body`, which may be null. */
void dap_event(struct dap *dap, const char *name, json_t *body);

/* events.c */
void dap_notify(void *context, const struct run_event *event);
/* Announces the state in which a core or a process was found. */
void dap_announce_attached(struct dap *dap);
void dap_announce_end(struct dap *dap);

/* stack.c */
int64_t dap_add_handle(struct dap *dap, struct handle handle);
/* The one whose number is the argument `name`. */
[[nodiscard]] struct error *dap_handle(struct dap_request *request, const char *name,
				       struct handle *handle);
void dap_forget_handles(struct dap *dap);
/* Its values go in the request's arena. */
[[nodiscard]] struct error *dap_scope(struct dap_request *request, const struct handle *handle,
				      struct scope *scope);
/* Adds the member `name`, a Source, and `line`; nothing without a file. */
void dap_put_source(struct dap *dap, json_t *object, const char *name, const char *file,
		    const char *path, unsigned line);
json_t *dap_module(const char *path, struct span range);

/* variables.c */
/* The frame of the argument `frameId`, else the selected one. */
[[nodiscard]] struct error *dap_frame(struct dap_request *request, struct handle *frame);
/* What the arguments `variablesReference` and `name` mean, and where it was found. */
[[nodiscard]] struct error *dap_named_variable(struct dap_request *request, struct handle *parent,
					       struct scope *scope, struct child *found);

/* console.c */
/* Runs a line of the debug console and fills the response, unless the line is an expression. */
[[nodiscard]] struct error *dap_try_command(struct dap_request *request, const char *line,
					    bool *was_command);
[[nodiscard]] struct error *dap_complete(struct dap_request *request);

/* breakpoints.c */
/* Null for one that was set on the console. */
struct editor_breakpoint *dap_own_breakpoint(struct dap *dap, int number);
/* Tells the editor that one of its own was changed or deleted, unless it would look the same. */
void dap_announce_breakpoint(struct dap *dap, const struct breakpoint *breakpoint, bool deleted);
void dap_free_breakpoints(struct dap *dap);
