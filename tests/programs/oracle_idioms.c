/* Runs once through each shape of frame and control flow that compilers make. */
#include "oracle.h"

#include <alloca.h>
#include <stdarg.h>
#include <string.h>

/* Enough for a loop of stack probes, which AArch64 spaces further apart. */
#ifdef __aarch64__
#define PROBED_BYTES 400000
#else
#define PROBED_BYTES 24000
#endif

static volatile int zero, one = 1, seven = 7;

OPAQUE int shrink_wrapped(int value)
{
	if (__builtin_expect(value < 2, 1))
		return value;
	int first = leaf(value), second = leaf(first);
	return leaf(first + second) + first * second;
}

OPAQUE int several_exits(int value)
{
	int kept = leaf(value);
	if (kept == 1)
		return 5;
	if (kept == 2)
		return leaf(kept + value);
	return kept > 9 ? kept : leaf(kept) * value;
}

OPAQUE int saves_everything(int value)
{
	int a = leaf(value), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
	int g = leaf(f), h = leaf(g), i = leaf(h), j = leaf(i);
	return leaf(j) + a * b + c * d + e * f + g * h + i * j + value;
}

OPAQUE int busy_leaf(const volatile int *from)
{
	int a = *from, b = *from, c = *from, d = *from, e = *from, f = *from, g = *from, h = *from;
	int i = *from, j = *from, k = *from;
	return *from ? a * k + b * j + c * i + d * h + e * g + f : a ^ b ^ c ^ d ^ e;
}

OPAQUE int allocates(int size)
{
	char *block = alloca(size);
	escape(block);
	return leaf(size) + size;
}

OPAQUE int variable_arrays(int count)
{
	int sum = 0;
	for (int i = 1; i <= count; i++) {
		char array[i * 24];
		escape(array);
		sum += leaf(i);
	}
	return sum;
}

OPAQUE int realigns(int value)
{
	_Alignas(64) char block[64];
	escape(block);
	return leaf(value) + value;
}

OPAQUE int realigns_and_allocates(int size, int a, int b, int c, int d, int e, int f, int g, int h)
{
	_Alignas(128) char block[32];
	escape(block);
	escape(alloca(size));
	return leaf(a + b + c + d) + e + f + g + h;
}

OPAQUE int split_adjustment(int value)
{
	char block[4660];
	escape(block);
	return leaf(value) + value;
}

OPAQUE int probes(int value)
{
	char block[PROBED_BYTES];
	escape(block);
	return leaf(value) + value;
}

OPAQUE int variadic(int count, ...)
{
	va_list arguments;
	va_start(arguments, count);
	int sum = leaf(count);
	while (count--)
		sum += va_arg(arguments, int);
	va_end(arguments);
	return sum;
}

struct wide {
	int words[7];
};

/* On ARM the argument lies partly in registers, which the prologue spills beside the rest. */
OPAQUE int split_argument(int index, struct wide wide)
{
	escape(&wide);
	return wide.words[index];
}

OPAQUE double keeps_floats(double value, int depth)
{
	double a = value * value, b = value + 3;
	if (depth)
		value = keeps_floats(a, depth - 1);
	leaf(depth);
	return a * value + b;
}

OPAQUE int jump_table(int which)
{
	int kept = leaf(which);
	switch (which) {
	case 0:
		return leaf(3) + kept;
	case 1:
		sink = kept;
		break;
	case 2:
		return several_exits(kept);
	case 3:
		kept *= leaf(kept);
		break;
	case 4:
		return kept ^ 0x12345678;
	case 5:
		escape(&sink == &zero ? "" : "case");
		break;
	case 6:
		return 9;
	default:
		return 0;
	}
	return leaf(kept) - which;
}

OPAQUE int frameless_jump_table(int which, int value)
{
	switch (which) {
	case 0:
		return value * 3;
	case 1:
		return leaf(value);
	case 2:
		return value ^ sink;
	case 3:
		return value << sink;
	case 4:
		return shrink_wrapped(value);
	case 5:
		return sink - value;
	default:
		return 1;
	}
}

OPAQUE int interprets(const volatile unsigned char *code)
{
	static const void *const labels[] = {&&add, &&call, &&twice, &&stop};
	int value = 0;
	goto *labels[*code++];
add:
	value += 3;
	goto *labels[*code++];
call:
	value += leaf(value);
	goto *labels[*code++];
twice:
	value *= 2;
	goto *labels[*code++];
stop:
	return value;
}

static int (*volatile const handlers[])(int) = {leaf, shrink_wrapped};

OPAQUE int tail_calls_indirectly(int which)
{
	int value = leaf(which);
	return handlers[which](value);
}

OPAQUE int tail_calls(int value)
{
	return value ? tail_calls_indirectly(value) : several_exits(leaf(value));
}

OPAQUE int recurses(int depth)
{
	if (!depth)
		return leaf(0);
	int result = recurses(depth - 1);
	sink = result;
	return result + depth;
}

OPAQUE __attribute__((cold)) int rare(int value)
{
	return leaf(value) * 3;
}

OPAQUE int hot_and_cold(int value)
{
	int kept = leaf(value);
	if (value) {
		kept += rare(kept);
		kept *= rare(value);
		if (kept == 1234)
			return rare(kept);
	}
	return leaf(kept) + kept;
}

/* Linked beyond the reach of a branch, so that calls both ways go through veneers. */
OPAQUE __attribute__((section(".far"))) int far_away(int value)
{
	return leaf(value) + value;
}

OPAQUE __attribute__((noreturn)) void leaves(int value)
{
	int a = leaf(value), b = leaf(a), c = leaf(b);
	sink = leaf(c) + a * b + c;
	_exit(0);
}

OPAQUE __attribute__((noreturn)) void spins_then_leaves(int count)
{
	for (;;)
		if (leaf(count--) < 2)
			leaves(count);
}

OPAQUE int ends_in_a_call(int value)
{
	int kept = leaf(value);
	if (kept > 1)
		spins_then_leaves(value - 5);
	return kept + value;
}

OPAQUE void frames(void)
{
	static const struct wide wide;
	sink = shrink_wrapped(one) + shrink_wrapped(seven);
	sink = several_exits(zero) + several_exits(one) + several_exits(seven);
	sink = saves_everything(one) + busy_leaf(&one);
	sink = allocates(seven) + allocates(seven * 2000) + variable_arrays(one + 1);
	sink = realigns(one) + realigns_and_allocates(seven, 1, 2, 3, 4, 5, 6, 7, one);
	sink = split_adjustment(one) + probes(one);
	sink = variadic(one + 6, 1, 2, 3, 4, 5, 6, 7) + split_argument(one, wide);
	sink = (int)keeps_floats(one, one);
}

OPAQUE void flows(void)
{
	static const unsigned char code[] = {0, 1, 2, 1, 3};
	for (int which = zero; which <= seven; which++)
		sink = jump_table(which) + frameless_jump_table(which, which);
	sink = interprets(code) + tail_calls(zero) + tail_calls(one) + recurses(one + 2);
	sink = hot_and_cold(zero) + hot_and_cold(one) + far_away(one);
	sink = (int)strlen(&"through the PLT"[zero]);
}

int main(void)
{
	install_handlers();
	frames();
	flows();
	return ends_in_a_call(seven) + 1;
}
