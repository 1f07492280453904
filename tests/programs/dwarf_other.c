#include "dwarf_shared.h"

static volatile int level = 2;
tally_t shared_tally;

__attribute__((noinline)) static int helper(int value)
{
	return bump(&shared_tally) * value - level;
}

__attribute__((noinline)) int other_work(int limit)
{
	int total = 0;
	while (total < limit)
		total += helper(total);
	if (__builtin_expect(total == 12345, 0))
		__builtin_abort();
	return total;
}

#ifdef __cplusplus
namespace outer
{
	int Shape::made;

	namespace
	{
		volatile int hidden = 3;
	}

	Shape::Shape(int size) : side(size ? Side::LEFT : Side::RIGHT)
	{
		made += hidden;
	}

	int Shape::scale(int by) const
	{
		return Box<int>{by}.open();
	}

	int Shape::scale(double by) const
	{
		return twice((int)by);
	}

	bool Shape::operator < (const Shape &other) const
	{
		return side < other.side;
	}

	int Shape::operator << (int by) const
	{
		return made << by;
	}
} // namespace outer
#endif
