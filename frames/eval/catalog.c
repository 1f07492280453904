#include "frames/eval/catalog.h"

#include "frames/eval/lookup.h"

#include <inttypes.h>

struct search {
	struct scope *scope;
	regex_t pattern;
	catalog *entries;
	VEC(uint64_t) described; /* the addresses of the module's functions that were listed */
};

static void declare(struct evaluator *evaluator, struct die *die, const char *name,
		    enum name_kind kind, struct text *text)
{
	bool is_typedef = die_tag(die) == DW_TAG_typedef;
	bool named = is_typedef || kind == NAME_FUNCTION || kind == NAME_VARIABLE;
	if (is_typedef)
		text_add(text, "typedef ");
	else if (named && !die_flag(die, DW_AT_external))
		text_add(text, "static ");
	struct type *type = type_of_die(evaluator, die);
	if (is_typedef || kind == NAME_VARIABLE)
		type = type_declared(evaluator, die);
	type_format(type, named ? name : nullptr, text);
	text_add(text, die_tag(die) == DW_TAG_base_type ? "" : ";");
}

static bool add_entry(void *context, const char *name, enum name_kind kind, struct die_ref ref)
{
	struct search *search = context;
	if (regexec(&search->pattern, name, 0, nullptr, 0) != 0)
		return true;
	struct arena *arena = search->scope->arena;
	struct die *die = die_load(ref);
	const struct source_file *file = die_file(die, DW_AT_decl_file);
	uint64_t line = 0, entry;
	AUTO_TEXT struct text declaration = {}, type = {};
	die_number(die, DW_AT_decl_line, &line);
	declare(search->scope->evaluator, die, name, kind, &declaration);
	if (kind == NAME_FUNCTION || kind == NAME_VARIABLE)
		type_format((kind == NAME_FUNCTION ? type_of_die
						   : type_declared)(search->scope->evaluator, die),
			    nullptr, &type);
	VEC_PUSH(search->entries,
		 (struct catalog_entry){arena_string(arena, name), file ? file->name : nullptr,
					file ? file->path : nullptr, (unsigned)line,
					arena_string(arena, declaration.data),
					.type = type.data ? arena_string(arena, type.data)
							  : nullptr});
	if (kind == NAME_FUNCTION && die_entry_address(die, &entry))
		VEC_PUSH(&search->described, entry);
	return true;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct catalog_entry *)left)->name,
		      ((const struct catalog_entry *)right)->name);
}

/* Those of the module's symbols that the entries from `first` on do not describe. */
static void add_symbols(struct search *search, struct module *module, bool functions, size_t first)
{
	catalog *entries = search->entries;
	size_t count, described = entries->count - first;
	const struct symbol *symbol = symtab_all(module_binary(module), &count);
	if (described)
		qsort(entries->items + first, described, sizeof(*entries->items), compare_names);
	VEC_SORT(&search->described, compare_keys);
	for (; count--; symbol++) {
		if (functions == (symbol->kind == SYMBOL_OBJECT) ||
		    symbol->kind == SYMBOL_THREAD_LOCAL)
			continue;
		struct catalog_entry entry = {
			symbol_demangle(search->scope->arena, symbol->name, false),
			.address = symbol->address + module->bias};
		size_t before = count_up_to(search->described.items, search->described.count,
					    sizeof(uint64_t), symbol->address);
		if (regexec(&search->pattern, entry.name, 0, nullptr, 0) != 0 ||
		    (before && search->described.items[before - 1] == symbol->address) ||
		    (described && bsearch(&entry, entries->items + first, described, sizeof(entry),
					  compare_names)))
			continue;
		entry.name = symbol_demangle(search->scope->arena, symbol->name, true);
		VEC_PUSH(entries, entry);
	}
	search->described.count = 0;
}

static int compare_entries(const void *one, const void *other)
{
	const struct catalog_entry *left = one, *right = other;
	int order = COMPARE(!left->file + !left->declaration, !right->file + !right->declaration);
	if (!order && left->file && right->file)
		order = strcmp(left->file, right->file);
	order = order ? order : COMPARE(left->address, right->address);
	order = order ? order : strcmp(left->name, right->name);
	return order || !left->declaration || !right->declaration
		       ? order
		       : strcmp(left->declaration, right->declaration);
}

struct error *pattern_compile(const char *text, regex_t *pattern)
{
	char reason[128];
	int fault = regcomp(pattern, text, REG_NOSUB);
	if (!fault)
		return nullptr;
	regerror(fault, pattern, reason, sizeof(reason));
	return error_failed("Invalid regexp (%s): %s", reason, text);
}

struct error *catalog_search(struct scope *scope, unsigned kinds, const char *pattern,
			     catalog *entries)
{
	struct search search = {scope, .entries = entries};
	TRY(pattern_compile(pattern, &search.pattern));
	bool finished = true;
	VEC_EACH(module, &scope->evaluator->space->modules) {
		size_t first = entries->count;
		if (!finished || !module_binary(*module))
			continue;
		finished = names_each(module_binary(*module), kinds, add_entry, &search);
		if (kinds & (NAME_FUNCTION | NAME_VARIABLE))
			add_symbols(&search, *module, kinds & NAME_FUNCTION, first);
	}
	regfree(&search.pattern);
	VEC_FREE(&search.described);
	VEC_SORT(entries, compare_entries);
	size_t kept = 0;
	VEC_EACH(entry, entries)
		if (!kept || compare_entries(&entries->items[kept - 1], entry))
			entries->items[kept++] = *entry;
	entries->count = kept;
	return finished ? nullptr : error_create(ERROR_INTERRUPTED, "Quit");
}

static void describe_pieces(const struct arch *arch, struct pieces pieces, struct text *text)
{
	for (size_t i = 0; i < pieces.count; i++) {
		const struct piece *piece = &pieces.items[i];
		text_add(text, i ? ", and " : "");
		if (piece->kind == PIECE_REGISTER)
			text_printf(text, "a variable in $%s", arch->registers[piece->reg].name);
		else if (piece->kind == PIECE_MEMORY)
			text_printf(text, "a variable at address 0x%" PRIx64, piece->address);
		else
			text_add(text, piece->kind == PIECE_MISSING ? "optimized out"
								    : "a computed value");
		if (piece->bit_size)
			text_printf(text, " [%" PRIu64 "-bit piece]", piece->bit_size);
	}
}

struct error *catalog_describe(struct scope *scope, const char *name, struct text *text)
{
	struct viewpoint viewpoint = viewpoint_of(scope);
	struct meaning meaning = lookup_name(&viewpoint, name, NAMES_OF_VALUES | NAME_TYPE);
	struct value *value;
	if (!meaning.kind)
		return error_failed("No symbol \"%s\" in current context.", name);
	if (meaning.kind == MEANING_TYPE || meaning.kind == MEANING_FIELD) {
		text_add(text, meaning.kind == MEANING_TYPE
				       ? "a typedef"
				       : "a field of the local class variable `this'");
		return nullptr;
	}
	TRY(meaning_value(scope, &meaning, &value));
	if (value->problem)
		return value_fetch(scope, value);
	if (value->scattered)
		describe_pieces(evaluator_arch(scope->evaluator), value->scattered->pieces, text);
	else if (value->storage != STORED_IN_MEMORY)
		text_add(text, value->bytes ? "constant" : "optimized out");
	else if (meaning.kind == MEANING_SYMBOL)
		text_printf(text, "at 0x%" PRIx64 " in a file compiled without debugging",
			    value->address);
	else
		text_printf(text, "%s at address 0x%" PRIx64,
			    meaning.kind == MEANING_FUNCTION ? "a function"
			    : meaning.function               ? "a variable of this frame,"
			    : is_thread_local(meaning.die)
				    ? "a thread-local variable, in this thread"
				    : "static storage",
			    value->address);
	return nullptr;
}
