#include "target/patches.h"

#include <inttypes.h>

/* On ARM Linux these are undefined instructions that the kernel turns into SIGTRAP. */
static uint32_t trap_instruction(const struct target *target, unsigned size)
{
	if (target->arch->id == ARCH_X86_64)
		return 0xcc;
	if (target->arch->id == ARCH_AARCH64)
		return 0xd4200000;
	if (target->bare_metal)
		return size == 4 ? 0xe1200070 : 0xbe00be00;
	return size == 4 ? 0xe7f001f0 : size == 3 ? 0xa000f7f0 : 0xde01;
}

static size_t count_through(const struct patches *patches, uint64_t address)
{
	return count_up_to(patches->list.items, patches->list.count, sizeof(struct patch), address);
}

const struct patch *patches_at(const struct patches *patches, uint64_t address)
{
	size_t count = count_through(patches, address);
	const struct patch *patch = count ? &patches->list.items[count - 1] : nullptr;
	return patch && patch->address == address ? patch : nullptr;
}

/* The first patch that ends after `address`. */
static size_t first_reaching(const struct patches *patches, uint64_t address)
{
	size_t count = count_through(patches, address);
	const struct patch *before = count ? &patches->list.items[count - 1] : nullptr;
	return before && address - before->address < before->size ? count - 1 : count;
}

struct error *patches_insert(struct patches *patches, const struct target *target,
			     const struct trap *trap, struct raw_memory memory)
{
	struct patch patch = {.address = trap->address, .size = MIN(trap->size, PATCH_BYTES_MAX)};
	if (patch.size == 3)
		patch.size = 4;
	size_t at = first_reaching(patches, patch.address);
	if (at < patches->list.count &&
	    patches->list.items[at].address < patch.address + patch.size)
		return error_failed("Another breakpoint overlaps address 0x%" PRIx64,
				    patch.address);
	if (memory.read(memory.context, patch.address, patch.original, patch.size) != patch.size)
		return error_memory(patch.address);
	store_le(patch.instruction, patch.size, trap_instruction(target, trap->size));
	TRY(memory.write(memory.context, patch.address, patch.instruction, patch.size));
	VEC_RESERVE(&patches->list, 1);
	struct patch *slot = &patches->list.items[at];
	memmove(slot + 1, slot, (patches->list.count++ - at) * sizeof(*slot));
	*slot = patch;
	return nullptr;
}

/* The code may have been unmapped or replaced since, and must then be left as it is. */
static struct error *restore(const struct patch *patch, struct raw_memory memory)
{
	uint8_t present[PATCH_BYTES_MAX];
	if (memory.read(memory.context, patch->address, present, patch->size) != patch->size ||
	    memcmp(present, patch->instruction, patch->size) != 0)
		return nullptr;
	return memory.write(memory.context, patch->address, patch->original, patch->size);
}

struct error *patches_remove(struct patches *patches, const struct trap *trap,
			     struct raw_memory memory)
{
	if (!patches_at(patches, trap->address))
		return nullptr;
	size_t after = count_through(patches, trap->address);
	struct patch *patch = &patches->list.items[after - 1];
	TRY(restore(patch, memory));
	VEC_REMOVE(&patches->list, patch);
	return nullptr;
}

void patches_apply(struct patches *patches, bool inserted, struct raw_memory memory)
{
	VEC_EACH(patch, &patches->list)
		error_destroy(inserted ? memory.write(memory.context, patch->address,
						      patch->instruction, patch->size)
				       : restore(patch, memory));
}

/* The index, among `size` bytes at `address`, of a patch's byte; or SIZE_MAX. */
static size_t index_of(const struct patch *patch, size_t byte, uint64_t address, size_t size)
{
	uint64_t index = patch->address + byte - address;
	return index < size ? (size_t)index : SIZE_MAX;
}

void patches_hide(const struct patches *patches, uint64_t address, void *buffer, size_t size)
{
	size_t end = size ? count_through(patches, address + size - 1) : 0;
	for (size_t i = first_reaching(patches, address); i < end; i++) {
		const struct patch *patch = &patches->list.items[i];
		for (size_t byte = 0; byte < patch->size; byte++) {
			size_t index = index_of(patch, byte, address, size);
			if (index != SIZE_MAX)
				((uint8_t *)buffer)[index] = patch->original[byte];
		}
	}
}

struct error *patches_write(struct patches *patches, uint64_t address, const void *data,
			    size_t size, struct raw_memory memory)
{
	if (!size)
		return nullptr;
	AUTO_FREE uint8_t *patched = memcpy(alloc_zeroed(size, 1), data, size);
	size_t end = count_through(patches, address + size - 1);
	for (size_t i = first_reaching(patches, address); i < end; i++) {
		struct patch *patch = &patches->list.items[i];
		for (size_t byte = 0; byte < patch->size; byte++) {
			size_t index = index_of(patch, byte, address, size);
			if (index == SIZE_MAX)
				continue;
			patch->original[byte] = patched[index];
			patched[index] = patch->instruction[byte];
		}
	}
	return memory.write(memory.context, address, patched, size);
}
