#include "target/rsp/stub.h"
#include "target/rsp/xml.h"

#include <stdio.h>

struct listing {
	struct stub *stub;
	VEC(uint64_t) tids;
	struct thread *current; /* whose element is open */
};

struct thread_name stub_name_thread(const struct stub *stub, struct thread_id id)
{
	struct thread_name name = {""};
	size_t used = 0;
	if (stub->can.multiprocess)
		used = (size_t)snprintf(name.text, sizeof(name.text), "p%" PRIx64 ".",
					(uint64_t)id.pid);
	if (id.tid == -1)
		snprintf(name.text + used, sizeof(name.text) - used, "-1");
	else
		snprintf(name.text + used, sizeof(name.text) - used, "%" PRIx64, (uint64_t)id.tid);
	return name;
}

struct thread_name stub_name_tid(const struct stub *stub, int64_t tid)
{
	return stub_name_thread(stub, (struct thread_id){stub->target.pid, tid});
}

bool take_thread_id(const char **at, struct thread_id *id)
{
	uint64_t pid = 0, tid = 0;
	if (packet_take(at, "p") && (!packet_take_number(at, &pid) || !packet_take(at, ".")))
		return false;
	if (!packet_take_number(at, &tid))
		return false;
	*id = (struct thread_id){(int64_t)pid, (int64_t)tid};
	return true;
}

void stub_select(struct stub *stub, struct batch *batch, const struct thread *thread)
{
	/* A pipelined batch may be run again, so it cannot count on what came before it. */
	if (!stub->can.no_threads && (stub->selected != thread->tid || stub->link.pipelined))
		batch_add(batch, "Hg%s", stub_name_tid(stub, thread->tid).text);
	stub->selected = 0;
}

void stub_defer_selection(struct stub *stub, struct thread_id id)
{
	link_defer(&stub->link, "Hg%s", stub_name_thread(stub, id).text);
	stub->selected = 0;
}

/* Gives null for a thread of another process. */
static struct thread *note_thread(struct listing *listing, struct thread_id id)
{
	struct target *target = &listing->stub->target;
	if ((id.pid && id.pid != target->pid) || listing->tids.count >= THREADS_MAX)
		return nullptr;
	VEC_PUSH(&listing->tids, (uint64_t)id.tid);
	struct thread *thread = target_thread_by_tid(target, id.tid);
	return thread ? thread : target_add_thread(target, id.tid);
}

static void on_thread(void *context, const struct xml_element *element)
{
	struct listing *listing = context;
	const char *text = xml_attribute(element, "id");
	struct thread_id id;
	if (strcmp(element->name, "thread") != 0 || !text || !take_thread_id(&text, &id))
		return;
	struct thread *thread = listing->current = note_thread(listing, id);
	if (thread) {
		free(thread->name);
		thread->name = xml_string(element, "name");
	}
}

/* OpenOCD gives an RTOS task's name as the element's text. */
static void on_thread_end(void *context, const char *name [[maybe_unused]], const char *content)
{
	struct listing *listing = context;
	if (listing->current && !listing->current->name && packet_take(&content, "Name: ")) {
		char *task = listing->current->name = xml_restore(content);
		task[strcspn(task, ",")] = 0;
	}
	listing->current = nullptr;
}

static struct error *list_by_queries(struct listing *listing)
{
	AUTO_TEXT struct text reply = {};
	TRY(link_ask(&listing->stub->link, &reply, "qfThreadInfo"));
	for (size_t pages = 0; text_string(&reply)[0] == 'm'; pages++) {
		const char *at = reply.data + 1;
		size_t known = listing->tids.count;
		struct thread_id id;
		while (take_thread_id(&at, &id)) {
			/* Some stubs answer every query with the same list. */
			if (known && listing->tids.items[0] == (uint64_t)id.tid)
				return nullptr;
			note_thread(listing, id);
			packet_take(&at, ",");
		}
		if (pages == THREADS_MAX)
			return error_failed("The stub's list of threads has no end.");
		TRY(link_ask(&listing->stub->link, &reply, "qsThreadInfo"));
	}
	return nullptr;
}

static struct error *list_threads(struct listing *listing)
{
	AUTO_TEXT struct text document = {};
	struct error *error = stub_read_object(listing->stub, "threads", "", &document);
	if (!error)
		return xml_walk(&document, "thread list",
				(struct xml_visitor){on_thread, on_thread_end, listing});
	if (error->kind != ERROR_UNSUPPORTED)
		return error;
	error_destroy(error);
	return list_by_queries(listing);
}

static bool is_listed(const struct listing *listing, int64_t tid)
{
	size_t before = count_up_to(listing->tids.items, listing->tids.count, sizeof(uint64_t),
				    (uint64_t)tid);
	return before && listing->tids.items[before - 1] == (uint64_t)tid;
}

struct error *stub_update_threads(struct stub *stub, int64_t event)
{
	struct target *target = &stub->target;
	struct listing listing = {.stub = stub};
	struct error *error = list_threads(&listing);
	if (!error)
		stub->can.no_threads = !event && !listing.tids.count;
	if (!error && (event || stub->can.no_threads))
		note_thread(&listing, (struct thread_id){0, event ? event : 1});
	VEC_SORT(&listing.tids, compare_keys);
	for (size_t i = target->threads.count; !error && i--;)
		if (!is_listed(&listing, target->threads.items[i]->tid))
			target_remove_thread(target, target->threads.items[i]);
	VEC_FREE(&listing.tids);
	return error;
}

/* gdbserver leaves unreported children out of its thread list, but not out of these replies. */
static struct error *ask_for_every_thread(struct stub *stub, struct batch *batch)
{
	for (size_t count = stub->target.threads.count + 4; count <= THREADS_MAX; count *= 2) {
		batch_free(batch);
		for (size_t i = 0; i < count; i++)
			batch_add(batch, i ? "qsThreadInfo" : "qfThreadInfo");
		TRY(link_run(&stub->link, batch));
		if (text_string(&batch->list.items[count - 1].reply)[0] != 'm')
			return nullptr;
	}
	return error_failed("The stub's list of threads has no end.");
}

static struct stub_process *find_process(process_list *processes, int64_t pid)
{
	VEC_EACH(process, processes)
		if (process->id.pid == pid)
			return process;
	return nullptr;
}

static void on_reported_thread(void *processes, const struct xml_element *element)
{
	const char *text = xml_attribute(element, "id");
	struct thread_id id;
	struct stub_process *process =
		text && take_thread_id(&text, &id) ? find_process(processes, id.pid) : nullptr;
	if (process)
		process->unreported = false;
}

struct error *stub_list_processes(struct stub *stub, process_list *processes)
{
	AUTO_BATCH struct batch batch = {};
	TRY(ask_for_every_thread(stub, &batch));
	bool others = false;
	VEC_EACH(exchange, &batch.list) {
		const char *at = text_string(&exchange->reply);
		struct thread_id id;
		while ((packet_take(&at, "m") || packet_take(&at, ",")) &&
		       take_thread_id(&at, &id)) {
			others |= id.pid != stub->target.pid;
			if (!find_process(processes, id.pid))
				VEC_PUSH(processes,
					 (struct stub_process){id, id.pid != stub->target.pid});
		}
	}
	if (!others)
		return nullptr;
	AUTO_TEXT struct text document = {};
	TRY(stub_read_object(stub, "threads", "", &document));
	return xml_walk(&document, "thread list",
			(struct xml_visitor){on_reported_thread, nullptr, processes});
}
