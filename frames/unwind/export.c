/*
 * Call frame information is taken as it is where it describes a function's exit, or the
 * function has no frame. Elsewhere code analysis comes first, and the tables fill in what it cannot
 * prove.
 */
#include "frames/unwind/export.h"

#include "frames/unwind/apply.h"
#include "frames/unwind/fde.h"
#include "frames/unwind/frameless.h"
#include "frames/unwind/operation.h"
#include "frames/unwind/survey.h"
#include "symbols/plt.h"

#include <elf.h>
#include <libdwarf/dwarf.h>

struct described {
	struct span code;
	bool complete;
	bool wrong; /* and, being entered with a frame, not to be analysed either */
};

struct stretch {
	struct span code;
	struct row row;
};

struct export {
	struct unwinder *unwinder;
	struct binary *binary;
	row_visitor *visit;
	void *context;
	VEC(struct described) described; /* by call frame entries; sorted */
	VEC(struct stretch) stretches;   /* of the entry that was read last */
	struct map harmless;             /* for code_is_frameless */
	struct survey *survey;
	uint64_t function; /* the start of the one under way */
};

bool rules_equal(const struct rule *left, const struct rule *right)
{
	return right && left->kind == right->kind && left->base == right->base &&
	       left->offset == right->offset && left->addend == right->addend;
}

bool rows_equal(const struct row *left, const struct row *right)
{
	if (!left || !right || left->count != right->count || !rules_equal(&left->cfa, &right->cfa))
		return false;
	for (int i = 0; i < left->count; i++)
		if (!rules_equal(&left->rules[i], row_rule(right, left->rules[i].reg)))
			return false;
	return true;
}

/* A register plus an offset, perhaps loaded through and added to, needs no expression. */
static struct rule simplified(const struct arch *arch, struct rule rule)
{
	if (rule.kind != RULE_VALUE_EXPRESSION && rule.kind != RULE_AT_EXPRESSION)
		return rule;
	struct cursor code = cursor_over((struct bytes){rule.expression, rule.expression_size});
	struct operation steps[3] = {};
	for (size_t i = 0; i < COUNT_OF(steps) && cursor_left(&code); i++)
		operation_decode(&code, arch->word_size, 4, &steps[i]);
	struct rule unknown = {.kind = RULE_UNKNOWN, .reg = rule.reg};
	if (code.failed || cursor_left(&code) || steps[0].opcode != DW_OP_bregx ||
	    steps[0].first >= (uint64_t)arch->pc)
		return unknown;
	struct rule plain = rule_at(rule.reg, (int)steps[0].first, (int64_t)steps[0].second);
	if (!steps[1].opcode) {
		plain.kind = rule.kind == RULE_AT_EXPRESSION ? RULE_AT : RULE_VALUE;
		return plain;
	}
	plain.addend = (int32_t)steps[2].first;
	bool adds = !steps[2].opcode ||
		    (steps[2].opcode == DW_OP_plus_uconst && steps[2].first <= INT32_MAX);
	return rule.kind == RULE_VALUE_EXPRESSION && steps[1].opcode == DW_OP_deref && adds
		       ? plain
		       : unknown;
}

static void add_stretch(void *context, struct span code, const struct row *row)
{
	struct export *export = context;
	const struct arch *arch = export->binary->arch;
	VEC_RESERVE(&export->stretches, 1);
	struct stretch *stretch = &export->stretches.items[export->stretches.count];
	stretch->code = code;
	row_copy(&stretch->row, row);
	stretch->row.cfa = simplified(arch, row->cfa);
	for (int i = 0; i < row->count; i++)
		stretch->row.rules[i] = simplified(arch, row->rules[i]);
	const struct rule *back = row_rule(&stretch->row, arch->pc);
	if (row->outermost || (stretch->row.cfa.kind && back && back->kind))
		export->stretches.count++;
}

/*
 * glibc's lazy binders for AArch64 save the arguments and end in a jump. They are entered with what
 * the PLT pushed, which their entries leave out, so that the frame does not come out even.
 */
static bool is_uneven_binder(struct export *export)
{
	const struct arch *arch = export->binary->arch;
	if (arch->id != ARCH_AARCH64 || !export->stretches.count)
		return false;
	const struct stretch *last = &export->stretches.items[export->stretches.count - 1];
	if (last->row.interrupts || !row_rule(&last->row, A64_X0) ||
	    (last->row.cfa.base == arch->sp && !last->row.cfa.offset))
		return false;
	const struct instruction *jump = code_instruction(
		&export->unwinder->code, (struct code_point){last->code.end - 4, ISA_A64, 0});
	return jump && jump->control == CONTROL_JUMP_INDIRECT;
}

/* An entry that follows SP to the very end shows there how much it left out. */
static bool mend_binder(struct export *export)
{
	const struct rule *end = &export->stretches.items[export->stretches.count - 1].row.cfa;
	if (end->base != export->binary->arch->sp || end->offset >= 0 || end->offset < INT16_MIN)
		return false;
	int64_t pushed = -end->offset;
	export->stretches.count--; /* its rules point at what has just been popped */
	VEC_EACH(stretch, &export->stretches) {
		struct row *row = &stretch->row;
		row->cfa.offset = (int64_t)((uint64_t)row->cfa.offset + pushed);
		for (struct rule *rule = row->rules; rule < row->rules + row->count; rule++)
			if (rule->base == BASE_CFA)
				rule->offset = (int64_t)((uint64_t)rule->offset - pushed);
	}
	return true;
}

/* False if the entry is known to be wrong. */
static bool read_entry(struct export *export, uint64_t address)
{
	export->stretches.count = 0;
	cfi_each_row(export->binary, address, add_stretch, export);
	return !is_uneven_binder(export) || mend_binder(export);
}

/* Some compilers and most people describe only the prologue, or nothing at all. */
static bool describes_exit(const struct export *export)
{
	const struct stretch *first = export->stretches.items;
	bool has_frame = false;
	struct row at_entry;
	row_at_entry(export->binary->arch, &at_entry);
	/* Code that is entered with a frame, as the lazy binder is, cannot be analysed from its
	 * start. */
	if (first->row.outermost || first->row.interrupts ||
	    !rules_equal(&first->row.cfa, &at_entry.cfa))
		return true;
	VEC_EACH(stretch, &export->stretches) {
		const struct rule *cfa = &stretch->row.cfa;
		bool as_at_first =
			cfa->base == first->row.cfa.base && cfa->offset == first->row.cfa.offset;
		if (has_frame && as_at_first)
			return true;
		has_frame |= !as_at_first;
	}
	return false;
}

/* An entry that says nothing is right for a function that does nothing to its frame. */
static bool is_rightly_empty(struct export *export)
{
	const struct stretch *only = export->stretches.items;
	struct row at_entry;
	row_at_entry(export->binary->arch, &at_entry);
	return export->stretches.count == 1 && rows_equal(&only->row, &at_entry) &&
	       code_is_frameless(&export->unwinder->code, only->row.function, &export->harmless);
}

static void list_entries(struct export *export, enum frame_section section)
{
	for (size_t i = 0; i < fde_count(export->binary, section); i++) {
		bool sound = read_entry(export, fde_start(export->binary, section, i));
		if (!export->stretches.count)
			continue;
		struct span code = export->stretches.items[0].row.function;
		uint64_t end = export->stretches.items[export->stretches.count - 1].code.end;
		/* One expression serves all of a PLT's stubs, which are left to analysis. */
		if (end < code.end && plt_is_section(binary_section_at(export->binary, code.start)))
			code.end = end;
		bool complete = !sound || describes_exit(export) || is_rightly_empty(export);
		VEC_PUSH(&export->described, (struct described){code, complete, !sound});
	}
}

static void emit(struct export *export, struct span code, const struct row *row)
{
	struct row named;
	row_copy(&named, row);
	named.function.start = export->function;
	export->visit(export->context, code, &named);
}

/* The row that a call frame entry gives; `end` is where it stops holding. */
static const struct row *row_from_cfi(struct export *export, uint64_t address, uint64_t *end)
{
	size_t count = count_up_to(export->described.items, export->described.count,
				   sizeof(struct described), address);
	const struct described *described = count ? &export->described.items[count - 1] : nullptr;
	if (!described || described->wrong || address >= described->code.end)
		return nullptr;
	if (!export->stretches.count ||
	    export->stretches.items[0].row.function.start != described->code.start) {
		read_entry(export, described->code.start);
		export->function = described->code.start;
	}
	count = count_up_to(export->stretches.items, export->stretches.count,
			    sizeof(struct stretch), address);
	const struct stretch *stretch = count ? &export->stretches.items[count - 1] : nullptr;
	if (!stretch || address >= stretch->code.end)
		return nullptr;
	if (described->complete)
		*end = stretch->code.end;
	return &stretch->row;
}

/* Gives the address up to which it has said what can be said. */
static uint64_t export_at(struct export *export, uint64_t address)
{
	uint64_t end = address + 1;
	size_t size;
	struct row from_exidx;
	const struct row *from_cfi = row_from_cfi(export, address, &end);
	const struct row *row = survey_row(export->survey, address, &size);
	if (!from_cfi && survey_is_entry(export->survey, address))
		export->function = address;
	if (size)
		end = address + size;
	if (!row)
		row = from_cfi;
	/* Where the code was followed in vain, a table for bodies alone may be wrong. */
	if (!row && !size && !survey_is_filler(export->survey, address) &&
	    !exidx_row(export->binary, 0, address, &from_exidx))
		row = &from_exidx;
	if (row)
		emit(export, (struct span){address, end}, row);
	return end;
}

static bool export_region(struct export *export, uint64_t start, uint64_t size, uint64_t *done)
{
	struct span region = {MAX(start, *done),
			      start + binary_bytes_at(export->binary, start, size).size};
	if (region.start >= region.end)
		return true;
	export->survey = survey_create(export->unwinder, region);
	VEC_EACH(described, &export->described)
		if (described->complete)
			survey_exclude(export->survey, described->code);
	bool finished = survey_run(export->survey);
	for (*done = region.start; finished && *done < region.end;)
		*done = export_at(export, *done);
	survey_destroy(export->survey);
	return finished;
}

/* Sections tell code from the constants that share its segment. */
static bool export_regions(struct export *export)
{
	const struct binary *binary = export->binary;
	AUTO_VEC VEC(struct span) regions = {};
	for (size_t i = 0; i < binary->section_count; i++) {
		const struct section *section = &binary->sections[i];
		if (section->flags & SHF_EXECINSTR)
			VEC_PUSH(&regions,
				 (struct span){section->address, section->address + section->size});
	}
	for (size_t i = 0; i < binary->segment_count && !binary->section_count; i++) {
		const struct segment *segment = &binary->segments[i];
		if (segment->type == PT_LOAD && (segment->flags & PF_X))
			VEC_PUSH(&regions, (struct span){segment->address,
							 segment->address + segment->file_size});
	}
	VEC_SORT(&regions, compare_keys);
	uint64_t done = 0;
	VEC_EACH(region, &regions)
		if (!export_region(export, region->start, region->end - region->start, &done))
			return false;
	return true;
}

struct error *export_rows(struct unwinder *unwinder, row_visitor *visit, void *context)
{
	struct export export = {.unwinder = unwinder,
				.binary = module_binary(unwinder->space->program),
				.visit = visit,
				.context = context};
	unwinder_refresh(unwinder);
	list_entries(&export, EH_FRAME);
	list_entries(&export, DEBUG_FRAME);
	map_free(&export.harmless);
	VEC_SORT(&export.described, compare_keys);
	export.stretches.count = 0;
	bool finished = export_regions(&export);
	VEC_FREE(&export.described);
	VEC_FREE(&export.stretches);
	return finished ? nullptr : error_create(ERROR_INTERRUPTED, "Quit");
}
