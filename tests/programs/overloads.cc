// Prints each call with the overload that the compiler picked. AMBIGUOUS adds those it refuses.
#include <stdio.h>

// Each overload answers with its own line.
#define OVERLOAD(...)                         \
	__attribute__((used)) int __VA_ARGS__ \
	{                                     \
		return __LINE__;              \
	}
#define SHOW(...) printf("%s -> %d\n", #__VA_ARGS__, __VA_ARGS__)
#ifdef AMBIGUOUS
#define REFUSED(...) __VA_ARGS__
#else
#define REFUSED(...) printf("%s -> ambiguous\n", #__VA_ARGS__)
#endif

struct Base {
	OVERLOAD(get())
	OVERLOAD(get() const)
	OVERLOAD(take() &)
	OVERLOAD(take() &&)
	OVERLOAD(put(int))
	OVERLOAD(put(long) const)
	OVERLOAD(put(const char *))
} base;
struct Middle : Base {
	using Base::put;
	OVERLOAD(put(double))
} middle;
struct Other {
	OVERLOAD(get())
};
struct Derived : Middle, Other {
} derived;
struct Holder {
	Base inner;
	int numbers[2];
} holder;
struct Wrapper {
	Wrapper(int)
	{
	}
};
const Holder &fixed = holder;
const Base *constant = &base;

enum Plain {
	ONE = 1
} plain;
enum Small : char {
	TWO = 2
} small;
enum class Scoped {
	THREE
} scoped;
short narrow;
unsigned positive;
long wide;
float single;
int number, *pointer = &number;
char buffer[4];

OVERLOAD(f(int))
OVERLOAD(f(long))
OVERLOAD(f(double))
OVERLOAD(f(const char *))
OVERLOAD(f(Scoped))
OVERLOAD(tiny(int))
OVERLOAD(tiny(char))
OVERLOAD(far(long))
OVERLOAD(far(double))
OVERLOAD(text(char *))
OVERLOAD(text(const char *))
OVERLOAD(point(bool))
OVERLOAD(point(void *))
OVERLOAD(point(Base *))
OVERLOAD(point(Middle *))
OVERLOAD(aim(const int *))
OVERLOAD(aim(int *))
OVERLOAD(aim(long *))
OVERLOAD(bind(const int &))
OVERLOAD(bind(int &))
OVERLOAD(bind(int &&))
OVERLOAD(part(const Base &))
OVERLOAD(part(Base &))
OVERLOAD(part(Other &))
OVERLOAD(either(int))
OVERLOAD(either(const int &))
OVERLOAD(two(int, double))
OVERLOAD(two(double, int))
OVERLOAD(rest(int, ...))
OVERLOAD(rest(int, long))
OVERLOAD(wrap(Wrapper, int))
OVERLOAD(wrap(int, long))
OVERLOAD(hook(int (*)(long)))
OVERLOAD(hook(int (*)(int)))
OVERLOAD(callback(int))
OVERLOAD(only(const Wrapper &))

Base made()
{
	return base;
}

int main()
{
	SHOW(f(1)), SHOW(f(1L)), SHOW(f(1.0)), SHOW(f("text")), SHOW(f(buffer)), SHOW(f(0));
	SHOW(f('c')), SHOW(f(true)), SHOW(f(narrow)), SHOW(f(single)), SHOW(f(wide + 1));
	SHOW(f(plain)), SHOW(f(small)), SHOW(f(scoped)), SHOW(f(nullptr)), SHOW(f(u'c'));
	SHOW(tiny(small)), SHOW(tiny(plain)), SHOW(tiny(narrow)), SHOW(far(single));
	SHOW(text("text")), SHOW(text(buffer)), SHOW(text((const char *)buffer));
	SHOW(point(pointer)), SHOW(point(&base)), SHOW(point(&derived)), SHOW(point(constant));
	SHOW(point((void *)0)), SHOW(point(1));
	SHOW(aim(pointer)), SHOW(aim(&wide)), SHOW(aim(holder.numbers)), SHOW(aim(fixed.numbers));
	SHOW(aim(&fixed.numbers[1]));
	SHOW(bind(number)), SHOW(bind(1)), SHOW(bind(fixed.numbers[0])), SHOW(bind(wide));
	SHOW(bind((int &&)number)), SHOW(bind(f(1)));
	SHOW(part(middle)), SHOW(part(*constant)), SHOW(part(fixed.inner)), SHOW(part(made()));
	SHOW(two(1, 2.0)), SHOW(two(single, 2)), SHOW(rest(0, 1)), SHOW(rest(0, pointer));
	SHOW(wrap(1, 2L)), SHOW(hook(callback));
	SHOW(base.get()), SHOW(constant->get()), SHOW(fixed.inner.get()), SHOW(holder.inner.get());
	SHOW(base.take()), SHOW(((Base &&)base).take());
	SHOW(base.put(1)), SHOW(constant->put(1)), SHOW(base.put("text"));
	SHOW(middle.put(1)), SHOW(derived.put(1.0)), SHOW(derived.Other::get());
	REFUSED(f(positive));
	REFUSED(f(1LL));
	REFUSED(far(1));
	REFUSED(tiny(wide));
	REFUSED(aim(0));
	REFUSED(aim(nullptr));
	REFUSED(part(derived));
	REFUSED(either(number));
	REFUSED(two(1, 2));
	REFUSED(wrap(1, 2));
	REFUSED(base.put(1L));
	REFUSED(derived.get());
}
