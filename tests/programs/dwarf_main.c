/* With dwarf_other.c: inlining, blocks, repeated names, and code that the linker can drop. */
#include "dwarf_shared.h"

volatile int sink;
static volatile int level = 1;

__attribute__((noinline)) static int helper(int value)
{
	return twice(value) + level;
}

int never_called(int value)
{
	return twice(value) + 77;
}

int main(void)
{
	tally_t tally = {0};
	/* no code here */
	for (int round = 0; round < sink; round++) {
		int inner = helper(round);
		sink = bump(&tally) + inner;
	}
#ifdef __cplusplus
	outer::Shape shape(sink);
	outer::Box<int> box = {sink};
	outer::Box<char> small = {(char)sink};
	auto lambda = [&](int more) __attribute__((noinline)) {
		return shape.scale(more) + shape.scale(0.5) + (shape < shape) + (shape << 1);
	};
	sink = lambda(box.open() + small.open());
#endif
	return other_work(helper(sink));
}
