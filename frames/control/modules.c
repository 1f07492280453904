/* Noticing threads and libraries as they come and go. */
#include "frames/control/engine.h"
#include "symbols/symtab.h"

void track_threads(struct controller *control)
{
	struct target *target = control->target;
	size_t kept = 0, count = target ? target->threads.count : 0;
	/* Numbers only grow, so equal ends and counts mean equal lists. */
	if (count && count == control->threads.count &&
	    target->threads.items[count - 1]->number == control->threads.items[count - 1].number)
		return;
	VEC_EACH(known, &control->threads) {
		if (target && target_thread_by_number(target, known->number))
			control->threads.items[kept++] = *known;
		else
			notify(control, (struct run_event){EVENT_THREAD_EXITED, .tid = known->tid,
							   .thread_number = known->number});
	}
	control->threads.count = kept;
	for (size_t i = kept; i < count; i++) {
		struct thread *thread = target->threads.items[i];
		VEC_PUSH(&control->threads, (struct known_thread){thread->number, thread->tid});
		notify(control, (struct run_event){EVENT_THREAD_CREATED, .tid = thread->tid,
						   .thread_number = thread->number});
	}
}

static void forget_landmarks(struct controller *control)
{
	for (int i = 0; i < LANDMARK_COUNT; i++) {
		control->landmarks[i].found = false;
		VEC_FREE(&control->landmarks[i].traps);
	}
}

static void announce_module(struct controller *control, enum run_event_kind kind,
			    const struct known_module *known)
{
	if (known->is_library)
		notify(control, (struct run_event){kind, .text = known->path, .start = known->start,
						   .end = known->end});
}

static void drop_module(struct controller *control, struct known_module *known)
{
	VEC_EACH(breakpoint, &control->breakpoints)
		(*breakpoint)->sites_changed |= sites_drop(*breakpoint, known->start, known->end);
	VEC_EACH(trap, &control->inserted)
		if (trap->address >= known->start && trap->address < known->end)
			VEC_PUSH(&control->stranded, *trap);
	announce_module(control, EVENT_LIBRARY_UNLOADED, known);
	free(known->path);
	VEC_DROP(&control->modules, known);
	forget_landmarks(control);
}

void forget_modules(struct controller *control)
{
	while (control->modules.count)
		drop_module(control, control->modules.items);
	forget_landmarks(control);
}

static bool is_module(const struct known_module *known, const struct module *module)
{
	return module && known->start == module->start && known->end == module->end &&
	       strcmp(known->path, module->path ? module->path : "") == 0;
}

static bool is_known(struct controller *control, const struct module *module)
{
	VEC_EACH(known, &control->modules)
		if (is_module(known, module))
			return true;
	return false;
}

static void add_module(struct controller *control, struct module *module)
{
	struct known_module known = {module->start, module->end,
				     alloc_string(module->path ? module->path : ""),
				     !module->is_program && !module->is_vdso};
	VEC_PUSH(&control->modules, known);
	forget_landmarks(control);
	announce_module(control, EVENT_LIBRARY_LOADED, &known);
	VEC_EACH(each, &control->breakpoints) {
		struct breakpoint *breakpoint = *each;
		if (breakpoint->canonical)
			error_destroy(sites_extend(control, breakpoint, module,
						   &(struct viewpoint){},
						   &breakpoint->sites_changed));
	}
}

void track_modules(struct controller *control)
{
	for (size_t i = control->modules.count; i-- > 0;) {
		struct known_module *known = &control->modules.items[i];
		if (!is_module(known, space_module_at(control->space, known->start)))
			drop_module(control, known);
	}
	for (size_t i = 0; i < control->space->modules.count; i++)
		if (!is_known(control, control->space->modules.items[i]))
			add_module(control, control->space->modules.items[i]);
	VEC_EACH(each, &control->breakpoints) {
		struct breakpoint *breakpoint = *each;
		if (breakpoint->sites_changed) {
			mark_unfit_sites(control, breakpoint);
			control_breakpoint_changed(control, breakpoint);
		}
		breakpoint->sites_changed = false;
		/* The loader may have moved or relocated what is watched. */
		if (breakpoint->watch && control->target)
			watch_refresh(control, breakpoint);
	}
}

void refresh_modules(struct controller *control)
{
	control->modules_stale = false;
	control->host.invalidate(control->host.context);
	target_invalidate_layout(control->target);
	space_refresh(control->space);
	track_modules(control);
}

void control_reload(struct controller *control)
{
	forget_modules(control);
	track_modules(control);
}

bool needs_library_events(struct controller *control)
{
	VEC_EACH(breakpoint, &control->breakpoints)
		if ((*breakpoint)->canonical || (*breakpoint)->watch)
			return !control->target->bare_metal;
	return false;
}

static void add_function(struct controller *control, struct module *module, const char *name,
			 trap_list *traps)
{
	struct binary *binary = module_binary(module);
	struct symbol symbol;
	if (!binary || !symtab_named(binary, name, &symbol) || symbol.kind != SYMBOL_FUNCTION)
		return;
	uint64_t pointer = (symbol.address + module->bias) | symbol.thumb;
	VEC_PUSH(traps, trap_at(control, pointed_code(control, pointer)));
}

/* Only these can define a landmark, so no other library's file need be opened. */
static bool is_runtime(const struct module *module)
{
	static const char *const prefixes[] = {"libc.",     "libc-",     "libuClibc", "libgcc_s",
					       "libunwind", "libstdc++", "libc++"};
	const char *slash = module->path ? strrchr(module->path, '/') : nullptr;
	for (size_t i = 0; slash && i < COUNT_OF(prefixes); i++)
		if (strncmp(slash + 1, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return module->is_program || module->is_loader;
}

/* A stripped loader still tells a debugger where it announces changes. */
static void add_loader_hook(struct controller *control, trap_list *traps)
{
	uint64_t r_debug = space_r_debug(control->space), r_brk = 0;
	size_t word = control->space->arch->word_size;
	if (r_debug && space_read_uint(control->space, r_debug + 2 * word, word, &r_brk) && r_brk)
		VEC_PUSH(traps, trap_at(control, pointed_code(control, r_brk)));
}

const trap_list *landmark_traps(struct controller *control, enum landmark landmark)
{
	static const char *const names[LANDMARK_COUNT][5] = {
		[LANDMARK_LIBRARY_EVENT] = {"_dl_debug_state"},
		[LANDMARK_LONGJMP] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"},
		[LANDMARK_SET_LANDING_PAD] = {"_Unwind_SetIP"},
		[LANDMARK_SET_ARM_REGISTER] = {"_Unwind_VRS_Set"},
		[LANDMARK_TERMINATE] = {"_ZSt9terminatev"},
	};
	trap_list *traps = &control->landmarks[landmark].traps;
	/* ARM's own unwinder has _Unwind_SetIP only as a wrapper, if at all. */
	bool is_arm = control->space->arch->id == ARCH_ARM;
	if (control->landmarks[landmark].found ||
	    landmark == (is_arm ? LANDMARK_SET_LANDING_PAD : LANDMARK_SET_ARM_REGISTER))
		return traps;
	control->landmarks[landmark].found = true;
	bool for_loader = landmark == LANDMARK_LIBRARY_EVENT;
	VEC_EACH(each, &control->space->modules) {
		struct module *module = *each;
		if (for_loader ? module->is_loader || module->is_program : is_runtime(module))
			for (const char *const *name = names[landmark]; *name; name++)
				add_function(control, module, *name, traps);
	}
	if (for_loader && !traps->count)
		add_loader_hook(control, traps);
	return traps;
}
