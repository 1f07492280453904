/* A program's loadable parts, and putting them into a target. */
#include "cli/session/remote.h"

#include <elf.h>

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
		uint64_t thumb = target->cortex_m ? XPSR_THUMB : CPSR_THUMB;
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
