/* The packet codec, and the memory cache above a link. */
#include "target/maps.h"
#include "target/rsp/packet.h"
#include "target/signals.h"
#include "tests/unit/unit.h"

static struct cursor over(const struct text *text)
{
	return cursor_over((struct bytes){(uint8_t *)text->data, text->length});
}

static void test_any_bytes_survive_and_any_flip_is_noticed(void **state [[maybe_unused]])
{
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		uint8_t data[40];
		size_t size = next_random(&seed) % sizeof(data) + 1;
		for (size_t i = 0; i < size; i++)
			data[i] = (uint8_t)(next_random(&seed) % 2 ? (uint8_t)"$#}*"[i % 4]
								   : next_random(&seed));
		AUTO_TEXT struct text payload = {}, wire = {}, back = {};
		assert_int_equal(packet_add_binary(&payload, (struct bytes){data, size}, 99), size);
		packet_frame(&wire, &payload);
		struct cursor input = over(&wire);
		assert_int_equal(packet_next(&input, &back), TOKEN_PACKET);
		assert_int_equal(back.length, size);
		assert_memory_equal(back.data, data, size);

		input = over(&wire);
		input.end -= next_random(&seed) % wire.length + 1;
		assert_int_equal(packet_next(&input, &back), TOKEN_NONE);

		wire.data[1 + next_random(&seed) % payload.length] ^= 0x80;
		input = over(&wire);
		assert_int_not_equal(packet_next(&input, &back), TOKEN_PACKET);
	}
}

static enum token decode(const char *body, struct text *payload)
{
	AUTO_TEXT struct text wire = {};
	packet_frame(&wire, &(struct text){(char *)body, strlen(body), 0});
	struct cursor input = over(&wire);
	return packet_next(&input, payload);
}

static void test_runs_are_expanded_before_escapes(void **state [[maybe_unused]])
{
	AUTO_TEXT struct text payload = {};
	assert_int_equal(decode("0* }]* ", &payload), TOKEN_PACKET);
	assert_string_equal(payload.data, "0000}]]]");
	assert_int_equal(decode("* ", &payload), TOKEN_DAMAGED);
	assert_int_equal(decode("0*", &payload), TOKEN_DAMAGED);
	decode("E1", &payload);
	assert_false(packet_is_error(&payload));
	decode("E01", &payload);
	assert_true(packet_is_error(&payload));
	decode("OK", &payload);
	assert_false(packet_is_output(&payload));
}

static void test_notifications_are_no_packets(void **state [[maybe_unused]])
{
	static const char wire[] = "5% done%oocd_keepalive:00#54%Bad:sum#00+%cut:$OK#9a";
	for (size_t first = 0; first < sizeof(wire); first++) {
		AUTO_TEXT struct text tokens = {}, payload = {};
		struct cursor input = over(&(struct text){(char *)wire, first, 0});
		for (int part = 0; part < 2; part++) {
			for (enum token token; (token = packet_next(&input, &payload));)
				text_add_char(&tokens, (char)token);
			input.end = (const uint8_t *)wire + strlen(wire);
		}
		assert_string_equal(tokens.data,
				    ((char[]){TOKEN_NOTIFICATION, TOKEN_NOTIFICATION, TOKEN_ACK,
					      TOKEN_NOTIFICATION, TOKEN_PACKET, 0}));
		assert_string_equal(payload.data, "OK");
	}
}

static void test_signal_numbers(void **state [[maybe_unused]])
{
	for (int number = 0; number < SIGNAL_COUNT; number++)
		assert_int_equal(signal_from_rsp(signal_to_rsp(number)), number);
	assert_string_equal(signal_name(signal_from_rsp(30)), "SIGUSR1");
	assert_string_equal(signal_name(signal_from_rsp(45)), "SIG33");
	assert_string_equal(signal_name(signal_from_rsp(7)), "?");
}

enum {
	RAM = 0x1000,
	DEVICE = 0x4000,
	HOLE = 0x5000,
};

/* RAM, then a device, then nothing. */
struct fake {
	struct target target;
	uint8_t times_read[HOLE];
	size_t exchanges;
};

static uint8_t byte_at(uint64_t address)
{
	return (uint8_t)(address * 7 + address / 256);
}

static size_t fake_read(struct target *target, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;
	for (; done < size && address >= RAM && address + done < HOLE; done++) {
		((uint8_t *)buffer)[done] = byte_at(address + done);
		((struct fake *)target)->times_read[address + done]++;
	}
	return done;
}

static void fake_read_many(struct target *target, struct read_request *requests, size_t count)
{
	((struct fake *)target)->exchanges++;
	for (struct read_request *request = requests; request < requests + count; request++)
		request->done = fake_read(target, request->address, request->buffer, request->size);
}

static struct error *fake_layout(struct target *target [[maybe_unused]], struct layout *layout)
{
	maps_parse("1000-4000 rw-p 00000000 00:00 0\nnonsense\n"
		   "4000-5000 rw-s 40000000 00:05 4     /dev/mem\n",
		   layout);
	return nullptr;
}

static struct fake *fake_create(void)
{
	static const struct target_ops ops = {
		.read = fake_read, .read_many = fake_read_many, .read_layout = fake_layout};
	struct fake *fake = NEW(struct fake);
	target_init(&fake->target, &ops, TARGET_REMOTE, nullptr);
	assert_int_equal(target_layout(&fake->target)->mappings.count, 2);
	return fake;
}

static void test_cache_reads_ram_once_and_devices_only_when_asked(void **state [[maybe_unused]])
{
	uint64_t seed = 2;
	for (int round = 0; round < 50; round++) {
		struct fake *fake = fake_create();
		static uint8_t asked[HOLE];
		memset(asked, 0, sizeof(asked));
		for (int i = 0; i < 60; i++) {
			uint8_t buffer[700];
			uint64_t address = next_random(&seed) % (HOLE + 0x200);
			size_t size = next_random(&seed) % sizeof(buffer);
			if (i % 10 == 0)
				target_prefetch(&fake->target,
						&(struct span){address, address + 4096}, 1);
			size_t done = target_read(&fake->target, address, buffer, size);
			assert_int_equal(done, address < RAM || address > HOLE
						       ? 0
						       : MIN(size, HOLE - address));
			for (size_t at = 0; at < done; at++) {
				assert_int_equal(buffer[at], byte_at(address + at));
				asked[address + at]++;
			}
		}
		for (size_t at = RAM; at < HOLE; at++)
			assert_int_equal(fake->times_read[at],
					 at < DEVICE ? asked[at] || fake->times_read[at]
						     : asked[at]);
		target_destroy(&fake->target);
	}
}

static void test_prefetch_takes_one_exchange(void **state [[maybe_unused]])
{
	struct fake *fake = fake_create();
	struct span spans[] = {{0x3010, 0x3400}, {0x1100, 0x1200}, {0x1180, 0x1300}};
	target_prefetch(&fake->target, spans, COUNT_OF(spans));
	uint8_t buffer[0x200];
	assert_int_equal(target_read(&fake->target, 0x1100, buffer, 0x200), 0x200);
	assert_int_equal(target_read(&fake->target, 0x3020, buffer, 4), 4);
	assert_int_equal(fake->exchanges, 1);
	target_invalidate(&fake->target);
	assert_int_equal(target_read(&fake->target, 0x3020, buffer, 4), 4);
	assert_int_equal(fake->times_read[0x3020], 2);
	target_destroy(&fake->target);
}

static void test_threads_are_found_after_removals(void **state [[maybe_unused]])
{
	struct target *target = &fake_create()->target;
	for (int64_t tid = 0; tid < 10000; tid++)
		target_add_thread(target, 50000 - tid);
	for (int number = 1; number <= 10000; number += 3)
		target_remove_thread(target, target_thread_by_number(target, number));
	for (int number = 1; number <= 10000; number++) {
		struct thread *thread = target_thread_by_tid(target, 50001 - number);
		assert_ptr_equal(thread, target_thread_by_number(target, number));
		assert_int_equal(thread ? thread->number : 0, number % 3 == 1 ? 0 : number);
	}
	target_destroy(target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_bytes_survive_and_any_flip_is_noticed),
		cmocka_unit_test(test_runs_are_expanded_before_escapes),
		cmocka_unit_test(test_notifications_are_no_packets),
		cmocka_unit_test(test_signal_numbers),
		cmocka_unit_test(test_cache_reads_ram_once_and_devices_only_when_asked),
		cmocka_unit_test(test_prefetch_takes_one_exchange),
		cmocka_unit_test(test_threads_are_found_after_removals),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
