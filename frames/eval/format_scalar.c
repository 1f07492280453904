/* Numbers, enumerations and pointers, naturally or by the letter of a format. */
#include "frames/eval/formatter.h"
#include "frames/eval/lookup.h"
#include "frames/eval/member_pointer.h"

#include <inttypes.h>

static void add_name(struct text *text, const char *name)
{
	text_add_escaped(text, name, strlen(name), 0);
}

static void add_symbol(struct scope *scope, uint64_t address, const char *opener, struct text *text)
{
	uint64_t offset;
	const char *name = symbol_name_at(scope->evaluator->space, scope->arena, address, &offset);
	if (!name)
		return;
	text_add(text, opener);
	add_name(text, name);
	if (offset)
		text_printf(text, "+%" PRIu64, offset);
	text_add_char(text, '>');
}

void format_symbol_at(struct scope *scope, uint64_t address, struct text *text)
{
	add_symbol(scope, address, " <", text);
}

/* Gives whether it added anything. */
static bool add_address(struct formatter *formatter, uint64_t address)
{
	struct text *text = formatter->text;
	size_t start = text->length;
	uint8_t bytes[8];
	store_le(bytes, sizeof(bytes), address);
	if (formatter->options.addresses) {
		text_add(text, "0x");
		integer_format_bytes((struct bytes){bytes, sizeof(bytes)}, false, 16, text);
	}
	add_symbol(formatter->scope, address, formatter->options.addresses ? " <" : "<", text);
	return text->length > start;
}

static void format_enum(struct type *type, struct bytes bytes, struct text *text)
{
	uint64_t bits = bits_of(type, bytes.data);
	bool flags = bits != 0;
	MEMBERS_EACH(member, type) {
		if (member->number == bits) {
			add_name(text, enumerator_name(member));
			return;
		}
		flags &= !(member->number & (member->number - 1));
	}
	if (!flags || !type->members.count) {
		integer_format_bytes(bytes, type->is_signed, 10, text);
		return;
	}
	const char *separator = "(";
	MEMBERS_EACH(member, type) {
		if (!(bits & member->number))
			continue;
		text_add(text, separator);
		add_name(text, enumerator_name(member));
		bits &= ~member->number;
		separator = " | ";
	}
	if (bits)
		text_printf(text, "%sunknown: 0x%" PRIx64, separator, bits);
	text_add_char(text, ')');
}

static void format_flags(struct type *type, uint64_t bits, struct text *text)
{
	text_add_char(text, '[');
	MEMBERS_EACH(flag, type) {
		unsigned field = bits >> flag->bit_offset & ((1U << flag->bit_size) - 1);
		if (flag->bit_size > 1)
			text_printf(text, " %s=%u", flag->name, field);
		else if (field)
			text_printf(text, " %s", flag->name);
	}
	text_add(text, " ]");
}

static void format_method_pointer(struct formatter *formatter, const uint8_t *bytes)
{
	const struct arch *arch = evaluator_arch(formatter->scope->evaluator);
	struct method_pointer pointer = method_pointer_decode(arch, bytes);
	if (pointer.is_virtual)
		text_printf(formatter->text, "&virtual table offset %" PRIu64,
			    pointer.place / arch->word_size);
	else if (pointer.place)
		add_address(formatter, pointer.place);
	else
		text_add(formatter->text, "NULL");
	if (pointer.adjustment)
		text_printf(formatter->text, ", this adjustment %" PRId64, pointer.adjustment);
}

static void format_field_pointer(struct formatter *formatter, struct type *type, uint64_t bits)
{
	struct text *text = formatter->text;
	struct type *class = member_pointer_class(type);
	if (bits == arch_word_mask(evaluator_arch(type->evaluator))) {
		text_add(text, "NULL");
		return;
	}
	MEMBERS_EACH(member, class) {
		if (member->bit_offset == bits * 8 && !member->is_static && !member->is_base &&
		    die_qualified_name(member->die)) {
			text_add_char(text, '&');
			add_name(text, die_qualified_name(member->die));
			return;
		}
	}
	text_printf(text, "%" PRIu64, bits);
}

static void format_pointer(struct formatter *formatter, struct type *target, uint64_t address)
{
	bool needs_space = add_address(formatter, address);
	if (address && type_is_textual(target)) {
		text_add(formatter->text, needs_space ? " " : "");
		format_string_at(formatter, target, address, UINT64_MAX);
	}
}

static void format_undecoded(struct type *type, struct bytes bytes, struct text *text)
{
	if (!type->name || !bytes.size) {
		text_add(text, "<unknown type>");
		return;
	}
	text_add_char(text, '<');
	add_name(text, type->name);
	text_add(text, ": bytes ");
	text_add_hex(text, bytes.data, bytes.size);
	text_add_char(text, '>');
}

static void format_naturally(struct formatter *formatter, struct value *value, struct bytes bytes)
{
	struct type *type = type_strip(value->type);
	struct text *text = formatter->text;
	uint64_t bits = type_is_scalar(type) ? bits_of(type, bytes.data) : 0;
	switch (type->kind) {
	case TYPE_BOOL:
		if (bits <= 1) {
			text_add(text, bits ? "true" : "false");
			break;
		}
		[[fallthrough]];
	case TYPE_INTEGER:
		integer_format_bytes(bytes, type->is_signed, 10, text);
		if (type_is_textual(value->type)) {
			text_add_char(text, ' ');
			format_character(value->type, bits, text);
		}
		break;
	case TYPE_ENUM:
		format_enum(type, bytes, text);
		break;
	case TYPE_FLAGS:
		format_flags(type, bits, text);
		break;
	case TYPE_FLOAT:
		real_format_bytes(type->real_format, bytes.data, text);
		break;
	case TYPE_DECIMAL:
		decimal_format_bytes(bytes, text);
		break;
	case TYPE_POINTER:
		format_pointer(formatter, type->target, bits);
		break;
	case TYPE_MEMBER_POINTER:
		if (type_strip(type->target)->kind == TYPE_FUNCTION)
			format_method_pointer(formatter, bytes.data);
		else
			format_field_pointer(formatter, type, bits);
		break;
	case TYPE_FUNCTION:
		text_add_char(text, '{');
		type_format(value->type, nullptr, text);
		text_add(text, "} ");
		add_address(formatter, value->address);
		break;
	case TYPE_VOID:
		text_add(text, "void");
		break;
	default:
		format_undecoded(type, bytes, text);
	}
}

static void format_as_character(struct formatter *formatter, struct value *value, uint64_t bits)
{
	struct type *type = value->type;
	if (!type_is_textual(type))
		type = type_builtin(type->evaluator, type_strip(type)->is_signed
							     ? BUILTIN_SIGNED_CHAR
							     : BUILTIN_UNSIGNED_CHAR);
	struct value *character = value_of_bits(formatter->scope, type, bits);
	format_naturally(formatter, character, (struct bytes){character->bytes, type_size(type)});
}

/* The letter says how to show the bits, whatever their type. */
static void format_by_letter(struct formatter *formatter, struct value *value, struct bytes bytes,
			     char letter)
{
	struct text *text = formatter->text;
	struct type *type = type_strip(value->type);
	uint64_t bits = bits_of(type, bytes.data);
	if (type->kind == TYPE_FLOAT && type->real_format == REAL_X87)
		bytes.size = 10;
	if (letter == 'c' || letter == 'a') {
		int64_t number = 0;
		succeeded(value_to_integer(formatter->scope, value, &number));
		if (letter == 'c')
			format_as_character(formatter, value, (uint64_t)number);
		else
			add_address(formatter,
				    bits & arch_word_mask(evaluator_arch(type->evaluator)));
	} else if (letter == 'f' && (bytes.size == 4 || bytes.size == 8)) {
		real_format_bytes(bytes.size == 4 ? REAL_SINGLE : REAL_DOUBLE, bytes.data, text);
	} else if (letter == 'z') {
		text_add(text, "0x");
		for (size_t i = bytes.size; i--;)
			text_add_hex(text, bytes.data + i, 1);
	} else if (letter == 'x' || letter == 'o' || letter == 't') {
		text_add(text, letter == 'x' ? "0x" : letter == 'o' && bits ? "0" : "");
		integer_format_bytes(bytes, false,
				     letter == 'x'   ? 16
				     : letter == 'o' ? 8
						     : 2,
				     text);
	} else {
		integer_format_bytes(bytes, letter == 'd' || (letter == 'f' && type->is_signed), 10,
				     text);
	}
}

void format_scalar(struct formatter *formatter, struct value *value)
{
	struct type *type = type_strip(value->type);
	struct bytes bytes = {value->bytes, type->size};
	char letter = formatter->options.letter;
	unsigned radix = formatter->options.radix;
	if (!letter && type->kind == TYPE_INTEGER && (radix == 8 || radix == 16))
		letter = radix == 8 ? 'o' : 'x';
	if (type->width)
		bytes.data = integer_resized(formatter->scope, type, bytes.data, bytes.size);
	if (type->kind == TYPE_COMPLEX) {
		for (uint64_t part = 0; part < 2; part++) {
			format_scalar(formatter, value_part(formatter->scope, value, type->target,
							    part * type->target->size * 8, 0));
			text_add(formatter->text, part ? "i" : " + ");
		}
	} else if (!letter || letter == 's' || !type_is_scalar(type) ||
		   (letter == 'f' && type->kind == TYPE_FLOAT)) {
		format_naturally(formatter, value, bytes);
	} else {
		format_by_letter(formatter, value, bytes, letter);
	}
}
