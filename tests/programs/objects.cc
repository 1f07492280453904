// C++ classes and library containers, and a crash inside a method.
#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace shapes
{
int made = 3;
enum class Kind : unsigned char {
	Round,
	Square
};
enum Fill {
	Empty,
	Solid
};

namespace detail
{
double scale = 1.5;
}

struct Shape {
	virtual ~Shape()
	{
	}
	virtual int sides() const;
	int id = 1;
	static int count;
	static const int limit = 9;
};
int Shape::count = 4;
int Shape::sides() const
{
	return 0;
}

struct Named {
	const char *name = "nameless";
};

class Square : public Shape, public Named
{
      public:
	typedef long Area;
	int sides() const override
	{
		return 4;
	}
	Area area(int times) const
	{
		return side * side * times;
	}
	Area area(double times) const
	{
		return -side * side * times;
	}
	int crash(const std::string &why, int &tries, std::vector<int> values);
	Kind kind = Kind::Square;

      private:
	int side = 5;
};
} // namespace shapes

namespace
{
int unnamed = 8;
}

struct Top {
	int top = 1;
};
struct Left : virtual Top {
	int left = 2;
};
struct Right : virtual Top {
	int right = 3;
};
struct Bottom : Left, Right {
	int bottom = 4;
};
struct Empty {
};
struct OnlyBase : Top {
};
struct Itself {
	int n = 6;
	static Itself instance;
};
Itself Itself::instance;

template <typename T, int N> struct Box {
	T items[N];
	static int boxes;
};
template <typename T, int N> int Box<T, N>::boxes = N;

struct Item {
	int id;
	std::string name;
};

int twice(int n)
{
	return 2 * n;
}
double twice(double n)
{
	return 2 * n + 0.25;
}
int bump(int &n)
{
	return ++n;
}

shapes::Square square;
shapes::Shape *shape = &square;
shapes::Named *named = &square;
shapes::Shape &shape_reference = square;
shapes::Fill fill = shapes::Solid;
Bottom diamond;
Right *right = &diamond;
Empty nothing;
OnlyBase only_base;
Box<int, 2> ints = {{1, 2}};
Box<unsigned long, 1> longs = {{3}};
Box<Box<char, 2>, 1> boxed = {{{{'a', 'b'}}}};
int plain = 10;
int &reference = plain;
int Top::*member = &Top::top;
bool yes = true;

std::string brief = "brief", lengthy(40, 'x'), blank, with_null("a\0b", 3);
std::wstring broad = L"broad";
std::vector<int> numbers = {1, 2, 3}, none;
std::vector<bool> flags = {true, false, true};
std::vector<std::string> words = {"one", "two"};
std::vector<Item> items = {{1, "pen"}};
std::vector<std::vector<int>> jagged = {{1}, {2, 3}};
std::map<int, std::string> spelt = {{2, "two"}, {1, "one"}, {3, "three"}};
std::map<std::string, double> prices = {{"tea", 1.5}};
std::map<int, int> many, tangled = {{1, 1}, {2, 2}, {3, 3}};
std::set<char> letters = {'b', 'a'};
std::list<long long> chain = {7, 8};
std::deque<int> queue;
std::unordered_map<int, int> hashed = {{5, 25}};
std::unique_ptr<Item> owned(new Item{2, "cup"}), unowned;
std::shared_ptr<int> shared = std::make_shared<int>(11), shared_too = shared, unshared;
std::weak_ptr<int> weak = shared;
std::optional<int> maybe = 4, never;
std::array<int, 2> fixed = {5, 6};
std::pair<int, char> couple = {1, 'c'};
std::tuple<int, std::string, double> triple = {1, "two", 3.5};
std::tuple<int, int> digits = {1, 2}, other_digits = {3, 4};
std::variant<int, std::string> either = "text";
std::pmr::string pooled = "pooled";
struct Keeper {
	using pointer = long *;
	void operator()(long *) const
	{
	}
	int tag = 3;
};
long kept_number = 1L << 20;
std::unique_ptr<char, Keeper> kept(&kept_number);
int *volatile nowhere;

__attribute__((noinline)) int shapes::Square::crash(const std::string &why, int &tries,
						    std::vector<int> values)
{
	__asm__ volatile("" : : : "memory");
	*nowhere = 1; // the crash
	__asm__ volatile("" : : "r"(this), "r"(&why), "r"(&tries), "r"(&values) : "memory");
	return side;
}

int main(int argc, char **)
{
	for (int i = 0; i < 300; i++) {
		many[i * 7 % 300] = i;
		queue.push_back(i);
	}
	queue.pop_front();
	// The leftmost node becomes its own right child, and the count is absurd.
	tangled.begin()._M_node->_M_right = tangled.begin()._M_node;
	reinterpret_cast<std::size_t *>(&tangled + 1)[-1] = -1;
	unnamed += argc - 1;
	return square.crash(brief, plain, numbers) + square.area(argc) + square.area(1.0) +
	       unnamed + Box<int, 2>::boxes + shapes::Shape::limit;
}
