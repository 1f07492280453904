/* Names and type names, whose grammar depends on what they turn out to mean. */
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

const struct viewpoint *parser_viewpoint(struct parser *parser)
{
	if (!parser->has_viewpoint)
		parser->viewpoint = viewpoint_of(parser->scope);
	parser->has_viewpoint = true;
	return &parser->viewpoint;
}

/* The length of the template arguments that start at `at`, if they could be any; else 0. */
static size_t template_length(const char *at)
{
	int depth = 0, brackets = 0;
	for (size_t i = 0; at[i] && (is_name_character(at[i]) || strchr("<>()[],:*&-' ", at[i]));
	     i++) {
		depth += (at[i] == '<') - (at[i] == '>');
		brackets += (at[i] == '(') - (at[i] == ')');
		if (!depth || brackets < 0)
			return brackets ? 0 : i + 1;
	}
	return 0;
}

/* Appends template arguments, unless the `<` that is next is a comparison. */
static void add_template_arguments(struct parser *parser, const struct viewpoint *viewpoint,
				   struct text *name)
{
	size_t length = parser_peek(parser) == '<' ? template_length(parser->at) : 0;
	if (!length)
		return;
	enum meaning_kind kind = lookup_name(viewpoint, name->data, NAMES_OF_VALUES).kind;
	if (kind != MEANING_NONE && kind != MEANING_FUNCTION)
		return;
	text_append(name, parser->at, length);
	parser->at += length;
}

static bool add_component(struct parser *parser, const struct viewpoint *viewpoint,
			  struct text *name)
{
	const char *end = parser_peek(parser) == '\'' ? strchr(parser->at + 1, '\'') : nullptr;
	if (end && end > parser->at + 1) {
		text_append(name, parser->at + 1, end - parser->at - 1);
		parser->at = end + 1;
		return true;
	}
	if (parser_accept(parser, "(anonymous namespace)")) {
		text_add(name, "(anonymous namespace)");
		return true;
	}
	const char *word = *parser->at == '$' ? nullptr : parse_identifier(parser);
	if (word) {
		text_add(name, word);
		add_template_arguments(parser, viewpoint, name);
	}
	return word;
}

/* Takes `file.c::` or `'file.c'::`, and looks from there. */
static struct error *parse_file(struct parser *parser, struct viewpoint *viewpoint, bool *found)
{
	bool quoted = parser_peek(parser) == '\'';
	const char *start = parser->at + quoted, *end = start;
	while (*end && (quoted ? *end != '\'' : is_name_character(*end) || *end == '.'))
		end++;
	const char *after = end + (quoted && *end);
	if (strncmp(after, "::", 2) != 0 || !memchr(start, '.', end - start))
		return nullptr;
	AUTO_FREE char *file = alloc_substring(start, end - start);
	struct die *unit = lookup_unit(viewpoint->evaluator, file);
	if (!unit) /* unquoted, it may be `object.Base::member` */
		return quoted ? error_failed("No source file named %s.", file) : nullptr;
	*viewpoint = viewpoint_at(viewpoint->evaluator, unit);
	parser->at = after + 2;
	*found = true;
	return nullptr;
}

/* What `FILE::name` and `FILE::function::name` start with must be that file's own. */
static bool is_in_file(const struct viewpoint *file, const char *name, struct meaning meaning)
{
	AUTO_FREE char *first = alloc_substring(name, strcspn(name, ":"));
	return meaning.kind && names_find_in_unit(file->near, first, ~(unsigned)NAME_INLINED);
}

struct error *parse_name(struct parser *parser, unsigned kinds, const char **name,
			 struct meaning *meaning)
{
	*name = nullptr;
	*meaning = (struct meaning){};
	char first = parser_peek(parser);
	if (first != ':' && first != '\'' &&
	    (!is_name_character(first) || first == '$' || (first >= '0' && first <= '9')))
		return nullptr;
	struct viewpoint viewpoint = *parser_viewpoint(parser);
	bool in_file = false;
	TRY(parse_file(parser, &viewpoint, &in_file));
	AUTO_TEXT struct text text = {};
	unsigned components = 0;
	text_add(&text, parser_accept(parser, "::") ? "::" : "");
	do {
		text_add(&text, components++ ? "::" : "");
		if (!add_component(parser, &viewpoint, &text) || components > TYPE_DEPTH_MAX)
			return syntax_error(parser);
	} while (parser_accept(parser, "::"));
	*name = arena_string(&parser->expression->arena, text.data);
	/* In C a tag needs its keyword, but a C frame may well be part of a C++ program. */
	unsigned tags = viewpoint.is_cplusplus || kinds == NAME_TAG ? 0 : kinds & NAME_TAG;
	*meaning = lookup_name(&viewpoint, *name, kinds & ~tags);
	if (!meaning->kind && tags)
		*meaning = lookup_name(&viewpoint, *name, tags);
	if (in_file && !is_in_file(&viewpoint, *name, *meaning))
		return error_failed("No symbol \"%s\" in specified context.", *name);
	return nullptr;
}

struct type *class_of_field(struct parser *parser, const char *name, const char **field)
{
	*field = name_last_component(name);
	if (*field - name < 3)
		return nullptr;
	AUTO_FREE char *outer = alloc_substring(name, *field - name - 2);
	struct die *die = lookup_name(parser_viewpoint(parser), outer, NAME_TAG | NAME_TYPE).die;
	struct type *class = type_of_die(parser->scope->evaluator, die);
	return type_has_member(class, *field) ? class : nullptr;
}

static const char *accept_any(struct parser *parser, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (parser_accept(parser, words[i]))
			return words[i];
	return nullptr;
}

static const char *accept_qualifier(struct parser *parser)
{
	static const char *const qualifiers[] = {"const", "volatile", "restrict"};
	return accept_any(parser, qualifiers, COUNT_OF(qualifiers));
}

static struct type *add_qualifiers(struct parser *parser, struct type *type)
{
	for (const char *qualifier; (qualifier = accept_qualifier(parser));)
		type = type_qualified(type, qualifier);
	return type;
}

/* A type that is spelt with keywords, in any order; null if none is next. */
static struct type *parse_keywords(struct parser *parser)
{
	static const struct {
		const char *word;
		enum builtin plain;
	} words[] = {
		{"void", BUILTIN_VOID},       {"_Bool", BUILTIN_BOOL},  {"char", BUILTIN_CHAR},
		{"short", BUILTIN_SHORT},     {"float", BUILTIN_FLOAT}, {"double", BUILTIN_DOUBLE},
		{"__int128", BUILTIN_INT128},
	};
	int which = BUILTIN_INT, longs = 0, count = 0;
	bool is_signed = false, is_unsigned = false;
	const char *qualifier = nullptr;
	for (;; count++) {
		size_t i = 0;
		while (i < COUNT_OF(words) && !parser_accept(parser, words[i].word))
			i++;
		if (i < COUNT_OF(words))
			which = words[i].plain;
		else if (parser_accept(parser, "long"))
			longs++;
		else if (parser_accept(parser, "signed"))
			is_signed = true;
		else if (parser_accept(parser, "unsigned"))
			is_unsigned = true;
		else if (parser_accept(parser, "int"))
			continue;
		else if (!count || qualifier || !(qualifier = accept_qualifier(parser)))
			break;
	}
	if (which == BUILTIN_CHAR)
		which += is_unsigned ? 2 : is_signed;
	else if (which == BUILTIN_DOUBLE)
		which += longs > 0;
	else if (which >= BUILTIN_SHORT && which <= BUILTIN_INT128)
		which += (which == BUILTIN_INT ? 2 * MIN(longs, 2) : 0) + is_unsigned;
	struct type *type =
		count ? type_builtin(parser->scope->evaluator, (enum builtin)which) : nullptr;
	return qualifier ? type_qualified(type, qualifier) : type;
}

/* Types that every program may be taken to have, though its debugging information lacks them. */
static struct type *assumed_type(struct evaluator *evaluator, const char *name)
{
	static const struct {
		const char *name;
		enum builtin which;
	} assumed[] = {
		{"bool", BUILTIN_BOOL},
		{"wchar_t", BUILTIN_WCHAR},
		{"char16_t", BUILTIN_CHAR16},
		{"char32_t", BUILTIN_CHAR32},
		{"int8_t", BUILTIN_SIGNED_CHAR},
		{"uint8_t", BUILTIN_UNSIGNED_CHAR},
		{"int16_t", BUILTIN_SHORT},
		{"uint16_t", BUILTIN_UNSIGNED_SHORT},
		{"int32_t", BUILTIN_INT},
		{"uint32_t", BUILTIN_UNSIGNED_INT},
		{"int64_t", BUILTIN_LONG_LONG},
		{"uint64_t", BUILTIN_UNSIGNED_LONG_LONG},
		{"intptr_t", BUILTIN_LONG},
		{"uintptr_t", BUILTIN_UNSIGNED_LONG},
		{"size_t", BUILTIN_UNSIGNED_LONG},
	};
	for (size_t i = 0; i < COUNT_OF(assumed); i++)
		if (strcmp(name, assumed[i].name) == 0)
			return type_builtin(evaluator, assumed[i].which);
	return nullptr;
}

static struct error *parse_typeof(struct parser *parser, struct type **type)
{
	struct node *operand;
	TRY(parser_expect(parser, "("));
	TRY(parse_type(parser, type));
	if (!*type) {
		TRY(parse_sequence(parser, &operand));
		TRY(node_type(parser->scope, operand, type));
	}
	return parser_expect(parser, ")");
}

static struct error *parse_specifier(struct parser *parser, struct type **type)
{
	static const char *const tags[] = {"struct", "union", "enum", "class"};
	static const char *const typeofs[] = {"typeof", "__typeof__", "__typeof", "decltype"};
	struct evaluator *evaluator = parser->scope->evaluator;
	if (accept_any(parser, typeofs, COUNT_OF(typeofs)))
		return parse_typeof(parser, type);
	*type = parse_keywords(parser);
	if (*type || (parser_peek(parser) == '\'' && !is_name_character(parser->at[1])))
		return nullptr;
	const char *start = parser->at, *tag = accept_any(parser, tags, COUNT_OF(tags)), *name;
	/* In C, `class` is a name like any other. */
	if (tag == tags[3] && !is_name_character(parser_peek(parser))) {
		parser->at = start;
		tag = nullptr;
	}
	struct meaning meaning;
	TRY(parse_name(parser, tag ? NAME_TAG : NAMES_OF_VALUES | NAME_TYPE | NAME_TAG, &name,
		       &meaning));
	if (meaning.kind == MEANING_TYPE)
		*type = type_of_die(evaluator, meaning.die);
	else if (name && !meaning.kind && !tag)
		*type = assumed_type(evaluator, name);
	enum type_kind kind = tag == tags[1]   ? TYPE_UNION
			      : tag == tags[2] ? TYPE_ENUM
					       : TYPE_STRUCT;
	if (tag && (!*type || (*type)->kind != kind))
		return name ? error_failed("No %s type named %s.", tag, name)
			    : syntax_error(parser);
	return nullptr;
}

static struct error *parse_parameters(struct parser *parser, struct type **type)
{
	struct evaluator *evaluator = parser->scope->evaluator;
	struct type model = {TYPE_FUNCTION, nullptr, 1, *type, .has_members = true};
	AUTO_VEC VEC(struct member) parameters = {};
	while (!parser_accept(parser, ")")) {
		struct member parameter = {};
		if (model.is_prototyped)
			TRY(parser_expect(parser, ","));
		model.is_prototyped = true;
		if (parser_accept(parser, "...")) {
			model.is_variadic = true;
			continue;
		}
		TRY(parse_type(parser, &parameter.type));
		if (!parameter.type)
			return syntax_error(parser);
		if (parameter.type->kind != TYPE_VOID)
			VEC_PUSH(&parameters, parameter);
	}
	model.members = (struct members){arena_copy(&evaluator->arena, parameters.items,
						    parameters.count * sizeof(struct member)),
					 parameters.count};
	*type = type_create(evaluator, model);
	return nullptr;
}

/* Brackets and parameter lists, of which the last applies first. */
static struct error *parse_suffixes(struct parser *parser, struct type **type, unsigned depth)
{
	if (parser_accept(parser, "("))
		return parse_parameters(parser, type);
	if (depth > TYPE_DEPTH_MAX || !parser_accept(parser, "["))
		return nullptr;
	int64_t count = -1;
	if (parser_peek(parser) != ']') {
		struct node *node;
		struct value *value;
		TRY(parse_sequence(parser, &node));
		TRY(node_evaluate(parser->scope, node, &value));
		TRY(value_to_integer(parser->scope, value, &count));
		if (count < 0)
			return error_failed("An array's length cannot be negative.");
	}
	TRY(parser_expect(parser, "]"));
	TRY(parse_suffixes(parser, type, depth + 1));
	*type = count >= 0 ? type_array_of(*type, (uint64_t)count)
			   : type_create(parser->scope->evaluator,
					 (struct type){TYPE_ARRAY, .target = *type,
						       .is_incomplete = true});
	return nullptr;
}

static struct error *parse_declarator(struct parser *parser, struct type **type, unsigned depth)
{
	for (*type = add_qualifiers(parser, *type);; *type = add_qualifiers(parser, *type)) {
		if ((*type)->depth >= TYPE_DEPTH_MAX)
			return error_failed("The type is nested too deeply.");
		if (parser_accept(parser, "*"))
			*type = type_pointer_to(*type);
		else if (parser_accept(parser, "&"))
			*type = type_reference_to(*type, parser_accept(parser, "&"));
		else
			break;
	}
	const char *inner = parser->at + (*parser->at == '(');
	inner += strspn(inner, " ");
	if (*parser->at != '(' || (*inner != '*' && *inner != '&'))
		return parse_suffixes(parser, type, 0);
	/* What is in parentheses applies to the type that the suffixes after them make. */
	int open = 0;
	do
		open += (*parser->at == '(') - (*parser->at == ')');
	while (*++parser->at && open);
	if (open || depth > TYPE_DEPTH_MAX)
		return syntax_error(parser);
	TRY(parse_suffixes(parser, type, 0));
	const char *end = parser->at;
	parser->at = inner;
	TRY(parse_declarator(parser, type, depth + 1));
	TRY(parser_expect(parser, ")"));
	parser->at = end;
	return nullptr;
}

struct error *parse_type(struct parser *parser, struct type **type)
{
	const char *start = parser->at, *qualifiers[3] = {};
	if (parser->depth++ >= NESTING_MAX)
		return error_failed("The expression is nested too deeply.");
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		qualifiers[i] = accept_qualifier(parser);
	TRY(parse_specifier(parser, type));
	for (size_t i = 0; i < COUNT_OF(qualifiers) && *type && qualifiers[i]; i++)
		*type = type_qualified(*type, qualifiers[i]);
	if (*type)
		TRY(parse_declarator(parser, type, 0));
	else
		parser->at = start;
	parser->depth--;
	return nullptr;
}
