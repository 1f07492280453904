/* What a function's parameters held on entry, as its caller's call site tells. */
#include "frames/eval/callsite.h"
#include "frames/eval/site.h"
#include "support/map.h"

/* The register that a location names, with the byte of it where the value starts. */
static int register_named_by(const struct arch *arch, struct bytes location, unsigned *byte_offset)
{
	enum {
		ARM_S0 = 64,
		ARM_SINGLES = 32
	};
	struct cursor cursor = cursor_over(location);
	uint8_t operation = cursor_u8(&cursor);
	uint64_t number =
		operation == DW_OP_regx ? cursor_uleb(&cursor) : operation - (uint64_t)DW_OP_reg0;
	*byte_offset = 0;
	if (cursor.failed || cursor_left(&cursor) || (operation != DW_OP_regx && number > 31))
		return NO_REGISTER;
	if (arch->id != ARCH_ARM || number - ARM_S0 >= ARM_SINGLES)
		return arch_register_for_dwarf(arch, number);
	*byte_offset = number % 2 * 4;
	return ARM_D0 + (int)(number - ARM_S0) / 2;
}

int site_entry_register(struct site *site, struct die *parameter)
{
	struct bytes location;
	unsigned byte_offset = 0;
	if (!site->code ||
	    !die_location(parameter, DW_AT_location, site->code->entry, &location, nullptr))
		return NO_REGISTER;
	int reg = register_named_by(evaluator_arch(site->scope->evaluator), location, &byte_offset);
	return byte_offset ? NO_REGISTER : reg;
}

/* The frame that called the site's subprogram, if the step to it is as sure as the site is. */
static bool find_caller(struct site *site, struct site *caller)
{
	struct source_frame frame = site->frame;
	while (frame.inlined)
		if (!trace_frame(site->trace, frame.level + 1, &frame))
			return false;
	if (!site_of_frame(site->scope, frame.level + 1, caller) || !caller->code)
		return false;
	const struct frame *machine = caller->frame.machine;
	return !machine->interrupted && !machine->trampoline && !machine->after_gap &&
	       (!machine->doubt || site->frame.machine->doubt);
}

/* Whether this very call entered the site's function, with no tail call since. */
static bool leads_to(struct site *caller, struct die *call, struct site *site)
{
	struct evaluator *evaluator = site->scope->evaluator;
	struct space *space = evaluator->space;
	uint64_t entry = site->code->entry + site->module->bias, target;
	struct attribute computed;
	struct operand operand;
	if (!call_site_target(space, caller->module, call, &target)) {
		if (!call_site_attribute(call, DW_AT_call_target, &computed) ||
		    !site_compute(caller, call, computed.block, &operand))
			return false;
		target = arch_code_address(space->arch, operand_integer(&operand));
	}
	if (target != entry)
		return false;
	void **verdict = evaluator_memo(evaluator, MEMO_SELF_TAIL_CALL, site->code->subprogram,
					space->generation);
	if (!*verdict) {
		bool may = may_tail_call_itself(space, entry);
		*verdict = arena_copy(&evaluator->arena, &may, sizeof(may));
	}
	return !*(bool *)*verdict;
}

static bool passes(struct site *site, struct die *argument, int reg, struct die *parameter)
{
	struct attribute attribute;
	unsigned byte_offset;
	if (parameter)
		return call_site_attribute(argument, DW_AT_call_parameter, &attribute) &&
		       is_copy_of(parameter, attribute.die);
	return die_own_attribute(argument, DW_AT_location, &attribute) &&
	       register_named_by(evaluator_arch(site->scope->evaluator), attribute.block,
				 &byte_offset) == reg &&
	       !byte_offset;
}

static size_t ask_caller(struct site *site, int reg, struct die *parameter, bool pointee,
			 uint8_t *buffer)
{
	struct site caller;
	if (!site->code || !find_caller(site, &caller))
		return 0;
	struct die *call = site_call(&caller);
	DIE_EACH(argument, call) {
		struct attribute code;
		struct operand value;
		if (!is_call_site_parameter(argument) || !passes(site, argument, reg, parameter))
			continue;
		if (!call_site_attribute(
			    argument, pointee ? DW_AT_call_data_value : DW_AT_call_value, &code) ||
		    !leads_to(&caller, call, site) ||
		    !site_compute(&caller, argument, code.block, &value))
			return 0;
		memcpy(buffer, value.bytes, value.size);
		return value.size;
	}
	return 0;
}

/*
 * A caller often answers in terms of its own entry values, and so on up a recursion of any depth.
 * So answers are kept with the trace, and a question that lies too deep is put first by itself.
 */
enum {
	NESTED_QUESTIONS_MAX = 6,
	LEVEL_SHIFT = 16,
	LEVELS_PER_NOTE = 16,
};

struct answer {
	bool given;
	uint8_t size;
	uint8_t bytes[OPERAND_BYTES_MAX];
};

static uint64_t question_key(size_t level, int reg, bool pointee)
{
	return (uint64_t)level << LEVEL_SHIFT | (unsigned)reg << 1 | pointee;
}

/* Neighbouring levels share a note, or a deep recursion would miss the cache at every frame. */
static struct answer *place_of_answer(struct trace *trace, uint64_t key)
{
	uint64_t index = (key >> LEVEL_SHIFT) % LEVELS_PER_NOTE;
	key -= index << LEVEL_SHIFT;
	struct answer *note = map_find(trace_notes(trace), key);
	if (!note)
		note = map_add(trace_notes(trace), key, LEVELS_PER_NOTE * sizeof(*note));
	return &note[index];
}

/* Null if it has to wait for `scope->postponed`. */
static const struct answer *answer_question(struct site *site, uint64_t key)
{
	struct scope *scope = site->scope;
	struct answer answer = {.given = true};
	scope->entry_depth++;
	answer.size = (uint8_t)ask_caller(site, (uint16_t)key >> 1, nullptr, key & 1, answer.bytes);
	scope->entry_depth--;
	if (scope->postponed)
		return nullptr;
	return memcpy(place_of_answer(site->trace, key), &answer, sizeof(answer));
}

static const struct answer *answer_in_order(struct site *site, uint64_t key)
{
	struct scope *scope = site->scope;
	const struct answer *answer = answer_question(site, key);
	AUTO_VEC VEC(uint64_t) waiting = {};
	if (!answer)
		VEC_PUSH(&waiting, key);
	while (waiting.count) {
		if (scope->postponed)
			VEC_PUSH(&waiting, scope->postponed);
		struct site outer;
		key = waiting.items[waiting.count - 1];
		scope->postponed = scope->questions = 0;
		site_of_frame(scope, key >> LEVEL_SHIFT, &outer);
		answer = answer_question(&outer, key);
		waiting.count -= answer != nullptr;
	}
	return answer;
}

size_t site_entry_value(struct site *site, int reg, struct die *parameter, bool pointee,
			uint8_t *buffer)
{
	struct scope *scope = site->scope;
	if (!site->trace || scope->postponed)
		return 0;
	if (parameter)
		return ask_caller(site, reg, parameter, pointee, buffer);
	uint64_t key = question_key(site->frame.level, reg, pointee);
	const struct answer *answer = place_of_answer(site->trace, key);
	if (!answer->given && scope->entry_depth == NESTED_QUESTIONS_MAX)
		scope->postponed = key;
	else if (!answer->given)
		answer = (scope->entry_depth ? answer_question : answer_in_order)(site, key);
	if (!answer)
		return 0;
	memcpy(buffer, answer->bytes, answer->size);
	return answer->size;
}
