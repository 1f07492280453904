/* Types at the edges of the calling conventions. Each `show` spells out what it was given. */
#include <string>

typedef int four_ints __attribute__((vector_size(16)));
typedef float four_floats __attribute__((vector_size(16)));
typedef float two_floats __attribute__((vector_size(8)));

struct Empty {
} empty;
struct alignas(16) Aligned {
	int n;
} aligned = {2};
struct alignas(64) Line {
	int n;
} line = {2};
struct Spaced {
	float a;
	alignas(8) float b;
} spaced = {2, 3};
struct Unlike {
	double d;
	two_floats v;
} unlike = {2, {3, 4}};
struct Quads {
	four_ints v[3];
} quads = {{{1}, {2}, {0, 0, 0, 3}}};
union Overlaid {
	four_floats all;
	float first;
} overlaid = {{1, 2, 3, 4}};
struct Triple {
	int a, b, c;
} triple = {2, 3, 4};
struct Doubles {
	double d[4];
} doubles = {{1, 1, 1, 1}};
/* Its method is no copy constructor. */
struct copyable {
	int n;
	int copy(const copyable &other);
} plain = {2};
struct Pinned {
	int n;
	Pinned(int n) : n(n)
	{
	}
	Pinned(const Pinned &) = delete;
};
struct Movable {
	int n;
	Movable(int n) : n(n)
	{
	}
	Movable(const Movable &) = delete;
	Movable(Movable &&) = default;
};

int show_empty(long, long, long, long, long, long, long, long, Empty, int last)
{
	return last;
}
int show_aligned(int first, Aligned a, int next, double last)
{
	return first * 1000 + a.n * 100 + next * 10 + (int)last;
}
int show_line(long, long, long, long, long, long, long, long, int first, Line l, int last)
{
	return first * 100 + l.n * 10 + last;
}
int show_spaced(Spaced s, float last)
{
	return (int)(s.a * 100 + s.b * 10 + last);
}
int show_unlike(Unlike u)
{
	return (int)(u.d * 100 + u.v[0] * 10 + u.v[1]);
}
int show_quads(Quads q)
{
	return q.v[0][0] * 100 + q.v[1][0] * 10 + q.v[2][3];
}
int show_overlaid(Overlaid o, float last)
{
	return (int)(o.all[3] * 10 + last);
}
/* On ARM the triple may not straddle r3 and the stack, which a double has already used. */
int show_unsplit(Doubles, Doubles, double first, int, int, Triple t, int last)
{
	return (int)first * 1000 + t.a * 100 + t.c * 10 + last;
}
int show_copyable(copyable c)
{
	return c.n;
}
Quads get_quads()
{
	return quads;
}
Spaced get_spaced()
{
	return spaced;
}
Pinned get_pinned(int n)
{
	return n;
}
Movable get_movable(int n)
{
	return n;
}
double get_variadic(int n, ...)
{
	return n + 0.5;
}
std::string get_text(char c)
{
	return std::string(3, c);
}
int length_of(const std::string &text)
{
	return (int)text.size() * 1000 + text[0];
}
int apply(int (*function)(copyable))
{
	return function(plain);
}

int main()
{
	return get_variadic(7) < 0;
}
