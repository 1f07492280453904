/* Keeps values in SVE registers, and says whether they have survived a stop. Build with -O0. */
#include <stdio.h>
#include <string.h>

enum {
	VECTOR_MAX = 256, /* bytes */
	ROOM = 4 * VECTOR_MAX,
};

/* Any function may do so: all of these are the caller's to save. */
int spoil(void)
{
	__asm__ volatile("dup z5.b, #0; dup z30.b, #0; pfalse p3.b; setffr");
	return 1;
}

#define STORE(to)                                          \
	"str z5, [" to "]; str z30, [" to ", #1, mul vl];" \
	"rdffr p4.b; str p3, [" to ", #16, mul vl]; str p4, [" to ", #17, mul vl];"

void report(int vector_bytes, int intact)
{
	printf("%d %d\n", vector_bytes, intact);
}

int main(void)
{
	static char before[ROOM], after[ROOM];
	long bytes;
	__asm__ volatile("index z5.b, #1, #1; index z30.b, #2, #3; ptrue p3.s;"
			 "ptrue p4.b, vl3; wrffr p4.b; cntb %0;" STORE(
				 "%1") ".globl held; held: nop;" STORE("%2")
			 : "=&r"(bytes)
			 : "r"(before), "r"(after)
			 : "memory");
	report((int)bytes, memcmp(before, after, ROOM) == 0);
	return 0;
}
