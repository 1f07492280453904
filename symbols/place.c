#include "symbols/place.h"

#include "support/text.h"
#include "symbols/breakpad/breakpad.h"
#include "symbols/dwarf/lines.h"

#include "symbols/dwarf/unit.h"
#include "symbols/facts.h"
#include "symbols/symtab.h"

typedef VEC(struct place) place_list;

static const struct place nowhere;

const char *function_name(struct die *function)
{
	if (!function)
		return nullptr;
	/* Demangling needs no other entry. In C, a linkage name is only an alias like __GI_abort.
	 */
	const char *linkage = die_linkage_name(function);
	if (linkage) {
		const char *readable =
			symbol_demangle(&function->unit->file->dwarf->arena, linkage, false);
		if (readable != linkage)
			return readable;
	}
	const char *name = die_qualified_name(function);
	return name ? name : linkage;
}

static void set_source(struct place *place, const struct source_file *file, uint64_t line)
{
	if (!file || !line)
		return;
	place->file = file->name;
	place->path = file->path;
	place->line = line;
}

/* Only the start of a row can be a stop at a statement; any other address is inside a call. */
static struct place place_from_lines(struct binary *binary, uint64_t address, enum fact_kind kind)
{
	struct place place = {};
	struct line_row row;
	if (!lines_of_instruction(binary, address, &row))
		return place;
	place.at_line_start = row.address == address;
	if (place.at_line_start && kind == FACT_PLACES && !lines_at(binary, address, &row))
		return place;
	set_source(&place, row.file, row.line);
	return place;
}

static void name_from_symbol(struct dwarf *dwarf, uint64_t address, struct place *place)
{
	struct symbol symbol;
	if (!symtab_at(dwarf->binary, address, &symbol))
		return;
	place->function = symbol_demangle(&dwarf->arena, symbol.name, false);
	if (!place->die.dwarf)
		place->entry = symbol.address;
}

static void work_out(struct dwarf *dwarf, uint64_t address, enum fact_kind kind, place_list *list)
{
	struct place place = place_from_lines(dwarf->binary, address, kind);
	for (struct die *scope = dwarf_scope_at(dwarf->binary, address); scope;
	     scope = die_parent(scope)) {
		if (scope->tag != DW_TAG_subprogram && scope->tag != DW_TAG_inlined_subroutine)
			continue;
		place.function = function_name(scope);
		place.die = die_ref_of(scope);
		die_entry_address(scope, &place.entry);
		if (scope->tag == DW_TAG_subprogram)
			break;
		VEC_PUSH(list, place);
		uint64_t line = 0;
		die_number(scope, DW_AT_call_line, &line);
		place = (struct place){};
		set_source(&place, die_file(scope, DW_AT_call_file), line);
	}
	if (!place.function)
		name_from_symbol(dwarf, address, &place);
	VEC_PUSH(list, place);
}

/* As a fact, each place is this and then its three strings, of which an empty one is absent. */
struct stored_place {
	uint64_t entry, die_offset;
	uint32_t die_offset_in_unit, line;
	uint64_t at_line_start;
};

static void make_fact(struct binary *binary, uint64_t address, const void *kind,
		      struct text *record)
{
	AUTO_VEC place_list list = {};
	work_out(dwarf_of(binary), address, *(const enum fact_kind *)kind, &list);
	VEC_EACH(place, &list) {
		struct stored_place stored = {place->entry, place->die.offset,
					      place->die.offset_in_unit, place->line,
					      place->at_line_start};
		text_append(record, &stored, sizeof(stored));
		const char *strings[] = {place->function, place->file, place->path};
		for (size_t i = 0; i < COUNT_OF(strings); i++) {
			text_add(record, strings[i] ? strings[i] : "");
			text_add_char(record, '\0');
		}
	}
}

static const char *optional_string(struct cursor *cursor)
{
	const char *string = cursor_string(cursor);
	return *string ? string : nullptr;
}

static void read_fact(struct dwarf *dwarf, struct cursor record, place_list *list)
{
	for (struct stored_place stored; cursor_left(&record) >= sizeof(stored);) {
		memcpy(&stored, cursor_take(&record, sizeof(stored)), sizeof(stored));
		struct place place = {
			.line = stored.line,
			.at_line_start = stored.at_line_start,
			.entry = stored.entry,
			.die = {stored.die_offset ? dwarf : nullptr, stored.die_offset,
				stored.die_offset_in_unit},
		};
		place.function = optional_string(&record);
		place.file = optional_string(&record);
		place.path = optional_string(&record);
		VEC_PUSH(list, place);
	}
}

static struct places places_of(struct binary *binary, uint64_t address, enum fact_kind kind)
{
	if (!binary)
		return (struct places){&nowhere, 1};
	struct dwarf *dwarf = dwarf_of(binary);
	struct map *map = kind == FACT_PLACES ? &dwarf->places : &dwarf->instruction_places;
	struct places *known = map_find(map, address);
	if (known)
		return *known;
	AUTO_VEC place_list list = {};
	read_fact(dwarf, cursor_over(binary_fact(binary, kind, address, make_fact, &kind)), &list);
	if (!list.count)
		VEC_PUSH(&list, nowhere);
	known = map_add(map, address, sizeof(*known));
	known->items = arena_copy(&dwarf->arena, list.items, list.count * sizeof(*list.items));
	known->count = list.count;
	return *known;
}

static struct places places_in_space(struct space *space, uint64_t address, enum fact_kind kind)
{
	struct module *module = space_module_at(space, address);
	if (!module)
		return (struct places){&nowhere, 1};
	struct places places = places_of(module_binary(module), address - module->bias, kind);
	if (!places.items[0].file)
		breakpad_module_places(module, address, &places);
	return places;
}

struct places binary_places(struct binary *binary, uint64_t address)
{
	return places_of(binary, address, FACT_PLACES);
}

struct places space_places(struct space *space, uint64_t address)
{
	return places_in_space(space, address, FACT_PLACES);
}

struct places space_instruction_places(struct space *space, uint64_t address)
{
	return places_in_space(space, address, FACT_INSTRUCTION_PLACES);
}
