/*
 * Stopping a program under gdbserver without a signal. In all-stop mode gdbserver heeds nothing
 * while the program runs but a break, which it turns into SIGINT for the process group that it
 * takes the program to lead: that misses a process which leads none, and hits the others in the
 * group.
 *
 * In non-stop mode it answers at any time, and tells of an event by a notification. We then stop
 * the other threads, and keep the events that they had meanwhile for later resumes. The mode is
 * on only while the program runs.
 */
#include "target/rsp/stub.h"
#include "target/signals.h"

enum {
	REPORTS_MAX = 1 << 18,
	REPORTS_AT_ONCE = 2,
	ATTEMPTS_MAX = 8,
};

/* Visits the notified stops, which came before any that a reply gives. */
static bool visit_notices(struct link *link, stop_visitor *visit, void *context)
{
	bool sound = true;
	VEC_EACH(notice, &link->notices) {
		sound &= notice->length > 0;
		visit(context, notice);
	}
	link_forget_notices(link);
	return sound;
}

/*
 * Each `vStopped` drops the event at the head of gdbserver's queue, and gives the next. Until the
 * queue is empty, gdbserver neither resumes those threads nor notifies.
 */
static struct error *drain_stops(struct stub *stub, struct batch *batch, stop_visitor *visit,
				 void *context)
{
	size_t count = stub->link.pipelined ? REPORTS_AT_ONCE : 1;
	bool sound = true;
	batch->once = true;
	stub->selected = 0;
	for (size_t asked = 0; asked < REPORTS_MAX; asked += count, count *= 2) {
		for (size_t i = 0; i < count; i++)
			batch_add(batch, "vStopped");
		struct error *error = link_run(&stub->link, batch);
		sound &= visit_notices(&stub->link, visit, context);
		TRY(error);
		VEC_EACH(exchange, &batch->list)
			if (!strcmp(exchange->request.data, "vStopped"))
				visit(context, &exchange->reply);
		if (!packet_is_stop(&batch->list.items[batch->list.count - 1].reply))
			return sound ? nullptr : error_failed("A stop was lost on the link.");
		batch_free(batch);
	}
	return link_lose(&stub->link, "The stub's list of stops has no end.");
}

/* In non-stop mode, `?` queues the last event of every thread again. */
static struct error *list_stops(struct stub *stub, stop_visitor *visit, void *context)
{
	AUTO_BATCH struct batch batch = {};
	visit_notices(&stub->link, visit, context);
	batch_add(&batch, "QNonStop:0");
	batch_add(&batch, "?");
	batch_add(&batch, "QNonStop:1");
	TRY(link_run(&stub->link, &batch));
	batch_free(&batch);
	batch.once = true;
	batch_add(&batch, "?");
	batch_add(&batch, "QNonStop:0");
	TRY(link_run(&stub->link, &batch));
	visit(context, &batch.list.items[0].reply);
	batch_free(&batch);
	return drain_stops(stub, &batch, visit, context);
}

static bool has_lost_notice(const struct link *link)
{
	for (size_t i = 0; i < link->notices.count; i++)
		if (!link->notices.items[i].length)
			return true;
	return false;
}

/* In all-stop mode, `?` waits until every thread has stopped. */
struct error *stub_stop_all(struct stub *stub, struct batch *batch, bool running,
			    stop_visitor *visit, void *context)
{
	/* gdbserver crashes over a queued event whose thread has since died, so this goes first. */
	batch_add(batch, "vStopped");
	batch_add(batch, "QNonStop:0");
	if (running)
		batch_add(batch, "?");
	struct error *error = has_lost_notice(&stub->link)
				      ? list_stops(stub, visit, context)
				      : drain_stops(stub, batch, visit, context);
	for (int attempts = 1; error && error->kind == ERROR_FAILED && attempts < ATTEMPTS_MAX;
	     attempts++) {
		error_destroy(error);
		error = list_stops(stub, visit, context);
	}
	return error;
}

/* What one stop of all threads has brought to light. */
struct harvest {
	struct stub *stub;
	struct text ending; /* an exit or an exec, which ends every thread */
	bool none_resumed;
};

static void harvest_free(struct harvest *harvest)
{
	text_free(&harvest->ending);
}

static bool ends_threads(enum stop_kind kind)
{
	return kind == STOP_EXITED || kind == STOP_KILLED || kind == STOP_EXEC;
}

static struct waiting_stop *waiting_for(struct stub *stub, int64_t tid)
{
	VEC_EACH(waiting, &stub->waiting)
		if (waiting->report.id.tid == tid)
			return waiting;
	return nullptr;
}

/* A list repeats events, and has the old ones of threads that stood still. */
static void gather(void *context, const struct text *reply)
{
	struct harvest *harvest = context;
	struct stub *stub = harvest->stub;
	struct stop_report report;
	if (!succeeded(stub_parse_stop(stub, reply, &report)) ||
	    (report.id.pid && report.id.pid != stub->target.pid))
		return;
	enum stop_kind kind = report.stop.kind;
	int64_t tid = report.id.tid;
	if (ends_threads(kind)) {
		text_truncate(&harvest->ending, 0);
		text_add(&harvest->ending, reply->data);
	} else if (kind == STOP_THREAD_GONE) {
		harvest->none_resumed = true;
	} else if (kind == STOP_SIGNAL && report.stop.signal == LINUX_SIGTRAP &&
		   signal_list_find(&stub->pushed, tid)) {
		stub_note_ready(stub, tid, 0);
	} else if (tid && report.stop.signal && stub_was_resumed(stub, tid) &&
		   !waiting_for(stub, tid) && stub->waiting.count < THREADS_MAX) {
		VEC_PUSH(&stub->waiting, (struct waiting_stop){report, alloc_string(reply->data)});
	}
}

/* Whether the notification in hand shows that no thread is running. */
static bool all_have_stopped(struct stub *stub)
{
	struct stop_report report;
	return stub->link.notices.count &&
	       succeeded(stub_parse_stop(stub, stub->link.notices.items, &report)) &&
	       (ends_threads(report.stop.kind) ||
		(stub->last.action == RESUME_STEP && stub->last.others == RESUME_STAY));
}

void stub_drop_waiting(struct stub *stub)
{
	VEC_EACH(waiting, &stub->waiting)
		free(waiting->reply);
	VEC_FREE(&stub->waiting);
}

bool stub_take_waiting(struct stub *stub)
{
	struct waiting_stop *chosen = nullptr;
	VEC_EACH(waiting, &stub->waiting) {
		int64_t tid = waiting->report.id.tid;
		if (stub_was_resumed(stub, tid) && (!chosen || stub_was_stepped(stub, tid)))
			chosen = waiting;
	}
	if (!chosen)
		return false;
	text_add(&stub->due, chosen->reply);
	free(chosen->reply);
	VEC_REMOVE(&stub->waiting, chosen);
	return true;
}

/* The children of forks that will now never be reported must not stay held. */
static struct error *abandon_waiting(struct stub *stub)
{
	bool forked = false;
	VEC_EACH(waiting, &stub->waiting)
		forked |= waiting->report.child.pid != 0;
	stub_drop_waiting(stub);
	return forked ? stub_clean_children(stub, &stub->traps, 0) : nullptr;
}

struct error *stub_pause(struct stub *stub, bool interrupted)
{
	CLEANUP(harvest_free) struct harvest harvest = {.stub = stub};
	AUTO_BATCH struct batch batch = {};
	stub->must_pause = true; /* until it has been done */
	TRY(stub_stop_all(stub, &batch, !all_have_stopped(stub), gather, &harvest));
	stub->must_pause = false;
	if (harvest.ending.length) {
		text_add(&stub->due, harvest.ending.data);
		return abandon_waiting(stub);
	}
	if (stub_take_waiting(stub))
		return nullptr;
	if (harvest.none_resumed && stub->last.others == RESUME_STAY)
		text_add(&stub->due, "N");
	else if (interrupted)
		text_add(&stub->due, "S00");
	return nullptr;
}
