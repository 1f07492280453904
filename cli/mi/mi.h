/* What the parts of the GDB/MI interpreter share. */
#pragma once

#include "cli/editor/channel.h"
#include "cli/editor/view.h"
#include "cli/mi/record.h"
#include "support/map.h"

/* The one process, as MI names it. */
#define THREAD_GROUP "i1"

struct mi {
	struct cli *cli;
	struct session *session;
	struct channel channel;
	struct output console;              /* becomes stream records */
	bool lists_locations, lists_script; /* of a breakpoint: as from MI 3 and from MI 4 on */
	bool beside_console;                /* started by `new-ui` */
	int events;    /* then, an epoll set of the input and the running program */
	int watched;   /* the program's descriptor in that set; or -1 */
	bool skipping; /* the rest of a line that is too long */

	struct mi_request *request; /* that is being carried out; or null */
	bool running;               /* as last announced */

	struct map warned;     /* what was logged of each thread's frames at this stop */
	struct text last_stop; /* held back until the process is announced to have ended */
	int64_t exit_code;     /* of the last process; or -1 */
	int64_t core_pid;      /* of the core that was announced */
	int core_threads;      /* 0 if there is none */

	struct map locations; /* by breakpoint number: its location as it was spelt */
	bool pretty_printing;
	struct varobj *varobjs; /* by name */
	unsigned last_varobj;
	struct text registers; /* as they were when last compared */
};

struct mi_request {
	struct mi *mi;
	struct session *session;
	const char *token;
	const struct mi_command *command;
	const char *text; /* the arguments as they were written */
	const char *const *words;
	size_t count;
	struct arena arena;

	const char *result_class;
	struct text results;
	bool answered; /* with ^running */
};

enum mi_flag {
	MI_RAW = 1,      /* it takes `text`, which need not split into words */
	MI_STOPPED = 2,  /* it is refused while the program runs */
	MI_SELECTS = 4,  /* the thread and frame that it leaves selected stay so */
	MI_QUIET = 8,    /* its answer stands in for notifications about breakpoints */
	MI_CONSOLE = 16, /* its error goes to the log stream too, where a person reads it */
};

struct mi_command {
	const char *name;                                 /* without the dash */
	struct error *(*run)(struct mi_request *request); /* Null to run `detail` on the console */
	const char *usage;                                /* for when there are too few words */
	size_t least;
	unsigned flags;
	const char
		*detail; /* a console command that gets the same arguments; or what `run` needs */
	int variant;     /* tells apart the commands that share `run` */
};

/* Each ends with a zeroed entry. */
extern const struct mi_command mi_breakpoint_commands[], mi_data_commands[], mi_exec_commands[],
	mi_file_commands[], mi_general_commands[], mi_stack_commands[], mi_var_commands[];

/* interpreter.c */
/* The one interpreter, which is zeroed until it is started and is freed with the cli. */
struct mi *mi_of(struct cli *cli);
/* Due once its channel is open. `name` is "mi2", "mi3", "mi4", or "mi" for the last. */
void mi_start(struct mi *mi, struct cli *cli, const char *name);
/* Whether commands are read while the program runs. */
bool *mi_async_setting(struct cli *cli);
/* Sends a record, after any console text, and frees it. */
void mi_send(struct mi *mi, struct text *record);
/* Sends one line to the log stream, as out_line has it. */
void mi_log(struct mi *mi, const char *format, ...) PRINTF_LIKE(2, 3);
void mi_prompt(struct mi *mi);

/* request.c */
/* Carries out and answers one line; with a `refusal`, only answers it with that error. */
void mi_execute(struct mi *mi, const char *line, const char *refusal);
/* Sends the result record for `error`, which may be null, and destroys it. */
void mi_answer(struct mi_request *request, struct error *error);
const struct mi_command *mi_find_command(const char *name);
/* Runs a console command, and announces any change of selection. */
[[nodiscard]] struct error *mi_run_console(struct mi_request *request, const char *line);
[[nodiscard]] struct error *mi_usage(const struct mi_request *request)
	__attribute__((returns_nonnull));
/* These step over the first word if it is `name`; the second, over its value too. */
bool mi_flag(struct mi_request *request, const char *name);
bool mi_option(struct mi_request *request, const char *name, const char **value);
/* Steps over "--"; fails if another option comes first. */
[[nodiscard]] struct error *mi_end_options(struct mi_request *request);
/* The words from `first` on, with spaces between. */
const char *mi_join(struct mi_request *request, size_t first);
/* The word at `index`, as mi_parse_integer takes it; `value` is left alone if there is none. */
[[nodiscard]] struct error *mi_integer_at(struct mi_request *request, size_t index, int64_t least,
					  int64_t *value);
/* That of the selected frame. */
struct scope mi_scope(struct mi_request *request);

/* events.c */
void mi_notify(void *context, const struct run_event *event);
void mi_announce_selection(struct cli *cli);
/* A core does not run, so no event tells of it. Due after each command. */
void mi_announce_core(struct mi *mi);
/* `file` is where the library is on this machine; null if it was not found. */
void mi_add_library(struct mi *mi, struct text *record, const char *path, const char *file,
		    struct span range);

/* stack.c */
enum print_values {
	PRINT_NO_VALUES,
	PRINT_ALL_VALUES,
	PRINT_SIMPLE_VALUES,
};

/* Steps over the first word if it is one of those, by name or number. */
bool mi_take_print_values(struct mi_request *request, enum print_values *print);
bool mi_prints_value(enum print_values print, struct value *value);
/* `file`, `fullname` and `line`, if there is a file. */
void mi_add_source(struct mi *mi, struct text *record, const char *file, const char *path,
		   unsigned line);
/* frame={...} with its arguments; nothing if there is no such frame. */
void mi_add_frame(struct mi *mi, struct text *record, struct thread *thread, size_t level,
		  bool with_level);
/* threads=[...]: that one, or all for 0. */
void mi_add_threads(struct mi *mi, struct text *record, int64_t number);

/* breakpoints.c */
void mi_add_breakpoint(struct mi *mi, struct text *record, const struct breakpoint *breakpoint);
/* wpt={...}, or the like for its kind. */
void mi_add_watchpoint(struct text *record, const struct breakpoint *breakpoint);

/* disassemble.c */
[[nodiscard]] struct error *mi_disassemble(struct mi_request *request);

/* varobj.c */
void mi_free_varobjs(struct mi *mi);
