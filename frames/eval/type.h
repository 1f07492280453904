/* The types of C and C++ at the target's sizes. They live as long as their evaluator. */
#pragma once

#include "support/text.h"
#include "symbols/dwarf/die.h"

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_BOOL,
	TYPE_ENUM,
	TYPE_FLAGS, /* a status register */
	TYPE_FLOAT,
	TYPE_COMPLEX,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_MEMBER_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	TYPE_QUALIFIED, /* `name` is the qualifier */
	TYPE_UNKNOWN,   /* a symbol without debugging information, or damaged DWARF */
};

struct type {
	enum type_kind kind;
	const char *name;    /* qualified, without "struct"; NULL if anonymous or derived */
	uint64_t size;       /* see type_size */
	struct type *target; /* what it points to, holds, returns or renames */
	bool is_signed;
	bool is_character;
};

/* Looks through typedefs and qualifiers, and finds the definition of an opaque type. */
struct type *type_resolve(struct type *type);
/* In bytes; 0 if incomplete. */
uint64_t type_size(struct type *type);
/* Whether it is a number, an enumeration or a pointer. */
bool type_is_scalar(struct type *type);
/* As `whatis` shows it: "char *(*)[3]". With a `name`, a declaration of that name. */
void type_format(struct type *type, const char *name, struct text *text);
/* As `ptype` shows it, with members on lines of their own and no final newline. */
void type_format_definition(struct type *type, struct text *text);
