#include "cli/session/inspect.h"

#include "cli/session/listing.h"

#include <inttypes.h>

struct error *session_thread(struct session *session, int64_t number, struct thread **thread)
{
	bool possible = session->target && number > 0 && number <= INT32_MAX;
	*thread = possible ? target_thread_by_number(session->target, (int)number) : nullptr;
	return *thread ? nullptr : error_failed("Invalid thread id: %" PRId64, number);
}

struct frame_identity session_frame_identity(struct session *session, struct thread *thread,
					     size_t level)
{
	struct trace *trace = nullptr;
	struct source_frame frame;
	if (!succeeded(session_trace(session, thread, &trace)) ||
	    !trace_frame(trace, level, &frame))
		return (struct frame_identity){};
	struct frame_identity identity = {thread->number, .entry = frame.place->entry,
					  .function = frame.place->die};
	if (!stack_cfa(trace_stack(trace), frame.machine->index, &identity.cfa))
		identity.cfa = 0;
	return identity;
}

bool session_find_frame(struct session *session, const struct frame_identity *wanted,
			struct thread **thread, size_t *level)
{
	if (!succeeded(session_thread(session, wanted->thread, thread)))
		return false;
	for (*level = 0;; ++*level) {
		struct frame_identity found = session_frame_identity(session, *thread, *level);
		if (!found.thread)
			return false;
		if (found.cfa == wanted->cfa && found.entry == wanted->entry &&
		    found.function.offset == wanted->function.offset)
			return true;
	}
}

bool session_function_range(struct session *session, uint64_t address, struct span *range)
{
	AUTO_LISTING struct listing listing = listing_at(session, address);
	if (!unwinder_function(session->unwinder, listing.at.address, listing.at.isa, range))
		return false;
	range->start |= listing.at.isa == ISA_THUMB;
	return true;
}

struct code_name session_code_name(struct session *session, uint64_t address)
{
	struct places places = space_places(session->space, address);
	const struct place *outermost = &places.items[places.count - 1];
	const struct module *module = space_module_at(session->space, address);
	if (!module || !outermost->entry || address - module->bias < outermost->entry)
		return (struct code_name){};
	return (struct code_name){outermost->function, address - module->bias - outermost->entry};
}

struct error *session_write_memory(struct session *session, uint64_t address, const void *data,
				   size_t size)
{
	if (!session->target)
		return error_failed("Cannot access memory at address 0x%" PRIx64, address);
	session_invalidate(session);
	return target_write(session->target, address, data, size);
}
