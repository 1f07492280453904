/* The unwinding opcodes that compilers seldom write; tests/test_tables.py covers the usual ones. */
#include "unit.h"

#include "frames/unwind/exidx.h"

#define DECODES(expected, opcodes) \
	assert_decodes(expected, (struct bytes){(const uint8_t *)(opcodes), sizeof(opcodes) - 1})

static void assert_decodes(const char *expected, struct bytes opcodes)
{
	struct row row;
	const char *problem = exidx_decode(opcodes, &row);
	AUTO_TEXT struct text text = {};
	rule_format(&arch_arm, &row.cfa, &text);
	for (int reg = 0; reg < arch_arm.register_count; reg++) {
		if (!row_rule(&row, reg))
			continue;
		text_printf(&text, ", %s ", arch_arm.registers[reg].name);
		rule_format(&arch_arm, row_rule(&row, reg), &text);
	}
	assert_string_equal(problem ? problem : text.data, expected);
}

static void adjustments_and_pops(void **state [[maybe_unused]])
{
	DECODES("sp, pc lr", "\xb0\x05");
	DECODES("sp+1028, pc lr", "\xb2\x80\x01");
	DECODES("sp+16, r0 at cfa-16, r3 at cfa-12, r4 at cfa-8, pc at cfa-4", "\xb1\x09\xa8");
	DECODES("r11+4, r11 at cfa-8, pc at cfa-4", "\x9b\x40\x84\x80");
	DECODES("sp+8, lr at cfa-8, pc at cfa-4", "\x8c\x00");
	DECODES("sp+4, pc lr", "\xb4\xb5");
}

static void coprocessor_saves(void **state [[maybe_unused]])
{
	DECODES("sp+16, pc lr, d8 at cfa-16, d9 at cfa-8", "\xd1");
	DECODES("sp+20, pc lr, d8 at cfa-20, d9 at cfa-12", "\xb9");
	DECODES("sp+20, pc lr, d8 at cfa-12", "\xb3\x71");
	DECODES("sp+32, pc lr, d15 at cfa-8", "\xc8\x02\xc9\xf0");
	DECODES("sp+48, pc lr", "\xc1\xc6\x02\xc7\x05");
}

static void stack_pointer_from_memory(void **state [[maybe_unused]])
{
	DECODES("at sp+4, r4 at sp, pc at sp+8", "\x86\x01");
	DECODES("at sp, r4 at sp, sp cfa+4, pc at cfa", "\xa0\x94\x84\x00");
	DECODES("the entry loads the stack pointer from memory twice", "\x82\x00\x82\x00");
}

static void refusals(void **state [[maybe_unused]])
{
	DECODES("the entry refuses to unwind", "\x80\x00");
	DECODES("the entry has a reserved opcode", "\x9d");
	DECODES("the entry has a reserved opcode", "\xe0");
	DECODES("the entry is damaged", "\xb1\x10");
	DECODES("the entry is damaged", "\xc8\xf1");
	DECODES("the entry is damaged", "\x84");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(adjustments_and_pops),
		cmocka_unit_test(coprocessor_saves),
		cmocka_unit_test(stack_pointer_from_memory),
		cmocka_unit_test(refusals),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
