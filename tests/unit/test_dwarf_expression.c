#include "unit.h"

#include "frames/unwind/expression.h"

#include <libdwarf/dwarf.h>

#define CODE(...) \
	((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

enum {
	TYPE_INT = 1,
	TYPE_UNSIGNED_CHAR,
	TYPE_DOUBLE,
	TYPE_WIDE,
	TYPE_LONG_DOUBLE = 6,
	LOST_REGISTER = 5,
};

/* Register N holds bytes of value N + 1, counting up; each byte of memory, its own address. */
static bool read_register(void *context, int reg, void *buffer)
{
	for (int i = 0; i < ((const struct arch *)context)->registers[reg].size; i++)
		((uint8_t *)buffer)[i] = (uint8_t)(reg + 1 + i);
	return reg != LOST_REGISTER;
}

static bool read_memory(void *context [[maybe_unused]], uint64_t address, void *buffer, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)buffer)[i] = (uint8_t)(address + i);
	return address < 0x100;
}

static bool frame_base(void *context [[maybe_unused]], uint64_t *address)
{
	*address = 0x80;
	return true;
}

static bool thread_local_address(void *context [[maybe_unused]], uint64_t offset, uint64_t *address)
{
	*address = 0x7000 + offset;
	return true;
}

static bool entry_value(void *context [[maybe_unused]], int reg, bool pointee, void *buffer)
{
	store_le(buffer, 4, pointee ? 0x1234 : 100 + reg);
	return reg != LOST_REGISTER;
}

static bool base_type(void *context [[maybe_unused]], uint64_t offset, unsigned *encoding,
		      uint64_t *size)
{
	static const uint8_t types[][2] = {[TYPE_INT] = {DW_ATE_signed, 4},
					   [TYPE_UNSIGNED_CHAR] = {DW_ATE_unsigned_char, 1},
					   [TYPE_DOUBLE] = {DW_ATE_float, 8},
					   [TYPE_WIDE] = {DW_ATE_signed, 16},
					   [TYPE_LONG_DOUBLE] = {DW_ATE_float, 16}};
	if (offset >= COUNT_OF(types))
		return false;
	*encoding = types[offset][0];
	*size = types[offset][1];
	return true;
}

static bool procedure(void *context [[maybe_unused]], uint64_t offset,
		      bool within_unit [[maybe_unused]], struct bytes *code)
{
	static const uint8_t doubles[] = {DW_OP_dup, DW_OP_plus}, recurses[] = {DW_OP_call2, 0, 0};
	*code = offset ? (struct bytes){doubles, 2} : (struct bytes){recurses, 3};
	return true;
}

static struct expression_scope scope_for(const struct arch *arch)
{
	static const struct expression_ops ops = {.read_register = read_register,
						  .read_memory = read_memory,
						  .frame_base = frame_base,
						  .thread_local_address = thread_local_address,
						  .entry_value = entry_value,
						  .base_type = base_type,
						  .procedure = procedure};
	return (struct expression_scope){
		.arch = arch, .ops = &ops, .context = (void *)arch, .bias = 0x1000};
}

static uint64_t on_arm(struct bytes code)
{
	struct expression_scope scope = scope_for(&arch_arm);
	struct operand value;
	bool available;
	assert_null(expression_compute(&scope, code, &value, &available));
	assert_true(available);
	return operand_integer(&value);
}

static void assert_fails(struct bytes code, const char *reason)
{
	struct expression_scope scope = scope_for(&arch_x86_64);
	AUTO_ARENA struct arena arena = {};
	struct pieces pieces;
	struct error *error = expression_locate(&scope, code, &arena, &pieces);
	assert_true(error && strstr(error->message, reason));
	error_destroy(error);
}

static void arithmetic_has_the_targets_width(void **state [[maybe_unused]])
{
	assert_int_equal(on_arm(CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_minus)), UINT32_MAX);
	assert_int_equal(on_arm(CODE(DW_OP_const1s, 0xf8, DW_OP_lit2, DW_OP_div)), 0xfffffffc);
	assert_int_equal(on_arm(CODE(DW_OP_const1s, 0xff, DW_OP_lit10, DW_OP_mod)), 5);
	assert_int_equal(on_arm(CODE(DW_OP_const1s, 0xf0, DW_OP_lit4, DW_OP_shr)), 0x0fffffff);
	assert_int_equal(on_arm(CODE(DW_OP_const1s, 0xf0, DW_OP_lit4, DW_OP_shra)), UINT32_MAX);
	assert_int_equal(on_arm(CODE(DW_OP_const1s, 0xff, DW_OP_lit0, DW_OP_lt)), 1);
	assert_int_equal(on_arm(CODE(DW_OP_consts, 0x7b, DW_OP_abs, DW_OP_plus_uconst, 2)), 7);
}

static void stack_and_control_operations(void **state [[maybe_unused]])
{
	assert_int_equal(on_arm(CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot)), 2);
	assert_int_equal(on_arm(CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2)),
			 3);
	assert_int_equal(on_arm(CODE(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus)), 4);
	assert_int_equal(on_arm(CODE(DW_OP_lit4, DW_OP_call2, 1, 0)), 8);
	/* Doubles the first entry as many times as the second says. */
	assert_int_equal(
		on_arm(CODE(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_dup, DW_OP_plus, DW_OP_swap,
			    DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xf6, 0xff, DW_OP_drop)),
		32);
}

static void asks_its_scope(void **state [[maybe_unused]])
{
	assert_int_equal(on_arm(CODE(DW_OP_breg0, 0x7f)), 0x04030200);
	assert_int_equal(on_arm(CODE(DW_OP_fbreg, 0x70, DW_OP_deref_size, 2)), 0x7170);
	assert_int_equal(on_arm(CODE(DW_OP_addr, 8, 0, 0, 0)), 0x1008);
	assert_int_equal(on_arm(CODE(DW_OP_addr, 8, 0, 0, 0, DW_OP_GNU_push_tls_address)), 0x7008);
	assert_int_equal(on_arm(CODE(DW_OP_GNU_entry_value, 1, DW_OP_reg2, DW_OP_stack_value)),
			 102);
	assert_int_equal(on_arm(CODE(DW_OP_entry_value, 4, DW_OP_breg1, 0, DW_OP_deref_size, 1)),
			 0x34);
}

static void typed_values(void **state [[maybe_unused]])
{
	assert_int_equal(on_arm(CODE(DW_OP_const2u, 0x34, 0x12, DW_OP_convert, TYPE_UNSIGNED_CHAR)),
			 0x34);
	assert_int_equal(on_arm(CODE(DW_OP_const1s, 0xfe, DW_OP_convert, TYPE_INT, DW_OP_convert,
				     TYPE_WIDE, DW_OP_convert, TYPE_INT)),
			 -2);
	/* (int)(7 / 2.0 * 2.0) */
	assert_int_equal(on_arm(CODE(DW_OP_const_type, TYPE_DOUBLE, 8, 0, 0, 0, 0, 0, 0, 0, 0x40,
				     DW_OP_lit7, DW_OP_convert, TYPE_DOUBLE, DW_OP_over, DW_OP_div,
				     DW_OP_mul, DW_OP_convert, TYPE_INT)),
			 7);
	/* s1 is the upper half of d0. */
	assert_int_equal(on_arm(CODE(DW_OP_regval_type, 65, TYPE_UNSIGNED_CHAR)), ARM_D0 + 1 + 4);
}

static void types_are_respected(void **state [[maybe_unused]])
{
	assert_int_equal(on_arm(CODE(DW_OP_const_type, TYPE_UNSIGNED_CHAR, 1, 0xfe, DW_OP_abs)), 2);
	assert_int_equal(on_arm(CODE(DW_OP_regval_type, 0, TYPE_DOUBLE)), 0x0504030204030201);
	/* Only the upper half is not zero. */
	assert_int_equal(on_arm(CODE(DW_OP_lit1, DW_OP_const_type, TYPE_WIDE, 16, 0, 0, 0, 0, 0, 0,
				     0, 0, 1, 0, 0, 0, 0, 0, 0, 0, DW_OP_bra, 1, 0, DW_OP_lit2)),
			 1);
	assert_fails(CODE(DW_OP_regval_type, 17, TYPE_LONG_DOUBLE, DW_OP_convert, TYPE_LONG_DOUBLE),
		     "not supported");
}

static void what_cannot_be_known_is_missing(void **state [[maybe_unused]])
{
	const struct bytes codes[] = {
		CODE(DW_OP_regval_type, LOST_REGISTER - 1, TYPE_DOUBLE),
		CODE(DW_OP_entry_value, 3, DW_OP_regval_type, 0, TYPE_DOUBLE),
		/* Its code calls by an offset in a unit that is not the scope's. */
		CODE(DW_OP_call_ref, 0, 0, 0, 0),
	};
	for (size_t i = 0; i < COUNT_OF(codes); i++) {
		struct expression_scope scope = scope_for(&arch_arm);
		struct operand value;
		bool available;
		assert_null(expression_compute(&scope, codes[i], &value, &available));
		assert_false(available);
	}
}

static void pieces_survive_a_missing_one(void **state [[maybe_unused]])
{
	struct expression_scope scope = scope_for(&arch_arm);
	AUTO_ARENA struct arena arena = {};
	struct pieces pieces;
	struct bytes code = CODE(
		DW_OP_regx, 65, DW_OP_piece, 4, DW_OP_breg0 + LOST_REGISTER, 0, DW_OP_deref,
		DW_OP_stack_value, DW_OP_piece, 4, DW_OP_piece, 1, DW_OP_fbreg, 4, DW_OP_bit_piece,
		5, 3, DW_OP_lit9, DW_OP_stack_value, DW_OP_piece, 2, DW_OP_implicit_value, 1, 42,
		DW_OP_piece, 1, DW_OP_implicit_pointer, 9, 0, 0, 0, 0x7e, DW_OP_piece, 4);
	assert_null(expression_locate(&scope, code, &arena, &pieces));
	static const uint8_t expected[][3] = {
		{PIECE_REGISTER, 32, 32},       {PIECE_MISSING, 32, 0},
		{PIECE_MISSING, 8, 0},          {PIECE_MEMORY, 5, 3},
		{PIECE_VALUE, 16, 0},           {PIECE_IMPLICIT_VALUE, 8, 0},
		{PIECE_IMPLICIT_POINTER, 32, 0}};
	assert_int_equal(pieces.count, COUNT_OF(expected));
	for (size_t i = 0; i < pieces.count; i++) {
		assert_int_equal(pieces.items[i].kind, expected[i][0]);
		assert_int_equal(pieces.items[i].bit_size, expected[i][1]);
		assert_int_equal(pieces.items[i].bit_offset, expected[i][2]);
	}
	assert_int_equal(pieces.items[0].reg, ARM_D0);
	assert_int_equal(pieces.items[3].address, 0x84);
	assert_int_equal(operand_integer(&pieces.items[4].value), 9);
	assert_int_equal(pieces.items[5].implicit.data[0], 42);
	assert_int_equal(pieces.items[6].pointer.byte_offset, -2);
}

static void bad_code_is_an_error(void **state [[maybe_unused]])
{
	assert_fails(CODE(DW_OP_skip, 0xfd, 0xff), "runs too long");
	assert_fails(CODE(DW_OP_lit0, DW_OP_skip, 0xfc, 0xff), "overflows");
	assert_fails(CODE(DW_OP_lit0, DW_OP_plus), "underflows");
	assert_fails(CODE(DW_OP_skip, 9, 0), "out of bounds");
	assert_fails(CODE(DW_OP_call2, 0, 0), "nest too deeply");
	assert_fails(CODE(DW_OP_lit1, DW_OP_lit0, DW_OP_mod), "division by zero");
	assert_fails(CODE(DW_OP_const4u, 1), "cut short");
	assert_fails(CODE(DW_OP_const2u, 0, 1, DW_OP_deref), "memory at address 0x100");
}

static void random_code_ends_with_pieces_or_an_error(void **state [[maybe_unused]])
{
	uint64_t seed = 1;
	unsigned successes = 0;
	for (int round = 0; round < 30000; round++) {
		struct expression_scope scope = scope_for(round % 2 ? &arch_arm : &arch_aarch64);
		AUTO_ARENA struct arena arena = {};
		uint8_t code[12] = {DW_OP_breg1, 0, DW_OP_const1s, 0xff};
		size_t size = 5 + next_random(&seed) % 8;
		for (size_t i = 4; i < size; i++)
			code[i] = (uint8_t)(next_random(&seed) % (i % 2 ? 6 : 256));
		struct pieces pieces;
		if (succeeded(expression_locate(&scope, (struct bytes){code, size}, &arena,
						&pieces))) {
			assert_true(pieces.count > 0);
			successes++;
		}
	}
	assert_true(successes > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic_has_the_targets_width),
		cmocka_unit_test(stack_and_control_operations),
		cmocka_unit_test(asks_its_scope),
		cmocka_unit_test(typed_values),
		cmocka_unit_test(types_are_respected),
		cmocka_unit_test(what_cannot_be_known_is_missing),
		cmocka_unit_test(pieces_survive_a_missing_one),
		cmocka_unit_test(bad_code_is_an_error),
		cmocka_unit_test(random_code_ends_with_pieces_or_an_error),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
