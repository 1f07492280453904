/* Vectors, which Clang passes in one way with NEON and in another without. */
typedef int four_ints __attribute__((vector_size(16)));

struct both {
	four_ints halves[2];
} both = {{{1, 2, 3, 4}, {5, 6, 7, 8}}};

int last_of(int extra, four_ints lanes)
{
	return lanes[3] + extra;
}

four_ints second(struct both pair)
{
	return pair.halves[1];
}

int by_address(const struct both *pair)
{
	return pair->halves[1][3];
}

int main(void)
{
	return second(both)[0] != 5;
}
