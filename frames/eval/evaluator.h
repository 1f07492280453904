/* The inside of the evaluator, for this folder alone. */
#pragma once

#include "frames/eval/value.h"

struct convenience {
	const char *name;
	struct value *value; /* Null while it is void */
	struct arena arena;  /* holds the value */
};

struct evaluator {
	struct space *space;
	struct evaluator_hooks hooks;
	struct arena arena; /* types, remembered answers and the history */
	struct memo *memos;
	bool in_cplusplus; /* the language last seen, for units that do not name theirs */
	VEC(struct value *) history;
	VEC(struct convenience *) conveniences;
};

/* The program's; without one, that which constants are computed for. */
const struct arch *evaluator_arch(const struct evaluator *evaluator);

enum memo_kind {
	MEMO_BUILTIN,
	MEMO_TYPE,
	MEMO_ARRAY,
	MEMO_REFERENCE,
	MEMO_MEMBER_POINTER,
	MEMO_QUALIFIED,
	MEMO_COMPLEX,
	MEMO_SYSTEM_TYPE,
	MEMO_MODULE,
	MEMO_CODE,
	MEMO_PARAMETERS,
	MEMO_SELF_TAIL_CALL,
};

/* A place to remember something about `subject` and `number`. It starts as null, and stays put. */
void **evaluator_memo(struct evaluator *evaluator, enum memo_kind kind, const void *subject,
		      uint64_t number);

/* Where a binary is loaded now; or null. */
struct module *evaluator_module(struct evaluator *evaluator, struct binary *binary);
/* The modules in the order that names are looked up: the program first. Null beyond the last. */
struct module *module_in_search_order(const struct space *space, size_t index);

/* Made, void, on first use. */
struct convenience *convenience_named(struct evaluator *evaluator, const char *name);
/* `$number`; for a `number` of 0 or less, counting back from the last. */
[[nodiscard]] struct error *value_of_history(struct scope *scope, int64_t number,
					     struct value **value);

/* Null if the scope has no thread, or its stack cannot be read. */
struct trace *scope_trace(struct scope *scope);
/* Due after a write to the target. */
void scope_changed(struct scope *scope);
