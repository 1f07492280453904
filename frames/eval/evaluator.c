#include "frames/eval/contents.h"

#include <inttypes.h>
#include <uthash.h>

struct memo_key {
	uint64_t subject, number, kind;
};

struct memo {
	struct memo_key key;
	void *data;
	UT_hash_handle hh;
};

struct evaluator *evaluator_create(struct space *space, const struct evaluator_hooks *hooks)
{
	struct evaluator *evaluator = NEW(struct evaluator);
	evaluator->space = space;
	if (hooks)
		evaluator->hooks = *hooks;
	return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator)
{
	if (!evaluator)
		return;
	VEC_EACH(convenience, &evaluator->conveniences)
		arena_free(&(*convenience)->arena);
	VEC_FREE(&evaluator->conveniences);
	VEC_FREE(&evaluator->history);
	HASH_CLEAR(hh, evaluator->memos);
	arena_free(&evaluator->arena);
	free(evaluator);
}

const struct arch *evaluator_arch(const struct evaluator *evaluator)
{
	return evaluator->space->arch ? evaluator->space->arch : &arch_x86_64;
}

void **evaluator_memo(struct evaluator *evaluator, enum memo_kind kind, const void *subject,
		      uint64_t number)
{
	struct memo_key key = {(uintptr_t)subject, number, kind};
	unsigned hash = ((key.subject + number * 31 + kind) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
	struct memo *memo;
	HASH_FIND_BYHASHVALUE(hh, evaluator->memos, &key, sizeof(key), hash, memo);
	if (!memo) {
		memo = ARENA_NEW(&evaluator->arena, struct memo);
		memo->key = key;
		HASH_ADD_BYHASHVALUE(hh, evaluator->memos, key, sizeof(key), hash, memo);
	}
	return &memo->data;
}

struct module *module_in_search_order(const struct space *space, size_t index)
{
	if (index >= space->modules.count)
		return nullptr;
	if (!space->program)
		return space->modules.items[index];
	if (index == 0)
		return space->program;
	struct module *module = space->modules.items[index];
	return module->start <= space->program->start ? space->modules.items[index - 1] : module;
}

struct module *evaluator_module(struct evaluator *evaluator, struct binary *binary)
{
	void **known = evaluator_memo(evaluator, MEMO_MODULE, binary, evaluator->space->generation);
	struct module *module;
	for (size_t i = 0; !*known && (module = module_in_search_order(evaluator->space, i)); i++)
		if (module_binary(module) == binary)
			*known = module;
	return *known;
}

struct trace *scope_trace(struct scope *scope)
{
	const struct evaluator_hooks *hooks = &scope->evaluator->hooks;
	if (!scope->trace && scope->thread && hooks->trace &&
	    !succeeded(hooks->trace(hooks->context, scope->thread, &scope->trace)))
		scope->trace = nullptr;
	return scope->trace;
}

void scope_changed(struct scope *scope)
{
	const struct evaluator_hooks *hooks = &scope->evaluator->hooks;
	if (hooks->changed)
		hooks->changed(hooks->context);
	if (hooks->trace)
		scope->trace = nullptr;
}

/* A copy that says nothing of the stop it was made at. */
static struct error *keep(struct scope *scope, struct value *value, struct arena *arena,
			  struct value **kept)
{
	TRY(value_prefetch(scope, value));
	*kept = value_copy(arena, value);
	if (!(*kept)->fetched) {
		(*kept)->fetched = true;
		(*kept)->lack = LACK_UNAVAILABLE;
	}
	return nullptr;
}

struct error *history_add(struct scope *scope, struct value *value, size_t *number)
{
	struct evaluator *evaluator = scope->evaluator;
	struct value *kept;
	TRY(keep(scope, value, &evaluator->arena, &kept));
	kept->frozen = true;
	VEC_PUSH(&evaluator->history, kept);
	*number = evaluator->history.count;
	return nullptr;
}

size_t history_count(const struct evaluator *evaluator)
{
	return evaluator->history.count;
}

struct error *value_of_history(struct scope *scope, int64_t number, struct value **value)
{
	struct evaluator *evaluator = scope->evaluator;
	int64_t count = (int64_t)evaluator->history.count;
	int64_t index = number > 0 ? number : count + number;
	if (number == 0 && count == 0) {
		*value = value_of_bits(scope, type_builtin(evaluator, BUILTIN_VOID), 0);
		return nullptr;
	}
	if (index > count)
		return error_failed("History has not yet reached $%" PRId64 ".", number);
	if (index < 1)
		return error_failed("History does not go back to $$%" PRId64 ".", -number);
	struct value *kept = evaluator->history.items[index - 1];
	*value = value_retyped(scope, kept, kept->type);
	return nullptr;
}

struct convenience *convenience_named(struct evaluator *evaluator, const char *name)
{
	VEC_EACH(convenience, &evaluator->conveniences)
		if (strcmp((*convenience)->name, name) == 0)
			return *convenience;
	struct convenience *convenience = ARENA_NEW(&evaluator->arena, struct convenience);
	convenience->name = arena_string(&evaluator->arena, name);
	VEC_PUSH(&evaluator->conveniences, convenience);
	return convenience;
}

struct error *convenience_set(struct scope *scope, const char *name, struct value *value)
{
	struct arena arena = {};
	struct value *kept = nullptr;
	if (value)
		TRY(keep(scope, value, &arena, &kept));
	struct convenience *convenience = convenience_named(scope->evaluator, name);
	arena_free(&convenience->arena);
	convenience->arena = arena;
	convenience->value = kept;
	return nullptr;
}

void convenience_set_integer(struct evaluator *evaluator, const char *name, int64_t number)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = {.evaluator = evaluator, .arena = &arena};
	succeeded(convenience_set(&scope, name, value_of_integer(&scope, number)));
}

const char *convenience_name(const struct evaluator *evaluator, size_t index)
{
	for (size_t i = evaluator->conveniences.count; i--;)
		if (evaluator->conveniences.items[i]->value && index-- == 0)
			return evaluator->conveniences.items[i]->name;
	return nullptr;
}
