/* What names mean, by the scope rules of C and C++. */
#pragma once

#include "frames/eval/site.h"
#include "symbols/dwarf/names.h"
#include "symbols/symtab.h"

enum {
	NAMES_OF_VALUES = NAME_VARIABLE | NAME_FUNCTION | NAME_ENUMERATOR,
};

enum meaning_kind {
	MEANING_NONE,
	MEANING_VARIABLE,
	MEANING_FUNCTION,
	MEANING_ENUMERATOR,
	MEANING_TYPE,
	MEANING_NAMESPACE,
	MEANING_FIELD,  /* a member of `this`, which `die` then is */
	MEANING_SYMBOL, /* it has no debugging information */
};

struct meaning {
	enum meaning_kind kind;
	struct die *die;
	struct die *block, *function; /* of a local that needs a frame */
	bool captured;         /* such a member, where `this` is that of the closure of a lambda */
	bool nested;           /* a local that `function::name` found in an inner block */
	bool on_entry;         /* a parameter as it was when its function was entered */
	struct binary *binary; /* of a symbol */
	struct symbol symbol;
};

/* Where names are looked up from. */
struct viewpoint {
	struct evaluator *evaluator;
	struct die *block, *function; /* Null outside functions */
	struct die *near;             /* an entry of the current source file; may be null */
	bool is_cplusplus;
};

struct viewpoint viewpoint_of(struct scope *scope);
/* As from the top of a function, or from a unit's root. */
struct viewpoint viewpoint_at(struct evaluator *evaluator, struct die *die);
/* The root of the unit compiled from `file`, in any module; or null. */
struct die *lookup_unit(struct evaluator *evaluator, const char *file);
/* The class whose method the viewpoint is in; or null. */
struct type *viewpoint_class(const struct viewpoint *viewpoint);

/* `name` may be qualified, and `kinds` are NAME_ flags. */
struct meaning lookup_name(const struct viewpoint *viewpoint, const char *name, unsigned kinds);
/* In the viewpoint's blocks alone. */
struct meaning lookup_local(const struct viewpoint *viewpoint, const char *name, unsigned kinds);
/* Among what the modules' debugging information defines outside functions. */
struct meaning lookup_global(struct evaluator *evaluator, const char *name, unsigned kinds,
			     struct die *near);
/* The entry that defines a declared type or variable; or null. */
struct die *lookup_definition(struct evaluator *evaluator, struct die *declaration);
/* An ELF symbol by its mangled name, in `first`, which may be null, and then in each module. */
struct module *lookup_symbol(struct space *space, struct module *first, const char *name,
			     struct symbol *symbol);
/* The demangled symbol that covers an address, and how far into it that is; or null. */
const char *symbol_name_at(struct space *space, struct arena *arena, uint64_t address,
			   uint64_t *offset);

bool is_thread_local(struct die *variable);
/* Whether a variable of a function is an automatic one. */
bool variable_needs_frame(struct die *variable);
/* Of anything but a type or a namespace. */
[[nodiscard]] struct error *meaning_value(struct scope *scope, const struct meaning *meaning,
					  struct value **value);
