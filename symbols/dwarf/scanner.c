#include "symbols/dwarf/scanner.h"

#include "support/map.h"
#include "support/vec.h"
#include "symbols/dwarf/constants.h"

struct field {
	uint16_t name, form;
	int size;         /* -1 if it must be read to be passed */
	int64_t constant; /* for DW_FORM_implicit_const */
};

struct abbreviation {
	uint64_t code;
	uint16_t tag;
	bool has_children;
	size_t first_field, end_field;
};

struct scanner {
	struct bytes unit;
	struct encoding encoding;
	struct cursor table; /* at the first abbreviation that has not been needed yet */
	VEC(struct abbreviation) abbreviations;
	VEC(struct field) fields;
	struct map positions; /* of the abbreviations that are not numbered by their position */

	/* The entry that was passed last. */
	const struct abbreviation *shape;
	struct cursor values;
	uint64_t sibling;
	VEC(struct raw_attribute) attributes;
};

struct scanner *scanner_open(struct bytes unit, struct bytes abbreviations,
			     struct encoding encoding)
{
	struct scanner *scanner = NEW(struct scanner);
	scanner->unit = unit;
	scanner->encoding = encoding;
	scanner->table = cursor_over(abbreviations);
	return scanner;
}

void scanner_close(struct scanner *scanner)
{
	if (!scanner)
		return;
	VEC_FREE(&scanner->abbreviations);
	VEC_FREE(&scanner->fields);
	VEC_FREE(&scanner->attributes);
	map_free(&scanner->positions);
	free(scanner);
}

static void read_fields(struct scanner *scanner)
{
	for (;;) {
		uint64_t name = cursor_uleb(&scanner->table), form = cursor_uleb(&scanner->table);
		if (!name && !form)
			return;
		struct field field = {
			MIN(name, UINT16_MAX), MIN(form, UINT16_MAX),
			name == DW_AT_sibling ? -1 : form_size(scanner->encoding, form), 0};
		if (form == DW_FORM_implicit_const)
			field.constant = cursor_sleb(&scanner->table);
		VEC_PUSH(&scanner->fields, field);
	}
}

/* Null at the end of the table. */
static const struct abbreviation *read_abbreviation(struct scanner *scanner)
{
	struct abbreviation next = {.code = cursor_uleb(&scanner->table)};
	if (!next.code) {
		cursor_fail(&scanner->table);
		return nullptr;
	}
	next.tag = cursor_uleb(&scanner->table);
	next.has_children = cursor_u8(&scanner->table);
	next.first_field = scanner->fields.count;
	read_fields(scanner);
	next.end_field = scanner->fields.count;
	size_t position = scanner->abbreviations.count;
	if (next.code != position + 1 && !map_find(&scanner->positions, next.code))
		*(size_t *)map_add(&scanner->positions, next.code, sizeof(position)) = position;
	VEC_PUSH(&scanner->abbreviations, next);
	return &scanner->abbreviations.items[position];
}

static const struct abbreviation *find_abbreviation(struct scanner *scanner, uint64_t code)
{
	const struct abbreviation *found = scanner->abbreviations.items;
	if (code - 1 < scanner->abbreviations.count && found[code - 1].code == code)
		return &found[code - 1];
	const size_t *position = map_find(&scanner->positions, code);
	if (position)
		return &found[*position];
	do
		found = read_abbreviation(scanner);
	while (found && found->code != code);
	return found;
}

/* False for the null entry that ends a list of children, and for damage, which fails the cursor. */
static bool pass_entry(struct scanner *scanner, struct cursor *cursor)
{
	uint64_t code = cursor_uleb(cursor);
	if (!code)
		return false;
	const struct abbreviation *shape = scanner->shape = find_abbreviation(scanner, code);
	if (!shape) {
		cursor_fail(cursor);
		return false;
	}
	scanner->values = *cursor;
	scanner->sibling = 0;
	for (size_t i = shape->first_field; i < shape->end_field; i++) {
		const struct field *field = &scanner->fields.items[i];
		if (field->size >= 0) {
			cursor_take(cursor, field->size);
			continue;
		}
		uint64_t number = form_read(cursor, scanner->encoding, field->form).number;
		if (field->name == DW_AT_sibling && field->form != DW_FORM_ref_addr)
			scanner->sibling = number;
	}
	return !cursor->failed;
}

struct raw_attributes scanner_attributes(struct scanner *scanner)
{
	struct cursor values = scanner->values;
	scanner->attributes.count = 0;
	for (size_t i = scanner->shape->first_field; i < scanner->shape->end_field; i++) {
		const struct field *field = &scanner->fields.items[i];
		struct raw_attribute raw = form_read(&values, scanner->encoding, field->form);
		raw.name = field->name;
		if (field->form == DW_FORM_implicit_const)
			raw.number = field->constant;
		VEC_PUSH(&scanner->attributes, raw);
	}
	return (struct raw_attributes){scanner->attributes.items, scanner->attributes.count};
}

/* A false DW_AT_sibling must not lead back over what was seen. */
static bool jump_to_sibling(const struct scanner *scanner, struct cursor *cursor)
{
	if (scanner->sibling < cursor_offset(cursor) || scanner->sibling > scanner->unit.size)
		return false;
	cursor_seek(cursor, scanner->sibling);
	return true;
}

static void skip_children(struct scanner *scanner, struct cursor *cursor)
{
	for (size_t open = !jump_to_sibling(scanner, cursor); open && !cursor->failed;)
		if (!pass_entry(scanner, cursor))
			open--;
		else if (scanner->shape->has_children && !jump_to_sibling(scanner, cursor))
			open++;
}

void scanner_walk(struct scanner *scanner, uint32_t offset, entry_visitor *visit, void *context)
{
	struct cursor cursor = cursor_over(scanner->unit);
	cursor_seek(&cursor, offset);
	if (!pass_entry(scanner, &cursor) || !scanner->shape->has_children)
		return;
	for (unsigned open = 1; open && !cursor.failed;) {
		struct raw_entry entry = {.offset = cursor_offset(&cursor), .depth = open - 1};
		if (!pass_entry(scanner, &cursor)) {
			open--;
			continue;
		}
		entry.tag = scanner->shape->tag;
		entry.has_children = scanner->shape->has_children;
		if (visit(context, &entry, scanner) && open < MAX_ENTRY_DEPTH)
			open += entry.has_children;
		else if (entry.has_children)
			skip_children(scanner, &cursor);
	}
}
