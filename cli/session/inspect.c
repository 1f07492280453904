#include "cli/session/inspect.h"

#include "cli/session/listing.h"
#include "frames/eval/catalog.h"
#include "symbols/dwarf/lines.h"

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

/* A process's own files are opened through /proc, under names that say nothing. */
const char *session_module_file(struct module *module)
{
	const struct binary *binary = module_binary(module);
	if (!binary)
		return nullptr;
	return binary->has_file && strncmp(binary->path, "/proc/", 6) != 0 ? binary->path
									   : module->path;
}

static bool collect_source(void *files, const struct source_file *file)
{
	VEC_PUSH((source_files *)files, file);
	return true;
}

static int compare_sources(const void *left, const void *right)
{
	return strcmp((*(const struct source_file *const *)left)->path,
		      (*(const struct source_file *const *)right)->path);
}

static bool path_matches(const regex_t *pattern, const char *path, enum path_part part)
{
	const char *base = basename(path);
	AUTO_FREE char *directory = alloc_substring(path, base > path ? base - path - 1 : 0);
	const char *parts[] = {
		[PATH_WHOLE] = path, [PATH_DIRECTORY] = directory, [PATH_BASE] = base};
	return regexec(pattern, parts[part], 0, nullptr, 0) == 0;
}

struct error *session_source_files(struct session *session, const char *pattern,
				   enum path_part part, source_files *files)
{
	struct module *program = session->space->program;
	struct binary *binary = program ? module_binary(program) : nullptr;
	AUTO_VEC source_files all = {};
	if (binary && !lines_each_file(binary, collect_source, &all))
		return error_create(ERROR_INTERRUPTED, "Quit");
	VEC_SORT(&all, compare_sources);
	regex_t compiled;
	TRY(pattern_compile(pattern, &compiled));
	VEC_EACH(file, &all)
		if ((file == all.items || compare_sources(file - 1, file)) &&
		    path_matches(&compiled, (*file)->path, part))
			VEC_PUSH(files, *file);
	regfree(&compiled);
	return nullptr;
}

struct error *session_write_memory(struct session *session, uint64_t address, const void *data,
				   size_t size)
{
	if (!session->target)
		return error_memory(address);
	session_invalidate(session);
	return target_write(session->target, address, data, size);
}
