// What names mean in C++: rival bases, namespaces and a lambda's captures.
namespace outer
{
inline namespace v1
{
int version = 4;
struct Holder {
	static inline int count = 9;
	explicit operator bool() const;
	void take() &&;
} holder;
} // namespace v1
namespace inner
{
int deep = 5;
}
} // namespace outer
namespace alias = outer::inner;

struct First {
	int x = 1;
};
struct Second {
	int x = 2;
	int plus(int n)
	{
		return x + n;
	}
};
struct Both : First, Second {
} both;

struct Root {
	int level = 1, shared = 7;
	virtual int act()
	{
		return 1;
	}
};
struct Plain : virtual Root {
};
struct Hiding : virtual Root {
	int level = 2;
	int act() override
	{
		return level * 10;
	}
};
struct Joined : Plain, Hiding {
} joined, spare;
Root root;

struct Inside : First {
};
struct Beside : First {
};
struct Twice : Inside, Beside {
} twice;

int (Root::*virtual_method)() = &Root::act, (Root::*no_method)();
int (Both::*adjusted_method)(int) = &Second::plus;
int Second::*field = &Second::x, Second::*no_field, Root::*root_field = &Root::shared;
int *volatile nowhere;
int member = -1;

struct Widget {
	int member = 11;
	int run(int local)
	{
		auto lambda = [this, local] { return *nowhere = member + local; };
		return lambda();
	}
};

int main()
{
	return Widget().run(5) + alias::deep + outer::Holder::count;
}
