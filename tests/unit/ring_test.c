/* Ring records, from bytes laid out by hand after perf_event_open(2). */
#include "record/kernel/ring.h"
#include "tests/unit/unit.h"

enum { RING_WORDS = 32, TIME = 123456789 };

struct made_up {
	struct perf_event_mmap_page page;
	uint64_t data[RING_WORDS];
	struct ring ring;
	struct ring_cursor cursor;
};

static void made_up_clear(struct made_up *made_up)
{
	ring_cursor_clear(&made_up->cursor);
}

static void start_at(struct made_up *made_up, uint64_t word)
{
	made_up->ring = (struct ring){ &made_up->page, made_up->data, sizeof(made_up->data) };
	made_up->page.data_head = made_up->page.data_tail = 8 * word;
}

static uint64_t pair(uint32_t first, uint32_t second)
{
	uint64_t word;
	memcpy(&word, (uint32_t[]){ first, second }, sizeof(word));
	return word;
}

static void put_word(struct made_up *made_up, uint64_t word)
{
	made_up->data[made_up->page.data_head / 8 % RING_WORDS] = word;
	made_up->page.data_head += 8;
}

static void put_header(struct made_up *made_up, uint32_t type, uint16_t misc, size_t size)
{
	uint64_t word;
	memcpy(&word, &(struct perf_event_header){ type, misc, (uint16_t)size }, sizeof(word));
	put_word(made_up, word);
}

static void put_record(struct made_up *made_up, uint32_t type, uint16_t misc, const uint64_t *body,
		       size_t size)
{
	put_header(made_up, type, misc, 8 + size);
	for (size_t i = 0; i < size / 8; i++)
		put_word(made_up, body[i]);
}
#define PUT(made_up, type, misc, ...)                                                              \
	put_record(made_up, type, misc, (uint64_t[]){ __VA_ARGS__ },                               \
		   sizeof((uint64_t[]){ __VA_ARGS__ }))

/* Takes the ring's only record out of it. */
static struct ring_record take(struct made_up *made_up, enum ring_record_type type)
{
	struct ring_record record, none;
	ring_open_cursor(&made_up->ring, &made_up->cursor);
	assert_int_equal(ring_next(&made_up->cursor, &record), RING_STEP_RECORD);
	assert_int_equal(ring_next(&made_up->cursor, &none), RING_STEP_END);
	ring_release(&made_up->ring, made_up->cursor.position);
	assert_int_equal(record.type, type);
	assert_int_equal(record.time_ns, TIME);
	return record;
}

static void check_tasks(struct made_up *made_up)
{
	PUT(made_up, PERF_RECORD_FORK, 0, pair(10, 20), pair(11, 21), TIME - 1, pair(20, 21), TIME);
	struct ring_record record = take(made_up, RING_FORK);
	assert_int_equal(record.pid, 10);
	assert_int_equal(record.tid, 11);
	assert_int_equal(record.fork.parent_tid, 21);

	/* Without sample_id_all. */
	PUT(made_up, PERF_RECORD_EXIT, 0, pair(10, 20), pair(11, 21), TIME);
	assert_int_equal(take(made_up, RING_EXIT).tid, 11);
}

static void check_names(struct made_up *made_up)
{
	uint64_t name[2];
	memcpy(name, "fifteen letters", sizeof(name));
	PUT(made_up, PERF_RECORD_COMM, 0, pair(10, 11), name[0], name[1], pair(10, 11), TIME);
	struct ring_record record = take(made_up, RING_COMM);
	assert_string_equal(record.comm.name, "fifteen letters");
	assert_int_equal(record.tid, 11);
	assert_false(record.comm.is_exec);

	memcpy(name, "seven77", sizeof(name[0]));
	PUT(made_up, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, pair(10, 10), name[0],
	    pair(10, 10), TIME);
	record = take(made_up, RING_COMM);
	assert_string_equal(record.comm.name, "seven77");
	assert_true(record.comm.is_exec);
}

static void check_reads(struct made_up *made_up)
{
	for (int reads_group = 0; reads_group < 2; reads_group++) {
		made_up->ring.reads_group = reads_group;
		if (reads_group)
			PUT(made_up, PERF_RECORD_READ, 0, pair(10, 11), 2, 50, 40, 7, 999, TIME);
		else
			PUT(made_up, PERF_RECORD_READ, 0, pair(10, 11), 7, 50, 40, TIME);
		struct ring_record record = take(made_up, RING_READ);
		assert_int_equal(record.tid, 11);
		assert_int_equal(record.read.val, 7);
		assert_int_equal(record.read.ena, 50);
		assert_int_equal(record.read.run, 40);
	}
	PUT(made_up, PERF_RECORD_SAMPLE, 0, pair(10, 11), TIME, 2, 50, 40, 7, 8);
	struct ring_record record = take(made_up, RING_SAMPLE);
	const uint64_t values[] = { 50, 40, 7, 8 };
	assert_int_equal(record.tid, 11);
	assert_int_equal(record.sample.members, 2);
	assert_memory_equal(record.sample.values, values, sizeof(values));
}

static void check_the_rest(struct made_up *made_up)
{
	PUT(made_up, PERF_RECORD_LOST, 0, 999, 42, TIME);
	assert_int_equal(take(made_up, RING_LOST).lost.count, 42);
	PUT(made_up, PERF_RECORD_THROTTLE, 0, TIME - 1, 999, 999, pair(10, 11), TIME);
	take(made_up, RING_THROTTLE);
	PUT(made_up, PERF_RECORD_UNTHROTTLE, 0, TIME - 1, 999, 999, pair(10, 11), TIME);
	take(made_up, RING_OTHER);
}

static void each_record_is_decoded_wherever_it_meets_the_end_of_the_ring(void **state UNUSED)
{
	for (uint64_t word = 0; word < RING_WORDS; word++) {
		SCOPED(made_up) made_up = { 0 };
		start_at(&made_up, word);
		check_tasks(&made_up);
		check_names(&made_up);
		check_reads(&made_up);
		check_the_rest(&made_up);
	}
}

static void a_record_that_is_too_short_for_its_type_is_not_believed(void **state UNUSED)
{
	SCOPED(made_up) made_up = { 0 };
	start_at(&made_up, 0);
	PUT(&made_up, PERF_RECORD_SAMPLE, 0, pair(10, 11), TIME, 3, 50, 40, 7, 8);
	take(&made_up, RING_OTHER);
	PUT(&made_up, PERF_RECORD_SAMPLE, 0, pair(10, 11), TIME, 0);
	take(&made_up, RING_OTHER);
	PUT(&made_up, PERF_RECORD_READ, 0, pair(10, 11), 7, TIME);
	take(&made_up, RING_OTHER);
}

static void a_torn_record_ends_the_walk(void **state UNUSED)
{
	static const size_t sizes[] = { 0, 8, 33, 72, 65528 };
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		SCOPED(made_up) made_up = { 0 };
		struct ring_record record;
		start_at(&made_up, 30);
		PUT(&made_up, PERF_RECORD_LOST, 0, 999, 42, TIME);
		put_header(&made_up, PERF_RECORD_FORK, 0, sizes[i]);
		for (int word = 0; word < 7; word++)
			put_word(&made_up, 0);
		ring_open_cursor(&made_up.ring, &made_up.cursor);
		assert_int_equal(ring_cursor_room(&made_up.cursor), 8 * (RING_WORDS - 4 - 8));
		assert_int_equal(ring_next(&made_up.cursor, &record), RING_STEP_RECORD);
		assert_int_equal(ring_next(&made_up.cursor, &record), RING_STEP_TORN);
		assert_int_equal(ring_next(&made_up.cursor, &record), RING_STEP_END);
		assert_int_equal(made_up.cursor.position, made_up.page.data_head);
	}
}

static void records_stay_until_they_are_released(void **state UNUSED)
{
	SCOPED(made_up) made_up = { 0 };
	struct ring_record record;
	start_at(&made_up, 0);
	assert_false(ring_was_written(&made_up.ring));
	PUT(&made_up, PERF_RECORD_LOST, 0, 999, 42, TIME);
	ring_open_cursor(&made_up.ring, &made_up.cursor);
	assert_int_equal(ring_next(&made_up.cursor, &record), RING_STEP_RECORD);
	take(&made_up, RING_LOST);
	ring_open_cursor(&made_up.ring, &made_up.cursor);
	assert_int_equal(ring_next(&made_up.cursor, &record), RING_STEP_END);
	assert_true(ring_was_written(&made_up.ring));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_record_is_decoded_wherever_it_meets_the_end_of_the_ring),
		cmocka_unit_test(a_record_that_is_too_short_for_its_type_is_not_believed),
		cmocka_unit_test(a_torn_record_ends_the_walk),
		cmocka_unit_test(records_stay_until_they_are_released),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
