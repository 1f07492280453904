/*
 * A search first finds the entries that bear the name, and then those that name them as their
 * origin, which under LTO or dwz lie in other units.
 */
#include "symbols/dwarf/names.h"

#include <uthash.h>

#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/mentions.h"
#include "symbols/dwarf/name_index.h"
#include "symbols/dwarf/records.h"

enum {
	MAX_ROUNDS = 4, /* inlined copy, abstract instance, declaration, and one to spare */
	MAX_IMPORT_DEPTH = 32,
	MIN_STEM = 2, /* a shorter one is mentioned everywhere */
	/* The kinds that may be completed by an entry in another unit. */
	BORROWING_KINDS = NAME_FUNCTION | NAME_INLINED | NAME_VARIABLE,
};

struct query {
	const char *name;
	unsigned kinds;
	enum name_match match;
	bool only_one;
	struct unit *within; /* Null for all */
};

struct hit {
	uint64_t key;
	struct unit *unit;
	struct name_entry entry;
	bool superseded; /* a variable that another hit completes */
	UT_hash_handle hh;
};

struct listing {
	const char *prefix;
	unsigned kinds;
	name_visitor *visit;
	void *context;
	struct text name;
	bool stopped;
};

struct search {
	struct query query;
	struct arena arena;
	struct name_probe probe, scope;
	struct hit *hits;
	struct offset_set followed; /* the hits that this round seeks references to */
	struct offset_set unfollowed;
	VEC(struct unit *) imported;
	struct die *best;        /* what ends a search for only one */
	struct listing *listing; /* if the name is only a prefix: what is told of each hit */
	struct text scratch;
};

struct name_answer {
	struct dies dies;
	UT_hash_handle hh;
};

static struct hit *find_hit(const struct search *search, uint64_t key)
{
	struct hit *hit;
	HASH_FIND(hh, search->hits, &key, sizeof(key), hit);
	return hit;
}

static struct die *die_of_kind(struct unit *unit, const struct name_entry *entry, unsigned kinds)
{
	struct die *die = entry->kind & kinds ? die_at(unit, entry->offset) : nullptr;
	return entry->kind & (NAME_FUNCTION | NAME_INLINED) && !die_ranges(die).count ? nullptr
										      : die;
}

static bool has_prefix(struct listing *listing, struct unit *unit, const struct name_entry *entry)
{
	text_truncate(&listing->name, 0);
	name_entry_qualify(unit, entry, &listing->name);
	return listing->name.length &&
	       strncmp(listing->name.data, listing->prefix, strlen(listing->prefix)) == 0;
}

/* Gives false once the visitor has had enough. */
static bool list_entry(struct listing *listing, struct unit *unit, const struct name_entry *entry)
{
	if (!listing->stopped && entry->kind & listing->kinds &&
	    !(entry->kind == NAME_VARIABLE && entry->is_instance) &&
	    has_prefix(listing, unit, entry) &&
	    (entry->kind != NAME_FUNCTION || die_of_kind(unit, entry, NAME_FUNCTION)))
		listing->stopped =
			!listing->visit(listing->context, listing->name.data, entry->kind,
					unit_entry_ref(unit, entry->offset));
	return !listing->stopped;
}

static bool is_over(const struct search *search)
{
	return search->best || (search->listing && search->listing->stopped);
}

/* Whether no later entry could be a better answer. */
static bool is_best(const struct search *search, const struct name_entry *entry, struct die *die)
{
	if (entry->kind == NAME_DECLARATION)
		return !(search->query.kinds & BORROWING_KINDS);
	if (entry->kind == NAME_VARIABLE && !entry->has_value)
		return false;
	return !(entry->kind & BORROWING_KINDS) || search->query.within ||
	       die_flag(die, DW_AT_external);
}

static bool add_hit(struct search *search, struct unit *unit, const struct name_entry *entry)
{
	uint64_t key = unit_entry_key(unit, entry->offset);
	if (find_hit(search, key))
		return false;
	struct hit *hit = ARENA_NEW(&search->arena, struct hit);
	*hit = (struct hit){.key = key, .unit = unit, .entry = *entry};
	HASH_ADD(hh, search->hits, key, sizeof(key), hit);
	bool lends = entry->tag == DW_TAG_variable || entry->tag == DW_TAG_member
			     ? !entry->has_value
			     : entry->tag == DW_TAG_subprogram;
	if (lends)
		offset_set_add(&search->unfollowed, key);
	if (search->listing)
		list_entry(search->listing, unit, entry);
	if (search->query.only_one && !search->best) {
		struct die *die = die_of_kind(unit, entry, search->query.kinds);
		search->best = die && is_best(search, entry, die) ? die : nullptr;
	}
	return true;
}

static bool bears_name(struct search *search, struct unit *unit, const struct name_entry *entry)
{
	const struct name_probe *probe = &search->probe;
	if (search->listing)
		return entry->name && has_prefix(search->listing, unit, entry);
	if (!entry->name || strncmp(entry->name, probe->stem, probe->length) != 0 ||
	    is_name_character(entry->name[probe->length]))
		return false;
	text_truncate(&search->scratch, 0);
	name_entry_qualify(unit, entry, &search->scratch);
	return name_matches(text_string(&search->scratch), search->query.name, search->query.match);
}

static void search_unit(struct search *search, struct unit *unit)
{
	const struct name_index *index = name_index_of(unit, search->query.kinds & NAME_INLINED);
	for (size_t i = 0; i < index->count; i++)
		if (bears_name(search, unit, &index->entries[i]))
			add_hit(search, unit, &index->entries[i]);
	bool grew = search->hits;
	for (unsigned round = 0; grew && round < MAX_ROUNDS; round++) {
		grew = false;
		for (size_t i = 0; i < index->count; i++) {
			const struct name_entry *entry = &index->entries[i];
			struct hit *origin =
				entry->origin ? find_hit(search, entry->origin) : nullptr;
			if (origin) {
				origin->superseded |= entry->kind == NAME_VARIABLE;
				grew |= add_hit(search, unit, entry);
			}
		}
	}
}

static bool is_worth_searching(struct search *search, struct unit *unit)
{
	bool knows_scopes = !unit_traits(unit)->borrows_scopes;
	if (knows_scopes && search->scope.length && !unit_mentions(unit, &search->scope))
		return false;
	/* A prefix may end in the name of a scope, too. */
	return !search->probe.length || (search->listing && !knows_scopes) ||
	       unit_mentions(unit, &search->probe);
}

static bool search_if_mentioned(void *context, struct unit *unit)
{
	struct search *search = context;
	if (is_worth_searching(search, unit))
		search_unit(search, unit);
	return !is_over(search);
}

static bool search_if_referring(void *context, struct unit *unit)
{
	struct search *search = context;
	if (unit_traits(unit)->borrows && offset_set_occurs_in(&search->followed, unit_bytes(unit)))
		search_unit(search, unit);
	return !is_over(search);
}

static void search_with_imports(struct search *search, struct unit *unit, unsigned depth)
{
	VEC_EACH(seen, &search->imported)
		if (*seen == unit)
			return;
	VEC_PUSH(&search->imported, unit);
	search_unit(search, unit);
	for (size_t i = 0; i < unit->names->count && depth < MAX_IMPORT_DEPTH && !search->best;
	     i++) {
		if (unit->names->entries[i].tag != DW_TAG_imported_unit)
			continue;
		struct die *root =
			die_reference(die_at(unit, unit->names->entries[i].offset), DW_AT_import);
		if (die_tag(root) == DW_TAG_partial_unit)
			search_with_imports(search, root->unit, depth + 1);
	}
}

/* A mere declaration in one source file is no reason to look for a definition in the others. */
static bool may_be_completed(const struct search *search)
{
	if (!search->query.within)
		return true;
	for (const struct hit *hit = search->hits; hit; hit = hit->hh.next)
		if (hit->entry.kind != NAME_DECLARATION)
			return search->query.within->file->number == FILE_MAIN &&
			       !die_ranges(unit_root(search->query.within)).count;
	return false;
}

/* False after Ctrl-C. */
static bool run_search(struct dwarf *dwarf, struct search *search)
{
	bool going = true;
	if (search->query.within)
		search_with_imports(search, search->query.within, 0);
	else
		going = dwarf_each_unit(dwarf, search_if_mentioned, search);
	if (!(search->query.kinds & BORROWING_KINDS) || !may_be_completed(search))
		return going || search->best;
	for (unsigned round = 0;
	     going && !search->best && search->unfollowed.values.count && round < MAX_ROUNDS;
	     round++) {
		offset_set_free(&search->followed);
		search->followed = search->unfollowed;
		search->unfollowed = (struct offset_set){};
		going = dwarf_each_unit(dwarf, search_if_referring, search);
	}
	return going || search->best;
}

typedef VEC(struct die *) die_list;

static int compare_hits(const struct hit *left, const struct hit *right)
{
	return COMPARE(left->key, right->key);
}

/* Among entries that are all short of the best, prefers those that can be shown. */
static unsigned merit(const struct name_entry *entry)
{
	if (entry->kind == NAME_DECLARATION)
		return 1;
	return entry->kind == NAME_VARIABLE && !entry->has_value ? 2 : 3;
}

static void collect(struct search *search, die_list *dies)
{
	if (search->best) {
		VEC_PUSH(dies, search->best);
		return;
	}
	HASH_SORT(search->hits, compare_hits);
	unsigned highest = 0;
	for (const struct hit *hit = search->hits; hit; hit = hit->hh.next) {
		if ((hit->superseded && hit->entry.kind == NAME_VARIABLE) ||
		    (search->query.only_one && merit(&hit->entry) <= highest))
			continue;
		struct die *die = die_of_kind(hit->unit, &hit->entry, search->query.kinds);
		if (!die)
			continue;
		if (search->query.only_one)
			dies->count = 0;
		highest = merit(&hit->entry);
		VEC_PUSH(dies, die);
	}
}

/* For the scope that a name's last component lies in; of no length if it names none. */
static struct name_probe probe_for_scope(const char *name)
{
	struct name_probe probe = {};
	const char *last = name_last_component(name);
	for (const char *next; name < last && (next = strstr(name, "::")); name = next + 2) {
		size_t length = is_name_character(*name) ? name_stem_length(name) : 0;
		if (length)
			probe = (struct name_probe){name, length, ENDS_WORD, {}};
		if (name + length != next) /* what follows may be a template's argument */
			break;
	}
	return probe;
}

static void free_search(struct search *search)
{
	HASH_CLEAR(hh, search->hits);
	arena_free(&search->arena);
	name_probe_free(&search->probe);
	name_probe_free(&search->scope);
	offset_set_free(&search->followed);
	offset_set_free(&search->unfollowed);
	VEC_FREE(&search->imported);
	text_free(&search->scratch);
}

static bool work_out(struct dwarf *dwarf, struct query query, die_list *dies)
{
	const char *last = name_last_component(query.name);
	size_t length = name_stem_length(last);
	struct search search = {
		.query = query,
		.probe = {last,
			  length,
			  query.match == MATCH_SUFFIX || last[length] ? ENDS_WORD : ENDS_STRING,
			  {}},
		.scope = probe_for_scope(query.name),
	};
	bool finished = !length || run_search(dwarf, &search);
	if (finished)
		collect(&search, dies);
	free_search(&search);
	return finished;
}

static uint64_t record_key(const char *question)
{
	unsigned hash;
	HASH_VALUE(question, strlen(question), hash);
	return hash;
}

/* In the cache an answer is its question, and then the two offsets of each entry. */
static void store(struct dwarf *dwarf, const char *question, die_list *dies)
{
	struct text record = {};
	text_append(&record, question, strlen(question) + 1);
	VEC_EACH(die, dies) {
		struct die_ref ref = die_ref_of(*die);
		uint64_t offsets[] = {htole64(ref.offset), htole64(ref.offset_in_unit)};
		text_append(&record, offsets, sizeof(offsets));
	}
	records_put(dwarf->name_records, record_key(question),
		    (struct bytes){(uint8_t *)record.data, record.length});
}

static bool recall(struct dwarf *dwarf, const char *question, die_list *dies)
{
	if (dwarf->records && !dwarf->name_records)
		dwarf->name_records =
			records_open(dwarf->binary, dwarf_file(dwarf, FILE_MAIN)->elf, "names");
	struct cursor record = cursor_over(records_get(dwarf->name_records, record_key(question)));
	if (strcmp(cursor_string(&record), question) != 0)
		return false;
	while (cursor_left(&record)) {
		struct die_ref ref = {.dwarf = dwarf, .offset = cursor_u64(&record)};
		ref.offset_in_unit = cursor_u64(&record);
		struct die *die = die_load(ref);
		if (die)
			VEC_PUSH(dies, die);
	}
	return true;
}

static struct dies answer(struct binary *binary, struct query query)
{
	if (!dwarf_present(binary))
		return (struct dies){};
	struct dwarf *dwarf = dwarf_of(binary);
	AUTO_FREE char *question = alloc_printf(
		"%llx %x %d %d %s", (unsigned long long)die_ref_of(unit_root(query.within)).offset,
		query.kinds, query.match, query.only_one, query.name);
	struct name_answer *known;
	HASH_FIND_STR(dwarf->name_answers, question, known);
	if (known)
		return known->dies;

	AUTO_VEC die_list dies = {};
	if (!recall(dwarf, question, &dies)) {
		if (!work_out(dwarf, query, &dies))
			return (struct dies){};
		if (!dwarf->incomplete)
			store(dwarf, question, &dies);
	}
	known = ARENA_NEW(&dwarf->arena, struct name_answer);
	if (dies.count)
		known->dies = (struct dies){
			arena_copy(&dwarf->arena, dies.items, dies.count * sizeof(*dies.items)),
			dies.count};
	const char *key = arena_string(&dwarf->arena, question);
	HASH_ADD_KEYPTR(hh, dwarf->name_answers, key, strlen(key), known);
	return known->dies;
}

void name_answers_forget(struct dwarf *dwarf)
{
	HASH_CLEAR(hh, dwarf->name_answers);
	records_close(dwarf->name_records);
}

struct dies names_find(struct binary *binary, const char *name, unsigned kinds,
		       enum name_match match)
{
	return answer(binary, (struct query){name, kinds, match, false, nullptr});
}

/* Under LTO the code lies in an artificial unit, and its origin in that of its source file. */
static struct unit *source_unit(struct die *near)
{
	if (!unit_traits(near->unit)->borrows)
		return near->unit;
	struct die *scope = near;
	while (scope && !die_origin(scope))
		scope = die_parent(scope);
	struct die *origin = die_origin(scope);
	return die_tag(die_unit_root(origin)) == DW_TAG_compile_unit ? origin->unit : near->unit;
}

static struct die *find_one(struct binary *binary, const char *name, unsigned kinds,
			    struct unit *within)
{
	struct dies found = answer(binary, (struct query){name, kinds, MATCH_EXACT, true, within});
	return found.count ? found.items[0] : nullptr;
}

struct die *names_find_in_unit(struct die *near, const char *name, unsigned kinds)
{
	return near ? find_one(die_binary(near), name, kinds, source_unit(near)) : nullptr;
}

struct die *names_find_one(struct binary *binary, const char *name, unsigned kinds,
			   struct die *near)
{
	struct die *own =
		die_binary(near) == binary ? names_find_in_unit(near, name, kinds) : nullptr;
	if (own && (!die_flag(own, DW_AT_declaration) || die_has(own, DW_AT_const_value)))
		return own;
	return find_one(binary, name, kinds, nullptr);
}

struct unit_search {
	const char *file;
	struct unit *found;
};

static bool check_unit_name(void *context, struct unit *unit)
{
	struct unit_search *search = context;
	const char *name = unit_prepare(unit)->name;
	const char *directory = unit_prepare(unit_linked(unit))->directory;
	if (!name || unit->holds_type)
		return true;
	AUTO_FREE char *path = source_path_join(directory, name);
	if (source_file_matches(&(struct source_file){name, path}, search->file))
		search->found = unit;
	return !search->found;
}

struct die *names_find_unit(struct binary *binary, const char *file)
{
	struct unit_search search = {file, nullptr};
	if (binary)
		dwarf_each_unit(dwarf_of(binary), check_unit_name, &search);
	return unit_root(search.found);
}

static bool list_unit(void *context, struct unit *unit)
{
	struct listing *listing = context;
	const struct name_index *index = name_index_of(unit, false);
	for (size_t i = 0; i < index->count; i++) {
		struct name_entry entry = index->entries[i];
		if (!list_entry(listing, unit, &entry))
			return false;
		/* A look-up by the visitor may have deepened the index: find the place again. */
		for (index = unit->names;
		     i < index->count && index->entries[i].offset < entry.offset;)
			i++;
	}
	return true;
}

bool names_each_starting(struct binary *binary, const char *prefix, unsigned kinds,
			 name_visitor *visit, void *context)
{
	struct listing listing = {prefix, kinds & ~NAME_INLINED, visit, context, {}, false};
	const char *last = name_last_component(prefix);
	size_t length = is_name_character(*last) ? name_stem_length(last) : 0;
	struct search search = {
		.query = {.name = prefix, .kinds = listing.kinds},
		.probe = {last, length >= MIN_STEM ? length : 0, ENDS_ANYWHERE, {}},
		.scope = probe_for_scope(prefix),
		.listing = &listing,
	};
	bool finished =
		!binary || (search.probe.length || search.scope.length
				    ? run_search(dwarf_of(binary), &search)
				    : dwarf_each_unit(dwarf_of(binary), list_unit, &listing));
	free_search(&search);
	text_free(&listing.name);
	return finished && !listing.stopped;
}

bool names_each(struct binary *binary, unsigned kinds, name_visitor *visit, void *context)
{
	return names_each_starting(binary, "", kinds, visit, context);
}
