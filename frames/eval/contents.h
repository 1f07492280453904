/* The inside of a value, for this folder alone: where it is stored, and which bits are known. */
#pragma once

#include "frames/eval/evaluator.h"
#include "frames/unwind/expression.h"

enum {
	VALUE_SIZE_MAX = 1 << 20, /* a larger object is read only in parts */
};

enum storage {
	STORED_NOWHERE,
	STORED_IN_MEMORY,
	STORED_IN_PIECES, /* registers included */
	STORED_IN_CONVENIENCE,
};

/* Why bits are missing. */
enum lack {
	LACK_NONE,
	LACK_OPTIMIZED_OUT,
	LACK_NOT_SAVED,
	LACK_NOT_STORED, /* an argument that the prologue has yet to put in its place */
	LACK_UNAVAILABLE,
	LACK_SYNTHETIC, /* a pointer that was optimized out, to something that was not */
};

struct scattered {
	struct pieces pieces;
	struct thread *thread;
	size_t level;
	struct die *owner; /* of the location; null for a register */
};

struct value {
	struct type *type;
	enum storage storage;
	uint64_t address;
	uint64_t bit_offset; /* from `address`, or within the pieces or the convenience variable */
	unsigned bit_size;   /* 0 unless it is a bit-field */
	const struct scattered *scattered;
	struct convenience *convenience;
	struct value **items; /* of a braced list that has yet to be given a type */
	bool frozen;          /* part of the history */
	/* What C++ would know of it beyond its type, and chooses overloads by. */
	bool is_temporary;    /* the result of a call or a cast, or a part of one */
	bool within_const;    /* it is a part of a const object */
	bool points_to_const; /* it is the address of such a part */

	bool fetched;
	const uint8_t *bytes;   /* Null if it lacks them all; a bit-field's are widened */
	const uint8_t *missing; /* a set bit for each that it lacks; null for none */
	enum lack lack;
	const char *problem; /* why it could not be located */
	const char *doubt;
};

/* The value of `bytes`, which is borrowed. */
struct value *value_holding(struct scope *scope, struct type *type, const uint8_t *bytes);
/* Zeroed. `bytes` gets its contents, of at most VALUE_SIZE_MAX, to fill. */
struct value *value_create(struct scope *scope, struct type *type, uint8_t **bytes);
struct value *value_at(struct scope *scope, struct type *type, uint64_t address);
struct value *value_lacking(struct scope *scope, struct type *type, enum lack lack);
/* One that shows `error`, which it destroys. */
struct value *value_failing(struct scope *scope, struct type *type, struct error *error);
struct value *value_of_real(struct scope *scope, struct type *type, real number);
/* The same object, seen as a type of the same size. */
struct value *value_retyped(struct scope *scope, const struct value *value, struct type *type);

/* By its type, or as a part of a const object. */
bool value_is_const(const struct value *value);

/* The object of `type` that lies `bit_offset` into `whole`. */
struct value *value_part(struct scope *scope, const struct value *whole, struct type *type,
			 uint64_t bit_offset, unsigned bit_size);
struct value *value_element(struct scope *scope, const struct value *array, uint64_t index);

/* Of a fetched value: why some bit in these bytes is missing. */
enum lack value_lack(const struct value *value, uint64_t offset, uint64_t size);
bool value_lacks_all(const struct value *value);
/* As in "<optimized out>". */
const char *lack_name(enum lack lack);
/* The low 64 bits of an integer or pointer of this type, with its sign extended. */
uint64_t bits_of(struct type *type, const uint8_t *bytes);
/* An integer of any width as `size` bytes, cut or with its sign extended. */
uint8_t *integer_resized(struct scope *scope, struct type *type, const uint8_t *bytes, size_t size);
[[nodiscard]] struct error *value_to_real(struct scope *scope, struct value *value, real *result);

void copy_bits(uint8_t *to, uint64_t to_offset, const uint8_t *from, uint64_t from_offset,
	       uint64_t count);
/* Reads memory, noting it as a dependency. Gives how many leading bytes were read. */
size_t scope_read(struct scope *scope, uint64_t address, void *buffer, size_t size);
bool scope_read_word(struct scope *scope, uint64_t address, uint64_t *word);
/* Whether the program had memory at an unreadable address, and its dump lacks it. */
bool scope_memory_is_lost(struct scope *scope, uint64_t address);
