/* Cuts and flips a real recording, and checks every number that is still reported. */
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "report/query/query.h"
#include "tests/unit/unit.h"

/* Running totals by tick, which stay right across a gap; and each thread's exact total. */
struct answers {
	struct intern facts;
	uint64_t last_tick_ns;
	bool is_damaged, has_failed;
};

static void answers_clear(struct answers *answers)
{
	intern_clear(&answers->facts);
}

static struct error *ask(struct inputs *inputs, struct view view, struct answers *answers)
{
	uint64_t totals[8] = { 0 };
	OWNED(query) query = NULL;
	view.time.window_end_ns = TIME_NEVER;
	view.metrics.are_off = true;
	TRY(query_open(inputs, &(struct request){ .view = view }, &query));
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset)
			return NULL;
		answers->last_tick_ns = rowset->end_ns;
		vec_each (row, &rowset->rows) {
			bool is_thread = row->place->id[KEY_TID] != ID_ABSENT;
			uint64_t tid = (uint64_t)row->place->id[KEY_TID];
			uint64_t fact[] = { row->measure, is_thread ? tid : rowset->end_ns,
					    is_thread
						    ? row->tally.count
						    : (totals[row->measure] += row->tally.count) };
			if (view.time.every_tick || (is_thread && row->state == STATE_EXACT))
				intern_add(&answers->facts, fact, sizeof(fact));
		}
	}
}

static void read_answers(const uint8_t *data, size_t size, struct answers *answers)
{
	AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(inputs) inputs = { 0 };
	assert_ok(fd_write_all(fd, data, size));
	assert_ok(origins_find(&(string_vec){ (const char *[]){ path }, 1, 1 }, true,
			       &inputs.origins));
	OWNED(error) error =
		ask(&inputs,
		    (struct view){ .keeps = keys_of_flag(KEY_TID), .time.has_totals = true },
		    answers)
			?: ask(&inputs, (struct view){ .time.every_tick = true }, answers);
	answers->has_failed = error != NULL;
	answers->is_damaged = inputs.is_damaged;
}

static void assert_all_true(const struct answers *answers, const struct answers *truth)
{
	for (uint32_t i = 0; i < intern_count(&answers->facts); i++)
		assert_int_not_equal(intern_find(&truth->facts, intern_key(&answers->facts, i),
						 3 * sizeof(uint64_t)),
				     NONE);
	if (!answers->is_damaged && !answers->has_failed)
		assert_int_equal(intern_count(&answers->facts), intern_count(&truth->facts));
}

static void load(struct buffer *file, struct answers *truth)
{
	assert_ok(file_read(DATA_FOLDER "/v1.dat", SIZE_MAX, file));
	read_answers(file->at, file->count, truth);
	assert_false(truth->is_damaged || truth->has_failed);
	assert_true(intern_count(&truth->facts) > 40);
}

static void a_file_cut_at_any_byte_gives_what_it_has_and_says_so(void **state UNUSED)
{
	SCOPED(buffer) file = { 0 };
	SCOPED(answers) truth = { 0 };
	uint64_t reached_ns = 0;
	load(&file, &truth);
	for (size_t size = 1; size < file.count; size++) {
		SCOPED(answers) answers = { 0 };
		read_answers(file.at, size, &answers);
		assert_true(answers.is_damaged && !answers.has_failed);
		assert_all_true(&answers, &truth);
		assert_true(answers.last_tick_ns >= reached_ns);
		reached_ns = answers.last_tick_ns;
	}
	assert_int_equal(reached_ns, truth.last_tick_ns);
}

static void a_flipped_bit_never_makes_a_wrong_number(void **state UNUSED)
{
	SCOPED(buffer) file = { 0 };
	SCOPED(answers) truth = { 0 };
	uint64_t seed = 7;
	load(&file, &truth);
	for (int flip = 0; flip < 10000; flip++) {
		SCOPED(answers) answers = { 0 };
		uint32_t bit = random_below(&seed, 8 * (uint32_t)file.count);
		file.at[bit / 8] ^= (uint8_t)(1 << bit % 8);
		read_answers(file.at, file.count, &answers);
		file.at[bit / 8] ^= (uint8_t)(1 << bit % 8);
		assert_false(answers.has_failed);
		assert_all_true(&answers, &truth);
		assert_true(answers.last_tick_ns > truth.last_tick_ns / 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_cut_at_any_byte_gives_what_it_has_and_says_so),
		cmocka_unit_test(a_flipped_bit_never_makes_a_wrong_number),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
