#include "format/roster.h"
#include "tests/unit/unit.h"

enum { CPUS = 3, MOST_MEMBERS = 5 };
static const uint32_t members[] = { 0, 1, 2, 3, 4, 5, 6 };

/* Each CPU has two series, and each is of another width. */
static uint32_t describe(uint64_t *seed, struct recording *recording)
{
	uint32_t widest = 0;
	for (int32_t cpu = 0; cpu < CPUS; cpu++) {
		uint32_t width = SLICE_VALUES;
		for (uint32_t group = 0; group < 2; group++)
			width += series_width(
				vec_push(&recording->series,
					 { cpu, NONE, NONE, 1 + random_below(seed, MOST_MEMBERS),
					   members + group, true }));
		widest = MAX(widest, width);
	}
	return widest;
}

/* Constant, sparse, copied, noisy and wild columns, so that every predictor and width is met. */
static uint64_t next_value(uint64_t *seed, uint32_t style, const uint64_t *place)
{
	switch (style % 6) {
	case 0:
		return style / 6 % 3;
	case 1:
		return random_below(seed, 50) ? 0 : random_below(seed, 1000);
	case 2:
		return place[-1];
	case 3:
		return place[-2] + random_below(seed, 300);
	case 4:
		return 1000000 + random_below(seed, 1U << style % 30);
	default:
		return random_next(seed) >> style % 64;
	}
}

static void add_slice(uint64_t *seed, uint64_t styles, struct slices *slices)
{
	vec_resize(&slices->words, slices->words.count + slices->width);
	uint64_t *slice = slices->words.at + slices->words.count - slices->width;
	slice[SLICE_TICK] = slices->times.count - 1;
	slice[SLICE_SERIES] = 2 * (uint64_t)random_below(seed, CPUS);
	slice[SLICE_THREAD] = 1 + (random_next(seed) >> styles % 64);
	slice[SLICE_CGROUP] = random_below(seed, (uint32_t)slices->cgroups.count + 1);
	slice[SLICE_FLAGS] = random_below(seed, 20) ? 0 : SLICE_MIXED;
	for (uint32_t i = SLICE_VALUES; i < slices->width; i++)
		slice[i] = next_value(seed, random_below(&styles, 6000), slice + i);
}

static void make_slices(uint64_t seed, struct recording *recording, struct slices *slices)
{
	slices->width = describe(&seed, recording);
	const uint64_t styles = random_next(&seed);
	const uint32_t most_per_tick = 1 + random_below(&seed, 30);
	for (uint32_t count = random_below(&seed, 3); count > 0; count--)
		vec_push(&slices->cgroups, pool_printf(&slices->pool, "group/%u", count));
	uint64_t time_ns = 0;
	for (uint32_t ticks = 1 + random_below(&seed, 30); ticks > 0; ticks--) {
		vec_push(&slices->times, time_ns += random_below(&seed, 1000000));
		if (random_below(&seed, 2))
			slices_add_thread(slices, &(struct thread){ .id = ticks,
								    .since_ns = time_ns,
								    .comm = "name",
								    .args = "some args" });
		for (uint32_t count = random_below(&seed, most_per_tick); count > 0; count--)
			add_slice(&seed, styles, slices);
	}
}

static void encode(const struct slices *slices, struct buffer *bytes)
{
	SCOPED(slice_sections) sections = { 0 };
	slices_encode(slices, &sections);
	vec_each (view, &sections.views)
		buffer_put(bytes, view->at, view->count);
}

static struct error *decode(const struct buffer *bytes, size_t size,
			    const struct recording *recording, uint64_t from_ns,
			    struct slices *slices)
{
	slices_reset(slices);
	SCOPED(buffer) payload = { 0 };
	buffer_put(&payload, bytes->at, size);
	TRY(slices_decode(&payload, recording, from_ns, slices));
	slices_unpack(slices);
	return NULL;
}

static void assert_same_but_for_words(const struct slices *a, const struct slices *b)
{
	assert_int_equal(a->times.count, b->times.count);
	assert_memory_equal(a->times.at, b->times.at, a->times.count * sizeof(uint64_t));
	assert_int_equal(a->cgroups.count, b->cgroups.count);
	for (size_t i = 0; i < a->cgroups.count; i++)
		assert_string_equal(a->cgroups.at[i], b->cgroups.at[i]);
	assert_int_equal(a->threads.count, b->threads.count);
	for (size_t i = 0; i < a->threads.count; i++) {
		assert_int_equal(a->threads.at[i].id, b->threads.at[i].id);
		assert_int_equal(a->threads.at[i].since_ns, b->threads.at[i].since_ns);
		assert_string_equal(a->threads.at[i].args, b->threads.at[i].args);
	}
}

static void any_slices_come_back_as_they_went_in(void **state UNUSED)
{
	SCOPED(slices) after = { 0 };
	for (uint64_t seed = 0; seed < 2000; seed++) {
		SCOPED(recording) recording = { 0 };
		SCOPED(slices) before = { 0 };
		SCOPED(buffer) bytes = { 0 };
		make_slices(seed, &recording, &before);
		encode(&before, &bytes);
		const uint64_t last_ns = before.times.at[before.times.count - 1];
		assert_ok(decode(&bytes, bytes.count, &recording, last_ns, &after));
		assert_same_but_for_words(&before, &after);
		assert_int_equal(before.words.count, after.words.count);
		if (before.words.count)
			assert_memory_equal(before.words.at, after.words.at,
					    before.words.count * sizeof(uint64_t));
		assert_ok(decode(&bytes, bytes.count, &recording, last_ns + 1, &after));
		assert_same_but_for_words(&before, &after);
		assert_int_equal(slices_count(&after), 0);
	}
}

static void a_block_that_is_cut_anywhere_is_refused(void **state UNUSED)
{
	SCOPED(recording) recording = { 0 };
	SCOPED(slices) slices = { 0 };
	SCOPED(buffer) bytes = { 0 };
	make_slices(1, &recording, &slices);
	encode(&slices, &bytes);
	for (size_t size = 0; size < bytes.count; size++) {
		OWNED(error) error = decode(&bytes, size, &recording, 0, &slices);
		assert_non_null(error);
	}
}

static void assert_can_be_followed(const struct slices *slices, const struct recording *recording)
{
	for (size_t i = 0; i < slices_count(slices); i++) {
		const uint64_t *slice = slices_at(slices, i);
		const uint32_t count = slice_series_count(recording, slice[SLICE_SERIES]);
		assert_int_equal(count, 2);
		const struct series *series = &recording->series.at[slice[SLICE_SERIES]];
		assert_true(SLICE_VALUES + series_width(series) + series_width(series + 1) <=
			    slices->width);
		assert_true(slice[SLICE_TICK] < slices->times.count);
		assert_true(slice[SLICE_CGROUP] <= slices->cgroups.count);
	}
}

static void a_corrupt_block_is_refused_or_safe_to_follow(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		SCOPED(recording) recording = { 0 };
		SCOPED(slices) slices = { 0 };
		SCOPED(buffer) bytes = { 0 };
		make_slices(seed, &recording, &slices);
		encode(&slices, &bytes);
		uint64_t noise = seed;
		for (size_t at = 0; at < MIN(bytes.count, 1500); at++) {
			const uint8_t change = (uint8_t)(1 + random_below(&noise, 255));
			bytes.at[at] ^= change;
			OWNED(error) error = decode(&bytes, bytes.count, &recording, 0, &slices);
			if (!error)
				assert_can_be_followed(&slices, &recording);
			bytes.at[at] ^= change;
		}
	}
}

static void a_cpu_that_comes_back_starts_another_run_of_series(void **state UNUSED)
{
	static const uint32_t expected[] = { 2, 0, 2, 0, 2, 0, 0, 0 };
	SCOPED(recording) recording = { 0 };
	for (uint32_t i = 0; i < 7; i++)
		vec_push(&recording.series, { i >= 2, NONE, NONE, 1, members + 1 - i % 2, i < 6 });
	for (size_t first = 0; first < ARRAY_SIZE(expected); first++)
		assert_int_equal(slice_series_count(&recording, first), expected[first]);
}

static void a_roster_keeps_arguments_that_a_record_refers_to(void **state UNUSED)
{
	SCOPED(roster) roster = { 0 };
	roster_put(&roster, &(struct thread){ .id = 1, .args = "make -j" });
	roster_put(&roster, &(struct thread){ .id = 2, .args_from = 1 });
	roster_put(&roster, &(struct thread){ .id = 1, .flags = THREAD_FORGOTTEN });
	roster_put(&roster, &(struct thread){ .id = 2, .args_from = 2 });
	assert_null(roster_find(&roster, 1));
	assert_string_equal(roster_find(&roster, 2)->args, "make -j");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_slices_come_back_as_they_went_in),
		cmocka_unit_test(a_block_that_is_cut_anywhere_is_refused),
		cmocka_unit_test(a_corrupt_block_is_refused_or_safe_to_follow),
		cmocka_unit_test(a_cpu_that_comes_back_starts_another_run_of_series),
		cmocka_unit_test(a_roster_keeps_arguments_that_a_record_refers_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
