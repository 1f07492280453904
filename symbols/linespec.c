#include "symbols/linespec.h"

#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/place.h"
#include "symbols/symtab.h"

/* The parts of a linespec, of which `function` and `line` exclude each other. */
struct request {
	struct space *space;
	struct module *only;
	enum linespec_use use;
	struct arena arena;
	const char *file, *function, *parameters;
	bool file_is_default;
	unsigned line;
	code_locations found;
};

static void free_request(struct request *request)
{
	arena_free(&request->arena);
	VEC_FREE(&request->found);
}

/* The colon after a file name: a lone one, outside quotes and ABI tags. */
static const char *find_colon(const char *text)
{
	for (const char *at = text; *at; at++) {
		const char *close = *at == '\'' || *at == '"' ? strchr(at + 1, *at)
				    : *at == '['              ? strchr(at, ']')
							      : nullptr;
		if (close)
			at = close;
		else if (at[0] == ':' && at[1] == ':')
			at++;
		else if (*at == ':')
			return at;
	}
	return nullptr;
}

/* Without the spaces around it, or any quotes. */
static char *bare(struct arena *arena, const char *start, const char *end)
{
	start += strspn(start, " \t");
	while (end > start && strchr(" \t", end[-1]))
		end--;
	if (end - start >= 2 && strchr("'\"", *start) && end[-1] == *start) {
		start++;
		end--;
	}
	return arena_substring(arena, start, end > start ? end - start : 0);
}

static const char *file_of_main(struct space *space)
{
	struct binary *binary = space->program ? module_binary(space->program) : nullptr;
	const struct source_file *file =
		die_file(names_find_one(binary, "main", NAME_FUNCTION, nullptr), DW_AT_decl_file);
	return file ? file->path : nullptr;
}

static struct error *no_symbols(void)
{
	return error_failed("No symbol table is loaded.  Use the \"file\" command.");
}

static struct error *parse_line(struct request *request, const char *text,
				const struct linespec_default *defaults)
{
	char *end;
	long long number = strtoll(text, &end, 10);
	if (*end)
		return error_create(ERROR_USAGE,
				    "malformed linespec error: unexpected string, \"%s\"",
				    end + strspn(end, " \t"));
	number = MAX(MIN(number, INT32_MAX), INT32_MIN);
	if (!*text || *text == '+' || *text == '-')
		number += defaults ? defaults->line : 0;
	request->line = MAX(MIN(number, INT32_MAX), 1);
	if (request->file)
		return nullptr;
	request->file_is_default = true;
	request->file = defaults && defaults->file ? defaults->file : file_of_main(request->space);
	return request->file ? nullptr : no_symbols();
}

static struct error *parse(struct request *request, const char *text,
			   const struct linespec_default *defaults)
{
	struct arena *arena = &request->arena;
	const char *colon = find_colon(text);
	if (!colon) { /* the quotes may be around the whole */
		text = bare(arena, text, text + strlen(text));
		colon = find_colon(text);
	}
	if (colon)
		request->file = bare(arena, text, colon);
	const char *rest = bare(arena, colon ? colon + 1 : text, text + strlen(text));
	if (colon && (!*request->file || !*rest))
		return error_create(ERROR_USAGE, "malformed linespec error: unexpected %s",
				    *rest ? "colon" : "end of input");
	if (!*rest || strchr("+-0123456789", *rest))
		return parse_line(request, rest, defaults);
	request->parameters = name_parameters(rest);
	request->function = bare(arena, rest, request->parameters);
	return nullptr;
}

/* Declares `module` as each module to look in that has a file. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_MODULE(module, request)                                        \
	for (struct module *module = next_module(request, nullptr); module; \
	     module = next_module(request, module))
/* NOLINTEND(bugprone-macro-parentheses) */

static struct module *next_module(const struct request *request, const struct module *previous)
{
	if (request->only)
		return !previous && module_binary(request->only) ? request->only : nullptr;
	VEC_EACH(module, &request->space->modules) {
		if (!previous && module_binary(*module))
			return *module;
		if (*module == previous)
			previous = nullptr;
	}
	return nullptr;
}

static void set_row(struct code_location *location, const struct line_row *row)
{
	location->file = row->line ? *row->file : (struct source_file){};
	location->line = row->line;
}

static void move_to(struct code_location *location, uint64_t address)
{
	struct line_row row;
	location->address = address + location->module->bias;
	if (lines_at(module_binary(location->module), address, &row))
		set_row(location, &row);
}

/* The body may begin with an inlined call, whose line in the function is the one to show. */
static void move_past_prologue(struct code_location *location, uint64_t body)
{
	move_to(location, body);
	struct places places = binary_places(module_binary(location->module), body);
	const struct place *outer = &places.items[places.count - 1];
	if (places.count > 1 && outer->file) {
		location->file = (struct source_file){outer->file, outer->path};
		location->line = outer->line;
	}
}

static bool is_in_file(const struct request *request, struct die *die)
{
	if (!request->file)
		return true;
	const struct source_file *file = die_file(die, DW_AT_decl_file);
	return file && source_file_matches(file, request->file);
}

static void add_declaration(struct request *request, struct module *module, struct die *die)
{
	const struct source_file *file = die_file(die, DW_AT_decl_file);
	uint64_t line;
	if (file && die_number(die, DW_AT_decl_line, &line) && is_in_file(request, die))
		VEC_PUSH(&request->found, (struct code_location){.module = module,
								 .function = function_name(die),
								 .file = *file,
								 .line = line});
}

static void add_function(struct request *request, struct module *module, struct die *die)
{
	uint64_t entry;
	if (!die_entry_address(die, &entry) || !is_in_file(request, die))
		return;
	struct code_location location = {
		.module = module, .function = function_name(die), .die = die};
	uint64_t body = request->use == LINESPEC_BREAK ? lines_after_prologue(die) : entry;
	if (body == entry)
		move_to(&location, entry);
	else
		move_past_prologue(&location, body);
	if (request->use == LINESPEC_LIST) {
		/* Later rows at the entry may come from whatever was inlined there. */
		AUTO_VEC line_rows rows = {};
		lines_in_range(die_binary(die), entry, entry + 1, &rows);
		if (rows.count)
			set_row(&location, &rows.items[0]);
	}
	VEC_PUSH(&request->found, location);
}

static bool has_parameters(const struct request *request, const char *mangled)
{
	if (!*request->parameters)
		return true;
	AUTO_ARENA struct arena arena = {};
	const char *readable = symbol_demangle(&arena, mangled, true);
	const char *parameters = name_parameters(readable);
	return readable == mangled || name_spelled_alike(parameters, request->parameters) ||
	       (name_spelled_alike(request->parameters, "(void)") && strcmp(parameters, "()") == 0);
}

static bool die_has_parameters(const struct request *request, struct die *die)
{
	if (!*request->parameters)
		return true;
	const char *mangled = die_linkage_name(die);
	struct symbol symbol;
	uint64_t entry;
	if (!mangled && die_tag(die) == DW_TAG_subprogram && die_entry_address(die, &entry) &&
	    symtab_at(die_binary(die), entry, &symbol))
		mangled = symbol.name;
	return !mangled || has_parameters(request, mangled);
}

static void find_in_dwarf(struct request *request, struct module *module)
{
	struct dies dies = names_find(module_binary(module), request->function,
				      NAME_FUNCTION | NAME_INLINED, MATCH_SUFFIX);
	size_t first = request->found.count;
	bool listing = request->use == LINESPEC_LIST;
	for (size_t i = 0; i < dies.count; i++)
		if ((!listing || die_tag(dies.items[i]) == DW_TAG_subprogram) &&
		    die_has_parameters(request, dies.items[i]))
			add_function(request, module, dies.items[i]);
	if (!listing || request->found.count > first)
		return;
	for (size_t i = 0; i < dies.count; i++)
		if (die_has_parameters(request, dies.items[i]))
			add_declaration(request, module, dies.items[i]);
}

static bool symbol_matches(const struct request *request, const struct symbol *symbol,
			   const char *stem)
{
	const char *name = symbol->name;
	if (strcmp(name, request->function) == 0)
		return true;
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || !strstr(name, stem))
		return false;
	AUTO_ARENA struct arena arena = {};
	return name_matches(symbol_demangle(&arena, name, false), request->function,
			    MATCH_SUFFIX) &&
	       has_parameters(request, name) && !strstr(name, ".cold");
}

static void add_symbol(struct request *request, struct module *module, const struct symbol *symbol)
{
	struct binary *binary = module_binary(module);
	bool indirect = symbol->kind == SYMBOL_INDIRECT_FUNCTION;
	struct die *function = indirect ? nullptr : dwarf_function_at(binary, symbol->address);
	uint64_t entry;
	if (die_entry_address(function, &entry) && entry == symbol->address) {
		add_function(request, module, function);
		return;
	}
	struct places places = binary_places(binary, symbol->address);
	struct code_location location = {
		.module = module,
		.function = indirect ? symbol->name : places.items[places.count - 1].function,
		.symbol_only = true,
		.indirect = indirect,
	};
	move_to(&location, symbol->address);
	if (!request->file ||
	    (location.file.path && source_file_matches(&location.file, request->file)))
		VEC_PUSH(&request->found, location);
}

/* Finds code without DWARF, and aliases: to its DWARF, glibc's malloc is __libc_malloc. */
static void find_in_symbols(struct request *request, struct module *module)
{
	/* Mangling keeps names as they are, but for those of operators and destructors. */
	const char *last = name_last_component(request->function);
	last += *last == '~';
	const char *stem = strncmp(last, "operator", strlen("operator")) == 0
				   ? ""
				   : arena_substring(&request->arena, last, name_stem_length(last));
	size_t count;
	const struct symbol *symbols = symtab_all(module_binary(module), &count);
	for (size_t i = 0; i < count; i++)
		if (symbols[i].kind <= SYMBOL_PLT_STUB &&
		    symbol_matches(request, &symbols[i], stem))
			add_symbol(request, module, &symbols[i]);
}

static bool add_file(void *context, const struct source_file *file)
{
	struct request *request = context;
	struct code_location location = {.file = *file, .line = request->line};
	VEC_EACH(other, &request->found)
		if (source_file_matches(&other->file, file->path))
			return true;
	VEC_PUSH(&request->found, location);
	return true;
}

static struct error *find_files(struct request *request)
{
	bool any_lines = false;
	EACH_MODULE(module, request)
	{
		size_t first = request->found.count;
		any_lines |= dwarf_present(module_binary(module));
		lines_each_match(module_binary(module), request->file, add_file, request);
		for (size_t i = first; i < request->found.count; i++)
			request->found.items[i].module = module;
	}
	if (request->found.count)
		return nullptr;
	return any_lines ? error_failed("No source file named %s.", request->file) : no_symbols();
}

static struct error *find_function(struct request *request)
{
	const char *name = request->function;
	EACH_MODULE(module, request)
	{
		find_in_dwarf(request, module);
		find_in_symbols(request, module);
	}
	if (!request->found.count && request->use == LINESPEC_LIST) {
		EACH_MODULE(module, request)
		add_declaration(request, module,
				names_find_one(module_binary(module), name,
					       NAME_VARIABLE | NAME_TYPE | NAME_TAG, nullptr));
	}
	/* Until the library is loaded, the program's way into it stands for the function. */
	struct module *program = request->space->program;
	struct symbol stub;
	if (!request->found.count && !request->only && !request->space->target && program &&
	    module_binary(program) &&
	    symtab_named(module_binary(program), arena_printf(&request->arena, "%s@plt", name),
			 &stub))
		add_symbol(request, program, &stub);
	if (request->found.count)
		return nullptr;
	if (!request->file)
		return request->space->modules.count
			       ? error_failed("Function \"%s%s\" not defined.", name,
					      request->parameters)
			       : no_symbols();
	TRY(find_files(request));
	return error_failed("Function \"%s%s\" not defined in \"%s\".", name, request->parameters,
			    request->file);
}

/* As in GDB, a block that declares nothing is part of the one around it. */
static struct die *block_at(struct binary *binary, uint64_t address)
{
	struct die *scope = dwarf_scope_at(binary, address);
	for (; die_tag(scope) == DW_TAG_lexical_block; scope = die_parent(scope))
		DIE_EACH(child, scope)
			if (die_tag(child) == DW_TAG_variable || die_tag(child) == DW_TAG_label)
				return scope;
	return scope;
}

static void add_row(struct request *request, struct module *module, const struct line_row *row,
		    struct die *function)
{
	while (function && die_tag(function) != DW_TAG_subprogram &&
	       die_tag(function) != DW_TAG_inlined_subroutine)
		function = die_parent(function);
	struct code_location location = {
		.module = module,
		.address = row->address + module->bias,
		.function = function ? function_name(function)
				     : binary_places(module_binary(module), row->address)
					       .items[0]
					       .function,
		.die = function,
		.moved = row->line != request->line,
	};
	set_row(&location, row);
	uint64_t entry, body;
	if (request->use == LINESPEC_BREAK && die_entry_address(function, &entry) &&
	    row->address >= entry && row->address < (body = lines_after_prologue(function)))
		move_past_prologue(&location, body);
	VEC_PUSH(&request->found, location);
}

struct row_in_block {
	uint64_t block;
	struct line_row row;
};

static int compare_rows_in_blocks(const void *left, const void *right)
{
	const struct row_in_block *a = left, *b = right;
	return a->block != b->block ? COMPARE(a->block, b->block)
				    : COMPARE(a->row.address, b->row.address);
}

/* Takes the first of the rows in each block. */
static void add_rows(struct request *request, struct module *module, line_rows *rows)
{
	struct binary *binary = module_binary(module);
	AUTO_VEC VEC(struct row_in_block) sorted = {};
	VEC_EACH(row, rows)
		VEC_PUSH(&sorted, (struct row_in_block){
					  die_ref_of(block_at(binary, row->address)).offset, *row});
	VEC_SORT(&sorted, compare_rows_in_blocks);
	VEC_EACH(item, &sorted)
		if (item == sorted.items || item[-1].block != item->block)
			add_row(request, module, &item->row, block_at(binary, item->row.address));
}

static struct error *find_line(struct request *request)
{
	if (request->use == LINESPEC_LIST)
		return find_files(request);
	unsigned best = UINT32_MAX;
	EACH_MODULE(module, request)
	{
		AUTO_VEC line_rows rows = {};
		lines_of_source(module_binary(module), request->file, request->line, true, &rows);
		if (!rows.count || rows.items[0].line > best)
			continue;
		if (rows.items[0].line < best)
			request->found.count = 0;
		best = rows.items[0].line;
		add_rows(request, module, &rows);
	}
	if (request->found.count)
		return nullptr;
	TRY(find_files(request));
	return request->file_is_default
		       ? error_failed("No line %u in the current file.", request->line)
		       : error_failed("No line %u in file \"%s\".", request->line, request->file);
}

/* Of two at one address, the one that says more comes first. */
static int compare_locations(const void *left, const void *right)
{
	const struct code_location *a = left, *b = right;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->indirect != b->indirect)
		return COMPARE(b->indirect, a->indirect);
	if (a->symbol_only != b->symbol_only)
		return COMPARE(a->symbol_only, b->symbol_only);
	return COMPARE(die_ref_of(a->die).offset, die_ref_of(b->die).offset);
}

static bool is_repeated(const struct request *request, const struct code_location *location)
{
	if (request->use != LINESPEC_LIST || !location->file.path)
		return location > request->found.items && location[-1].address == location->address;
	for (const struct code_location *other = request->found.items; other < location; other++)
		if (other->file.path && other->line == location->line &&
		    strcmp(other->file.path, location->file.path) == 0)
			return true;
	return false;
}

struct error *linespec_resolve(struct space *space, struct module *only, const char *text,
			       enum linespec_use use, const struct linespec_default *defaults,
			       code_locations *locations)
{
	CLEANUP(free_request) struct request request = {.space = space, .only = only, .use = use};
	TRY(parse(&request, text, defaults));
	struct error *error = request.function ? find_function(&request) : find_line(&request);
	if (report_interrupted(space->reporter)) { /* what was found may be only a part */
		error_destroy(error);
		return error_create(ERROR_INTERRUPTED, "Quit");
	}
	TRY(error);
	VEC_SORT(&request.found, compare_locations);
	VEC_EACH(location, &request.found)
		if (!is_repeated(&request, location))
			VEC_PUSH(locations, *location);
	return nullptr;
}

char *linespec_canonical(struct space *space, const char *text,
			 const struct linespec_default *defaults)
{
	CLEANUP(free_request) struct request request = {.space = space};
	if (!succeeded(parse(&request, text, defaults)) || !request.file_is_default)
		return alloc_string(text);
	const char *quote = strpbrk(request.file, ": '") ? "\"" : "";
	return alloc_printf("%s%s%s:%u", quote, request.file, quote, request.line);
}
