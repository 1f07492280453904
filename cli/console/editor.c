#include "cli/console/editor.h"

#include "cli/commands/command.h"
#include "cli/private.h"

#include <errno.h>
#include <locale.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* readline's callbacks take no context. */
static struct {
	struct cli *cli;
	struct completions completions;
	size_t next_completion;
	char *line;
	bool has_line;
} editor;

static volatile sig_atomic_t resized, suspended;

static char *next_completion(const char *word [[maybe_unused]], int state [[maybe_unused]])
{
	if (editor.next_completion == editor.completions.found.count)
		return nullptr;
	return alloc_string(editor.completions.found.items[editor.next_completion++]);
}

static char **complete_word(const char *word, int start [[maybe_unused]], int end)
{
	AUTO_FREE char *line = alloc_substring(rl_line_buffer, end);
	editor.completions = (struct completions){};
	editor.next_completion = 0;
	complete_line(editor.cli, line, &editor.completions);
	rl_attempted_completion_over = true;
	rl_filename_completion_desired = editor.completions.files;
	char **matches = rl_completion_matches(word, next_completion);
	if (matches && *matches[0] && matches[0][strlen(matches[0]) - 1] == ':')
		rl_completion_suppress_append = true; /* a line or function is to follow */
	completions_free(&editor.completions);
	return matches;
}

static void make_private_parents(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

void editor_open(struct cli *cli)
{
	static char space[] = " ";
	editor.cli = cli;
	setlocale(LC_CTYPE, "");
	rl_readline_name = "cairn";
	rl_catch_signals = rl_catch_sigwinch = 0;
	rl_change_environment = 0;
	rl_attempted_completion_function = complete_word;
	rl_completer_word_break_characters = space;
	/* Under --json, standard output holds nothing else. */
	rl_outstream = cli->out->json || !cli->out->terminal ? stderr : stdout;
	rl_initialize();
}

void editor_load_history(void)
{
	if (editor.cli->private->history_path)
		read_history(editor.cli->private->history_path);
}

static void take_line(char *line)
{
	editor.line = line;
	editor.has_line = true;
	rl_callback_handler_remove();
}

static void note_terminal_signal(int number)
{
	if (number == SIGWINCH)
		resized = true;
	else
		suspended = true;
	signals_nudge();
}

/* The shell gets the terminal back as it was, and after `fg` the line is shown again. */
static void suspend(const struct sigaction *usual)
{
	struct sigaction ours;
	rl_deprep_term_function();
	sigaction(SIGTSTP, usual, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, nullptr);
	rl_prep_term_function(true);
	rl_reset_screen_size();
	rl_forced_update_display();
}

static void edit_line(struct cli *cli, const struct sigaction *usual_stop)
{
	while (!editor.has_line) {
		enum wake wake = cli_wait(cli, STDIN_FILENO, -1);
		if (resized)
			rl_resize_terminal();
		if (suspended)
			suspend(usual_stop);
		resized = suspended = false;
		if (wake == WAKE_READY)
			rl_callback_read_char();
		if (wake != WAKE_INTERRUPT)
			continue;
		rl_free_line_state();
		rl_callback_sigcleanup();
		take_line(nullptr);
		fputc('\n', rl_outstream);
		cli_interrupt();
	}
}

char *editor_read(struct cli *cli, const char *prompt)
{
	out_flush(cli->out);
	struct sigaction noting = {.sa_handler = note_terminal_signal, .sa_flags = SA_RESTART};
	struct sigaction usual_stop, usual_resize;
	sigaction(SIGTSTP, &noting, &usual_stop);
	sigaction(SIGWINCH, &noting, &usual_resize);
	editor.has_line = false;
	rl_reset_screen_size();
	rl_callback_handler_install(prompt, take_line);
	edit_line(cli, &usual_stop);
	sigaction(SIGTSTP, &usual_stop, nullptr);
	sigaction(SIGWINCH, &usual_resize, nullptr);
	fflush(rl_outstream);
	return editor.line;
}

void editor_remember(const char *line)
{
	HIST_ENTRY *last = history_get(history_base + history_length - 1);
	if (last && strcmp(last->line, line) == 0)
		return;
	struct cli_private *private = editor.cli->private;
	add_history(line);
	/* Appending keeps the lines of other sessions. readline creates the file with mode 0600. */
	if (private->history_path && private->saves_history &&
	    append_history(1, private->history_path) == ENOENT) {
		make_private_parents(private->history_path);
		write_history(private->history_path);
	}
}

void editor_close(void)
{
	const struct cli_private *private = editor.cli->private;
	if (private->history_path && private->saves_history && private->history_size)
		history_truncate_file(private->history_path, (int)private->history_size);
	rl_clear_history();
}
