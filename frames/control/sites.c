/* From a location to the addresses at which a breakpoint stops. */
#include "disasm/position.h"
#include "frames/control/engine.h"
#include "symbols/symtab.h"

enum {
	FRAME_SETUP_MAX = 6,
};

static char *copy(const char *string)
{
	return string ? alloc_string(string) : nullptr;
}

static void site_free(struct site *site)
{
	free(site->function);
	free(site->file);
	free(site->path);
	expression_destroy(site->condition);
}

void sites_free(site_list *sites)
{
	VEC_EACH(site, sites)
		site_free(site);
	VEC_FREE(sites);
}

static bool only_builds_frame(const struct arch *arch, const struct instruction *instruction)
{
	for (int i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].kind != EFFECT_STORE &&
		    instruction->effects[i].reg != arch->sp)
			return false;
	return instruction->control == CONTROL_NEXT && !instruction->clobbers;
}

/* Without lines, only the setting up of a frame pointer is sure to leave the arguments intact. */
static uint64_t after_frame_setup(struct controller *control, struct code_point entry)
{
	const struct arch *arch = control->space->arch;
	struct code_point point = entry;
	struct instruction instruction;
	for (int i = 0; i < FRAME_SETUP_MAX && lift_at(control, point, &instruction); i++) {
		point = point_after(&instruction);
		if (sets_frame_pointer(arch, &instruction))
			return point.address;
		if (!only_builds_frame(arch, &instruction))
			break;
	}
	return entry.address;
}

static struct site site_at(struct controller *control, uint64_t address, bool thumb)
{
	const struct place *place = space_places(control->space, address).items;
	return (struct site){
		.address = address,
		.isa = thumb ? ISA_THUMB : unwinder_isa_at(control->host.unwinder, address),
		.enabled = true,
		.function = copy(place->function),
		.file = copy(place->file),
		.path = copy(place->path),
		.line = place->line,
	};
}

static struct site site_of_pointer(struct controller *control, uint64_t pointer)
{
	uint64_t address = arch_code_address(control->space->arch, pointer);
	return site_at(control, address, address != pointer);
}

/* Overloads differ only in their parameters. */
static char *signature_of(const struct code_location *location)
{
	AUTO_ARENA struct arena arena = {};
	const char *mangled = die_linkage_name(location->die);
	bool is_cplusplus =
		mangled && language_is_cplusplus(die_unit_facts(location->die).language);
	return copy(is_cplusplus ? symbol_demangle(&arena, mangled, true) : location->function);
}

static struct site site_of(struct controller *control, const struct code_location *location)
{
	struct site site = {
		.address = location->address,
		.isa = unwinder_isa_at(control->host.unwinder, location->address),
		.enabled = true,
		.function = signature_of(location),
		.file = copy(location->file.name),
		.path = copy(location->file.path),
		.line = location->line,
		.resolver = location->indirect,
	};
	if (location->symbol_only && !location->indirect)
		site.address =
			after_frame_setup(control, (struct code_point){site.address, site.isa, 0});
	struct places places = space_places(control->space, site.address);
	for (size_t i = 1; location->die && i < places.count; i++)
		if (die_load(places.items[i].die) == location->die)
			site.inline_depth = i;
	return site;
}

/* Where a resolver has run already, its answer stands in the slots that it was run for. */
static void add_bound_targets(struct controller *control, const struct code_location *resolver,
			      site_list *sites)
{
	const struct arch *arch = control->space->arch;
	struct module *module = resolver->module;
	size_t count = 0;
	const struct relocation *relocations = binary_relocations(module_binary(module), &count);
	for (size_t i = 0; control->target && i < count; i++) {
		uint64_t pointer = 0;
		if (arch_code_address(arch, relocations[i].target) + module->bias !=
			    resolver->address ||
		    !space_read_uint(control->space, relocations[i].address + module->bias,
				     arch->word_size, &pointer))
			continue;
		uint64_t address = arch_code_address(arch, pointer);
		const struct section *section =
			binary_section_at(module_binary(module), address - module->bias);
		if (address != resolver->address && section && strcmp(section->name, ".text") == 0)
			VEC_PUSH(sites, site_of_pointer(control, pointer));
	}
}

static struct error *find_address(struct controller *control, const char *text, struct module *only,
				  const struct viewpoint *view, site_list *sites)
{
	struct scope scope = scope_of(control, view->thread, view->level);
	struct value *value = nullptr;
	uint64_t pointer = 0;
	if (!control->space->arch)
		return error_failed("No symbol table is loaded.  Use the \"file\" command.");
	TRY(evaluate(&scope, text, &value));
	TRY(value_to_address(&scope, value, &pointer));
	if (!only || (pointer >= only->start && pointer < only->end))
		VEC_PUSH(sites, site_of_pointer(control, pointer));
	return nullptr;
}

struct error *sites_find(struct controller *control, const char *location, struct module *only,
			 const struct viewpoint *view, site_list *sites)
{
	if (*location == '*')
		return find_address(control, location + 1, only, view, sites);
	AUTO_VEC code_locations found = {};
	TRY(linespec_resolve(control->space, only, location, LINESPEC_BREAK, &view->line, &found));
	VEC_EACH(each, &found) {
		VEC_PUSH(sites, site_of(control, each));
		if (each->indirect)
			add_bound_targets(control, each, sites);
	}
	return nullptr;
}

/* Takes over the site; false if the breakpoint had it already. */
static bool add_site(struct breakpoint *breakpoint, struct site site)
{
	site_list *sites = &breakpoint->sites;
	size_t at = count_up_to(sites->items, sites->count, sizeof(site), site.address);
	if (at && sites->items[at - 1].address == site.address) {
		site_free(&site);
		return false;
	}
	VEC_RESERVE(sites, 1);
	memmove(sites->items + at + 1, sites->items + at, (sites->count++ - at) * sizeof(site));
	sites->items[at] = site;
	return true;
}

/* Whether the site was disabled when its module was last loaded. */
static bool wake_dormant(struct breakpoint *breakpoint, const struct site *site,
			 const struct module *module)
{
	VEC_EACH(old, &breakpoint->dormant) {
		if (old->address == site->address - module->start && old->line == site->line) {
			site_free(old);
			VEC_DROP(&breakpoint->dormant, old);
			return true;
		}
	}
	return false;
}

struct error *sites_extend(struct controller *control, struct breakpoint *breakpoint,
			   struct module *only, const struct viewpoint *view, bool *changed)
{
	AUTO_VEC site_list found = {};
	TRY(sites_find(control, breakpoint->canonical, only, view, &found));
	VEC_EACH(site, &found) {
		site->enabled = !only || !wake_dormant(breakpoint, site, only);
		*changed |= add_site(breakpoint, *site);
	}
	return nullptr;
}

bool sites_drop(struct breakpoint *breakpoint, uint64_t start, uint64_t end)
{
	size_t kept = 0, before = breakpoint->sites.count;
	VEC_EACH(site, &breakpoint->sites) {
		if (site->address < start || site->address >= end) {
			breakpoint->sites.items[kept++] = *site;
		} else if (site->enabled) {
			site_free(site);
		} else {
			site->address -= start;
			VEC_PUSH(&breakpoint->dormant, *site);
		}
	}
	breakpoint->sites.count = kept;
	return kept != before;
}

void sites_add_resolved(struct controller *control, struct breakpoint *breakpoint, uint64_t pointer)
{
	if (add_site(breakpoint, site_of_pointer(control, pointer)))
		control_breakpoint_changed(control, breakpoint);
}
