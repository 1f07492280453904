/* Printing and changing values. */
#include "cli/commands/values.h"

#include <ctype.h>

static void offer_word(void *context, const char *word)
{
	struct completions *completions = context;
	VEC_PUSH(&completions->found, alloc_string(word));
}

void complete_expression(struct cli *cli, struct completions *completions)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct completions names = {};
	size_t start, word = strlen(completions->line) - strlen(completions->word);
	expression_complete(&scope, completions->line, &start, offer_word, &names);
	/* The front end's word may begin before or after the name does. */
	VEC_EACH(name, &names.found) {
		AUTO_FREE char *line = alloc_printf("%.*s%s", (int)start, completions->line, *name);
		completions_offer(completions, line + word);
	}
	completions_free(&names);
}

struct error *take_print_format(const char **arguments, const char *command,
				struct format_options *options)
{
	const char *at = *arguments;
	if (*at != '/')
		return nullptr;
	for (at++; isalnum((unsigned char)*at); at++) {
		if (isdigit((unsigned char)*at))
			return error_failed(
				"Item count other than 1 is meaningless in \"%s\" command.",
				command);
		if (strchr("bhwg", *at))
			return error_failed("Size letters are meaningless in \"%s\" command.",
					    command);
		if (*at == 'i')
			return error_failed("Format letter \"i\" is meaningless in \"%s\" command.",
					    command);
		if (!strchr("xduotacfszr", *at))
			return error_failed("Undefined output format \"%c\".", *at);
		options->raw |= *at == 'r';
		options->letter = (char)(*at == 'r' ? options->letter : *at);
	}
	*arguments = skip_spaces(at);
	return nullptr;
}

/* Options come before " -- ", since an expression may start with a minus too. */
static struct error *take_print_options(const char **arguments, struct format_options *options)
{
	const struct {
		const char *name;
		bool *flag;
		size_t *limit;
	} known[] = {
		{"-address", .flag = &options->addresses},
		{"-array-indexes", .flag = &options->array_indexes},
		{"-elements", .limit = &options->elements},
		{"-max-depth", .limit = &options->max_depth},
		{"-null-stop", .flag = &options->null_stop},
		{"-object", .flag = &options->dynamic_type},
		{"-pretty", .flag = &options->pretty},
		{"-raw-values", .flag = &options->raw},
		{"-repeats", .limit = &options->repeats},
		{"-static-members", .flag = &options->static_members},
	};
	AUTO_FREE char *padded = alloc_printf("%s ", *arguments);
	if (take_keyword(arguments, "--") || **arguments != '-' || !strstr(padded, " -- "))
		return nullptr;
	while (!take_keyword(arguments, "--")) {
		size_t length = strcspn(*arguments, " \t"), i = 0;
		while (i < COUNT_OF(known) &&
		       (length < 2 || strncmp(*arguments, known[i].name, length) != 0))
			i++;
		if (i == COUNT_OF(known))
			return error_create(ERROR_USAGE, "Unrecognized option at: %s", *arguments);
		*arguments = skip_spaces(*arguments + length);
		int64_t number = 0;
		if (known[i].flag)
			*known[i].flag =
				take_keyword(arguments, "on") || !take_keyword(arguments, "off");
		else if (take_keyword(arguments, "unlimited") ||
			 (take_integer(arguments, &number) && number >= 0))
			*known[i].limit = (size_t)number;
		else
			return error_create(ERROR_USAGE, "%s takes a number or \"unlimited\".",
					    known[i].name);
	}
	return nullptr;
}

json_t *value_json(struct scope *scope, struct value *value, const struct format_options *options)
{
	AUTO_TEXT struct text type = {}, text = {};
	type_format(value_type(value), nullptr, &type);
	value_format(scope, value, options, &text);
	json_t *object = json_pack("{soso}", "type", json_text(text_string(&type)), "value",
				   json_text(text_string(&text)));
	if (value_doubt(value))
		json_object_set_new(object, "doubt", json_text(value_doubt(value)));
	return object;
}

void print_value(struct cli *cli, struct scope *scope, struct value *value,
		 const struct format_options *options)
{
	AUTO_TEXT struct text text = {};
	value_format(scope, value, options, &text);
	out_text(cli->out, text_string(&text));
}

enum showing {
	SHOW_NUMBERED,
	SHOW_UNLESS_VOID,
	SHOW_BARE,
};

static struct error *show_value(struct cli *cli, const char *arguments, enum showing showing)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct format_options options = session_print_settings(cli->session)->format;
	options.style = STYLE_TOP;
	TRY(take_print_options(&arguments, &options));
	TRY(take_print_format(&arguments, showing == SHOW_BARE ? "output" : "print", &options));
	struct value *value;
	size_t number = 0;
	TRY(evaluate(&scope, *arguments || showing == SHOW_BARE ? arguments : "$", &value));
	if (showing == SHOW_UNLESS_VOID && type_strip(value_type(value))->kind == TYPE_VOID)
		return nullptr;
	TRY(showing == SHOW_BARE ? value_prefetch(&scope, value)
				 : history_add(&scope, value, &number));
	if (cli->out->json) {
		json_t *object = value_json(&scope, value, &options);
		if (number)
			json_object_set_new(object, "history", json_integer((json_int_t)number));
		out_json(cli->out, object);
		return nullptr;
	}
	if (number)
		out_printf(cli->out, "$%zu = ", number);
	print_value(cli, &scope, value, &options);
	out_text(cli->out, number ? "\n" : "");
	return nullptr;
}

static struct error *print_command(struct cli *cli, const char *arguments)
{
	return show_value(cli, arguments, SHOW_NUMBERED);
}

static struct error *call_command(struct cli *cli, const char *arguments)
{
	return show_value(cli, arguments, SHOW_UNLESS_VOID);
}

static struct error *output_command(struct cli *cli, const char *arguments)
{
	return show_value(cli, arguments, SHOW_BARE);
}

static struct error *printf_command(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text text = {};
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	TRY(evaluate_printf(&scope, arguments, &text));
	out_verbatim(cli->out, text_string(&text), text.length);
	return nullptr;
}

static struct error *set_variable(struct cli *cli, const char *arguments)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct value *value;
	return evaluate(&scope, arguments, &value);
}

static struct error *init_if_undefined(struct cli *cli, const char *arguments)
{
	const char *equals = strchr(arguments, '=');
	if (*arguments != '$' || !equals)
		return error_failed(
			"Init-if-undefined requires an assignment to a convenience variable.");
	AUTO_FREE char *test = alloc_printf("$_isvoid(%.*s)", (int)(equals - arguments), arguments);
	int64_t undefined = 0;
	TRY(session_evaluate_integer(cli->session, test, &undefined));
	return undefined ? set_variable(cli, arguments) : nullptr;
}

static struct error *show_type(struct cli *cli, const char *arguments, bool whole)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	AUTO_TEXT struct text text = {};
	struct type *type;
	bool names_type;
	bool offsets = whole && take_keyword(&arguments, "/o");
	if (*arguments == '/')
		return error_failed("%s", whole ? "The only flag of ptype is /o."
						: "whatis takes no flags.");
	TRY(evaluate_type(&scope, *arguments ? arguments : "$", &type, &names_type));
	offsets = offsets && type_format_layout(type, &text);
	if (whole && !offsets)
		type_format_definition(type, &text);
	else if (!whole)
		type_format(names_type && type->kind == TYPE_TYPEDEF ? type->target : type, nullptr,
			    &text);
	if (cli->out->json)
		out_json(cli->out, json_pack("{so}", "type", json_text(text.data)));
	else
		out_printf(cli->out, "%stype = %s\n",
			   offsets ? "/* offset      |    size */  " : "", text.data);
	return nullptr;
}

static struct error *ptype_command(struct cli *cli, const char *arguments)
{
	return show_type(cli, arguments, true);
}

static struct error *whatis_command(struct cli *cli, const char *arguments)
{
	return show_type(cli, arguments, false);
}

/* "$name = value" */
static struct error *show_dollar(struct cli *cli, const char *name)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct format_options options = session_print_settings(cli->session)->format;
	struct value *value;
	options.style = STYLE_TOP;
	TRY(evaluate(&scope, name, &value));
	out_printf(cli->out, "%s = ", name);
	print_value(cli, &scope, value, &options);
	out_text(cli->out, "\n");
	return nullptr;
}

static struct error *show_values(struct cli *cli, const char *arguments)
{
	int64_t count = (int64_t)history_count(session_evaluator(cli->session)), middle = count - 4;
	if (*arguments)
		TRY(session_evaluate_integer(cli->session, arguments, &middle));
	int64_t first = MAX(MIN(middle, INT32_MAX), 6) - 5;
	for (int64_t number = first; number < first + 10 && number <= count; number++) {
		AUTO_FREE char *name = alloc_printf("$%lld", (long long)number);
		TRY(show_dollar(cli, name));
	}
	return nullptr;
}

static struct error *show_convenience(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	struct evaluator *evaluator = session_evaluator(cli->session);
	if (!convenience_name(evaluator, 0))
		out_text(cli->out, "No debugger convenience variables now defined.\n");
	for (size_t i = 0; convenience_name(evaluator, i); i++) {
		AUTO_FREE char *name = alloc_printf("$%s", convenience_name(evaluator, i));
		TRY(show_dollar(cli, name));
	}
	return nullptr;
}

static const struct command commands[] = {
	{"print", "p, inspect", print_command, "[OPTIONS --] [/FMT] [EXPRESSION]",
	 "Print the value of an expression, and keep it as $N.\n"
	 "FMT is one of x d u o t z a c f s, or r to see library containers as they are.\n"
	 "OPTIONS are the `set print` settings, as in `print -pretty -elements 10 -- x`.",
	 complete_expression, COMMAND_REPEATS},
	{"call", nullptr, call_command, "EXPRESSION",
	 "Call a function in the program, and print its result unless it is void.",
	 complete_expression, 0},
	{"output", nullptr, output_command, "[/FMT] EXPRESSION",
	 "Print a value with no number and no newline.", complete_expression, 0},
	{"printf", nullptr, printf_command, "\"FORMAT\", EXPRESSION...",
	 "Print as C's printf does; %V shows any value as `print` would.", complete_expression, 0},
	{"set", nullptr, set_variable, "VARIABLE = EXPRESSION",
	 "Assign to a variable, or change a setting.", complete_expression, 0},
	{"set variable", "set var", set_variable, "VARIABLE = EXPRESSION",
	 "Assign to a variable, even one that is named like a setting.", complete_expression, 0},
	{"init-if-undefined", nullptr, init_if_undefined, "$NAME = EXPRESSION",
	 "Set a convenience variable unless it has a value.", complete_expression, 0},
	{"ptype", nullptr, ptype_command, "[/o] TYPE | EXPRESSION",
	 "Print the definition of a type; with /o, its members' offsets and sizes.",
	 complete_expression, COMMAND_REPEATS},
	{"whatis", nullptr, whatis_command, "TYPE | EXPRESSION",
	 "Print an expression's type, or what a typedef stands for.", complete_expression,
	 COMMAND_REPEATS},
	{"show values", nullptr, show_values, "[N]", "Print the last ten values, or ten around $N.",
	 nullptr, 0},
	{"show convenience", "show conv", show_convenience, nullptr,
	 "Print the convenience variables.", nullptr, COMMAND_NO_ARGUMENTS},
	{0},
};

#define PRINT_SETTING(member)                                                \
	static void *member##_setting(struct cli *cli)                       \
	{                                                                    \
		return &session_print_settings(cli->session)->format.member; \
	}

PRINT_SETTING(pretty)
PRINT_SETTING(elements)
PRINT_SETTING(repeats)
PRINT_SETTING(max_depth)
PRINT_SETTING(null_stop)
PRINT_SETTING(array_indexes)
PRINT_SETTING(dynamic_type)
PRINT_SETTING(static_members)
PRINT_SETTING(raw)
PRINT_SETTING(addresses)

static void *frame_arguments_setting(struct cli *cli)
{
	return &session_print_settings(cli->session)->frame_arguments;
}

static struct error *set_radix(struct cli *cli, const char *value)
{
	int64_t radix = 0;
	TRY(session_evaluate_integer(cli->session, value, &radix));
	if (radix != 8 && radix != 10 && radix != 16)
		return error_failed("The output radix must be 8, 10 or 16.");
	session_print_settings(cli->session)->format.radix = (unsigned)radix;
	return nullptr;
}

static void show_radix(struct cli *cli, struct text *value)
{
	unsigned radix = session_print_settings(cli->session)->format.radix;
	text_printf(value, "%u", radix ? radix : 10);
}

static const char *const frame_arguments[] = {"scalars", "all", "none", "presence", nullptr};

static const struct setting settings[] = {
	{"print pretty", SETTING_BOOL, "Put each member of a structure on a line of its own.",
	 .variable = pretty_setting},
	{"print elements", SETTING_LIMIT,
	 "Limit the characters or elements shown of a string or array.",
	 .variable = elements_setting},
	{"print repeats", SETTING_LIMIT,
	 "Show a longer run of equal elements as <repeats N times>.", .variable = repeats_setting},
	{"print max-depth", SETTING_LIMIT, "Show structures that are nested deeper as {...}.",
	 .variable = max_depth_setting},
	{"print null-stop", SETTING_BOOL, "End a character array at its first null.",
	 .variable = null_stop_setting},
	{"print array-indexes", SETTING_BOOL, "Show the index of each element of an array.",
	 .variable = array_indexes_setting},
	{"print object", SETTING_BOOL, "Show an object as the class that its virtual table names.",
	 .variable = dynamic_type_setting},
	{"print static-members", SETTING_BOOL,
	 "Show the static members of a class with its objects.",
	 .variable = static_members_setting},
	{"print address", SETTING_BOOL, "Show the addresses in values.",
	 .variable = addresses_setting},
	{"print raw-values", SETTING_BOOL, "Show library containers as the structures they are.",
	 .variable = raw_setting},
	{"output-radix", SETTING_CUSTOM, "The base in which integers are shown: 8, 10 or 16.",
	 .set = set_radix, .show = show_radix},
	{"print frame-arguments", SETTING_CHOICE, "Choose which arguments a frame's line shows.",
	 .variable = frame_arguments_setting, .choices = frame_arguments},
	{0},
};

static const struct topic values = {"data", "Examining data", commands, settings};
REGISTER(topic, values);
