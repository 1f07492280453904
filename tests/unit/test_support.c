#include "support/cursor.h"
#include "support/text.h"
#include "support/vec.h"
#include "tests/unit/unit.h"

static void cursor_latches_its_first_failure([[maybe_unused]] void **state)
{
	static const uint8_t data[] = {0x7f, 0x80, 0x01, 0xaa};
	struct cursor cursor = cursor_over((struct bytes){data, sizeof(data)});
	assert_int_equal(cursor_sleb(&cursor), -1);
	assert_int_equal(cursor_uleb(&cursor), 128);
	assert_int_equal(cursor_u16(&cursor), 0);
	cursor_seek(&cursor, 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.failed);
}

static void escaping_keeps_utf8_and_disarms_controls([[maybe_unused]] void **state)
{
	static const char hostile[] = "é\033[2J\n\xc2\x9b\xff\"";
	AUTO_TEXT struct text text = {};
	text_add_escaped(&text, hostile, sizeof(hostile) - 1, '"');
	assert_string_equal(text.data, "é\\033[2J\\n\\302\\233\\377\\\"");
}

static void escaped_text_needs_no_more_escaping([[maybe_unused]] void **state)
{
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		uint64_t noise[] = {next_random(&seed), next_random(&seed)};
		AUTO_TEXT struct text once = {};
		AUTO_TEXT struct text twice = {};
		text_add_escaped(&once, noise, sizeof(noise), 0);
		text_add_escaped(&twice, once.data, once.length, 0);
		assert_string_equal(once.data, twice.data);
		for (size_t i = 0; i < once.length; i++)
			assert_true((uint8_t)once.data[i] >= ' ');
	}
}

static void searching_agrees_with_counting([[maybe_unused]] void **state)
{
	uint64_t seed = 2;
	AUTO_VEC VEC(uint64_t) keys = {};
	for (int round = 0; round < 200; round++) {
		VEC_PUSH(&keys, next_random(&seed) % 64);
		VEC_SORT(&keys, compare_keys);
		uint64_t key = next_random(&seed) % 64;
		size_t expected = 0;
		VEC_EACH(item, &keys)
			expected += *item <= key;
		assert_int_equal(count_up_to(keys.items, keys.count, sizeof(uint64_t), key),
				 expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cursor_latches_its_first_failure),
		cmocka_unit_test(escaping_keeps_utf8_and_disarms_controls),
		cmocka_unit_test(escaped_text_needs_no_more_escaping),
		cmocka_unit_test(searching_agrees_with_counting),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
