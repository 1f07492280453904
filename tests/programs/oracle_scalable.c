/* Frames whose size depends on SVE's vector length. */
#ifdef __aarch64__
#include "oracle.h"

#include <alloca.h>
#include <arm_sve.h>

static volatile int one = 1;

/* A function that takes a vector must keep z8 to z23, so it saves them before a plain call. */
OPAQUE svint32_t saves_vectors(svint32_t vector, int value)
{
	return svadd_n_s32_x(svptrue_b32(), vector, leaf(value));
}

OPAQUE int has_a_local(int value)
{
	svint32_t local = svindex_s32(value, 1);
	escape(&local);
	local = saves_vectors(local, value);
	return (int)svaddv_s32(svptrue_b32(), local);
}

OPAQUE int spills(int value)
{
	svint32_t kept = svindex_s32(value, leaf(value));
	int sum = has_a_local(value);
	return (int)svaddv_s32(svptrue_b32(), kept) + sum;
}

OPAQUE int busy_leaf(int value)
{
	svint32_t local = svindex_s32(value, 2);
	__asm__ volatile("" : : "r"(&local) : "memory");
	return (int)svaddv_s32(svptrue_b32(), local);
}

OPAQUE int allocates(int size)
{
	svint32_t local = svindex_s32(size, 3);
	escape(&local);
	escape(alloca(size));
	return (int)svaddv_s32(svptrue_b32(), saves_vectors(local, size));
}

OPAQUE int keeps_a_float(int value)
{
	double kept = value * 1.5;
	__asm__ volatile("" : "+w"(kept));
	int sum = spills(value);
	return (int)(kept * sum);
}

int main(void)
{
	install_handlers();
	sink = keeps_a_float(one) + busy_leaf(one) + allocates(one * 40);
	return 0;
}
#endif
