/* What dwarf_main.c and dwarf_other.c share. Both compile as C and as C++. */
typedef struct tally {
	int count;
	enum mood {
		CALM,
		ANGRY
	} mood;
} tally_t;

extern volatile int sink;
int other_work(int limit);

static inline __attribute__((always_inline)) int twice(int value)
{
	sink = value; /* in twice */
	return value * 2;
}

static inline __attribute__((always_inline)) int bump(tally_t *tally)
{
	tally->count += twice(sink);
	return tally->count + tally->mood;
}

#ifdef __cplusplus
namespace outer
{
template <typename Item> struct Box {
	Item item;
	__attribute__((noinline)) Item open() const
	{
		return item + sink;
	}
};

class Shape
{
      public:
	enum class Side {
		LEFT,
		RIGHT
	};
	static int made;
	Side side;
	explicit Shape(int size);
	int scale(int by) const;
	int scale(double by) const;
	bool operator<(const Shape &other) const;
	int operator<<(int by) const;
};
} // namespace outer
#endif
