/* The types that C23 added, for compilers that have them. */
#include <stddef.h>
#include <string.h>

_BitInt(17) narrow = -5, padded;
unsigned _BitInt(3) tiny = 6;
_BitInt(8) octet = 65;
_BitInt(65) wide = -12345678901234567890WB;
unsigned _BitInt(200) vast = (unsigned _BitInt(200))1 << 199;
struct {
	_BitInt(9) low : 5;
	unsigned _BitInt(200) high : 140;
} fields = {-3, (unsigned _BitInt(200))1 << 139};
nullptr_t nothing;
enum small : unsigned char {
	FIRST = 200,
	SECOND
} small = SECOND;
float _Complex plane = 1;
#ifndef __clang__
struct [[gnu::scalar_storage_order("big-endian")]] {
	int length;
} packet = {1};
_Decimal32 decimals[] = {1.50DF, 9999999.DF, -0.000001DF, 1E-7DF, __builtin_infd32()};
_Decimal64 price = -1.25DD;
_Decimal128 fortune = 1234567890123456789012345678901234E10DL;

_Decimal64 total(int count, _Decimal32 each, double ignored, _Decimal64 extra)
{
	return count * each + extra;
}

_Decimal128 doubled(_Decimal128 amount)
{
	return amount + amount;
}
#else
typedef float three_floats __attribute__((ext_vector_type(3)));
struct {
	three_floats rows[2];
} matrix = {{{1, 2, 3}, {4, 5, 6}}};

three_floats scaled(three_floats row, float by)
{
	return row * by;
}
#endif
int *volatile nowhere;
volatile int sink = 9;

[[gnu::noinline]] int crash(int count, nullptr_t none, long a, long b, _BitInt(100) halves)
{
	constexpr int limit = 7;
	{
		volatile int over = 5;
		sink = over;
	}
	int items[count];
	for (int i = 0; i < count; i++)
		items[i] = i;
	for (volatile int i = 40; i < 41; i++) {
		__asm__ volatile("" : : "r"(items) : "memory", "r8", "r9");
		*nowhere = 1;
	}
	return limit + (none == nullptr) + (int)(a + b + halves);
}

int main()
{
	memset(&padded, 0x55, sizeof(padded));
	return crash(sink, nullptr, sink, sink, -sink) + 1;
}
