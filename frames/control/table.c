/* The breakpoint table: adding, changing and deleting. */
#include "frames/control/engine.h"
#include "target/syscalls.h"

#include <inttypes.h>

const char *breakpoint_kind_name(enum breakpoint_kind kind)
{
	static const char *const names[] = {
		[BREAK_SOFTWARE] = "breakpoint",  [BREAK_HARDWARE] = "hw breakpoint",
		[BREAK_DPRINTF] = "dprintf",      [WATCH_WRITE] = "hw watchpoint",
		[WATCH_READ] = "read watchpoint", [WATCH_ACCESS] = "acc watchpoint",
	};
	return kind < COUNT_OF(names) ? names[kind] : "catchpoint";
}

void breakpoint_destroy(struct breakpoint *breakpoint)
{
	sites_free(&breakpoint->sites);
	sites_free(&breakpoint->dormant);
	watch_destroy(breakpoint->watch);
	VEC_FREE(&breakpoint->syscalls);
	free(breakpoint->spec);
	free(breakpoint->canonical);
	free(breakpoint->condition);
	free(breakpoint->commands);
	free(breakpoint->format);
	free(breakpoint);
}

struct breakpoint *control_breakpoint_at(struct controller *control, size_t index)
{
	return index < control->breakpoints.count ? control->breakpoints.items[index] : nullptr;
}

struct breakpoint *control_breakpoint(struct controller *control, int number)
{
	VEC_EACH(breakpoint, &control->breakpoints)
		if ((*breakpoint)->number == number)
			return *breakpoint;
	return nullptr;
}

void control_breakpoint_changed(struct controller *control, const struct breakpoint *breakpoint)
{
	notify(control, (struct run_event){EVENT_BREAKPOINT_MODIFIED, .breakpoint = breakpoint});
}

static void unlist(struct controller *control, const struct breakpoint *breakpoint)
{
	size_t kept = 0;
	VEC_EACH(each, &control->breakpoints)
		if (*each != breakpoint)
			control->breakpoints.items[kept++] = *each;
	control->breakpoints.count = kept;
}

void control_delete_breakpoint(struct controller *control, struct breakpoint *breakpoint)
{
	unlist(control, breakpoint);
	notify(control, (struct run_event){EVENT_BREAKPOINT_DELETED, .breakpoint = breakpoint});
	breakpoint_destroy(breakpoint);
}

static struct error *viewed_frame(struct controller *control, const struct viewpoint *view,
				  struct source_frame *frame)
{
	struct trace *trace = nullptr;
	if (!view->thread)
		return error_failed("No default breakpoint location now selected.");
	TRY(thread_trace(control, view->thread, &trace));
	return trace_frame(trace, view->level, frame) ? nullptr
						      : error_failed("No frame selected.");
}

/* What names locals or registers would mean something else, or nothing, at another time. */
static struct error *canonical_address(struct controller *control, const char *spec,
				       const struct viewpoint *view, char **canonical)
{
	struct scope scope = scope_of(control, view->thread, view->level);
	struct expression *expression = nullptr;
	TRY(expression_parse(&scope, spec + 1, nullptr, &expression));
	bool is_passing = expression_needs_frame(expression) || strchr(spec, '$');
	expression_destroy(expression);
	struct value *value = nullptr;
	uint64_t address = 0;
	TRY(evaluate(&scope, spec + 1, &value));
	TRY(value_to_address(&scope, value, &address));
	*canonical = is_passing ? alloc_printf("*0x%" PRIx64, address) : alloc_string(spec);
	return nullptr;
}

static struct error *place_on_code(struct controller *control, struct breakpoint *breakpoint,
				   bool allow_pending, const struct viewpoint *view)
{
	static const char *const runtime[] = {[CATCH_THROW] = "__cxa_throw",
					      [CATCH_RETHROW] = "__cxa_rethrow",
					      [CATCH_CATCH] = "__cxa_begin_catch"};
	struct source_frame frame = {};
	if (breakpoint_is_catch(breakpoint)) {
		breakpoint->canonical = alloc_string(runtime[breakpoint->kind]);
		allow_pending = true;
	} else if (!*breakpoint->spec) {
		TRY(viewed_frame(control, view, &frame));
		if (frame.machine->doubt)
			return error_failed("This frame is UNRELIABLE (%s), so a breakpoint there "
					    "could harm the program.",
					    frame.machine->doubt);
		breakpoint->canonical =
			alloc_printf("*0x%" PRIx64, frame.pc | (frame.machine->isa == ISA_THUMB));
	} else if (*breakpoint->spec == '*') {
		TRY(canonical_address(control, breakpoint->spec, view, &breakpoint->canonical));
	} else {
		breakpoint->canonical =
			linespec_canonical(control->space, breakpoint->spec, &view->line);
	}
	bool changed = false;
	struct error *error = sites_extend(control, breakpoint, nullptr, view, &changed);
	if (!error || !allow_pending || error->kind != ERROR_FAILED)
		return error;
	if (!breakpoint_is_catch(breakpoint))
		notice(control, "%s", error->message);
	error_destroy(error);
	return nullptr;
}

static struct error *parse_syscalls(struct controller *control, struct breakpoint *breakpoint)
{
	AUTO_FREE char *words = alloc_string(breakpoint->spec);
	char *state = nullptr;
	for (char *word = strtok_r(words, " \t", &state); word;
	     word = strtok_r(nullptr, " \t", &state)) {
		if (!control->space->arch)
			return error_failed(
				"No program is loaded, so its system calls are not known.");
		int number = syscall_number(control->space->arch, word);
		if (number < 0)
			return error_failed("Unknown syscall name '%s'.", word);
		VEC_PUSH(&breakpoint->syscalls, number);
	}
	return nullptr;
}

static struct error *check_condition_at(struct controller *control, struct breakpoint *breakpoint,
					uint64_t address, const char *text)
{
	struct scope scope = scope_of(control, nullptr, 0);
	if (breakpoint->watch && control->target)
		watch_scope(control, breakpoint->watch, control->target->event_thread, &scope);
	scope.address = address;
	struct expression *expression = nullptr;
	TRY(expression_parse(&scope, text, nullptr, &expression));
	expression_destroy(expression);
	return nullptr;
}

/* A condition must make sense at one site at least. */
static struct error *check_condition(struct controller *control, struct breakpoint *breakpoint,
				     const char *text)
{
	if (breakpoint->watch)
		return check_condition_at(control, breakpoint, 0, text);
	struct error *error = nullptr;
	VEC_EACH(site, &breakpoint->sites) {
		error_destroy(error);
		error = check_condition_at(control, breakpoint, site->address, text);
		if (!error)
			break;
	}
	return error;
}

size_t mark_unfit_sites(struct controller *control, struct breakpoint *breakpoint)
{
	size_t unfit = 0;
	VEC_EACH(site, &breakpoint->sites) {
		site->unfit = breakpoint->condition && breakpoint->sites.count > 1 &&
			      !succeeded(check_condition_at(control, breakpoint, site->address,
							    breakpoint->condition));
		unfit += site->unfit;
	}
	if (unfit < breakpoint->sites.count)
		return unfit;
	VEC_EACH(site, &breakpoint->sites)
		site->unfit = false;
	return 0;
}

static struct error *replace_condition(struct controller *control, struct breakpoint *breakpoint,
				       const char *text)
{
	if (text && *text)
		TRY(check_condition(control, breakpoint, text));
	free(breakpoint->condition);
	breakpoint->condition = text && *text ? alloc_string(text) : nullptr;
	VEC_EACH(site, &breakpoint->sites) {
		expression_destroy(site->condition);
		site->condition = nullptr;
	}
	size_t unfit = mark_unfit_sites(control, breakpoint);
	if (unfit)
		notice(control,
		       "The condition has no meaning at %zu of %zu locations, which are disabled.",
		       unfit, breakpoint->sites.count);
	if (breakpoint->watch) {
		expression_destroy(*watch_condition(breakpoint->watch));
		*watch_condition(breakpoint->watch) = nullptr;
	}
	return nullptr;
}

struct error *control_set_condition(struct controller *control, struct breakpoint *breakpoint,
				    const char *text)
{
	TRY(replace_condition(control, breakpoint, text));
	control_breakpoint_changed(control, breakpoint);
	return nullptr;
}

/* Debug registers are scarce, so a lack of them is reported at once. */
static struct error *claim_hardware(struct controller *control, struct breakpoint *breakpoint)
{
	if (!control->target || (breakpoint->kind != BREAK_HARDWARE && !breakpoint->watch))
		return nullptr;
	if (breakpoint->watch)
		watch_refresh(control, breakpoint);
	struct trap failed;
	struct error *error = traps_sync(control, &failed);
	traps_lift(control);
	if (error && failed.kind != TRAP_SOFTWARE)
		return error;
	error_destroy(error);
	return nullptr;
}

static struct error *fill(struct controller *control, struct breakpoint *breakpoint,
			  const struct breakpoint_request *request, const struct viewpoint *view)
{
	if (request->thread &&
	    !(control->target && target_thread_by_number(control->target, request->thread)))
		return error_failed("Unknown thread %d.", request->thread);
	if (request->kind == BREAK_DPRINTF && !request->format)
		return error_create(ERROR_USAGE, "Format string required");
	if (breakpoint_is_watch(breakpoint))
		TRY(watch_create(control, breakpoint, request->by_address, view));
	else if (request->kind == CATCH_SYSCALL)
		TRY(parse_syscalls(control, breakpoint));
	else if (request->kind <= BREAK_DPRINTF || request->kind >= CATCH_THROW)
		TRY(place_on_code(control, breakpoint, request->allow_pending, view));
	TRY(replace_condition(control, breakpoint, request->condition));
	VEC_PUSH(&control->breakpoints, breakpoint);
	return claim_hardware(control, breakpoint);
}

struct error *control_add_breakpoint(struct controller *control,
				     const struct breakpoint_request *request,
				     const struct viewpoint *view, struct breakpoint **added)
{
	if (control->target && control->modules_stale)
		refresh_modules(control);
	struct breakpoint *breakpoint = NEW(struct breakpoint);
	*breakpoint = (struct breakpoint){
		.number = control->last_number + 1,
		.kind = request->kind,
		.enabled = !request->disabled,
		.temporary = request->temporary,
		.spec = alloc_string(request->spec ? request->spec : ""),
		.format = request->kind == BREAK_DPRINTF && request->format
				  ? alloc_string(request->format)
				  : nullptr,
		.thread = request->thread,
		.ignore_count = request->ignore_count,
	};
	struct error *error = fill(control, breakpoint, request, view);
	*added = nullptr;
	if (error || (request->confirm_pending && breakpoint_is_pending(breakpoint) &&
		      !request->confirm_pending(request->context))) {
		unlist(control, breakpoint);
		breakpoint_destroy(breakpoint);
		return error;
	}
	control->last_number++;
	notify(control, (struct run_event){EVENT_BREAKPOINT_CREATED, .breakpoint = breakpoint});
	*added = breakpoint;
	return nullptr;
}

struct error *control_enable_breakpoint(struct controller *control, struct breakpoint *breakpoint,
					size_t site, bool enable)
{
	if (site > breakpoint->sites.count)
		return error_failed("Bad breakpoint location number '%zu'", site);
	bool *enabled = site ? &breakpoint->sites.items[site - 1].enabled : &breakpoint->enabled;
	*enabled = enable;
	struct error *error = enable ? claim_hardware(control, breakpoint) : nullptr;
	if (error)
		*enabled = false;
	else
		control_breakpoint_changed(control, breakpoint);
	return error;
}

static bool same_place(const struct site *left, const struct site *right, bool by_line)
{
	return left->address == right->address ||
	       (by_line && left->line == right->line && left->path && right->path &&
		strcmp(left->path, right->path) == 0);
}

static bool is_at(struct breakpoint *breakpoint, site_list *sites, bool by_line)
{
	VEC_EACH(own, &breakpoint->sites)
		VEC_EACH(site, sites)
			if (same_place(own, site, by_line))
				return true;
	return false;
}

struct error *control_clear_breakpoints(struct controller *control, const char *location,
					const struct viewpoint *view)
{
	CLEANUP(sites_free) site_list sites = {};
	struct source_frame frame = {};
	if (location) {
		TRY(sites_find(control, location, nullptr, view, &sites));
	} else {
		TRY(viewed_frame(control, view, &frame));
		const char *path = frame.place->path;
		VEC_PUSH(&sites,
			 (struct site){frame.pc, .path = path ? alloc_string(path) : nullptr,
				       .line = frame.place->line});
	}
	size_t before = control->breakpoints.count;
	for (size_t i = 0; i < control->breakpoints.count;) {
		struct breakpoint *breakpoint = control->breakpoints.items[i];
		if (!breakpoint_is_catch(breakpoint) &&
		    is_at(breakpoint, &sites, !location || *location != '*'))
			control_delete_breakpoint(control, breakpoint);
		else
			i++;
	}
	if (control->breakpoints.count == before)
		return error_failed("No breakpoint at %s.", location ? location : "this line");
	return nullptr;
}
