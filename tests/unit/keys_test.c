/* The table of keys, and names that print like a kind of row without being one. */
#include <sys/mman.h>

#include "common/file.h"
#include "format/definitions.h"
#include "format/writer.h"
#include "report/query/query.h"
#include "tests/unit/unit.h"

enum { ROOT = 1, CHILD, TOTAL = 100, OF_CHILD = 30, OF_REGION = 7 };

static void every_key_has_what_its_side_needs(void **state UNUSED)
{
	for (enum key key = 0; key < KEYS; key++) {
		const struct key_info *info = &key_table[key];
		assert_non_null(info->name);
		assert_true(info->side == SIDE_EVENT || (info->label.joiner && info->label.prefix));
		assert_true(info->side != SIDE_CPU || info->type == TYPE_NUMBER);
		assert_true(!info->remainder || info->type == TYPE_TEXT);
		assert_true(info->flag || (!info->implies && info->in_perf == IN_PERF_NEVER));
		assert_int_equal(info->implies & ~keys_on_side(info->side), 0);
	}
}

/* A child named "other" that is alive at the end, and a region named "(none)". */
static void write_namesakes(int fd)
{
	static const uint32_t member = 0;
	SCOPED(recording) recording = { 0 };
	recording_reset(&recording);
	recording.run.keeps_threads = recording.run.keeps_regions = true;
	recording.run.follows_children = true;
	vec_push(&recording.events, event_named("e"));
	struct thread thread = {
		.id = ROOT, .root = ROOT, .pid = 10, .tid = 10, .comm = "sh", .first_comm = "sh"
	};
	recording_put_thread(&recording, &thread);
	vec_push(&recording.series, { CPU_ANY, 0, NONE, 1, &member });
	SCOPED(buffer) records = { 0 };
	definitions_put(&records, &recording);
	OWNED(writer) writer = writer_new(fd, 1);
	writer_begin(writer, &records, (struct anchor){ 0 });

	records.count = 0;
	thread = (struct thread){ .id = CHILD,
				  .parent = ROOT,
				  .root = ROOT,
				  .pid = 11,
				  .tid = 11,
				  .birth_ns = 1,
				  .comm = "other",
				  .first_comm = "sh" };
	record_put(&records, RECORD_THREAD, &thread);
	record_put(&records, RECORD_REGION, &(struct region){ 1, "(none)" });
	uint64_t read[] = { [COLUMN_ENA] = 5, [COLUMN_RUN] = 5, [COLUMN_VAL] = OF_CHILD };
	struct part part = { .kind = PART_SAMPLE,
			     .thread = CHILD,
			     .time_ns = 5,
			     .value_count = ARRAY_SIZE(read),
			     .values = read };
	record_put(&records, RECORD_PART, &part);
	part.kind = PART_REGION;
	part.region = 1;
	read[COLUMN_VAL] = OF_REGION;
	record_put(&records, RECORD_PART, &part);
	writer_records(writer, BLOCK_PARTS, &records);

	SCOPED(tick_log) log = { 0 };
	SCOPED(ticks) ticks = { 0 };
	read[COLUMN_VAL] = TOTAL;
	memcpy(tick_log_add(&log, 0, ARRAY_SIZE(read)), read, sizeof(read));
	tick_log_close_tick(&log, (uint64_t[TICK_COLUMNS]){ [TICK_TIME] = 10 });
	tick_log_transpose(&log, &ticks);
	writer_ticks(writer, &ticks);
	writer_end(writer, &(struct outcome){ .threads_alive = 1 });
	assert_ok(writer_finish(writer));
}

/* The first two rows by @key print as @name: the one that really has it, and then the remainder. */
static void check_namesake(enum key key, const char *name, uint64_t count)
{
	AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	write_namesakes(fd);
	SCOPED(inputs) inputs = { 0 };
	assert_ok(origins_find(&(string_vec){ (const char *[]){ path }, 1, 1 }, true,
			       &inputs.origins));
	const struct view view = { .keeps = keys_of_flag(key),
				   .time = { .has_totals = true, .window_end_ns = TIME_NEVER },
				   .metrics.are_off = true };
	OWNED(query) query = NULL;
	const struct rowset *rowset = NULL;
	assert_ok(query_open(&inputs, &(struct request){ .view = view }, &query));
	assert_ok(query_next(query, &rowset));
	assert_true(rowset && rowset->rows.count >= 2);
	const struct row *namesake = &rowset->rows.at[0], *remainder = &rowset->rows.at[1];
	assert_string_equal(query_row_text(query, namesake, key), name);
	assert_string_equal(query_row_text(query, remainder, key), name);
	assert_true(row_key_id(remainder, key) == ID_REMAINDER);
	assert_int_equal(namesake->tally.count, count);
	assert_int_equal(remainder->tally.count, TOTAL - count);
}

static void a_thread_named_other_is_not_the_remainder(void **state UNUSED)
{
	check_namesake(KEY_COMM, "other", OF_CHILD);
}

static void a_region_named_none_is_not_the_remainder(void **state UNUSED)
{
	check_namesake(KEY_REGION, "(none)", OF_REGION);
}

static bool is_tool(const char *pmu, uint32_t type, uint64_t config)
{
	struct event event = event_named("duration_time");
	event.pmu = pmu;
	event.attr.perf.type = type;
	event.attr.perf.config = config;
	event_classify(&event);
	return event.flags & EVENT_TOOL;
}

static void a_counter_named_duration_time_is_not_a_tool_event(void **state UNUSED)
{
	assert_false(is_tool("software", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS));
	assert_false(is_tool("cpu", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES));
	assert_true(is_tool("software", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY));
	assert_true(is_tool("tool", PERF_TYPE_MAX, 1));
	assert_true(is_tool("", 0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_has_what_its_side_needs),
		cmocka_unit_test(a_thread_named_other_is_not_the_remainder),
		cmocka_unit_test(a_region_named_none_is_not_the_remainder),
		cmocka_unit_test(a_counter_named_duration_time_is_not_a_tool_event),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
