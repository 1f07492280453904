#include "target/arch/regset.h"

#include <elf.h>

enum {
	XSAVE_IN_USE =
		512, /* a component whose bit is clear here is all zeros, whatever is stored */
	XSAVE_X87 = 1 << 0,
	XSAVE_SSE = 1 << 1,
	XSAVE_AVX = 1 << 2,
	HALF_SIZE = 16,
	HALVES_SIZE = 16 * HALF_SIZE,
	SVE_FLAGS = 12,
	SVE_HOLDS_VECTORS = 1 << 0,
};

/* XSAVE keeps the low and the high halves of the ymm registers apart. */
static const struct component {
	uint8_t bit;
	uint16_t start;
} halves[] = {{XSAVE_SSE, 160}, {XSAVE_AVX, XSAVE_AVX_END - HALVES_SIZE}};

static bool holds(struct bytes regset, const struct register_info *info)
{
	if (info->slot.note == NT_X86_XSTATE)
		return regset.size >= XSAVE_AVX_END &&
		       (regset.data[XSAVE_SOFTWARE_BYTES] & XSAVE_AVX);
	return regset.size >= (size_t)info->slot.offset + info->size;
}

bool regset_get(struct bytes regset, const struct register_info *info, void *buffer)
{
	if (!holds(regset, info))
		return false;
	const uint8_t *slot = regset.data + info->slot.offset;
	if (info->slot.note == NT_ARM_SVE) {
		store_le(buffer, info->size, load_le(slot, 2) / SVE_GRANULE);
		return true;
	}
	if (info->slot.note != NT_X86_XSTATE) {
		memcpy(buffer, slot, info->size);
		return true;
	}
	memset(buffer, 0, info->size);
	for (size_t i = 0; i < 2; i++)
		if (regset.data[XSAVE_IN_USE] & halves[i].bit)
			memcpy((uint8_t *)buffer + i * HALF_SIZE, slot + halves[i].start,
			       HALF_SIZE);
	return true;
}

bool regset_put(uint8_t *regset, size_t size, const struct register_info *info, const void *data)
{
	/* Another vector length would need another layout for all of the set. */
	if (!holds((struct bytes){regset, size}, info) || info->slot.note == NT_ARM_SVE)
		return false;
	uint8_t *slot = regset + info->slot.offset;
	if (info->slot.note != NT_X86_XSTATE) {
		memcpy(slot, data, info->size);
		return true;
	}
	for (size_t i = 0; i < 2; i++) {
		if (!(regset[XSAVE_IN_USE] & halves[i].bit))
			memset(regset + halves[i].start, 0, HALVES_SIZE);
		regset[XSAVE_IN_USE] |= halves[i].bit;
		memcpy(slot + halves[i].start, (const uint8_t *)data + i * HALF_SIZE, HALF_SIZE);
	}
	return true;
}

void xsave_from_fxsave(uint8_t *regset)
{
	regset[XSAVE_SOFTWARE_BYTES] = regset[XSAVE_IN_USE] = XSAVE_X87 | XSAVE_SSE | XSAVE_AVX;
}

bool regset_is_streaming(struct bytes regset)
{
	return regset.size >= SVE_HEADER_SIZE && (regset.data[SVE_FLAGS] & SVE_HOLDS_VECTORS);
}

void sve_write_header(uint8_t *regset, size_t size, uint64_t granules)
{
	memset(regset, 0, SVE_HEADER_SIZE);
	/* The size and the length are each followed by the most that they could be. */
	for (size_t i = 0; i < 2; i++) {
		store_le(regset + 4 * i, 4, size);
		store_le(regset + SVE_LENGTH + 2 * i, 2, granules * SVE_GRANULE);
	}
}
