/* Types in the syntax of C and C++. */
#include "frames/eval/evaluator.h"

#include <inttypes.h>

enum {
	TYPES_SHOWN_MAX = 100000, /* in one answer, as damaged types can nest without end */
};

struct printer {
	struct text *text;
	unsigned indent, depth, shown;
	const char *class; /* whose members are being shown, and whose own types need no scope */
};

/* How much of a type to spell out. */
enum detail {
	DETAIL_NAME,      /* "struct {...}" for what has no name */
	DETAIL_ANONYMOUS, /* the members of what has no name */
	DETAIL_FULL,      /* through typedefs, to the members */
};

static void declare(struct printer *printer, struct type *type, const char *name,
		    enum detail detail);

static void add_name(struct printer *printer, const char *name)
{
	text_add_escaped(printer->text, name, strlen(name), 0);
}

static void new_line(struct printer *printer, unsigned indent)
{
	text_printf(printer->text, "\n%*s", (int)indent, "");
}

static const char *keyword_of(const struct type *type)
{
	if (type->kind == TYPE_ENUM)
		return die_flag(type->die, DW_AT_enum_class) ? "enum class" : "enum";
	if (type->kind == TYPE_UNION)
		return "union";
	return die_tag(type->die) == DW_TAG_class_type ? "class" : "struct";
}

/* A method's `this` is left out. */
static void add_parameters(struct printer *printer, struct type *function, bool of_method)
{
	const char *separator = "";
	text_add_char(printer->text, '(');
	MEMBERS_EACH(parameter, function) {
		if (of_method && parameter->is_artificial)
			continue;
		text_add(printer->text, separator);
		declare(printer, parameter->type, nullptr, DETAIL_NAME);
		separator = ", ";
	}
	if (type_is_variadic(function))
		text_printf(printer->text, "%s...", separator);
	else if (function->is_prototyped && !*separator)
		text_add(printer->text, "void");
	text_add_char(printer->text, ')');
}

static void add_enumerators(struct printer *printer, struct type *type)
{
	uint64_t expected = 0;
	const char *separator = "";
	if (type->is_cplusplus && type->target) {
		text_add(printer->text, ": ");
		declare(printer, type_strip(type->target), nullptr, DETAIL_NAME);
		text_add_char(printer->text, ' ');
	}
	text_add_char(printer->text, '{');
	MEMBERS_EACH(member, type) {
		text_add(printer->text, separator);
		add_name(printer, enumerator_name(member));
		if (member->number != expected)
			text_printf(printer->text, type->is_signed ? " = %" PRId64 : " = %" PRIu64,
				    member->number);
		expected = member->number + 1;
		separator = ", ";
	}
	text_add_char(printer->text, '}');
}

static uint64_t access_of(struct type *record, struct die *member)
{
	uint64_t access =
		die_tag(record->die) == DW_TAG_class_type ? DW_ACCESS_private : DW_ACCESS_public;
	die_number(member, DW_AT_accessibility, &access);
	return access;
}

static const char *access_name(uint64_t access)
{
	return access == DW_ACCESS_private     ? "private"
	       : access == DW_ACCESS_protected ? "protected"
					       : "public";
}

struct body {
	struct type *record;
	uint64_t access; /* of the last label */
	bool has_lines;
	bool gap; /* an empty line is due before the next */
};

static void start_member(struct printer *printer, struct body *body, struct die *member)
{
	uint64_t access = access_of(body->record, member);
	if (body->gap && body->has_lines)
		text_add_char(printer->text, '\n');
	if (access != body->access) {
		new_line(printer, printer->indent - 2);
		text_printf(printer->text, "%s:", access_name(access));
	}
	*body = (struct body){body->record, access, .has_lines = true};
	new_line(printer, printer->indent);
}

static void add_bases(struct printer *printer, struct type *record)
{
	const char *separator = ": ";
	MEMBERS_EACH(member, record) {
		if (!member->is_base)
			continue;
		text_printf(printer->text, "%s%s %s", separator,
			    access_name(access_of(record, member->die)),
			    member->is_virtual ? "virtual " : "");
		declare(printer, member->type, nullptr, DETAIL_NAME);
		separator = ", ";
	}
	if (*separator == ',')
		text_add_char(printer->text, ' ');
}

static void add_fields(struct printer *printer, struct body *body)
{
	MEMBERS_EACH(member, body->record) {
		if (member->is_base || member->is_artificial)
			continue;
		start_member(printer, body, member->die);
		text_add(printer->text, member->is_static ? "static " : "");
		declare(printer, member->type, member->name, DETAIL_ANONYMOUS);
		if (member->bit_size)
			text_printf(printer->text, " : %u", member->bit_size);
		text_add_char(printer->text, ';');
	}
}

static void add_signature(struct printer *printer, struct type *function, const char *name)
{
	struct die *die = function->die;
	add_name(printer, name);
	if (*name == '~')
		text_add(printer->text, "()");
	else
		add_parameters(printer, function, true);
	for (struct type *self = type_of_self(function); self && self->kind == TYPE_QUALIFIED;
	     self = self->target)
		text_printf(printer->text, " %s", self->name);
	if (die_flag(die, DW_AT_reference) || die_flag(die, DW_AT_rvalue_reference))
		text_add(printer->text, die_flag(die, DW_AT_reference) ? " &" : " &&");
}

static void add_method(struct printer *printer, struct type *record, struct die *die)
{
	struct type *function = type_of_die(record->evaluator, die), *self = type_of_self(function);
	const char *name = die_name(die);
	text_add(printer->text, die_has(die, DW_AT_virtuality) ? "virtual "
				: self                         ? ""
							       : "static ");
	bool converts = strncmp(name, "operator ", 9) == 0 && strncmp(name + 9, "new", 3) != 0 &&
			strncmp(name + 9, "delete", 6) != 0;
	if (!type_is_constructed_by(record, name) && !converts && *name != '~') {
		declare(printer, function->target, nullptr, DETAIL_NAME);
		text_add_char(printer->text, ' ');
	}
	add_signature(printer, function, name);
}

static void add_methods_and_typedefs(struct printer *printer, struct body *body)
{
	body->gap = true;
	DIE_EACH(child, body->record->die) {
		if (die_tag(child) != DW_TAG_subprogram || !die_name(child) ||
		    die_flag(child, DW_AT_artificial))
			continue;
		start_member(printer, body, child);
		add_method(printer, body->record, child);
		text_add_char(printer->text, ';');
	}
	body->gap = true;
	DIE_EACH(child, body->record->die) {
		if (die_tag(child) != DW_TAG_typedef)
			continue;
		start_member(printer, body, child);
		text_add(printer->text, "typedef ");
		declare(printer, type_declared(body->record->evaluator, child), die_name(child),
			DETAIL_NAME);
		text_add_char(printer->text, ';');
	}
}

static void add_record_body(struct printer *printer, struct type *record)
{
	struct body body = {record, .access = access_of(record, nullptr)};
	const char *outer = printer->class;
	/* If any member needs a label, the first has one too. */
	DIE_EACH(child, record->die)
		if (die_tag(child) != DW_TAG_inheritance &&
		    access_of(record, child) != access_of(record, nullptr))
			body.access = 0;
	printer->class = record->name ? record->name : outer;
	add_bases(printer, record);
	text_add_char(printer->text, '{');
	printer->indent += 4;
	add_fields(printer, &body);
	add_methods_and_typedefs(printer, &body);
	if (!body.has_lines) {
		new_line(printer, printer->indent);
		text_add(printer->text,
			 record->is_incomplete ? "<incomplete type>" : "<no data fields>");
	}
	printer->indent -= 4;
	printer->class = outer;
	new_line(printer, printer->indent);
	text_add_char(printer->text, '}');
}

/* The type that a declaration starts with. */
static void add_specifier(struct printer *printer, struct type *type, enum detail detail)
{
	bool tagged =
		type->kind == TYPE_STRUCT || type->kind == TYPE_UNION || type->kind == TYPE_ENUM;
	bool expands = detail == DETAIL_FULL || (detail == DETAIL_ANONYMOUS && !type->name);
	if (tagged && (expands || !type->name || !type->is_cplusplus))
		text_printf(printer->text, "%s ", keyword_of(type));
	const char *name = type->name ? type->name : "?";
	size_t scope = printer->class && type->kind == TYPE_TYPEDEF ? strlen(printer->class) : 0;
	if (scope && strncmp(name, printer->class, scope) == 0 &&
	    strncmp(name + scope, "::", 2) == 0)
		name += scope + 2;
	if (type->name || !tagged)
		add_name(printer, name);
	if (!tagged || (type->name && !expands))
		return;
	if (type->name)
		text_add_char(printer->text, ' ');
	if (!expands)
		text_add(printer->text, "{...}");
	else if (type->kind == TYPE_ENUM)
		add_enumerators(printer, type);
	else
		add_record_body(printer, type_resolve(type));
}

/* A declarator grows outward from the name. */
struct declarator {
	struct text text;
	bool is_prefixed;       /* its outermost part is `*` or `&`, which binds loosely */
	struct text qualifiers; /* those that wait for a pointer or the specifier */
};

static void add_pointer(struct declarator *declarator, struct type *type)
{
	struct text whole = {};
	bool has_word = !strchr("[(", *text_string(&declarator->text));
	if (type->kind == TYPE_MEMBER_POINTER) {
		const char *class = die_qualified_name(type->class);
		text_add_escaped(&whole, class ? class : "?", class ? strlen(class) : 1, 0);
		text_add(&whole, "::");
	}
	text_add(&whole, type->kind != TYPE_REFERENCE ? "*" : type->is_rvalue ? "&&" : "&");
	if (declarator->qualifiers.length)
		text_printf(&whole, " %.*s", (int)declarator->qualifiers.length - !has_word,
			    declarator->qualifiers.data);
	text_add(&whole, text_string(&declarator->text));
	text_free(&declarator->text);
	text_truncate(&declarator->qualifiers, 0);
	declarator->text = whole;
	declarator->is_prefixed = true;
}

static void add_suffix(struct printer *printer, struct declarator *declarator, struct type *type)
{
	struct text *text = &declarator->text, *outer = printer->text;
	if (declarator->is_prefixed) {
		AUTO_FREE char *inner = text_take(text);
		text_printf(text, "(%s)", inner);
		declarator->is_prefixed = false;
	}
	if (type->kind == TYPE_FUNCTION) {
		printer->text = text;
		add_parameters(printer, type, false);
		printer->text = outer;
	} else if (type->is_vector) {
		text_printf(text, "%s__attribute__ ((vector_size(%" PRIu64 ")))",
			    text->length ? " " : "", type->count);
	} else if (type->is_incomplete) {
		text_add(text, type->die ? "[variable length]" : "[]");
	} else {
		text_printf(text, "[%" PRIu64 "]", type->count);
	}
}

/* Moves one derivation into the declarator; false once `type` is the specifier. */
static bool derive(struct printer *printer, struct declarator *declarator, struct type *type,
		   enum detail detail)
{
	if (type->kind == TYPE_TYPEDEF)
		return detail == DETAIL_FULL;
	if (type->kind == TYPE_QUALIFIED) {
		if (strstr(text_string(&declarator->qualifiers), type->name))
			return true;
		AUTO_FREE char *others = text_take(&declarator->qualifiers);
		if (*type->name == 'c')
			text_printf(&declarator->qualifiers, "const %s", others);
		else
			text_printf(&declarator->qualifiers, "%s%s ", others, type->name);
		return true;
	}
	if (type->name)
		return false;
	if (type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION)
		add_suffix(printer, declarator, type);
	else if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ||
		 type->kind == TYPE_MEMBER_POINTER)
		add_pointer(declarator, type);
	else
		return false;
	return true;
}

static void declare(struct printer *printer, struct type *type, const char *name,
		    enum detail detail)
{
	if (printer->depth >= TYPE_DEPTH_MAX || printer->shown++ >= TYPES_SHOWN_MAX) {
		text_add(printer->text, "...");
		return;
	}
	printer->depth++;
	struct declarator declarator = {};
	if (name)
		text_add_escaped(&declarator.text, name, strlen(name), 0);
	while (derive(printer, &declarator, type, detail))
		type = type->target;
	text_add(printer->text, text_string(&declarator.qualifiers));
	add_specifier(printer, type, detail);
	if (declarator.text.length)
		text_printf(printer->text, " %s", declarator.text.data);
	text_free(&declarator.text);
	text_free(&declarator.qualifiers);
	printer->depth--;
}

void type_format(struct type *type, const char *name, struct text *text)
{
	declare(&(struct printer){.text = text}, type, name, DETAIL_NAME);
}

void type_format_signature(struct type *function, const char *name, struct text *text)
{
	add_signature(&(struct printer){.text = text}, function, name);
}

void type_format_definition(struct type *type, struct text *text)
{
	declare(&(struct printer){.text = text}, type, nullptr, DETAIL_FULL);
}

void type_format_heading(struct type *record, struct text *text)
{
	struct printer printer = {.text = text};
	text_printf(text, "%s ", keyword_of(record));
	if (record->name) {
		add_name(&printer, record->name);
		text_add_char(text, ' ');
	}
	add_bases(&printer, record);
}
