/* The words of an expression: punctuation, identifiers, numbers, characters and strings. */
#include "frames/eval/formatter.h"
#include "frames/eval/syntax.h"

#include <ctype.h>
#include <errno.h>

char parser_peek(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t\r\n");
	return *parser->at;
}

bool parser_accept(struct parser *parser, const char *symbol)
{
	size_t length = strlen(symbol);
	if (parser_peek(parser) != *symbol || strncmp(parser->at, symbol, length) != 0 ||
	    (is_name_character(*symbol) && is_name_character(parser->at[length])))
		return false;
	parser->at += length;
	return true;
}

struct error *syntax_error(struct parser *parser)
{
	parser_peek(parser);
	return error_failed("A syntax error in expression, near `%s'.", parser->at);
}

struct error *parser_expect(struct parser *parser, const char *symbol)
{
	return parser_accept(parser, symbol) ? nullptr : syntax_error(parser);
}

const char *parse_identifier(struct parser *parser)
{
	if (!is_name_character(parser_peek(parser)) || isdigit((unsigned char)*parser->at))
		return nullptr;
	const char *start = parser->at;
	while (is_name_character(*parser->at))
		parser->at++;
	return arena_substring(&parser->expression->arena, start, parser->at - start);
}

static struct node *constant(struct parser *parser, struct value *value)
{
	value = value_copy(&parser->expression->arena, value);
	return parser_node(parser,
			   (struct node){OP_CONSTANT, .type = value->type, .bytes = value->bytes});
}

/* The first of C's candidates that holds the number, at the target's sizes. */
static struct type *integer_type(struct evaluator *evaluator, uint64_t number, int base,
				 const char *suffix)
{
	bool is_unsigned = strpbrk(suffix, "uU");
	int longs = (int)strlen(suffix) - is_unsigned;
	if (strspn(suffix, "uUlL") != strlen(suffix) || longs > 2 ||
	    (int)strspn(suffix + strcspn(suffix, "lL"), "lL") != longs)
		return nullptr;
	for (int which = BUILTIN_INT + 2 * longs; which < BUILTIN_UNSIGNED_LONG_LONG; which++) {
		struct type *type = type_builtin(evaluator, (enum builtin)which);
		bool allowed = type->is_signed ? !is_unsigned : is_unsigned || base != 10;
		if (allowed && number <= UINT64_MAX >> (64 - type->size * 8 + type->is_signed))
			return type;
	}
	return type_builtin(evaluator, BUILTIN_UNSIGNED_LONG_LONG);
}

static struct value *real_literal(struct scope *scope, const char *word)
{
	char *suffix;
	real number = strtod(word, &suffix);
	enum builtin which = BUILTIN_DOUBLE;
	if (strcasecmp(suffix, "f") == 0) {
		number = strtof(word, nullptr);
		which = BUILTIN_FLOAT;
	} else if (strcasecmp(suffix, "l") == 0) {
		number = strtold(word, nullptr);
		which = BUILTIN_LONG_DOUBLE;
	} else if (*suffix) {
		return nullptr;
	}
	return value_of_real(scope, type_builtin(scope->evaluator, which), number);
}

static struct error *parse_number(struct parser *parser, struct node **node)
{
	struct scope *scope = parser->scope;
	const char *start = parser->at, *at = start;
	bool hex = strncasecmp(start, "0x", 2) == 0, binary = strncasecmp(start, "0b", 2) == 0;
	const char *exponents = hex ? "pP" : "eE";
	AUTO_TEXT struct text word = {};
	for (; is_name_character(*at) || *at == '.' ||
	       (*at == '\'' && isxdigit((unsigned char)at[1])) ||
	       ((*at == '+' || *at == '-') && strchr(exponents, at[-1]));
	     at++)
		text_append(&word, at, *at != '\'');
	parser->at = at;
	struct value *value = nullptr;
	if (!word.data)
		return syntax_error(parser);
	if (strchr(word.data, '.') || strpbrk(word.data, exponents)) {
		value = real_literal(scope, word.data);
	} else {
		int base = hex ? 16 : binary ? 2 : *start == '0' ? 8 : 10;
		char *digits = word.data + (hex || binary ? 2 : 0), *suffix;
		errno = 0;
		uint64_t number = strtoull(digits, &suffix, base);
		if (errno == ERANGE)
			return error_failed("Numeric constant too large.");
		struct type *type = integer_type(scope->evaluator, number, base, suffix);
		value = type && suffix > digits ? value_of_bits(scope, type, number) : nullptr;
	}
	if (!value)
		return error_failed("Invalid number \"%s\".", word.data);
	*node = constant(parser, value);
	return nullptr;
}

uint32_t read_escape(const char **at, bool *is_unicode)
{
	static const char letters[] = "abtnvfre", codes[] = "\a\b\t\n\v\f\r\033";
	char first = **at;
	bool octal = first >= '0' && first <= '7';
	*is_unicode = first == 'u' || first == 'U';
	*at += first && !octal;
	if (!octal && !*is_unicode && first != 'x') {
		const char *letter = first ? strchr(letters, first) : nullptr;
		return (uint8_t)(letter ? codes[letter - letters] : first);
	}
	char digits[9] = {};
	size_t count = strspn(*at, octal ? "01234567" : "0123456789abcdefABCDEF");
	count = MIN(count, octal ? 3U : first == 'u' ? 4U : 8U);
	memcpy(digits, *at, count);
	*at += count;
	return (uint32_t)strtoul(digits, nullptr, octal ? 8 : 16);
}

static void add_unit(struct text *units, size_t width, uint32_t unit)
{
	uint8_t bytes[4];
	store_le(bytes, width, unit);
	text_append(units, bytes, width);
}

/* Appends what stands between a pair of quotes, as characters of `width` bytes. */
static bool read_quoted(const char **text, size_t width, struct text *units)
{
	const char *at = *text;
	for (char quote = *at++; *at != quote;) {
		uint32_t code = (uint8_t)*at;
		bool is_unicode = false;
		if (!*at)
			return false;
		if (*at++ == '\\') {
			code = read_escape(&at, &is_unicode);
		} else if (width > 1) {
			size_t size =
				utf8_decode((const uint8_t *)at - 1, strnlen(at - 1, 4), &code);
			at += size ? size - 1 : 0;
			is_unicode = true;
		}
		if (is_unicode && width == 1) {
			utf8_encode(code & 0x1fffff, units);
		} else if (is_unicode && width == 2 && code > 0xffff) {
			add_unit(units, width, 0xd800 + ((code - 0x10000) >> 10));
			add_unit(units, width, 0xdc00 + (code & 0x3ff));
		} else {
			add_unit(units, width, code);
		}
	}
	*text = at + 1;
	return true;
}

static struct error *parse_quoted(struct parser *parser, struct node **node)
{
	static const char prefixes[] = "LuU";
	const char *prefix = strchr(prefixes, *parser->at), *at = parser->at + (prefix != nullptr);
	struct type *type =
		type_builtin(parser->scope->evaluator,
			     prefix ? BUILTIN_WCHAR + (prefix - prefixes) : BUILTIN_CHAR);
	AUTO_TEXT struct text units = {};
	if (*at == '\'') {
		if (!read_quoted(&at, type->size, &units))
			return error_failed("Unmatched single quote.");
		/* Anything longer is a quoted name. */
		if (units.length != type->size || strncmp(at, "::", 2) == 0)
			return nullptr;
	} else {
		for (; *at == '"'; at += strspn(at, " \t"))
			if (!read_quoted(&at, type->size, &units))
				return error_failed("Unterminated string in expression.");
		add_unit(&units, type->size, 0);
		type = type_array_of(type, units.length / type->size);
	}
	parser->at = at;
	*node = constant(parser, value_holding(parser->scope, type, (const uint8_t *)units.data));
	return nullptr;
}

struct error *parse_literal(struct parser *parser, struct node **node)
{
	char first = parser_peek(parser);
	*node = nullptr;
	if (isdigit((unsigned char)parser->at[first == '.']))
		return parse_number(parser, node);
	if (strncmp(parser->at, "u8", 2) == 0 && (parser->at[2] == '"' || parser->at[2] == '\'')) {
		parser->at += 2; /* which every narrow literal is */
		return parse_quoted(parser, node);
	}
	char quote = parser->at[first && strchr("LuU", first)];
	return quote == '"' || quote == '\'' ? parse_quoted(parser, node) : nullptr;
}
