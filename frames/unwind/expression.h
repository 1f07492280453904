/* The DWARF expression machine, for unwind rules and variable locations alike. */
#pragma once

#include "frames/unwind/row.h"

enum {
	EXPRESSION_STACK_MAX = 64,
	EXPRESSION_STEPS_MAX = 10000,
	EXPRESSION_CALLS_MAX = 8, /* nested DW_OP_call */
	EXPRESSION_PIECES_MAX = 1024,
	OPERAND_BYTES_MAX = 16,
};

enum operand_class {
	OPERAND_GENERIC, /* an address-sized integer */
	OPERAND_UNSIGNED,
	OPERAND_SIGNED,
	OPERAND_FLOAT,
	OPERAND_OPAQUE, /* decimal, complex or fixed-point: it can only be moved */
};

/* An entry of the stack. One of more than 8 bytes can be moved, but not computed with. */
struct operand {
	enum operand_class class;
	uint8_t size;
	uint8_t bytes[OPERAND_BYTES_MAX]; /* little-endian; zero beyond `size` */
};

/*
 * What an expression may ask about. Any callback may be null; that, or a false result, makes the
 * value unavailable. Registers are indexes into `arch->registers`. Callbacks that evaluate further
 * expressions must bound their own recursion.
 */
struct expression_ops {
	/* Fills `arch->registers[reg].size` bytes. */
	bool (*read_register)(void *context, int reg, void *buffer);
	bool (*read_memory)(void *context, uint64_t address, void *buffer, size_t size);
	bool (*frame_base)(void *context, uint64_t *address);
	bool (*cfa)(void *context, uint64_t *address);
	/* The address of `offset` within this module's thread-local block. */
	bool (*thread_local_address)(void *context, uint64_t offset, uint64_t *address);
	/*
	 * What `reg` held on entry to the function, or with `pointee` what it pointed to. Fills
	 * OPERAND_BYTES_MAX bytes at most, which start as zeroes.
	 */
	bool (*entry_value)(void *context, int reg, bool pointee, void *buffer);
	/* The same for DW_OP_GNU_parameter_ref; the parameter's offset is within the unit. */
	bool (*parameter_value)(void *context, uint64_t unit_offset, void *buffer);
	/* The same for DW_OP_GNU_variable_value; the variable's offset is within the section. */
	bool (*variable_value)(void *context, uint64_t section_offset, void *buffer);
	/* An entry of the unit's part of .debug_addr, as stored. */
	bool (*indexed_address)(void *context, uint64_t index, uint64_t *value);
	/* The DW_ATE_ encoding and byte size of a base type, by its offset within the unit. */
	bool (*base_type)(void *context, uint64_t unit_offset, unsigned *encoding, uint64_t *size);
	/* The DW_AT_location of an entry, for DW_OP_call; empty if it has none. */
	bool (*procedure)(void *context, uint64_t offset, bool within_unit, struct bytes *code);
};

struct expression_scope {
	const struct arch *arch;
	const struct expression_ops *ops;
	void *context;
	uint64_t bias;          /* added to DW_OP_addr and DW_OP_addrx */
	uint8_t offset_size;    /* of a reference into .debug_info; 0 means 4 */
	const uint64_t *object; /* for DW_OP_push_object_address; may be null */
	const uint64_t *pushed; /* on the stack at the start; may be null */
};

enum piece_kind {
	PIECE_MISSING, /* optimized out, or computed from something unavailable */
	PIECE_MEMORY,
	PIECE_REGISTER,
	PIECE_VALUE,
	PIECE_IMPLICIT_VALUE,
	PIECE_IMPLICIT_POINTER,
};

/* Where a part of an object is. Pieces come in the order of the object's bits. */
struct piece {
	enum piece_kind kind;
	uint64_t bit_size;   /* 0 when the only piece is the whole object */
	uint64_t bit_offset; /* from the least significant bit of the place */
	union {
		uint64_t address;
		int reg;
		struct operand value;
		struct bytes implicit; /* points into the expression */
		struct {
			uint64_t section_offset; /* of the entry for the object pointed into */
			int64_t byte_offset;
		} pointer;
	};
};

struct pieces {
	const struct piece *items;
	size_t count;
};

/*
 * Evaluates a location description into at least one piece, in `arena`. What is unavailable is a
 * missing piece. Unreadable memory is ERROR_MEMORY; other errors mean a bad or unsupported code.
 */
[[nodiscard]] struct error *expression_locate(const struct expression_scope *scope,
					      struct bytes code, struct arena *arena,
					      struct pieces *pieces);
/*
 * Evaluates an expression for its value, such as a bound, a frame base or a call site's argument.
 * A register location gives the register's contents. `available` is false if it is missing.
 */
[[nodiscard]] struct error *expression_compute(const struct expression_scope *scope,
					       struct bytes code, struct operand *value,
					       bool *available);

/*
 * The register with a DWARF number, or NO_REGISTER. ARM's single-precision registers are halves
 * of the double-precision ones, so `byte_offset` says where in the register it starts.
 */
int expression_register(const struct arch *arch, uint64_t number, size_t *byte_offset);

/* The low 64 bits, with the sign extended if it has one. */
static inline uint64_t operand_integer(const struct operand *operand)
{
	uint64_t bits = load_le(operand->bytes, 8);
	bool extends = operand->class == OPERAND_SIGNED && operand->size < 8;
	return extends ? (uint64_t)sign_extend(bits, operand->size * 8) : bits;
}

struct foothold;

/* Evaluates one of a row's expressions over the callee's registers. `cfa` may be null. */
bool expression_for_rule(struct space *space, const struct row *row, const struct rule *rule,
			 const struct foothold *here, const uint64_t *cfa, uint64_t *result);
