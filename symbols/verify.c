/* Whether a file is the one that the target loaded. */
#include "symbols/breakpad/breakpad.h"
#include "symbols/debug_file.h"
#include "symbols/module.h"
#include "target/dump.h"

enum {
	COMPARED_AT_ONCE = 4096,
	COMPARED_MAX = 64 << 20,
	PAGE_MASK = 4095,
};

uint64_t module_bias_with(const struct module_state *module, const struct binary *binary)
{
	uint64_t entry;
	struct target *target = module->space->space.target;
	if (module->has_bias)
		return module->module.bias;
	if (module->header)
		return module->header - segments_base(binary->segments, binary->segment_count);
	if (target && module->module.is_program && target_auxv(target, AT_ENTRY, &entry))
		return (entry - binary->entry) & arch_word_mask(binary->arch);
	return 0;
}

static bool same_segments(const struct module_state *module, const struct binary *binary)
{
	if (module->segment_count != binary->segment_count)
		return false;
	for (size_t i = 0; i < binary->segment_count; i++) {
		const struct segment *loaded = &module->segments[i], *stored = &binary->segments[i];
		if (loaded->type == PT_LOAD &&
		    (stored->type != PT_LOAD || loaded->address != stored->address ||
		     loaded->memory_size != stored->memory_size))
			return false;
	}
	return true;
}

static bool lies_as_mapped(struct target *target, const struct binary *binary, uint64_t bias)
{
	if (!target_layout(target)->mappings.count)
		return true;
	for (size_t i = 0; i < binary->segment_count; i++) {
		const struct segment *segment = &binary->segments[i];
		if (segment->type != PT_LOAD || !(segment->flags & PF_X) || !segment->file_size)
			continue;
		uint64_t last = segment->file_size - 1, address = bias + segment->address + last;
		const struct mapping *mapping = target_mapping_at(target, address);
		if (!mapping || (mapping->flags && !(mapping->flags & MAPPING_EXECUTE)) ||
		    (mapping->path &&
		     mapping->offset + (address - mapping->start) != segment->offset + last))
			return false;
	}
	return true;
}

static bool same_placement(struct module_state *module, struct binary *binary, uint64_t bias)
{
	struct target *target = module->space->space.target;
	const struct segment *dynamic = binary_segment(binary, PT_DYNAMIC);
	uint64_t mask = arch_word_mask(binary->arch), entry;
	if ((bias & PAGE_MASK) || (bias && !binary->position_independent))
		return false;
	if (module->dynamic && (!dynamic || ((dynamic->address + bias) & mask) != module->dynamic))
		return false;
	if (module->module.is_program && target_auxv(target, AT_ENTRY, &entry) &&
	    entry - module->module.start < module->module.end - module->module.start &&
	    ((binary->entry + bias) & mask) != entry)
		return false;
	return module->segments ? same_segments(module, binary)
				: lies_as_mapped(target, binary, bias);
}

/* Compares what the target holds of a range. The loader may have added `bias` to any word. */
static bool same_words(struct target *target, struct bytes stored, uint64_t address, uint64_t bias,
		       bool dynamic)
{
	uint8_t loaded[COMPARED_AT_ONCE];
	size_t word = target->arch->word_size;
	size_t size = target_read(target, address, loaded, MIN(stored.size, sizeof(loaded)));
	for (size_t at = 0; at + word <= size; at += word) {
		uint64_t was = load_le(stored.data + at, word), is = load_le(loaded + at, word);
		bool set_by_loader = dynamic && at / word % 2 &&
				     load_le(stored.data + at - word, word) == DT_DEBUG;
		if (is != was && is != ((was + bias) & arch_word_mask(target->arch)) &&
		    !set_by_loader)
			return false;
	}
	return true;
}

/* The headers must match in any case. */
static bool may_be_patched(struct target *target, uint64_t address, uint64_t offset)
{
	const struct mapping *mapping = target_mapping_at(target, address);
	return mapping && (mapping->flags & MAPPING_CHANGED) && offset > PAGE_MASK;
}

static bool same_constant_bytes(struct target *target, struct binary *binary,
				const struct segment *segment, uint64_t bias, uint64_t limit)
{
	uint8_t loaded[COMPARED_AT_ONCE];
	/* Stripping a file changes its header, and nothing else that is loaded. */
	uint64_t at = segment->offset ? 0 : sizeof(Elf64_Ehdr);
	for (uint64_t size, end = MIN(segment->file_size, limit); at < end; at += size) {
		uint64_t address = segment->address + at;
		size = MIN(end - at, sizeof(loaded) - address % sizeof(loaded));
		if (may_be_patched(target, bias + address, segment->offset + at))
			continue;
		size_t held = target_read(target, bias + address, loaded, size);
		if (held && !same_bytes(binary_bytes_at(binary, address, held),
					(struct bytes){loaded, held}))
			return false;
	}
	return true;
}

/*
 * Stripping changes how many sections there are. With as many as before, their table moves only if
 * something before it has changed size, which shows most rebuilds whose code a core does not hold.
 */
static bool same_section_table(struct target *target, struct binary *binary, uint64_t bias)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_ELF_IMAGE struct elf_image loaded = {}, stored = {};
	alignas(8) uint8_t header[sizeof(Elf64_Ehdr)];
	uint64_t address = bias + segments_base(binary->segments, binary->segment_count);
	struct bytes held = {header, target_read(target, address, header, sizeof(header))};
	return !succeeded(elf_image_open(held, &arena, &loaded)) ||
	       !succeeded(elf_image_open(binary_file_range(binary, 0, sizeof(header)), &arena,
					 &stored)) ||
	       loaded.header.e_shnum != stored.header.e_shnum ||
	       loaded.header.e_shoff == stored.header.e_shoff;
}

static bool same_content(struct target *target, struct binary *binary, uint64_t bias)
{
	uint64_t ignored;
	/* A slow link has already carried the headers, and should not carry much more. */
	bool slow = target->kind == TARGET_REMOTE;
	uint64_t limit = slow ? IMAGE_HEADERS_SIZE : COMPARED_MAX;
	bool patched = binary_dynamic(binary, DT_TEXTREL, &ignored);
	for (size_t i = 0; i < binary->segment_count; i++) {
		const struct segment *segment = &binary->segments[i];
		if (segment->type == PT_DYNAMIC &&
		    !same_words(target,
				binary_bytes_at(binary, segment->address,
						MIN(segment->file_size, COMPARED_AT_ONCE)),
				bias + segment->address, bias, true))
			return false;
		if (segment->type != PT_LOAD || (segment->flags & PF_W) || patched)
			continue;
		if (!same_constant_bytes(target, binary, segment, bias, limit))
			return false;
		limit -= MIN(limit, segment->file_size);
	}
	/* In a static program these are all that tell where its functions lie. */
	static const char *const tables[] = {".init_array", ".fini_array", "__libc_IO_vtables"};
	for (size_t i = 0; i < COUNT_OF(tables) && !binary->position_independent && !slow; i++) {
		const struct section *table = binary_section(binary, tables[i]);
		if (table && !binary_segment(binary, PT_DYNAMIC) &&
		    !same_words(target, binary_section_bytes(binary, table), table->address, 0,
				false))
			return false;
	}
	return target->kind != TARGET_CORE || same_section_table(target, binary, bias);
}

static bool is_cut_short(const struct binary *binary)
{
	for (size_t i = 0; i < binary->segment_count; i++) {
		const struct segment *segment = &binary->segments[i];
		if (segment->type == PT_LOAD && segment->file_size &&
		    segment->offset + segment->file_size > binary->size)
			return true;
	}
	return false;
}

/* A minidump may give only the start of a build ID, or a hash in place of a missing one. */
static bool same_build(struct bytes loaded, struct binary *binary)
{
	uint8_t hash[BREAKPAD_HASH_SIZE];
	if (loaded.size != sizeof(hash))
		return same_bytes(loaded, binary->build_id);
	return same_bytes(loaded, binary->build_id.size
					  ? bytes_within(binary->build_id, 0, loaded.size)
					  : breakpad_hash(binary, hash));
}

const char *module_difference(struct module_state *module, struct binary *binary)
{
	struct arena *arena = &module->arena;
	const struct space *space = &module->space->space;
	struct target *target = space->target;
	if (!target && !module->described)
		return nullptr;
	if (binary->arch != space->arch)
		return arena_printf(arena, "it is for %s, but the target is %s", binary->arch->name,
				    space->arch->name);
	/* Firmware is often named before it is loaded; compare-sections checks it. */
	if (target && target->bare_metal)
		return nullptr;
	if (module->build_id.size && !same_build(module->build_id, binary))
		return arena_printf(arena, "its build ID is %s, but the target's is %s",
				    build_id_string(arena, binary->build_id),
				    build_id_string(arena, module->build_id));
	if (!target)
		return nullptr;
	if (binary_lacks_code(binary))
		return "it holds only debug information";
	if (is_cut_short(binary))
		return "it is truncated";
	if (module->build_id.size && binary->build_id.size)
		return nullptr;
	uint64_t bias = module_bias_with(module, binary);
	if (!same_placement(module, binary, bias))
		return "it is laid out otherwise than the one that the target loaded";
	return same_content(target, binary, bias) ? nullptr
						  : "its bytes differ from those in the target";
}
