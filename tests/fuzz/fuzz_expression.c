/* An expression, evaluated in a core: printed, typed, expanded, completed and given to printf. */
#include "cli/session/values.h"
#include "frames/eval/children.h"
#include "tests/fuzz/fuzz.h"

enum {
	INPUTS_PER_SESSION = 512, /* types and the history only grow */
};

static struct session *session;

static void close_session(void)
{
	if (session)
		session_destroy(session);
	session = nullptr;
}

static void open_session(void)
{
	static unsigned inputs;
	if (inputs == 0)
		atexit(close_session);
	if (inputs++ % INPUTS_PER_SESSION)
		return;
	close_session();
	session = session_create(nullptr, nullptr);
	struct search_paths *paths = store_search_paths(session->store);
	paths->sysroot = alloc_string(fuzz_fixture("."));
	paths->debug_file_directory = alloc_string(paths->sysroot);
	if (!succeeded(session_load_program(session, fuzz_fixture("program"))) ||
	    !succeeded(session_open_core(session, fuzz_fixture("core"))))
		abort();
}

static void ignore_word([[maybe_unused]] void *context, [[maybe_unused]] const char *word)
{
}

static void show(struct scope *scope, struct value *value, uint8_t choice, struct text *text)
{
	struct format_options options = FORMAT_DEFAULTS;
	size_t count = 4, number;
	options.letter = "\0\0\0\0\0\0xdtocafszu"[choice & 15];
	options.style = choice >> 4 & 3;
	options.pretty = options.dynamic_type = choice & 64;
	options.elements = 20;
	options.max_depth = 4;
	value_format(scope, value, &options, text);
	struct child *children = value_child_range(scope, value, false, "it", 0, &count);
	for (size_t i = 0; i < count; i++)
		value_format(scope, children[i].value, &options, text);
	if (type_size(value_type(value)) < 4096)
		succeeded(history_add(scope, value, &number));
}

/* The first byte chooses a format, and whether to complete. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	open_session();
	AUTO_FREE char *input = alloc_substring((const char *)data + 1, size - 1);
	AUTO_ARENA struct arena arena = {};
	AUTO_TEXT struct text text = {};
	struct scope scope = session_selected_scope(session, &arena);
	struct value *value;
	struct type *type;
	bool names_type;
	if (succeeded(evaluate(&scope, input, &value)))
		show(&scope, value, *data, &text);
	if (succeeded(evaluate_type(&scope, input, &type, &names_type))) {
		type_format_definition(type, &text);
		type_format_layout(type, &text);
	}
	succeeded(evaluate_printf(&scope, input, &text));
	if (*data == UINT8_MAX)
		expression_complete(&scope, input, &size, ignore_word, nullptr);
	return 0;
}
