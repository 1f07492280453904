/* What the value commands offer to the others. */
#pragma once

#include "cli/commands/command.h"
#include "cli/session/values.h"

completer complete_expression;

/* "name = value" lines for a frame's locals, as `bt full` has them under its line. */
void print_frame_locals(struct cli *cli, struct thread *thread, size_t level);
/* The enabled displays that are in scope in the selected frame. Due at each stop. */
void print_displays(struct cli *cli);

/* Takes a leading "/x" or the like into `options`. `command` names the command in errors. */
[[nodiscard]] struct error *take_print_format(const char **arguments, const char *command,
					      struct format_options *options);
/* An object with "type" and "value", and "doubt" for a value from an unreliable frame. */
json_t *value_json(struct scope *scope, struct value *value, const struct format_options *options);
/* Prints it without a newline. */
void print_value(struct cli *cli, struct scope *scope, struct value *value,
		 const struct format_options *options);
