// Overloads, qualified names and exceptions.
#include <cstdio>

namespace shapes
{
struct Box {
	int side;
	int area()
	{
		return side * side;
	}
};

int scale(int n)
{
	return n * 2;
}

double scale(double factor)
{
	return factor * 3;
}
} // namespace shapes

struct First {
	virtual void rest()
	{
	}
};

struct Second {
	virtual int count() = 0;
};

struct Both : First, Second {
	int count() override
	{
		return 2; // behind a thunk
	}
};

volatile int total;

void thrower(int depth)
{
	if (!depth)
		throw 42;
	thrower(depth - 1);
}

void catches_its_own()
{
	try {
		thrower(1);
	} catch (int) {
		total += 1;
	}
}

int main()
{
	shapes::Box box{3};
	total = box.area();
	total += shapes::scale(1) + (int)shapes::scale(1.0);
	catches_its_own(); // contained
	try {
		thrower(2); // escapes
		total = -1;
	} catch (int number) {
		total += number; // handler
	}
	Both both;
	Second *second = &both;
	total += second->count(); // virtual call
	return total == 59 ? 0 : 1;
}
