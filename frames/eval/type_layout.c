/* Where a record's members lie and what is wasted between them, as `ptype/o` shows it. */
#include "frames/eval/type.h"

#include <inttypes.h>

enum {
	MARGIN = 27, /* the width of the offset and size */
	FIELDS_SHOWN_MAX = 100000,
};

struct diagram {
	struct text *text;
	unsigned depth, shown;
};

static void add_record(struct diagram *diagram, struct type *record, uint64_t bit_offset);

static void add_gap(struct text *text, uint64_t start, uint64_t end, const char *noun)
{
	if (start < end && (end - start) % 8)
		text_printf(text, "/* XXX %2" PRIu64 "-bit %-10s */\n", (end - start) % 8, noun);
	if (start < end && (end - start) / 8)
		text_printf(text, "/* XXX %2" PRIu64 "-byte %-9s */\n", (end - start) / 8, noun);
}

static void add_margin(struct text *text, const struct type *record, const struct member *member,
		       uint64_t bit_offset)
{
	uint64_t size = type_size(member->type);
	if (member->is_static)
		text_printf(text, "%*s", MARGIN, "");
	else if (record->kind == TYPE_UNION)
		text_printf(text, "/* %21" PRIu64 " */", size);
	else if (member->bit_size)
		text_printf(text, "/* %6" PRIu64 ":%2" PRIu64 "   | %7" PRIu64 " */",
			    bit_offset / 8, bit_offset % 8, size);
	else
		text_printf(text, "/* %6" PRIu64 "      | %7" PRIu64 " */", bit_offset / 8, size);
}

static void add_field(struct diagram *diagram, const struct member *member, uint64_t bit_offset)
{
	struct text *text = diagram->text;
	bool is_record = member->type->kind == TYPE_STRUCT || member->type->kind == TYPE_UNION;
	text_printf(text, "%*s%s", 4 * (int)diagram->depth, "", member->is_static ? "static " : "");
	if (is_record && !member->is_static && diagram->depth < TYPE_DEPTH_MAX) {
		add_record(diagram, type_resolve(member->type), bit_offset);
		if (member->name) {
			text_add_char(text, ' ');
			text_add_escaped(text, member->name, strlen(member->name), 0);
		}
	} else {
		type_format(member->type, member->name, text);
	}
	if (member->bit_size)
		text_printf(text, " : %u", member->bit_size);
	text_add(text, ";\n");
}

static void add_record(struct diagram *diagram, struct type *record, uint64_t bit_offset)
{
	struct text *text = diagram->text;
	uint64_t end = 0; /* stays 0 over bases and the virtual table, which leave no hole */
	bool has_virtual_base = false;
	type_format_heading(record, text);
	text_add(text, "{\n");
	diagram->depth++;
	MEMBERS_EACH(member, record) {
		has_virtual_base |= member->is_virtual;
		if (member->is_base || member->is_artificial ||
		    diagram->shown++ >= FIELDS_SHOWN_MAX)
			continue;
		if (end && !member->is_static)
			add_gap(text, end, member->bit_offset, "hole");
		add_margin(text, record, member, bit_offset + member->bit_offset);
		add_field(diagram, member, bit_offset + member->bit_offset);
		uint64_t bits = member->bit_size ? member->bit_size : type_size(member->type) * 8;
		if (!member->is_static)
			end = MAX(end, member->bit_offset + bits);
	}
	if (end && !has_virtual_base)
		add_gap(text, end, record->size * 8, "padding");
	text_printf(text, "\n%*s/* total size (bytes): %4" PRIu64 " */\n",
		    MARGIN + 4 * (int)diagram->depth, "", record->size);
	diagram->depth--;
	text_printf(text, "%*s}", MARGIN + (diagram->depth ? 4 * (int)diagram->depth : 2), "");
}

bool type_format_layout(struct type *type, struct text *text)
{
	unsigned pointers = 0;
	for (type = type_resolve(type); type->kind == TYPE_POINTER; pointers++)
		type = type_resolve(type->target);
	if (!type_is_record(type) || type->is_incomplete)
		return false;
	add_record(&(struct diagram){.text = text}, type, 0);
	text_add(text, pointers ? " " : "");
	while (pointers--)
		text_add_char(text, '*');
	return true;
}
