/* The operators of C and C++, and GDB's additions, by recursive descent. */
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

#include <ctype.h>

enum precedence {
	BINDS_ASSIGNMENT = 1,
	BINDS_CONDITIONAL,
	BINDS_OR,
	BINDS_AND,
	BINDS_BIT_OR,
	BINDS_BIT_XOR,
	BINDS_BIT_AND,
	BINDS_EQUALITY,
	BINDS_ORDER,
	BINDS_SHIFT,
	BINDS_REPEAT,
	BINDS_SUM,
	BINDS_PRODUCT,
	BINDS_POINTED_MEMBER,
};

/* A symbol comes before any that it starts with. */
static const struct binary_operator {
	const char *symbol;
	enum operation operation;
	enum precedence precedence;
} binary_operators[] = {
	{".*", OP_POINTED_MEMBER, BINDS_POINTED_MEMBER},
	{"->*", OP_POINTED_MEMBER, BINDS_POINTED_MEMBER},
	{"||", OP_OR, BINDS_OR},
	{"&&", OP_AND, BINDS_AND},
	{"==", OP_EQUAL, BINDS_EQUALITY},
	{"!=", OP_UNEQUAL, BINDS_EQUALITY},
	{"<<", OP_SHIFT_LEFT, BINDS_SHIFT},
	{">>", OP_SHIFT_RIGHT, BINDS_SHIFT},
	{"<=", OP_AT_MOST, BINDS_ORDER},
	{">=", OP_AT_LEAST, BINDS_ORDER},
	{"<", OP_LESS, BINDS_ORDER},
	{">", OP_GREATER, BINDS_ORDER},
	{"|", OP_BIT_OR, BINDS_BIT_OR},
	{"^", OP_BIT_XOR, BINDS_BIT_XOR},
	{"&", OP_BIT_AND, BINDS_BIT_AND},
	{"@", OP_REPEAT, BINDS_REPEAT},
	{"+", OP_ADD, BINDS_SUM},
	{"-", OP_SUBTRACT, BINDS_SUM},
	{"*", OP_MULTIPLY, BINDS_PRODUCT},
	{"/", OP_DIVIDE, BINDS_PRODUCT},
	{"%", OP_REMAINDER, BINDS_PRODUCT},
	{"?", OP_CONDITIONAL, BINDS_CONDITIONAL},
	{"=", OP_ASSIGN, BINDS_ASSIGNMENT},
};

static struct error *parse_binary(struct parser *parser, enum precedence least, struct node **node);
static struct error *parse_unary(struct parser *parser, struct node **node);

static unsigned height_of(const struct node *node)
{
	unsigned height = 0;
	for (; node; node = node->next)
		height = MAX(height, node->height);
	return height;
}

struct node *parser_node(struct parser *parser, struct node model)
{
	unsigned left = height_of(model.left), right = height_of(model.right);
	model.height = 1 + MAX(MAX(left, right), height_of(model.otherwise));
	return arena_copy(&parser->expression->arena, &model, sizeof(model));
}

static struct node *unary_node(struct parser *parser, enum operation operation,
			       struct node *operand, struct type *type)
{
	return parser_node(parser, (struct node){operation, .left = operand, .type = type});
}

static struct node *small_constant(struct parser *parser, struct type *type, uint8_t number)
{
	uint8_t *bytes = arena_alloc(&parser->expression->arena, type->size);
	*bytes = number;
	return parser_node(parser, (struct node){OP_CONSTANT, .type = type, .bytes = bytes});
}

static struct type *truth_type(struct parser *parser)
{
	return type_builtin(parser->scope->evaluator,
			    parser_viewpoint(parser)->is_cplusplus ? BUILTIN_BOOL : BUILTIN_INT);
}

static struct node *step_node(struct parser *parser, enum operation operation, char sign,
			      struct node *operand)
{
	struct node *one =
		small_constant(parser, type_builtin(parser->scope->evaluator, BUILTIN_INT), 1);
	return parser_node(parser, (struct node){operation, sign == '+' ? OP_ADD : OP_SUBTRACT,
						 operand, .right = one});
}

/* Expressions between commas, up to and with `closer`. */
static struct error *parse_items(struct parser *parser, const char *closer, struct node **first)
{
	*first = nullptr;
	for (struct node *last = nullptr, *item; !parser_accept(parser, closer); last = item) {
		if (last)
			TRY(parser_expect(parser, ","));
		TRY(parse_binary(parser, BINDS_ASSIGNMENT, &item));
		*(last ? &last->next : first) = item;
	}
	return nullptr;
}

static struct node *parse_dollar(struct parser *parser)
{
	const char *name = parse_identifier(parser) + 1;
	bool backward = *name == '$';
	const char *digits = name + backward;
	struct node node = {OP_CONVENIENCE, .name = name};
	if (strspn(digits, "0123456789") == strlen(digits)) {
		node.operation = OP_HISTORY;
		node.number = *digits ? strtoll(digits, nullptr, 10) : backward;
		node.number = backward ? -node.number : node.number;
	} else if (register_view_named(evaluator_arch(parser->scope->evaluator), name,
				       &node.view)) {
		node.operation = OP_REGISTER;
		parser->expression->uses_registers = true;
	}
	return parser_node(parser, node);
}

/* Words that mean something unless the program has its own use for them. */
static struct node *assumed_constant(struct parser *parser, const char *name)
{
	struct evaluator *evaluator = parser->scope->evaluator;
	if (strcmp(name, "true") == 0 || strcmp(name, "false") == 0)
		return small_constant(parser, type_builtin(evaluator, BUILTIN_BOOL), *name == 't');
	if (strcmp(name, "nullptr") == 0 || strcmp(name, "NULL") == 0)
		return small_constant(parser,
				      type_pointer_to(type_builtin(evaluator, BUILTIN_VOID)), 0);
	return nullptr;
}

/* `Class::member`, which in a method is that of `this`. Null if the name is no such thing. */
static struct node *field_node(struct parser *parser, const char *name)
{
	struct node field = {.operation = OP_FIELD};
	field.type = class_of_field(parser, name, &field.name);
	if (!field.type)
		return nullptr;
	const struct viewpoint *viewpoint = parser_viewpoint(parser);
	struct type *own = viewpoint_class(viewpoint);
	if (own && value_base(parser->scope, value_at(parser->scope, own, 0), field.type)) {
		struct meaning this = lookup_local(viewpoint, "this", NAME_VARIABLE);
		if (this.block)
			VEC_PUSH(&parser->expression->blocks, this.block);
		field.left = parser_node(parser,
					 (struct node){OP_NAME, .name = "this", .meaning = this});
	}
	return parser_node(parser, field);
}

static struct error *parse_variable(struct parser *parser, struct node **node)
{
	const char *start = parser->at, *word = parse_identifier(parser);
	*node = word ? assumed_constant(parser, word) : nullptr;
	if (*node)
		return nullptr;
	parser->at = start;
	struct node name = {.operation = OP_NAME};
	TRY(parse_name(parser, NAMES_OF_VALUES, &name.name, &name.meaning));
	if (!name.name)
		return syntax_error(parser);
	if (!name.meaning.kind && !parser->scope->evaluator->space->modules.count)
		return error_failed("No symbol table is loaded.  Use the \"file\" command.");
	bool is_called = name.meaning.kind == MEANING_FUNCTION && parser_peek(parser) == '(';
	*node = !name.meaning.kind || is_called ? field_node(parser, name.name) : nullptr;
	if (*node && (!is_called || (*node)->left))
		return nullptr;
	struct type *type = nullptr;
	const char *end = parser->at;
	if (!name.meaning.kind) {
		parser->at = start;
		TRY(parse_type(parser, &type));
		parser->at = end;
	}
	if (type)
		return error_failed("Attempt to use a type name as an expression");
	if (!name.meaning.kind)
		return error_failed("No symbol \"%s\" in current context.", name.name);
	if (name.meaning.block)
		VEC_PUSH(&parser->expression->blocks, name.meaning.block);
	start = parser->at;
	name.meaning.on_entry = die_tag(name.meaning.die) == DW_TAG_formal_parameter &&
				parser_accept(parser, "@") && parser_accept(parser, "entry");
	if (!name.meaning.on_entry)
		parser->at = start;
	*node = parser_node(parser, name);
	if (name.meaning.captured)
		*node = parser_node(parser,
				    (struct node){OP_MEMBER, .left = *node, .name = "this"});
	if (name.meaning.kind == MEANING_FIELD)
		*node = parser_node(parser,
				    (struct node){OP_MEMBER, .left = *node, .name = name.name});
	return nullptr;
}

static struct error *parse_cplusplus_cast(struct parser *parser, enum operation operation,
					  struct node **node)
{
	struct type *type;
	TRY(parser_expect(parser, "<"));
	TRY(parse_type(parser, &type));
	if (!type || !parser_accept(parser, ">") || !parser_accept(parser, "("))
		return syntax_error(parser);
	TRY(parse_sequence(parser, node));
	*node = unary_node(parser, operation, *node, type);
	return parser_expect(parser, ")");
}

static struct error *parse_primary(struct parser *parser, struct node **node)
{
	TRY(parse_literal(parser, node));
	if (*node)
		return nullptr;
	if (*parser->at == '$') {
		*node = parse_dollar(parser);
		return nullptr;
	}
	if (parser_accept(parser, "static_cast") || parser_accept(parser, "const_cast"))
		return parse_cplusplus_cast(parser, OP_CAST, node);
	if (parser_accept(parser, "reinterpret_cast"))
		return parse_cplusplus_cast(parser, OP_REINTERPRET, node);
	if (parser_accept(parser, "dynamic_cast"))
		return parse_cplusplus_cast(parser, OP_DYNAMIC_CAST, node);
	if (parser_accept(parser, "{")) {
		TRY(parse_items(parser, "}", node));
		if (!*node)
			return syntax_error(parser);
		*node = parser_node(parser, (struct node){OP_LIST, .right = *node});
		return nullptr;
	}
	if (!parser_accept(parser, "("))
		return parse_variable(parser, node);
	TRY(parse_sequence(parser, node));
	return parser_expect(parser, ")");
}

/* `object.name`, or `object.Base::name`. */
static struct error *parse_member(struct parser *parser, struct node **node)
{
	const char *name = parse_identifier(parser);
	if (!name)
		return syntax_error(parser);
	struct type *base = nullptr;
	AUTO_TEXT struct text class = {};
	while (parser_accept(parser, "::")) {
		text_printf(&class, "%s%s", class.length ? "::" : "", name);
		name = parse_identifier(parser);
		if (!name)
			return syntax_error(parser);
	}
	if (class.length) {
		struct die *die =
			lookup_name(parser_viewpoint(parser), class.data, NAME_TAG | NAME_TYPE).die;
		if (!die)
			return error_failed("No symbol \"%s\" in current context.", class.data);
		base = type_of_die(parser->scope->evaluator, die);
	}
	*node = parser_node(parser,
			    (struct node){OP_MEMBER, .left = *node, .type = base, .name = name});
	return nullptr;
}

static struct error *parse_postfix(struct parser *parser, struct node **node)
{
	TRY(parse_primary(parser, node));
	for (struct node *right;;) {
		const char *start = parser->at;
		if (parser_accept(parser, ".*") || parser_accept(parser, "->*")) {
			parser->at = start;
			return nullptr;
		}
		if (parser_accept(parser, ".") || parser_accept(parser, "->")) {
			TRY(parse_member(parser, node));
		} else if (parser_accept(parser, "[")) {
			TRY(parse_sequence(parser, &right));
			TRY(parser_expect(parser, "]"));
			*node = parser_node(parser,
					    (struct node){OP_INDEX, .left = *node, .right = right});
		} else if (parser_accept(parser, "(")) {
			TRY(parse_items(parser, ")", &right));
			*node = parser_node(parser,
					    (struct node){OP_CALL, .left = *node, .right = right});
		} else if (parser_accept(parser, "++") || parser_accept(parser, "--")) {
			*node = step_node(parser, OP_POSTFIX, parser->at[-1], *node);
		} else {
			return nullptr;
		}
	}
}

/* A type between brackets; null, with nothing taken, if something else is next. */
static struct error *parse_bracketed_type(struct parser *parser, const char *opener,
					  const char *closer, struct type **type)
{
	const char *start = parser->at;
	*type = nullptr;
	if (parser_accept(parser, opener))
		TRY(parse_type(parser, type));
	if (*type)
		return parser_expect(parser, closer);
	parser->at = start;
	return nullptr;
}

static struct error *parse_measure(struct parser *parser, enum operation operation,
				   struct node **node)
{
	struct type *type;
	TRY(parse_bracketed_type(parser, "(", ")", &type));
	if (type)
		*node = unary_node(parser, OP_TYPE, nullptr, type);
	else
		TRY(parse_unary(parser, node));
	*node = unary_node(parser, operation, *node, nullptr);
	return nullptr;
}

static struct error *parse_prefixed(struct parser *parser, struct node **node)
{
	static const char prefixes[] = "*&-+~!"; /* in the order of their operations */
	char first = parser_peek(parser);
	const char *prefix = first ? strchr(prefixes, first) : nullptr;
	if (parser_accept(parser, "++") || parser_accept(parser, "--")) {
		TRY(parse_unary(parser, node));
		*node = step_node(parser, OP_ASSIGN, first, *node);
		return nullptr;
	}
	if (prefix) {
		parser->at++;
		TRY(parse_unary(parser, node));
		*node = unary_node(parser, (enum operation)(OP_DEREFERENCE + (prefix - prefixes)),
				   *node, first == '!' ? truth_type(parser) : nullptr);
		return nullptr;
	}
	if (parser_accept(parser, "sizeof"))
		return parse_measure(parser, OP_SIZEOF, node);
	if (parser_accept(parser, "_Alignof") || parser_accept(parser, "alignof"))
		return parse_measure(parser, OP_ALIGNOF, node);
	struct type *type;
	TRY(parse_bracketed_type(parser, first == '{' ? "{" : "(", first == '{' ? "}" : ")",
				 &type));
	if (!type)
		return parse_postfix(parser, node);
	TRY(parse_unary(parser, node));
	if (first == '{')
		*node = unary_node(parser, OP_DEREFERENCE,
				   unary_node(parser, OP_REINTERPRET, *node, type_pointer_to(type)),
				   nullptr);
	else
		*node = unary_node(parser, OP_CAST, *node, type);
	return nullptr;
}

static struct error *too_deep(void)
{
	return error_failed("The expression is nested too deeply.");
}

static struct error *parse_unary(struct parser *parser, struct node **node)
{
	if (parser->depth++ >= NESTING_MAX)
		return too_deep();
	TRY(parse_prefixed(parser, node));
	parser->depth--;
	return (*node)->height > 4 * NESTING_MAX ? too_deep() : nullptr;
}

/* The operator that is next, with `+=` and its like as assignments; false if there is none. */
static bool next_operator(struct parser *parser, struct binary_operator *found,
			  enum operation *combines, size_t *length)
{
	parser_peek(parser);
	for (size_t i = 0; i < COUNT_OF(binary_operators); i++) {
		*found = binary_operators[i];
		*length = strlen(found->symbol);
		*combines = OP_NONE;
		if (strncmp(parser->at, found->symbol, *length) != 0)
			continue;
		if (parser->at[*length] == '=' && found->operation >= OP_MULTIPLY &&
		    found->operation <= OP_BIT_OR) {
			*combines = found->operation;
			*found = binary_operators[COUNT_OF(binary_operators) - 1];
			++*length;
		}
		return true;
	}
	return false;
}

static struct error *parse_binary(struct parser *parser, enum precedence least, struct node **node)
{
	TRY(parse_unary(parser, node));
	struct binary_operator next;
	enum operation combines;
	size_t length;
	parser->depth++;
	while (next_operator(parser, &next, &combines, &length) && next.precedence >= least) {
		struct node model = {next.operation, combines, .left = *node};
		parser->at += length;
		if (next.operation == OP_CONDITIONAL) {
			TRY(parse_sequence(parser, &model.right));
			TRY(parser_expect(parser, ":"));
		}
		TRY(parse_binary(parser, next.precedence + (next.precedence > BINDS_CONDITIONAL),
				 model.right ? &model.otherwise : &model.right));
		if (next.operation >= OP_EQUAL || next.operation == OP_AND ||
		    next.operation == OP_OR)
			model.type = truth_type(parser);
		*node = parser_node(parser, model);
	}
	parser->depth--;
	return (*node)->height > 4 * NESTING_MAX ? too_deep() : nullptr;
}

struct error *parse_sequence(struct parser *parser, struct node **node)
{
	TRY(parse_binary(parser, BINDS_ASSIGNMENT, node));
	for (struct node *right; parser_accept(parser, ",");) {
		TRY(parse_binary(parser, BINDS_ASSIGNMENT, &right));
		*node = parser_node(parser, (struct node){OP_COMMA, .left = *node, .right = right});
	}
	return (*node)->height > 4 * NESTING_MAX ? too_deep() : nullptr;
}

static struct error *parse_whole(struct parser *parser, const char **rest, bool may_be_type)
{
	struct expression *expression = parser->expression;
	struct type *type = nullptr;
	const char *start = parser->at + strspn(parser->at, " \t");
	if (!parser_peek(parser))
		return error_failed("Argument required (expression to compute).");
	if (may_be_type)
		TRY(parse_type(parser, &type));
	if (type)
		expression->root = unary_node(parser, OP_TYPE, nullptr, type);
	else if (rest)
		TRY(parse_binary(parser, BINDS_ASSIGNMENT, &expression->root));
	else
		TRY(parse_sequence(parser, &expression->root));
	char next = parser_peek(parser);
	const char *end = parser->at;
	if (next && !(rest && (next == ',' || parser_accept(parser, "if") ||
			       parser_accept(parser, "thread"))))
		return syntax_error(parser);
	if (rest)
		*rest = end;
	while (isspace((unsigned char)end[-1]))
		end--;
	expression->text = arena_substring(&expression->arena, start, end - start);
	return nullptr;
}

static struct error *parse(struct scope *scope, const char *text, const char **rest,
			   bool may_be_type, struct expression **expression)
{
	struct parser parser = {scope, NEW(struct expression), .at = text};
	struct error *error = parse_whole(&parser, rest, may_be_type);
	*expression = error ? nullptr : parser.expression;
	if (error)
		expression_destroy(parser.expression);
	return error;
}

struct error *expression_parse(struct scope *scope, const char *text, const char **rest,
			       struct expression **expression)
{
	return parse(scope, text, rest, false, expression);
}

struct error *evaluate_type(struct scope *scope, const char *text, struct type **type,
			    bool *names_type)
{
	struct expression *expression;
	TRY(parse(scope, text, nullptr, true, &expression));
	struct error *error = node_type(scope, expression->root, type);
	*names_type = expression->root->operation == OP_TYPE;
	expression_destroy(expression);
	return error;
}
