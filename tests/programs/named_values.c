/* Every parameter is named after the value that it always has, so any stop can be checked. */

#define APART __attribute__((noinline))

struct pair {
	int v81, v82;
};

volatile int zero, sink;

APART int leaf(int v1, int v2)
{
	return v1 * 3 - v2 + zero;
}

APART double reals(double v10, float v11, int v12)
{
	sink = leaf(zero + 1, 2);
	return v10 * v11 + v12;
}

static inline int inlined(int v20, long long v21)
{
	sink = leaf(1, zero + 2);
	return v20 + (int)v21;
}

APART int many(int v30, int v31, char v32, long v33, int v34, short v35, int v36, int v37, int v38,
	       long long v39)
{
	sink = inlined(v30 - 10, v39 - 18);
	sink = (int)reals(v31 - 21, 11, v32 - 20);
	return v33 + v34 + v35 + v36 + v37 + v38;
}

APART int tail(int v40, int v41)
{
	sink = v41;
	return leaf(v40 - 39, v41 - 39);
}

APART int sized(int v50, int v51)
{
	volatile char room[v50];
	room[1] = (char)tail(v51 - 11, v50 - 9);
	return room[1] + v51;
}

APART int aligned(int v60, struct pair both, int v61)
{
	volatile int room[64] __attribute__((aligned(64)));
	room[3] = sized(v60 - 10, both.v81 - 30);
	return room[3] + v61 + both.v82;
}

APART __attribute__((noreturn)) void leave(int v70, int v71)
{
	sink = leaf(v70 - 69, v71 - 69);
	sink = leaf(1, 2) + v70;
	for (;;)
		*(volatile int *)(long)zero = 0;
}

APART int outer(int v90, int v91)
{
	int z = zero;
	sink = many(z + 30, z + 31, 32, z + 33, 34, z + 35, z + 36, 37, z + 38, z + 39);
	sink = aligned(z + 60, (struct pair){z + 81, 82}, z + 61);
	if (v90 == 90)
		leave(z + 70, z + 71);
	return v90 + v91;
}

int main(void)
{
	sink = outer(zero + 90, zero + 91);
	return 0;
}
