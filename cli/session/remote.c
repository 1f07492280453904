#include "cli/session/remote.h"

#include "cli/session/run.h"
#include "symbols/symtab.h"
#include "target/image.h"

#include <elf.h>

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

/* Initialised data runs in RAM, but is loaded wherever its segment says. */
static uint64_t load_address(const struct binary *binary, const struct section *section)
{
	for (size_t i = 0; i < binary->segment_count; i++) {
		const struct segment *segment = &binary->segments[i];
		if (segment->type == PT_LOAD && section->offset >= segment->offset &&
		    section->offset - segment->offset < segment->file_size)
			return segment->load_address + (section->offset - segment->offset);
	}
	return section->address;
}

static struct error *add_section(struct firmware *firmware, const char *name, uint64_t flags,
				 struct load_piece piece, uint64_t size)
{
	uint64_t last = arch_word_mask(firmware->binary->arch);
	if (piece.contents.size != size)
		return error_failed("%s is truncated within %s.", firmware->binary->path, name);
	if (piece.address > last || size - 1 > last - piece.address)
		return error_failed("%s does not fit in the address space.", name);
	VEC_PUSH(&firmware->sections,
		 (struct load_section){name, piece, flags & SHF_WRITE, flags & SHF_EXECINSTR});
	return nullptr;
}

static struct error *list_sections(struct firmware *firmware, uint64_t offset)
{
	struct binary *binary = firmware->binary;
	for (size_t i = 0; i < binary->section_count; i++) {
		const struct section *section = &binary->sections[i];
		if (!(section->flags & SHF_ALLOC) || section->type == SHT_NOBITS || !section->size)
			continue;
		struct load_piece piece = {load_address(binary, section) + offset,
					   binary_section_bytes(binary, section)};
		TRY(add_section(firmware, section->name, section->flags, piece, section->size));
	}
	for (size_t i = 0; !binary->section_count && i < binary->segment_count; i++) {
		const struct segment *segment = &binary->segments[i];
		if (segment->type != PT_LOAD || !segment->file_size)
			continue;
		struct load_piece piece = {
			segment->load_address + offset,
			binary_bytes_at(binary, segment->address, segment->file_size)};
		uint64_t flags = (segment->flags & PF_W ? SHF_WRITE : 0) |
				 (segment->flags & PF_X ? SHF_EXECINSTR : 0);
		TRY(add_section(firmware, "(segment)", flags, piece, segment->file_size));
	}
	return firmware->sections.count ? nullptr
					: error_failed("%s has nothing to load.", binary->path);
}

struct error *firmware_open(struct session *session, const char *path, uint64_t offset,
			    struct firmware *firmware)
{
	TRY(session_need_stub(session));
	if (!path) {
		struct module *program = session->space->program;
		struct binary *binary = program ? module_binary(program) : nullptr;
		if (!binary)
			return error_failed(
				"No executable file specified.  Use the \"file\" command.");
		path = binary->path;
		offset += program->bias;
	}
	TRY(binary_open(path, session->reporter, &firmware->binary));
	if (firmware->binary->arch != session->target->arch)
		return error_failed("%s is for %s, but the target is %s.", path,
				    firmware->binary->arch->name, session->target->arch->name);
	firmware->entry = firmware->binary->entry + offset;
	return list_sections(firmware, offset);
}

void firmware_free(struct firmware *firmware)
{
	VEC_FREE(&firmware->sections);
	binary_destroy(firmware->binary);
	firmware->binary = nullptr;
}

/* On ARM, the entry's low bit selects the instruction set. */
static struct error *go_to_entry(struct target *target, struct thread *thread, uint64_t entry)
{
	const struct regs *regs = nullptr;
	TRY(target_regs(target, thread, &regs));
	if (target->arch->id == ARCH_ARM && regs_has(regs, ARM_CPSR)) {
		uint64_t thumb = UINT64_C(1) << (target->cortex_m ? 24 : 5);
		uint64_t status = regs->value[ARM_CPSR];
		uint64_t wanted = entry & 1 || target->cortex_m ? status | thumb : status & ~thumb;
		if (wanted != status)
			TRY(target_set_register(target, thread, ARM_CPSR, wanted));
	}
	return target_set_register(target, thread, target->arch->pc,
				   arch_code_address(target->arch, entry));
}

struct error *session_load(struct session *session, const struct firmware *firmware)
{
	TRY(session_need_stub(session));
	struct target *target = session->target;
	if (!session->thread)
		return error_failed("The stub has no program to load into.");
	AUTO_VEC VEC(struct load_piece) pieces = {};
	for (size_t i = 0; i < firmware->sections.count; i++)
		VEC_PUSH(&pieces, firmware->sections.items[i].piece);
	struct error *error = rsp_load(target, pieces.items, pieces.count);
	error = error ? error : go_to_entry(target, session->thread, firmware->entry);
	target_invalidate(target);
	session_reload(session); /* the file has usually been rebuilt since its symbols were read */
	return error;
}
