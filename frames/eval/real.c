#include "frames/eval/real.h"

#include "support/vec.h"

#include <math.h>

static const struct layout_of_real {
	int exponent_bits, fraction_bits; /* as stored */
	int precision, digits;
} layouts[] = {
	[REAL_HALF] = {5, 10, 11, 5},   [REAL_BFLOAT] = {8, 7, 8, 4},
	[REAL_SINGLE] = {8, 23, 24, 9}, [REAL_DOUBLE] = {11, 52, 53, 17},
	[REAL_X87] = {15, 64, 64, 21},  [REAL_QUAD] = {15, 112, 113, 36},
};

/* A finite number is significand * 2^exponent. */
struct unpacked {
	bool negative, finite;
	bool invalid; /* an x87 pattern that the processor refuses */
	uint8_t significand[16];
	int exponent;
};

static bool bit_at(const uint8_t *bytes, int bit)
{
	return bytes[bit / 8] >> (bit % 8) & 1;
}

static void set_bit(uint8_t *bytes, unsigned bit, bool on)
{
	bytes[bit / 8] = (uint8_t)((bytes[bit / 8] & ~(1U << bit % 8)) | (unsigned)on << bit % 8);
}

static int bias_of(const struct layout_of_real *layout)
{
	return (1 << layout->exponent_bits) / 2 - 1;
}

static struct unpacked unpack(enum real_format format, const uint8_t *bytes)
{
	const struct layout_of_real *layout = &layouts[format];
	struct unpacked number = {};
	int biased = 0;
	for (int i = 0; i < layout->precision - 1; i++)
		set_bit(number.significand, i, bit_at(bytes, i));
	for (int i = 0; i < layout->exponent_bits; i++)
		biased |= bit_at(bytes, layout->fraction_bits + i) << i;
	number.negative = bit_at(bytes, layout->fraction_bits + layout->exponent_bits);
	number.finite = biased != 2 * bias_of(layout) + 1;
	bool leading = format == REAL_X87 ? bit_at(bytes, 63) : biased != 0;
	number.invalid = biased && !leading;
	set_bit(number.significand, layout->precision - 1, leading && number.finite);
	number.exponent = MAX(biased, 1) - bias_of(layout) - (layout->precision - 1);
	return number;
}

bool real_holds(enum real_format format)
{
	return layouts[format].precision <= REAL_PRECISION;
}

/* ldexp, which the C library need not have for `real`. */
static real scaled(real number, int exponent)
{
	for (; exponent > 512; exponent -= 512)
		number *= 0x1p512;
	for (; exponent < -512; exponent += 512)
		number *= 0x1p-512;
	return number * ldexp(1, exponent);
}

real real_decode(enum real_format format, const uint8_t *bytes)
{
	struct unpacked number = unpack(format, bytes);
	real size = (real)load_le(number.significand + 8, 8) * 0x1p64 +
		    (real)load_le(number.significand, 8);
	if (number.invalid || !number.finite)
		size = number.invalid || size != 0 ? NAN : INFINITY;
	else
		size = scaled(size, number.exponent);
	return number.negative ? -size : size;
}

/* The exponent of the leading bit of a finite, positive number. */
static int magnitude_of(real number)
{
	int exponent = 0;
	for (; number >= 0x1p512; exponent += 512)
		number *= 0x1p-512;
	for (; number < 0x1p-512; exponent -= 512)
		number *= 0x1p512;
	int estimate = ilogb((double)number); /* rounding may have carried */
	return exponent + estimate - (number < ldexp(1, estimate));
}

/* Fills the significand of a finite, positive number, and gives its biased exponent. */
static int round_to(const struct layout_of_real *layout, real number, uint8_t significand[17])
{
	int exponent = MAX(magnitude_of(number), 1 - bias_of(layout));
	real whole = scaled(number, layout->precision - 1 - exponent);
	uint64_t high = (uint64_t)(whole * 0x1p-64);
	whole -= (real)high * 0x1p64;
	uint64_t low = (uint64_t)whole;
	real rest = whole - (real)low;
	if (rest > 0.5 || (rest == 0.5 && (low & 1)))
		high += ++low == 0;
	store_le(significand, 8, low);
	store_le(significand + 8, 8, high);
	if (bit_at(significand, layout->precision)) {
		set_bit(significand, layout->precision - 1, true);
		exponent++;
	}
	return bit_at(significand, layout->precision - 1) ? exponent + bias_of(layout) : 0;
}

void real_encode(enum real_format format, real number, uint8_t *bytes)
{
	const struct layout_of_real *layout = &layouts[format];
	uint8_t significand[17] = {};
	bool negative = signbit((double)number);
	real size = negative ? -number : number;
	int all_ones = 2 * bias_of(layout) + 1, biased = 0;
	if (size != 0)
		biased = size < INFINITY ? round_to(layout, size, significand) : all_ones;
	if (biased >= all_ones) {
		biased = all_ones;
		memset(significand, 0, sizeof(significand));
		set_bit(significand, layout->precision - 1, true);
		set_bit(significand, layout->precision - 2, isnan((double)number));
	}
	for (int i = 0; i < layout->fraction_bits; i++)
		set_bit(bytes, i, bit_at(significand, i));
	for (int i = 0; i < layout->exponent_bits; i++)
		set_bit(bytes, layout->fraction_bits + i, biased >> i & 1);
	set_bit(bytes, layout->fraction_bits + layout->exponent_bits, negative);
}

void integer_format_bytes(struct bytes bytes, bool is_signed, unsigned base, struct text *text)
{
	uint8_t rest[INTEGER_BYTES_MAX];
	size_t size = MIN(bytes.size, sizeof(rest));
	bool negative = is_signed && size && bytes.data[size - 1] >> 7;
	unsigned carry = negative;
	for (size_t i = 0; i < size; i++, carry >>= 8) {
		carry += negative ? (uint8_t)~bytes.data[i] : bytes.data[i];
		rest[i] = (uint8_t)carry;
	}
	char digits[sizeof(rest) * 8 + 1], *end = digits + sizeof(digits), *start = end;
	do {
		unsigned remainder = 0;
		for (size_t i = size; i--; remainder %= base) {
			remainder = remainder << 8 | rest[i];
			rest[i] = (uint8_t)(remainder / base);
		}
		*--start = "0123456789abcdef"[remainder];
		while (size && !rest[size - 1])
			size--;
	} while (size);
	if (negative)
		*--start = '-';
	text_append(text, start, end - start);
}

enum {
	LIMB = 1000000000
};

typedef VEC(uint32_t) limbs;

static void multiply_add(limbs *number, uint32_t factor, uint64_t carry)
{
	VEC_EACH(limb, number) {
		carry += (uint64_t)*limb * factor;
		*limb = carry % LIMB;
		carry /= LIMB;
	}
	for (; carry; carry /= LIMB)
		VEC_PUSH(number, carry % LIMB);
}

/* Adds every digit of a number that is not zero, and gives the power of ten of the first. */
static int exact_digits(const struct unpacked *number, struct text *digits)
{
	AUTO_VEC limbs whole = {};
	for (size_t i = sizeof(number->significand); i--;)
		multiply_add(&whole, 256, number->significand[i]);
	/* Dividing by two is multiplying by five and moving the point. */
	for (int left = abs(number->exponent); left > 0; left -= 12)
		multiply_add(&whole, (uint32_t)pow(number->exponent < 0 ? 5 : 2, MIN(left, 12)), 0);
	for (size_t i = whole.count; i--;)
		text_printf(digits, "%0*u", digits->length ? 9 : 1, whole.items[i]);
	return (int)digits->length - 1 + MIN(number->exponent, 0);
}

/* Rounds to nearest or even and drops trailing zeroes; true if that carried into a new digit. */
static bool round_digits(struct text *digits, size_t count)
{
	char *at = digits->data;
	bool up = digits->length > count && at[count] >= '5';
	if (up && at[count] == '5' && count + 1 + strspn(at + count + 1, "0") == digits->length)
		up = at[count - 1] & 1;
	count = MIN(count, digits->length);
	while (count && at[count - 1] == (up ? '9' : '0'))
		count--;
	if (!count)
		at[0] = '1';
	else
		at[count - 1] = (char)(at[count - 1] + up);
	text_truncate(digits, MAX(count, 1));
	return !count;
}

/* As printf's %g, which stops at the host's widest type. */
static void format_finite(const struct unpacked *number, int count, struct text *text)
{
	AUTO_TEXT struct text digits = {};
	int power = exact_digits(number, &digits);
	power += round_digits(&digits, count);
	int length = (int)digits.length;
	if (power < -4 || power >= count) {
		text_printf(text, "%c%s%se%+03d", digits.data[0], length > 1 ? "." : "",
			    digits.data + 1, power);
	} else if (power < 0) {
		text_printf(text, "%.*s%s", 1 - power, "0.000", digits.data);
	} else {
		for (int i = 0; i < MAX(length, power + 1); i++) {
			if (i == power + 1)
				text_add_char(text, '.');
			text_add_char(text, i < length ? digits.data[i] : '0');
		}
	}
}

void real_format_bytes(enum real_format format, const uint8_t *bytes, struct text *text)
{
	struct unpacked number = unpack(format, bytes);
	bool empty = !load_le(number.significand, 8) && !load_le(number.significand + 8, 8);
	if (number.invalid) {
		text_add(text, "<invalid float value>");
		return;
	}
	if (number.negative)
		text_add_char(text, '-');
	if (empty) {
		text_add(text, number.finite ? "0" : "inf");
	} else if (number.finite) {
		format_finite(&number, layouts[format].digits, text);
	} else {
		set_bit(number.significand, 63,
			format == REAL_X87 || bit_at(number.significand, 63));
		text_add(text, "nan(0x");
		integer_format_bytes((struct bytes){number.significand, 16}, false, 16, text);
		text_add_char(text, ')');
	}
}

/* As IEEE 754 spells it, so that 1.50 and 1.5 stay apart. */
static void format_decimal(const struct text *digits, int exponent, struct text *text)
{
	int whole = (int)digits->length + exponent;
	if (exponent > 0 || whole < -5)
		text_printf(text, "%c%s%sE%+d", digits->data[0], digits->length > 1 ? "." : "",
			    digits->data + 1, whole - 1);
	else if (whole > 0)
		text_printf(text, "%.*s%s%s", whole, digits->data, exponent ? "." : "",
			    digits->data + whole);
	else
		text_printf(text, "%.*s%s", 2 - whole, "0.00000", digits->data);
}

void decimal_format_bytes(struct bytes bytes, struct text *text)
{
	static const struct {
		int exponent_bits, bias;
		size_t digits;
	} decimals[] = {{8, 101, 7}, {10, 398, 16}, {14, 6176, 34}};
	typeof(*decimals) layout = decimals[bytes.size / 8];
	uint8_t top = bytes.data[bytes.size - 1], coefficient[16] = {};
	text_add(text, top & 0x80 ? "-" : "");
	if ((top & 0x78) == 0x78) {
		text_add(text, top & 4 ? "NaN" : "Infinity");
		return;
	}
	/* Two set bits move the exponent down, and stand for a coefficient that starts with 100. */
	bool large = (top & 0x60) == 0x60;
	int stored = (int)bytes.size * 8 - 1 - layout.exponent_bits - 2 * large, biased = 0;
	for (int i = 0; i < stored; i++)
		set_bit(coefficient, i, bit_at(bytes.data, i));
	set_bit(coefficient, stored + 2, large);
	for (int i = 0; i < layout.exponent_bits; i++)
		biased |= bit_at(bytes.data, stored + i) << i;
	AUTO_TEXT struct text digits = {};
	integer_format_bytes((struct bytes){coefficient, sizeof(coefficient)}, false, 10, &digits);
	if (digits.length > layout.digits) { /* the standard reads these as zero */
		text_truncate(&digits, 1);
		digits.data[0] = '0';
	}
	format_decimal(&digits, biased - layout.bias, text);
}
