#include "cli/session/listing.h"

#include "cli/session/values.h"

#include <inttypes.h>

enum {
	PADDING_MAX = 64, /* bytes between functions */
};

/* A frame knows its instruction set for certain, which stripped code may not. */
static bool isa_from_frame(struct session *session, uint64_t address, struct span *function,
			   enum isa *isa)
{
	struct source_frame frame;
	if (!session->thread ||
	    !succeeded(session_frame(session, session->thread, session->level, &frame)))
		return false;
	*isa = frame.machine->isa;
	if (!unwinder_function(session->unwinder, frame_address(frame.machine), *isa, function))
		*function = (struct span){frame.pc, frame.pc + 1};
	return address >= function->start && address < function->end;
}

static void enter_function(struct listing *listing, bool thumb)
{
	struct session *session = listing->session;
	struct code_point *at = &listing->at;
	if (!thumb && isa_from_frame(session, at->address, &listing->function, &at->isa))
		return;
	at->isa = thumb ? ISA_THUMB : unwinder_isa_at(session->unwinder, at->address);
	if (!unwinder_function(session->unwinder, at->address, at->isa, &listing->function))
		listing->function = (struct span){at->address, UINT64_MAX};
}

struct listing listing_at(struct session *session, uint64_t address)
{
	const struct arch *arch = session->space->arch;
	struct listing listing = {.session = session};
	listing.at.address = arch_code_address(arch, address);
	listing.at.isa = arch_isa_of_pointer(arch, address);
	listing.function.end = UINT64_MAX;
	if (arch->id == ARCH_ARM)
		enter_function(&listing, address & 1);
	return listing;
}

void listing_free(struct listing *listing)
{
	VEC_FREE(&listing->literals);
	text_free(&listing->text);
}

static bool take_literal(struct listing *listing)
{
	VEC_EACH(literal, &listing->literals) {
		if (*literal != listing->address)
			continue;
		*literal = listing->literals.items[--listing->literals.count];
		return true;
	}
	return false;
}

static void add_symbol(struct listing *listing, uint64_t address)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(listing->session, nullptr, 0, &arena);
	format_symbol_at(&scope, address, &listing->text);
}

static void note_references(struct listing *listing, const struct instruction *instruction)
{
	if (instruction->control == CONTROL_CALL || instruction->control == CONTROL_JUMP) {
		add_symbol(listing, instruction->target);
		return;
	}
	for (int i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		if (!loads_literal(effect))
			continue;
		uint64_t address = effect->offset;
		text_printf(&listing->text, "\t%s 0x%" PRIx64,
			    instruction->isa == ISA_X86_64 ? "#" : "@", address);
		add_symbol(listing, address);
		if (instruction->isa != ISA_X86_64 && address > instruction->address)
			for (unsigned done = 0; done < effect->size; done += 4)
				VEC_PUSH(&listing->literals, address + done);
	}
}

struct error *listing_next(struct listing *listing)
{
	struct code_point *at = &listing->at;
	if (at->address >= listing->function.end)
		enter_function(listing, false);
	listing->address = at->address;
	text_truncate(&listing->text, 0);
	size_t least = isa_alignment(at->isa);
	size_t most = at->isa == ISA_X86_64 ? sizeof(listing->bytes) : 4;
	struct bytes code = {listing->bytes, space_read(listing->session->space, at->address,
							listing->bytes, most)};
	if (code.size < least)
		return error_memory(at->address);

	struct decoder *decoder = unwinder_decoder(listing->session->unwinder);
	struct instruction instruction;
	uint8_t next_it = 0;
	listing->is_data = code.size >= 4 && take_literal(listing);
	if (listing->is_data) {
		listing->size = 4;
		text_printf(&listing->text, ".word\t0x%08" PRIx64, load_le(code.data, 4));
	} else if (decoder_lift(decoder, *at, code, &instruction)) {
		listing->size = instruction.size;
		next_it = instruction.next_it;
		decoder_format(decoder, *at, code, listing->session->intel_syntax, &listing->text);
		note_references(listing, &instruction);
	} else {
		listing->size = least;
		text_add(&listing->text, "(bad)");
	}
	at->address += listing->size;
	at->it = next_it;
	return nullptr;
}

static struct error *function_before(struct session *session, struct code_point at,
				     struct span *function)
{
	for (uint64_t back = 1; back <= PADDING_MAX && back <= at.address; back++)
		if (unwinder_function(session->unwinder, at.address - back, at.isa, function))
			return nullptr;
	return error_failed("No function is known to precede 0x%" PRIx64 ".", at.address);
}

/* Instructions can only be told apart going forward, so each function is read from its start. */
struct error *listing_back(struct session *session, uint64_t *address, int64_t *count)
{
	while (*count > 0) {
		AUTO_LISTING struct listing here = listing_at(session, *address);
		struct span function = {};
		TRY(function_before(session, here.at, &function));
		AUTO_LISTING struct listing listing = listing_at(session, function.start);
		AUTO_VEC VEC(uint64_t) starts = {};
		do {
			TRY(listing_next(&listing));
			VEC_PUSH(&starts, listing.address);
		} while (listing.at.address < here.at.address);
		size_t taken = MIN((uint64_t)*count, starts.count);
		*address = starts.items[starts.count - taken];
		*count -= (int64_t)taken;
	}
	return nullptr;
}
