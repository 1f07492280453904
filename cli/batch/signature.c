#include "cli/batch/signature.h"

#include "cli/session/cause.h"

#include <fnmatch.h>
#include <inttypes.h>

enum {
	SIGNATURE_FRAMES = 5,
	FRAMES_CONSIDERED = 256,
	RECURSION_COUNT =
		4, /* a function that stands this often in an overflowed stack caused it */
};

struct keys {
	VEC(const char *) list;
};

static bool matches_any(const char *name, const char *const *patterns)
{
	for (; name && *patterns; patterns++)
		if ((**patterns == '*' || **patterns == *name) && !fnmatch(*patterns, name, 0))
			return true;
	return false;
}

/* The C library knows each function under several prefixes. */
static const char *plain_name(const struct frame_view *frame)
{
	const char *name = frame->function;
	if (!name)
		return nullptr;
	name += strspn(name, "_");
	name += strncmp(name, "GI_", 3) ? 0 : 3;
	name += strspn(name, "_");
	return strncmp(name, "libc_", 5) ? name : name + 5;
}

static bool in_runtime(const struct frame_view *frame)
{
	static const char *const libraries[] = {"libc.so*",   "libc-[0-9]*", "libc.musl*",
						"libuClibc*", "ld-musl*",    "libpthread*",
						"libstdc++*", "libc++*",     "libgcc_s*",
						"libunwind*", "linux-vdso*", nullptr};
	return frame->module && matches_any(basename(frame->module), libraries);
}

static bool sends_signal(const struct frame_view *frame)
{
	static const char *const names[] = {"raise",
					    "gsignal",
					    "abort",
					    "kill",
					    "tgkill",
					    "tkill",
					    "pthread_kill*",
					    "std::process::abort",
					    "std::sys*abort_internal",
					    nullptr};
	return matches_any(plain_name(frame), names);
}

static bool reports_failure(const struct frame_view *frame)
{
	static const char *const names[] = {"assert_fail*",
					    "assert_perror_fail",
					    "assert",
					    "message",
					    "message_impl",
					    "fatal",
					    "malloc_printerr",
					    "fortify_fail",
					    "stack_chk_fail*",
					    "chk_fail",
					    "*cxa_throw*",
					    "*cxa_rethrow",
					    "*cxa_call_terminate",
					    "*cxa_pure_virtual",
					    "clang_call_terminate",
					    "gnu_cxx::__verbose_terminate_handler*",
					    "cxxabiv1::__terminate*",
					    "std::terminate*",
					    "std::__throw_*",
					    "std::rethrow_exception*",
					    "std::panic*",
					    "std::__glibcxx_assert_fail",
					    "std::*__libcpp_verbose_abort",
					    "std::sys*__rust_end_short_backtrace*",
					    "core::panicking::*",
					    "panic_abort::*",
					    "rust_panic*",
					    "rust_start_panic",
					    "rust_begin_unwind",
					    "core::*::unwrap_failed",
					    "core::*::expect_failed",
					    nullptr};
	return matches_any(plain_name(frame), names);
}

static bool starts_thread(const struct frame_view *frame)
{
	static const char *const names[] = {"start_call_main", "start_main*", "start_thread",
					    nullptr};
	return matches_any(plain_name(frame), names);
}

static bool is_system_internal(const struct frame_view *frame)
{
	return !frame->function || frame->function[0] == '_' || in_runtime(frame);
}

/* Steps over the frames that only deliver the bad news. `reported` says if one found the fault. */
static size_t skip_plumbing(const struct frame_view *frames, size_t first, size_t count,
			    bool *reported)
{
	size_t start = first;
	for (size_t i = first; i < count && frames[i].kind != FRAME_SIGNAL; i++) {
		bool reports = reports_failure(&frames[i]);
		*reported |= reports;
		if (reports || sends_signal(&frames[i]))
			start = i + 1;
		else if (!is_system_internal(&frames[i]))
			break;
	}
	return start;
}

/* A handler that only passes a signal on, as crash reporters do, is not where the fault lies. */
static size_t first_significant(const struct frame_view *frames, size_t count)
{
	for (size_t first = 0;;) {
		bool reported = false;
		size_t start = skip_plumbing(frames, first, count, &reported), signal = start;
		while (signal < count && frames[signal].kind != FRAME_SIGNAL)
			signal++;
		if (signal == count || (signal > start && (start == first || reported)))
			return start;
		first = signal + 1;
	}
}

/* The length of a name without the marks of the compiler's clones and of tuned variants. */
static size_t stem_length(const char *name, bool tuned)
{
	static const char *const clones[] = {".isra",     ".constprop", ".part",   ".cold",
					     ".lto_priv", ".llvm.",     " [clone", nullptr};
	static const char *const variants[] = {"_sse",  "_ssse",    "_avx",   "_evex",
					       "_erms", "_neon",    "_asimd", "_sve",
					       "_vfp",  "_generic", nullptr};
	size_t length = strlen(name);
	for (const char *const *mark = tuned ? variants : clones; *mark; mark++) {
		const char *found = strstr(name, *mark);
		if (found)
			length = MIN(length, (size_t)(found - name));
	}
	return tuned ? MIN(length, stem_length(name, false)) : length;
}

/* Which code of the runtime is running depends on the processor, so its offsets are left out. */
static const char *key_of(struct arena *arena, const struct frame_view *frame)
{
	if (frame->function) {
		bool internal = in_runtime(frame) || !strncmp(frame->function, "__", 2);
		const char *name = internal ? plain_name(frame) : frame->function;
		return arena_substring(arena, name, stem_length(name, name != frame->function));
	}
	if (!frame->module)
		return "??";
	const char *module = basename(frame->module);
	int length = (int)(strstr(module, " (deleted)") ? strlen(module) - 10 : strlen(module));
	return in_runtime(frame)
		       ? arena_printf(arena, "%.*s", length, module)
		       : arena_printf(arena, "%.*s+0x%" PRIx64, length, module, frame->offset);
}

static size_t occurrences(const struct keys *keys, size_t count, const char *key)
{
	size_t found = 0;
	for (size_t i = 0; i < count; i++)
		found += !strcmp(keys->list.items[i], key);
	return found;
}

/* Where in the cycle the stack ran out is chance, so only the cycle's members count. */
static void keep_recursion(struct keys *keys)
{
	AUTO_VEC struct keys cycle = {};
	VEC_EACH(key, &keys->list)
		if (occurrences(keys, keys->list.count, *key) >= RECURSION_COUNT)
			VEC_PUSH(&cycle.list, *key);
	if (!cycle.list.count)
		return;
	VEC_SORT(&cycle.list, compare_strings);
	keys->list.count = 0;
	VEC_EACH(key, &cycle.list)
		VEC_PUSH(&keys->list, *key);
}

/* All but the entry into the runtime has a name only where the runtime has debug files. */
static bool is_runtime_detail(const struct frame_view *frames, size_t index, size_t count)
{
	const struct frame_view *frame = &frames[index], *caller = frame + 1;
	return in_runtime(frame) &&
	       ((!frame->interrupted && !frame->function) ||
		(index + 1 < count && in_runtime(caller) && caller->kind != FRAME_SIGNAL));
}

void signature_add(struct text *signature, const char *signal, const char *cause,
		   const struct frame_views *frames)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_VEC struct keys keys = {};
	const struct frame_view *views = frames->list.items;
	size_t count = 0;
	while (count < MIN(frames->list.count, FRAMES_CONSIDERED) && !views[count].doubt)
		count++;
	bool overflow = cause && !strcmp(cause, CAUSE_STACK_OVERFLOW);
	for (size_t i = first_significant(views, count); i < count; i++) {
		if (views[i].kind == FRAME_SIGNAL || starts_thread(&views[i]))
			break;
		if (is_runtime_detail(views, i, count))
			continue;
		const char *key = key_of(&arena, &views[i]);
		VEC_PUSH(&keys.list, key);
	}
	if (overflow)
		keep_recursion(&keys);

	text_add(signature, signal ? signal : "no signal");
	text_add(signature, overflow ? " " CAUSE_STACK_OVERFLOW : "");
	for (size_t i = 0, shown = 0; i < keys.list.count && shown < SIGNATURE_FRAMES; i++)
		if (!occurrences(&keys, i, keys.list.items[i]))
			text_printf(signature, "%s%s", shown++ ? " < " : " in ",
				    keys.list.items[i]);
}
