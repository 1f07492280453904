/* Numbers in the target's formats: floating point of every width, and integers of any size. */
#pragma once

#include <float.h>

#include "support/cursor.h"
#include "support/text.h"

/* The widest that the host computes with. */
#ifdef __SIZEOF_FLOAT128__
typedef __float128 real;
#define REAL_PRECISION 113
#else
typedef long double real;
#define REAL_PRECISION LDBL_MANT_DIG
#endif

enum real_format {
	REAL_HALF,
	REAL_BFLOAT,
	REAL_SINGLE,
	REAL_DOUBLE,
	REAL_X87,
	REAL_QUAD,
};

/* Whether `real` holds every number of the format. */
bool real_holds(enum real_format format);
real real_decode(enum real_format format, const uint8_t *bytes);
/* Rounds to nearest. Padding is left as it is. */
void real_encode(enum real_format format, real number, uint8_t *bytes);
/* With as many digits as tell it from its neighbours, on any host. */
void real_format_bytes(enum real_format format, const uint8_t *bytes, struct text *text);
/* A decimal floating-point number of 4, 8 or 16 bytes, in the binary integer encoding. */
void decimal_format_bytes(struct bytes bytes, struct text *text);

enum {
	INTEGER_BYTES_MAX = 512,
};

/* A little-endian integer in base 2, 8, 10 or 16, without a prefix. */
void integer_format_bytes(struct bytes bytes, bool is_signed, unsigned base, struct text *text);
