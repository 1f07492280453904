#include "cli/session/remote.h"

#include "cli/session/run.h"
#include "symbols/symtab.h"
#include "target/image.h"

enum {
	DEFAULT_TIMEOUT_SECONDS = 10,
	SAMPLE_BYTES = 128,
};

struct session_remote {
	struct rsp_options options;
	unsigned offered_generation; /* of the space, when the stub could last ask for symbols */
};

static bool find_symbol(void *context, const char *name, uint64_t *address)
{
	struct module *program = ((struct session *)context)->space->program;
	struct binary *binary = program ? module_binary(program) : nullptr;
	struct symbol symbol;
	if (!binary || !symtab_named(binary, name, &symbol))
		return false;
	*address = symbol.address + program->bias;
	return true;
}

struct rsp_options *session_remote_options(struct session *session)
{
	if (!session->remote) {
		session->remote = NEW(struct session_remote);
		session->remote->options =
			(struct rsp_options){.timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
					     .find_symbol = find_symbol,
					     .symbol_context = session};
	}
	return &session->remote->options;
}

void session_remote_destroy(struct session *session)
{
	if (session->remote)
		free(session->remote->options.exec_file);
	free(session->remote);
	session->remote = nullptr;
}

/* Firmware has no build ID to go by. Almost any rebuild changes the ends or middle of its code. */
static bool samples_match(struct target *target, struct load_piece piece)
{
	uint8_t sample[SAMPLE_BYTES];
	size_t size = MIN(sizeof(sample), piece.contents.size);
	for (size_t half = 0; half <= 2; half++) {
		size_t at = (piece.contents.size - size) / 2 * half;
		if (target_read(target, piece.address + at, sample, size) != size ||
		    memcmp(sample, piece.contents.data + at, size) != 0)
			return false;
	}
	return true;
}

static void check_firmware(struct session *session)
{
	CLEANUP(firmware_free) struct firmware firmware = {};
	if (!session->target->cortex_m || !succeeded(firmware_open(session, nullptr, 0, &firmware)))
		return;
	VEC_EACH(section, &firmware.sections) {
		if (section->code && !samples_match(session->target, section->piece)) {
			report_warning(session->reporter,
				       "The target does not hold the code of %s; names and "
				       "backtraces are wrong until \"load\".",
				       firmware.binary->path);
			return;
		}
	}
}

struct error *session_connect(struct session *session, const char *address, bool extended)
{
	TRY(session_set_target(session, nullptr));
	struct rsp_options *options = session_remote_options(session);
	options->extended = extended;
	options->arch = session->space->arch;
	struct target *target = nullptr;
	TRY(rsp_connect(address, options, session->reporter, &target));
	/* Naming the wrong program must not cost the board its process. */
	if (options->arch && options->arch != target->arch) {
		struct error *error = error_failed("The target is %s, but the program is for %s.",
						   target->arch->name, options->arch->name);
		rsp_leave_stopped(target);
		target_destroy(target);
		return error;
	}
	TRY(session_set_target(session, target));
	session->remote->offered_generation = session->space->generation;
	check_firmware(session);
	return nullptr;
}

static bool has_stub(const struct session *session)
{
	return session->target && session->target->kind == TARGET_REMOTE;
}

struct error *session_need_stub(struct session *session)
{
	if (!has_stub(session))
		return error_failed("That needs a stub; connect to one with \"target remote\".");
	if (rsp_is_running(session->target))
		return error_failed("Cannot execute this command while the target is running.");
	return nullptr;
}

struct error *session_disconnect(struct session *session)
{
	if (!has_stub(session))
		return session_need_stub(session);
	run_release_target(session); /* first, so that run control sees the program stop */
	rsp_leave_stopped(session->target);
	return session_set_target(session, nullptr);
}

void session_remote_recover(struct session *session)
{
	if (!has_stub(session) || rsp_is_running(session->target))
		return;
	if (session->target->fetch_interrupted) {
		session->target->fetch_interrupted = false;
		image_detach_all(session->target); /* which saves what has come so far */
		session_reload(session);
	}
	if (session->remote->offered_generation != session->space->generation) {
		session->remote->offered_generation = session->space->generation;
		rsp_offer_symbols(session->target);
	}
}

static void forget_state(struct session *session)
{
	target_invalidate(session->target);
	session_invalidate(session);
}

struct error *session_monitor(struct session *session, const char *command)
{
	TRY(session_need_stub(session));
	struct error *error = rsp_monitor(session->target, command);
	forget_state(session);
	return error;
}
