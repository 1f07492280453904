/* Registers within the kernel's register sets, as ptrace gives them and cores hold them. */
#pragma once

#include "target/arch/arch.h"

enum {
	XSAVE_SOFTWARE_BYTES = 464, /* the kernel's own; in a register set they start with XCR0 */
	XSAVE_AVX_END = 832,

	/* SME's streaming mode has a vector length and a set of its own, laid out like NT_ARM_SVE.
	 */
	NOTE_STREAMING_SVE = 0x40b,
	SVE_LENGTH = 8, /* where the header of either holds the vector length, in bytes */
	SVE_HEADER_SIZE = 16,
	SVE_GRANULE = 8,
};

/* Takes a register from the set that its slot names; false if the set does not hold it. */
bool regset_get(struct bytes regset, const struct register_info *info, void *buffer);
/* Stores it there; false, with nothing changed, if the set has no place for it. */
bool regset_put(uint8_t *regset, size_t size, const struct register_info *info, const void *data);
/* Makes an FXSAVE area, followed by zeros up to XSAVE_AVX_END, an XSAVE area with room for AVX. */
void xsave_from_fxsave(uint8_t *regset);
/* Given a thread's NOTE_STREAMING_SVE, whether that set holds in place of NT_ARM_SVE. */
bool regset_is_streaming(struct bytes regset);
/* Starts an NT_ARM_SVE of `size` bytes, in which the header is followed by an NT_FPREGSET. */
void sve_write_header(uint8_t *regset, size_t size, uint64_t granules);
