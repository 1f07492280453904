/* Greeting a stub, and parting from it. */
#include "support/file.h"
#include "target/rsp/stub.h"

#include <ctype.h>
#include <sys/eventfd.h>

enum {
	PACKET_SIZE_MIN = 64,
	PACKET_SIZE_DEFAULT = 400,
	PACKET_SIZE_MAX = 1 << 16,
};

/* lldb-server overlooks the first feature, so that is one of no use to it. */
static const char greeting[] = "qSupported:xmlRegisters=i386;multiprocess+;swbreak+;hwbreak+;"
			       "fork-events+;vfork-events+;exec-events+;vContSupported+;"
			       "no-resumed+;binary-upload+";

static void destroy(struct target *target)
{
	struct stub *stub = stub_of(target);
	if (stub->leave_stopped && !stub->link.lost) {
		stub_withdraw_traps(stub, &stub->traps);
	} else if (target->threads.count && !stub->link.lost) {
		struct error *error = target->attached ? stub_detach(target) : stub_kill(target);
		if (error)
			report_warning(target->reporter, "%s", error->message);
		error_destroy(error);
	}
	stub_forget_program(stub);
	if (stub->options->extended ||
	    stub->leave_stopped) /* it lives on, so its files are closed */
		error_destroy(link_run(&stub->link, &(struct batch){}));
	link_close(&stub->link);
	description_free(&stub->description);
	text_free(&stub->siginfo);
	VEC_FREE(&stub->traps);
	VEC_FREE(&stub->held_traps);
	VEC_FREE(&stub->former_traps);
	VEC_FREE(&stub->signalled);
	VEC_FREE(&stub->ready);
	VEC_FREE(&stub->added);
	VEC_FREE(&stub->pushed);
	stub_drop_kept(stub);
	VEC_FREE(&stub->owed);
	VEC_FREE(&stub->patches.list);
	departure_free(&stub->held_signals);
	stub_drop_waiting(stub);
	text_free(&stub->due);
	close_indirect(&stub->wake);
}

static const char *why_missing(struct target *target, uint64_t address [[maybe_unused]])
{
	return stub_of(target)->link.lost ? "the link to the stub was lost" : nullptr;
}

static const struct target_ops ops = {
	.destroy = destroy,
	.read = stub_read,
	.read_regs = stub_read_regs,
	.read_register = stub_read_register,
	.read_layout = stub_read_layout,
	.read_signal = stub_read_signal,
	.why_missing = why_missing,
	.write = stub_write,
	.write_register = stub_write_register,
	.read_many = stub_read_many,
	.prefetch_regs = stub_prefetch_regs,
	.ordinary_memory = stub_ordinary_memory,
	.read_psp = stub_read_psp,
	.files = &stub_file_ops,
};

static void read_features(struct stub *stub)
{
	const char *at = strstr(text_string(&stub->link.features), "PacketSize=");
	uint64_t size = PACKET_SIZE_DEFAULT;
	if (at && packet_take(&at, "PacketSize="))
		packet_take_number(&at, &size);
	stub->can.packet_size = (size_t)MAX(MIN(size, PACKET_SIZE_MAX), PACKET_SIZE_MIN);
	stub->can.says_why = stub_offers(stub, "swbreak");
	stub->can.binary_reads = stub_offers(stub, "binary-upload");
	stub->can.is_lldb =
		stub_offers(stub, "QThreadSuffixSupported") && stub_offers(stub, "qXfer:auxv:read");
}

static bool chosen(int choice, bool automatic)
{
	return choice == RSP_AUTO ? automatic : choice == RSP_ON;
}

/* Without acknowledgements a stub obeys even a damaged request, so a serial line keeps them. */
static struct error *choose_mode(struct stub *stub)
{
	struct link *link = &stub->link;
	if (!stub_offers(stub, "QStartNoAckMode") ||
	    !chosen(stub->options->no_ack, !link->transport.serial))
		return nullptr;
	AUTO_BATCH struct batch batch = {.once = true};
	batch_add(&batch, "QStartNoAckMode");
	TRY(link_run(link, &batch));
	link->acks = strcmp(text_string(&batch.list.items[0].reply), "OK") != 0;
	/* A probe's firmware may have room for only one packet. */
	link->pipelined = !link->acks && chosen(stub->options->pipeline,
						stub_offers(stub, "qXfer:libraries-svr4:read"));
	return nullptr;
}

static struct error *ask_about_stepping(struct stub *stub)
{
	AUTO_TEXT struct text reply = {};
	TRY(link_ask(&stub->link, &reply, "vCont?"));
	const char *actions = text_string(&reply);
	stub->can.vcont = strstr(actions, ";c") && strstr(actions, ";C");
	/* A new gdbserver quits over a greeting that comes while threads run. */
	if (stub->can.vcont && stub_offers(stub, "QNonStop") && !stub->can.is_lldb)
		link_set_marker(&stub->link, "vCont?", actions);
	/* An old gdbserver lists `s` even where the processor cannot step. */
	bool boasts = stub->target.arch == &arch_arm && !stub_offers(stub, "vContSupported") &&
		      stub_offers(stub, "qXfer:exec-file:read");
	stub->can.can_step = (!stub->can.vcont || strstr(actions, ";s")) && !boasts;
	return nullptr;
}

static void foresee_opening(struct stub *stub)
{
	AUTO_BATCH struct batch batch = {};
	batch_add(&batch, "?");
	batch_add(&batch, "vCont?");
	batch_add(&batch, "qAttached");
	stub_foresee_object(stub, &batch, "features", "target.xml");
	stub_foresee_object(stub, &batch, "threads", "");
	stub_foresee_layout(stub, &batch);
	link_foresee(&stub->link, &batch);
}

static struct error *find_process(struct stub *stub)
{
	AUTO_TEXT struct text reply = {};
	foresee_opening(stub);
	TRY(link_ask(&stub->link, &reply, "?"));
	char kind = text_string(&reply)[0];
	if (kind == 'W' || kind == 'X' || !strcmp(text_string(&reply), "OK")) {
		link_forget(&stub->link);
		return stub->options->extended
			       ? nullptr
			       : error_failed("The target is not running (try extended-remote?)");
	}
	TRY(stub_adopt_process(stub, &reply));
	TRY(link_ask(&stub->link, &reply, "qAttached"));
	if (stub->can.multiprocess && !isdigit((uint8_t)text_string(&reply)[0]))
		TRY(link_ask(&stub->link, &reply, "qAttached:%" PRIx64,
			     (uint64_t)stub->target.pid));
	/* Only a program that the stub says it started is ours to kill. */
	stub->target.attached = strcmp(text_string(&reply), "0") != 0;
	return nullptr;
}

static struct error *open_stub(struct stub *stub, const char *address)
{
	TRY(link_open(&stub->link, address, greeting, stub->options, stub->target.reporter));
	read_features(stub);
	TRY(choose_mode(stub));
	if (stub_offers(stub, "QNonStop")) /* an earlier debugger may have left it on */
		link_defer(&stub->link, "QNonStop:0");
	if (stub->options->extended)
		link_defer(&stub->link, "!");
	TRY(find_process(stub));
	TRY(ask_about_stepping(stub));
	target_layout(&stub->target);
	link_forget(&stub->link);
	return stub->link.lost ? link_lose(&stub->link, "%s", stub->link.lost) : nullptr;
}

struct error *rsp_connect(const char *address, const struct rsp_options *options,
			  const struct reporter *reporter, struct target **target)
{
	struct stub *stub = NEW(struct stub);
	target_init(&stub->target, &ops, TARGET_REMOTE, reporter);
	stub->target.live = options->extended ? &stub_extended_ops : &stub_live_ops;
	stub->target.arch = options->arch ? options->arch : &arch_x86_64;
	stub->options = options;
	stub->maps_file = NO_FILE;
	stub->wake = eventfd(1, EFD_CLOEXEC);
	stub->warned_lost = true; /* until then, the error itself says so */
	struct error *error = open_stub(stub, address);
	if (error) {
		target_remove_threads(&stub->target); /* so that the program is left alone */
		target_destroy(&stub->target);
		return error;
	}
	stub->warned_lost = false;
	*target = &stub->target;
	return nullptr;
}

void rsp_leave_stopped(struct target *target)
{
	struct stub *stub = stub_of(target);
	stub_tolerate(stub, stub_halt(stub));
	stub->leave_stopped = true;
}

bool rsp_is_running(struct target *target)
{
	return stub_of(target)->running;
}
