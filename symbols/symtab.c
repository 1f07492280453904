/*
 * A backtrace asks about a few addresses, and sorting a table costs as much as scanning it dozens
 * of times. So look-ups scan the tables in place until an index has come to be worth its price.
 */
#include "symbols/symtab.h"

#include "symbols/debug_file.h"
#include "symbols/facts.h"
#include "symbols/plt.h"
#include "symbols/symbol_table.h"

enum {
	SCANS_BEFORE_INDEX = 64,
};

/* A symbol, and what decides among several. */
struct candidate {
	struct symbol symbol;
	uint64_t limit; /* how far it may reach, if it is code of no stated size; else 0 */
	bool weak, superseded, label;
};

struct mapping_symbol {
	uint64_t address;
	char content;
};

struct symtab {
	struct binary *binary;
	struct symbol_table tables[2]; /* a static one, then the dynamic one */
	size_t table_count;
	unsigned address_scans, name_scans;

	bool indexed;
	struct symbols all; /* by address; of those at one address, the best is last */
	uint64_t *reach;    /* the furthest end of the symbols up to each one */
	struct name_entry {
		uint64_t hash;
		uint32_t table, index;
	} *names; /* by hash */
	size_t name_count;

	bool has_stubs, has_mappings;
	struct symbols stubs;
	VEC(struct mapping_symbol) mappings;
	struct arena arena;
};

static void destroy(void *data)
{
	struct symtab *symtab = data;
	VEC_FREE(&symtab->all.list);
	VEC_FREE(&symtab->stubs.list);
	VEC_FREE(&symtab->mappings);
	free(symtab->reach);
	free(symtab->names);
	arena_free(&symtab->arena);
	free(symtab);
}

static bool add_static_table(struct symtab *symtab, struct binary *file)
{
	bool found = file && symbol_table_open_static(file, &symtab->tables[symtab->table_count]);
	symtab->table_count += found;
	return found;
}

static struct symtab *symtab_of(struct binary *binary)
{
	if (binary->slots[SLOT_SYMTAB].data)
		return binary->slots[SLOT_SYMTAB].data;
	struct symtab *symtab = NEW(struct symtab);
	binary->slots[SLOT_SYMTAB].data = symtab;
	binary->slots[SLOT_SYMTAB].destroy = destroy;
	symtab->binary = binary;
	struct binary *debug = binary_debug_file(binary);
	/* A debug file's table has all that the binary's has. */
	if (!add_static_table(symtab, debug) && !add_static_table(symtab, binary))
		add_static_table(symtab, binary_mini_debug_file(binary));
	symtab->table_count +=
		symbol_table_open_dynamic(binary, &symtab->tables[symtab->table_count]);
	return symtab;
}

static bool is_defined(const struct raw_symbol *raw)
{
	return raw->section != SHN_UNDEF && raw->name && raw->type != STT_SECTION &&
	       raw->type != STT_FILE &&
	       (raw->section != SHN_ABS || raw->value); /* not the name of a version */
}

static bool is_function(const struct raw_symbol *raw)
{
	return raw->type == STT_FUNC || raw->type == STT_GNU_IFUNC;
}

static uint64_t address_of(const struct symtab *symtab, const struct raw_symbol *raw)
{
	return is_function(raw) ? arch_code_address(symtab->binary->arch, raw->value) : raw->value;
}

static bool is_mapping_name(const char *name)
{
	return name[0] == '$' && name[1] && strchr("atxd", name[1]) && (!name[2] || name[2] == '.');
}

static const struct section *section_of(const struct symbol_table *table,
					const struct raw_symbol *raw)
{
	if (raw->section == SHN_XINDEX)
		return binary_section_at(table->binary, raw->value);
	return raw->section < MIN(table->binary->section_count, SHN_LORESERVE)
		       ? &table->binary->sections[raw->section]
		       : nullptr;
}

static enum symbol_kind kind_of(const struct raw_symbol *raw, const struct section *section)
{
	if (raw->type == STT_GNU_IFUNC)
		return SYMBOL_INDIRECT_FUNCTION;
	if (raw->type == STT_TLS)
		return SYMBOL_THREAD_LOCAL;
	bool in_code = section && (section->flags & SHF_EXECINSTR);
	return raw->type == STT_FUNC || (raw->type == STT_NOTYPE && in_code) ? SYMBOL_FUNCTION
									     : SYMBOL_OBJECT;
}

/* False for an entry that names nothing in the program. */
static bool describe(struct symtab *symtab, const struct symbol_table *table, size_t index,
		     struct candidate *candidate)
{
	struct raw_symbol raw = symbol_table_entry(table, index);
	if (!is_defined(&raw))
		return false;
	const struct section *section = section_of(table, &raw);
	const char *name = symbol_table_name(table, &raw);
	const char *version = strchr(name, '@');
	if (!*name || version == name || is_mapping_name(name) || !strncmp(name, ".L", 2) ||
	    (section && !(section->flags & SHF_ALLOC)))
		return false;
	*candidate = (struct candidate){
		.symbol = {.address = address_of(symtab, &raw),
			   .size = raw.size,
			   .name = version ? arena_substring(&symtab->arena, name, version - name)
					   : name,
			   .kind = kind_of(&raw, section),
			   .thumb = address_of(symtab, &raw) != raw.value,
			   .global = raw.binding != STB_LOCAL},
		.weak = raw.binding == STB_WEAK,
		.superseded = version && version[1] != '@',
		.label = raw.type == STT_NOTYPE,
	};
	struct symbol *symbol = &candidate->symbol;
	if (symbol->kind == SYMBOL_FUNCTION && candidate->label &&
	    symtab->binary->arch == &arch_arm) {
		char content = symtab_mapping_at(symtab->binary, raw.value);
		symbol->thumb = content == 't';
		symbol->kind = content == 'd' ? SYMBOL_OBJECT : SYMBOL_FUNCTION;
	}
	if (!raw.size && symbol->kind == SYMBOL_FUNCTION && section && !table->dynamic)
		candidate->limit = section->address + section->size;
	return true;
}

/* Positive if `left` is the better name for an address that both cover. */
static int compare_candidates(const void *left_item, const void *right_item)
{
	const struct candidate *left = left_item, *right = right_item;
	const struct symbol *a = &left->symbol, *b = &right->symbol;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	const int orders[] = {
		COMPARE(a->size != 0, b->size != 0),
		COMPARE(right->label, left->label),
		COMPARE(a->global, b->global),
		COMPARE(strspn(b->name, "_"), strspn(a->name, "_")),
		COMPARE(right->weak, left->weak),
		COMPARE(strlen(b->name), strlen(a->name)),
		strcmp(b->name, a->name),
	};
	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

static struct symbols *stubs_of(struct symtab *symtab)
{
	if (!symtab->has_stubs)
		plt_add_symbols(symtab->binary, &symtab->arena, &symtab->stubs);
	symtab->has_stubs = true;
	return &symtab->stubs;
}

static uint64_t end_of(const struct symbol *symbol)
{
	uint64_t end = symbol->address + symbol->size;
	if (symbol->kind == SYMBOL_THREAD_LOCAL)
		return 0; /* its address is an offset into each thread's block */
	return end < symbol->address ? UINT64_MAX : end;
}

/* Lets code of no stated size run up to the next symbol, unless it lies within another. */
static void infer_sizes(struct candidate *candidates, size_t count)
{
	uint64_t covered = 0;
	for (size_t first = 0, next = 0; first < count; first = next) {
		uint64_t address = candidates[first].symbol.address;
		for (; next < count && candidates[next].symbol.address == address; next++)
			covered = MAX(covered, end_of(&candidates[next].symbol));
		uint64_t end = 0;
		for (size_t i = first; i < next; i++)
			end = MAX(end, candidates[i].limit);
		if (next < count)
			end = MIN(end, candidates[next].symbol.address);
		for (size_t i = first; i < next && covered <= address && end > address; i++)
			if (candidates[i].symbol.kind == SYMBOL_FUNCTION)
				candidates[i].symbol.size = end - address;
	}
}

/* Without local functions, what follows a symbol may well be code that has lost its name. */
static bool lists_local_code(const struct symbol_table *table)
{
	for (size_t i = 1; i < table->count; i++) {
		struct raw_symbol raw = symbol_table_entry(table, i);
		if (raw.binding != STB_LOCAL)
			break;
		if (raw.type == STT_FUNC || raw.type == STT_FILE)
			return true;
	}
	return false;
}

static void build_index(struct symtab *symtab)
{
	AUTO_VEC VEC(struct candidate) found = {};
	struct candidate candidate;
	for (size_t t = 0; t < symtab->table_count; t++) {
		const struct symbol_table *table = &symtab->tables[t];
		bool complete = lists_local_code(table);
		symbol_table_fetch_names(table);
		for (size_t i = 1; i < table->count; i++) {
			if (!describe(symtab, table, i, &candidate))
				continue;
			candidate.limit = complete ? candidate.limit : 0;
			VEC_PUSH(&found, candidate);
		}
	}
	VEC_EACH(stub, &stubs_of(symtab)->list)
		VEC_PUSH(&found, (struct candidate){.symbol = *stub});
	VEC_SORT(&found, compare_candidates);
	infer_sizes(found.items, found.count);

	uint64_t reach = 0;
	symtab->reach = alloc_zeroed(found.count, sizeof(*symtab->reach));
	VEC_RESERVE(&symtab->all.list, found.count);
	VEC_EACH(item, &found) {
		const struct symbol *symbol = &item->symbol;
		if (item + 1 < found.items + found.count &&
		    item[1].symbol.address == symbol->address &&
		    !strcmp(item[1].symbol.name, symbol->name))
			continue;
		reach = MAX(reach, end_of(symbol));
		symtab->reach[symtab->all.list.count] = reach;
		VEC_PUSH(&symtab->all.list, *symbol);
	}
	symtab->indexed = true;
}

const struct symbol *symtab_all(struct binary *binary, size_t *count)
{
	struct symtab *symtab = symtab_of(binary);
	if (!symtab->indexed)
		build_index(symtab);
	*count = symtab->all.list.count;
	return symtab->all.list.items;
}

static bool look_up_address(struct symtab *symtab, uint64_t address, struct symbol *symbol)
{
	size_t count;
	const struct symbol *all = symtab_all(symtab->binary, &count);
	size_t last = count_up_to(all, count, sizeof(*all), address);
	for (size_t i = last; i-- && symtab->reach[i] > address;)
		if (end_of(&all[i]) > address) {
			*symbol = all[i];
			return true;
		}
	if (!last || all[last - 1].address != address || all[last - 1].kind == SYMBOL_THREAD_LOCAL)
		return false;
	*symbol = all[last - 1];
	return true;
}

enum scan_result {
	SCAN_FOUND,
	SCAN_ABSENT,
	SCAN_UNDECIDED, /* a symbol without a size may cover it */
};

static enum scan_result scan_for_address(struct symtab *symtab, uint64_t address,
					 struct symbol *symbol)
{
	struct candidate best = {}, candidate;
	uint64_t nearest_sized = 0, nearest_unsized = 0;
	bool any_unsized = false;
	for (size_t t = 0; t < symtab->table_count; t++) {
		const struct symbol_table table = symtab->tables[t];
		for (size_t i = 1; i < table.count; i++) {
			struct raw_symbol raw = symbol_table_entry(&table, i);
			uint64_t start = address_of(symtab, &raw);
			if (start > address || raw.type == STT_TLS || !is_defined(&raw))
				continue;
			if (raw.size) {
				nearest_sized = MAX(nearest_sized, start);
			} else if (!table.dynamic || start == address) {
				nearest_unsized = MAX(nearest_unsized, start);
				any_unsized = true;
			}
			if (address - start < raw.size && describe(symtab, &table, i, &candidate) &&
			    (!best.symbol.name || compare_candidates(&candidate, &best) > 0))
				best = candidate;
		}
	}
	if (best.symbol.name) {
		*symbol = best.symbol;
		return SCAN_FOUND;
	}
	return any_unsized && nearest_unsized >= nearest_sized ? SCAN_UNDECIDED : SCAN_ABSENT;
}

static bool find_address(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	struct symtab *symtab = symtab_of(binary);
	if (plt_is_section(binary_section_at(binary, address)))
		VEC_EACH(stub, &stubs_of(symtab)->list)
			if (address - stub->address < stub->size) {
				*symbol = *stub;
				return true;
			}
	/* An index needs every name, which is dearer than any scan when they must be fetched. */
	if (binary->remote || symtab->address_scans++ < SCANS_BEFORE_INDEX) {
		enum scan_result result = scan_for_address(symtab, address, symbol);
		if (result != SCAN_UNDECIDED)
			return result == SCAN_FOUND;
	}
	return look_up_address(symtab, address, symbol);
}

/* The symbol and then its name; or a single byte if there is none. */
static void make_symbol_fact(struct binary *binary, uint64_t address,
			     const void *context [[maybe_unused]], struct text *fact)
{
	struct symbol symbol;
	if (find_address(binary, address, &symbol)) {
		const char *name = symbol.name;
		symbol.name = nullptr;
		text_append(fact, &symbol, sizeof(symbol));
		text_add(fact, name);
	}
	text_add_char(fact, '\0');
}

bool symtab_at(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	struct symtab *symtab = symtab_of(binary);
	if (symtab->indexed)
		return look_up_address(symtab, address, symbol);
	struct cursor fact =
		cursor_over(binary_fact(binary, FACT_SYMBOL, address, make_symbol_fact, nullptr));
	const uint8_t *stored = cursor_take(&fact, sizeof(*symbol));
	if (!stored)
		return false;
	memcpy(symbol, stored, sizeof(*symbol));
	symbol->name = cursor_string(&fact);
	return true;
}

/* FNV-1a, of the name without its version. */
static uint64_t hash_name(const char *name)
{
	uint64_t hash = UINT64_C(14695981039346656037);
	for (; *name && *name != '@'; name++)
		hash = (hash ^ (uint8_t)*name) * UINT64_C(1099511628211);
	return hash;
}

static void index_names(struct symtab *symtab)
{
	size_t total = 0;
	for (size_t t = 0; t < symtab->table_count; t++)
		total += symtab->tables[t].count;
	symtab->names = alloc_zeroed(total, sizeof(*symtab->names));
	for (size_t t = 0; t < symtab->table_count; t++)
		for (size_t i = 1; i < symtab->tables[t].count; i++) {
			struct raw_symbol raw = symbol_table_entry(&symtab->tables[t], i);
			uint64_t hash = hash_name(symbol_table_name(&symtab->tables[t], &raw));
			symtab->names[symtab->name_count++] = (struct name_entry){hash, t, i};
		}
	qsort(symtab->names, symtab->name_count, sizeof(*symtab->names), compare_keys);
}

static int name_rank(const struct candidate *candidate)
{
	return candidate->symbol.name ? 1 + 2 * candidate->symbol.global + !candidate->superseded
				      : 0;
}

static void consider_named(struct symtab *symtab, const struct symbol_table *table, size_t index,
			   const char *name, struct candidate *best)
{
	struct candidate candidate;
	if (!describe(symtab, table, index, &candidate) || strcmp(candidate.symbol.name, name) != 0)
		return;
	candidate.superseded |= symbol_table_is_superseded(table, index);
	if (name_rank(&candidate) > name_rank(best) ||
	    (name_rank(&candidate) == name_rank(best) &&
	     candidate.symbol.address < best->symbol.address))
		*best = candidate;
}

static void scan_for_name(struct symtab *symtab, const struct symbol_table *table, const char *name,
			  struct candidate *best)
{
	struct bytes names =
		binary_file_range(table->binary, table->names, table->names_end - table->names);
	size_t length = strlen(name);
	for (size_t i = 1; i < table->count; i++) {
		struct bytes stored =
			bytes_within(names, symbol_table_entry(table, i).name, length);
		if (stored.size && stored.size == length && stored.data[0] == (uint8_t)name[0] &&
		    !memcmp(stored.data, name, length))
			consider_named(symtab, table, i, name, best);
	}
}

bool symtab_named(struct binary *binary, const char *name, struct symbol *symbol)
{
	struct symtab *symtab = symtab_of(binary);
	struct candidate best = {};
	if (!*name)
		return false;
	if (strchr(name, '@')) {
		VEC_EACH(stub, &stubs_of(symtab)->list)
			if (!best.symbol.name && !strcmp(stub->name, name))
				best.symbol = *stub;
	} else if (!symtab->names && symtab->name_scans++ < SCANS_BEFORE_INDEX) {
		for (size_t t = 0; t < symtab->table_count; t++)
			scan_for_name(symtab, &symtab->tables[t], name, &best);
	} else {
		if (!symtab->names)
			index_names(symtab);
		uint64_t hash = hash_name(name);
		const struct name_entry *names = symtab->names;
		for (size_t i = count_up_to(names, symtab->name_count, sizeof(*names), hash);
		     i-- && names[i].hash == hash;)
			consider_named(symtab, &symtab->tables[names[i].table], names[i].index,
				       name, &best);
	}
	if (best.symbol.name)
		*symbol = best.symbol;
	return best.symbol.name;
}

static void read_mappings(struct symtab *symtab, const struct symbol_table *table)
{
	for (size_t i = 1; i < table->count; i++) {
		struct raw_symbol raw = symbol_table_entry(table, i);
		if (raw.type != STT_NOTYPE || raw.binding != STB_LOCAL)
			continue;
		const struct section *section = section_of(table, &raw);
		const char *name = symbol_table_name(table, &raw);
		if (section && (section->flags & SHF_ALLOC) && is_mapping_name(name))
			VEC_PUSH(&symtab->mappings, (struct mapping_symbol){raw.value, name[1]});
	}
	VEC_SORT(&symtab->mappings, compare_keys);
}

char symtab_mapping_at(struct binary *binary, uint64_t address)
{
	struct symtab *symtab = symtab_of(binary);
	if (!symtab->has_mappings && symtab->table_count && !symtab->tables[0].dynamic)
		read_mappings(symtab, &symtab->tables[0]);
	symtab->has_mappings = true;
	size_t index = count_up_to(symtab->mappings.items, symtab->mappings.count,
				   sizeof(*symtab->mappings.items), address);
	const struct section *section = binary_section_at(binary, address);
	if (!index || !section || symtab->mappings.items[index - 1].address < section->address)
		return 0;
	return symtab->mappings.items[index - 1].content;
}
