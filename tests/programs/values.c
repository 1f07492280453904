/* Data of every C type, and a crash to look at it from. Link it with values_other.c. */
#include <complex.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <uchar.h>
#include <unistd.h>

#define KEPT __attribute__((used))

enum colour {
	RED,
	GREEN = 5,
	BLUE,
	DARK = -2
};
enum access {
	READ = 1,
	WRITE = 2,
	EXECUTE = 4
};
typedef unsigned long length;
typedef length distance;
typedef int (*operation)(int, int);
typedef float lanes __attribute__((vector_size(16)));

struct point {
	int x, y;
};

typedef struct {
	char tag;
	double weight;
} parcel;

struct node {
	int key;
	struct node *next;
	const char *label;
	struct point corners[2];
};

struct bits {
	unsigned low : 3;
	int negative : 5;
	bool flag : 1;
	enum access access : 3;
	unsigned long long wide : 40;
	int : 0;
	short last;
};

union overlay {
	uint32_t word;
	uint8_t bytes[4];
	float real;
};

struct nested {
	int kind;
	union {
		int number;
		struct {
			short left, right;
		};
	};
	struct {
		char name[6];
		enum {
			OFF,
			ON
		} state;
	} inner;
	operation apply;
	void (*handlers[2])(void);
	int (*row)[3];
};

struct packet {
	int size;
	char data[];
};

struct __attribute__((packed)) tight {
	char first;
	int second;
	short third;
};

struct hidden;
struct never;
extern struct hidden *secret;
struct hidden *handle;
int other_touch(void);

int add(int a, int b)
{
	return a + b;
}

KEPT static void nothing(void)
{
}

char letter = 'a', newline = '\n', quote = '\'';
signed char tiny = -3;
unsigned char octet = 200;
short small = -300;
unsigned short port = 65000;
int number = 42, negative = -7, zero;
unsigned large = 4000000000U;
long word = -123456;
unsigned long long huge = 18446744073709551615ULL;
long long least = INT64_MIN;
bool truth = true;
distance far = 99;
const volatile int fixed = 12;
float single = 1.1F, not_a_number = NAN;
double twice = 2.5, third = 1.0 / 3, vast = 1e300, minute = 5e-324, endless = -INFINITY;
long double extended = 1.0L / 3;
double complex plane = 1.5 - 2.0 * I;
lanes vector = {1, 2, 3, 4.5F};
#ifdef __SIZEOF_INT128__
__int128 giant = -((__int128)1 << 100);
#endif
#if defined __x86_64__ && !defined __clang__
_Float16 half = 0.333;
_Float128 quad = 1.0F128 / 3;
#endif

enum colour colour = BLUE, odd_colour = 77;
enum access mode = READ | EXECUTE, odd_mode = WRITE | 64, no_mode;

int primes[5] = {2, 3, 5, 7, 11};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
short cube[2][2][2] = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
int runs[30] = {1, 2, [25] = 9};
int counting[300];
int table[30][30];
int enormous[1 << 19] = {1};
char buffer[16] = "hi", exact[3] = "abc", padded[64] = "ab", long_text[400];
char rows[2][4] = {"one", "tw"};
unsigned char raw[4] = {1, 0xff, 'x', 0};
const char *greeting = "hello, \"world\"\n", *empty = "", *no_text, *bad_text = (char *)1;
const char *unicode = "h\xc3\xa9llo \xe2\x82\xac", *hostile = "\033[2J\a\xff\xc2\x9b";
const char *monotone = "xaaaaaaaaaaaaaaaaaaaaaaaaay";
const char *const names[] = {"first", "second", NULL};
char *long_pointer = long_text;
wchar_t wide[] = L"wide\u20ac", wide_letter = L'w';
const char16_t *utf16 = u"six\U0001F600";
const char32_t *utf32 = U"thirty";

struct point origin, corner = {3, -4}, *corner_pointer = &corner, path[12];
parcel box = {'b', 0.25};
struct node ring = {1, &ring, "ring", {{1, 2}, {3, 4}}};
struct node list = {2, &ring, NULL, {{0}}};
struct bits bits = {5, -9, true, READ | WRITE, 0xabcdef1234, 7};
union overlay overlay = {0x3f800000};
struct nested nested = {1, {0x20001}, {"inner", ON}, add, {nothing}, grid};
struct packet packet = {3, "abc"};
struct tight tight = {'t', 0x12345678, -1};
struct never *unknown = (struct never *)&number;
int *pointer = &primes[1], **indirect = &pointer, *null;
void *anything = &number;
operation chosen = add;
KEPT static int shared_name = 1;
__thread int per_thread = 5;
__thread struct point thread_point __attribute__((aligned(64))) = {8, 9};

__attribute__((noinline)) static int crash(int count, struct point at, const char *text,
					   double ratio)
{
	KEPT static int calls = 17;
	int squares[count];
	char matrix[count][count + 1];
	int number = count * 2;
	for (int i = 0; i < count; i++) {
		squares[i] = i * i;
		memset(matrix[i], 'a' + i, count + 1);
	}
	{
		int number = 1000;
		__asm__ volatile(""
				 :
				 : "r"(squares), "r"(matrix), "r"(&number), "r"(&at)
				 : "memory");
		*(volatile int *)null = 1;
		__asm__ volatile("" : : : "memory");
	}
	return number + *text + ratio + calls++;
}

int main(int argc, char **argv)
{
	volatile int outer = 77;
	for (int i = 0; i < 300; i++)
		counting[i] = i;
	for (int i = 0; i < 900; i++)
		table[i / 30][i % 30] = i;
	for (int i = 0; i < 399; i++)
		long_text[i] = 'a' + i % 26;
	per_thread += argc;
	handle = secret;
	optind = 31;
	fflush(stdout);
	errno = EDOM;
	return crash(argc + 2, corner, greeting + other_touch(), twice) + outer + !argv;
}
