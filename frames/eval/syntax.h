/* The tree that an expression is parsed into. */
#pragma once

#include "frames/eval/expression.h"
#include "frames/eval/lookup.h"
#include "frames/eval/system.h"

enum {
	NESTING_MAX = 256, /* of operators and brackets */
};

enum operation {
	OP_NONE,
	/* Leaves. */
	OP_CONSTANT,
	OP_OBJECT,
	OP_NAME,
	OP_TYPE,
	OP_REGISTER,
	OP_HISTORY,
	OP_CONVENIENCE,
	/* With operands of their own kinds. */
	OP_LIST, /* its items are `right` and those after it */
	OP_CALL, /* so are its arguments */
	OP_MEMBER,
	OP_FIELD,          /* `type::name`, of the object `left` if there is one */
	OP_POINTED_MEMBER, /* `.*` and `->*` */
	OP_CAST,
	OP_REINTERPRET,
	OP_DYNAMIC_CAST,
	OP_SIZEOF,
	OP_ALIGNOF,
	OP_ASSIGN,  /* with `combines`, as in += */
	OP_POSTFIX, /* the same, but gives the earlier value */
	OP_CONDITIONAL,
	OP_AND,
	OP_OR,
	/* Unary. */
	OP_DEREFERENCE,
	OP_ADDRESS,
	OP_NEGATE,
	OP_PLUS,
	OP_COMPLEMENT,
	OP_NOT,
	/* Binary. */
	OP_COMMA,
	OP_INDEX,
	OP_REPEAT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_ADD,
	OP_SUBTRACT,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_BIT_AND,
	OP_BIT_XOR,
	OP_BIT_OR,
	/* Comparisons. */
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_GREATER,
	OP_AT_MOST,
	OP_AT_LEAST,
};

struct node {
	enum operation operation, combines;
	struct node *left, *right;
	struct node *otherwise; /* a conditional's third operand */
	struct node *next;      /* in a list */
	struct type *type;      /* of a constant, cast or truth value */
	const uint8_t *bytes;   /* of a constant */
	const char *name;
	int64_t number;             /* in the history */
	const struct value *object; /* in memory, and unread */
	struct meaning meaning;
	struct register_view view;
	unsigned height;
};

struct expression {
	struct arena arena;
	const char *text;
	struct node *root;
	VEC(struct die *) blocks; /* that hold its locals */
	bool uses_registers;
};

struct parser {
	struct scope *scope;
	struct expression *expression;
	const char *at;
	unsigned depth;
	bool has_viewpoint;
	struct viewpoint viewpoint;
};

/* Reading text. Each of these first steps over white space. */

/* The next character, which is not taken. */
char parser_peek(struct parser *parser);
/* Takes `symbol` if it is next; for a word, only if it is all of the next one. */
bool parser_accept(struct parser *parser, const char *symbol);
[[nodiscard]] struct error *parser_expect(struct parser *parser, const char *symbol);
[[nodiscard]] struct error *syntax_error(struct parser *parser);
/* Null if no identifier is next. */
const char *parse_identifier(struct parser *parser);
/* A number, character or string; `node` is null if none is next. */
[[nodiscard]] struct error *parse_literal(struct parser *parser, struct node **node);
/* Where the postfix expression that ends at `end` starts, judging by its characters alone. */
size_t operand_start(const char *text, size_t end);
/* Undoes the escape after a backslash, and steps over it. `is_unicode` is set for \u and \U. */
uint32_t read_escape(const char **at, bool *is_unicode);

const struct viewpoint *parser_viewpoint(struct parser *parser);
struct node *parser_node(struct parser *parser, struct node model);
/* A name with its scopes and template arguments. `name` is null if none is next. */
[[nodiscard]] struct error *parse_name(struct parser *parser, unsigned kinds, const char **name,
				       struct meaning *meaning);
/* For `Class::field`, that class, and `field` is the last part of `name`; else null. */
struct type *class_of_field(struct parser *parser, const char *name, const char **field);
/* `type` is null, and nothing is taken, if no type is next. */
[[nodiscard]] struct error *parse_type(struct parser *parser, struct type **type);
/* An expression, commas included. */
[[nodiscard]] struct error *parse_sequence(struct parser *parser, struct node **node);

[[nodiscard]] struct error *node_evaluate(struct scope *scope, const struct node *node,
					  struct value **value);
/* Without side effects. */
[[nodiscard]] struct error *node_type(struct scope *scope, const struct node *node,
				      struct type **type);

/* OP_NEGATE, OP_PLUS and OP_COMPLEMENT. */
[[nodiscard]] struct error *apply_unary(struct scope *scope, enum operation operation,
					struct value *operand, struct value **result);
/* OP_MULTIPLY to OP_BIT_OR. */
[[nodiscard]] struct error *apply_arithmetic(struct scope *scope, enum operation operation,
					     struct value *left, struct value *right,
					     struct value **result);
/* OP_EQUAL and those after it. */
[[nodiscard]] struct error *apply_comparison(struct scope *scope, enum operation operation,
					     struct value *left, struct value *right, bool *result);
/* What the usual arithmetic conversions bring two numbers to; null if one is no number. */
struct type *common_type(const struct value *left, const struct value *right);
