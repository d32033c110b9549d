#include "format/codec.h"
#include "tests/unit/unit.h"

enum { MOST_SERIES = 6, MOST_WIDTH = 7 };

/* Steady, noisy, copied, falling and wild columns, so that every predictor and width is met. */
static uint64_t next_value(uint64_t *seed, uint32_t style, uint64_t last, uint64_t neighbour)
{
	switch (style % 6) {
	case 0:
		return last;
	case 1:
		return last + 1000000 + random_below(seed, 1U << style % 30);
	case 2:
		return neighbour;
	case 3:
		return neighbour + random_below(seed, 300);
	case 4:
		return last - random_below(seed, 5);
	default:
		return random_next(seed) >> style % 64;
	}
}

static uint64_t next_rising_value(uint64_t *seed, uint32_t style, uint64_t last, uint64_t neighbour)
{
	if (style % 3)
		return last + (random_next(seed) >> (17 + style % 47));
	const uint64_t next = next_value(seed, style / 3 % 4, last, neighbour);
	return MAX(next, last);
}

static void make_reads(uint64_t seed, bool rises, struct recording *recording, struct ticks *ticks)
{
	SCOPED(tick_log) log = { 0 };
	uint64_t last[MOST_SERIES][MOST_WIDTH] = { 0 }, time = 0, styles = random_next(&seed);
	for (uint32_t count = 1 + random_below(&seed, MOST_SERIES); count > 0; count--)
		vec_push(&recording->series,
			 { .member_count = random_below(&seed, MOST_WIDTH - 1) });
	for (uint32_t count = 1 + random_below(&seed, 200); count > 0; count--) {
		uint64_t style_seed = styles,
			 neighbour = time +=
			 random_below(&seed, 9) ? random_below(&seed, 1000000) : 0;
		vec_each (series, &recording->series) {
			uint32_t index = vec_index(&recording->series, series),
				 width = series_width(series);
			bool is_absent = random_below(&style_seed, 2) && random_below(&seed, 3);
			for (uint32_t i = 0; i < width; i++)
				neighbour = last[index][i] =
					(rises ? next_rising_value
					       : next_value)(&seed, random_below(&style_seed, 6000),
							     last[index][i], neighbour);
			if (!is_absent)
				memcpy(tick_log_add(&log, index, width), last[index],
				       width * sizeof(uint64_t));
		}
		tick_log_close_tick(&log, (uint64_t[TICK_COLUMNS]){
						  time, random_below(&seed, 50000), 3, time / 2 });
	}
	tick_log_transpose(&log, ticks);
}

static void encode(const struct ticks *ticks, struct buffer *bytes)
{
	SCOPED(codec) codec = { 0 };
	codec_encode(&codec, ticks);
	for (size_t i = 0; i < ARRAY_SIZE(codec.sections); i++)
		buffer_put(bytes, codec.sections[i].at, codec.sections[i].count);
}

static const struct column_filter everything;

static void assert_same_reads(const struct track *a, const struct track *b)
{
	assert_int_equal(a->series, b->series);
	assert_int_equal(a->count, b->count);
	for (uint32_t read = 0; read < a->count; read++)
		assert_int_equal(track_tick(a, read), track_tick(b, read));
	for (uint32_t column = 0; column < a->width; column++)
		assert_memory_equal(a->columns[column], b->columns[column],
				    sizeof(uint64_t) * a->count);
}

static void assert_same_ticks(const struct ticks *a, const struct ticks *b)
{
	assert_int_equal(a->count, b->count);
	assert_int_equal(a->tracks.count, b->tracks.count);
	for (int column = 0; column < TICK_COLUMNS; column++)
		assert_memory_equal(a->column[column], b->column[column],
				    sizeof(uint64_t) * a->count);
	for (size_t i = 0; i < a->tracks.count; i++)
		assert_same_reads(&a->tracks.at[i], &b->tracks.at[i]);
}

static void any_reads_come_back_as_they_went_in(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < 2000; seed++) {
		SCOPED(recording) recording = { 0 };
		SCOPED(ticks) before = { 0 };
		SCOPED(ticks) after = { 0 };
		SCOPED(codec) codec = { 0 };
		SCOPED(buffer) bytes = { 0 };
		make_reads(seed, false, &recording, &before);
		encode(&before, &bytes);
		struct cursor in = { .data = bytes.at, .size = bytes.count };

		/* Series that share flags, none of them set; the last is past the filter's end. */
		bool unwanted[MOST_WIDTH] = { 0 };
		uint32_t first_flags[MOST_SERIES] = { 0 };
		const struct column_filter only_last = {
			{ first_flags, recording.series.count - 1 }, { unwanted, MOST_WIDTH }
		};
		assert_ok(codec_decode(&codec, in, &recording, &only_last, &after));
		vec_each (track, &before.tracks)
			if (track->series == only_last.first_flag.count)
				assert_same_reads(track, &after.tracks.at[after.tracks.count - 1]);
		assert_ok(codec_decode(&codec, in, &recording, &everything, &after));
		assert_same_ticks(&before, &after);
	}
}

/* The last of the ticks whose time is nearest to @edge_ns; of two times, the earlier. */
static uint32_t nearest_tick(const struct ticks *ticks, uint64_t edge_ns)
{
	const uint64_t *times = ticks->column[TICK_TIME];
	uint32_t best = 0;
	for (uint32_t tick = 1; tick < ticks->count; tick++)
		if (times[tick] == times[best] || llabs((long long)(times[tick] - edge_ns)) <
							  llabs((long long)(times[best] - edge_ns)))
			best = tick;
	return best;
}

/* How many of its reads have been taken by @tick. */
static uint32_t reads_by(const struct track *track, uint32_t tick)
{
	uint32_t reads = 0;
	while (reads < track->count && track_tick(track, reads) <= tick)
		reads++;
	return reads;
}

static void assert_same_at_edge(const struct ticks *all, const struct ticks *few, uint64_t edge_ns)
{
	const uint32_t tick = nearest_tick(all, edge_ns), kept = nearest_tick(few, edge_ns);
	for (int column = 0; column < TICK_COLUMNS; column++)
		assert_int_equal(all->column[column][tick], few->column[column][kept]);
	vec_each (track, &all->tracks) {
		const struct track *thin = &few->tracks.at[vec_index(&all->tracks, track)];
		const uint32_t reads = reads_by(track, tick), thin_reads = reads_by(thin, kept);
		assert_int_equal(reads > 0, thin_reads > 0);
		for (uint32_t column = 0; reads && column < track->width; column++)
			assert_int_equal(track->columns[column][reads - 1],
					 thin->columns[column][thin_reads - 1]);
	}
}

static void a_thinned_block_has_the_same_reads_at_each_edge(void **state UNUSED)
{
	uint32_t thinned = 0;
	for (uint64_t seed = 0; seed < 2000; seed++) {
		SCOPED(recording) recording = { 0 };
		SCOPED(ticks) all = { 0 };
		SCOPED(ticks) few = { 0 };
		SCOPED(codec) codec = { 0 };
		SCOPED(buffer) bytes = { 0 };
		make_reads(seed, seed % 8, &recording, &all);
		encode(&all, &bytes);
		uint64_t dice = ~seed;
		const uint64_t offset_ns = random_below(&dice, 1000000),
			       start_ns = offset_ns + random_below(&dice, 30000000);
		const struct time_grid grid = { start_ns, start_ns + random_below(&dice, 100000000),
						1000000 + random_below(&dice, 30000000),
						offset_ns };
		assert_ok(codec_decode(
			&codec, (struct cursor){ .data = bytes.at, .size = bytes.count },
			&recording, &(struct column_filter){ .has_grid = true, .grid = grid },
			&few));
		for (uint64_t edge_ns = start_ns; edge_ns < grid.end_ns;
		     edge_ns += grid.interval_ns)
			assert_same_at_edge(&all, &few, edge_ns - offset_ns);
		assert_same_at_edge(&all, &few, grid.end_ns - offset_ns);
		assert_same_at_edge(&all, &few, UINT32_MAX);
		thinned += few.count < all.count;
		vec_each (track, &all.tracks)
			for (uint32_t column = 0; column < track->width; column++)
				if (column_falls(track->columns[column], track->count))
					assert_int_equal(few.count, all.count);
	}
	assert_in_range(thinned, 1000, 2000);
}

static void a_block_that_is_cut_anywhere_is_refused(void **state UNUSED)
{
	SCOPED(recording) recording = { 0 };
	SCOPED(ticks) ticks = { 0 };
	SCOPED(codec) codec = { 0 };
	SCOPED(buffer) bytes = { 0 };
	make_reads(1, false, &recording, &ticks);
	encode(&ticks, &bytes);
	for (size_t size = 0; size < bytes.count; size++) {
		OWNED(error) error =
			codec_decode(&codec, (struct cursor){ .data = bytes.at, .size = size },
				     &recording, &everything, &ticks);
		assert_non_null(error);
	}
}

/* The example in docs/format.md. */
static void the_documented_block_holds_the_documented_reads(void **state UNUSED)
{
	static const uint8_t expected[] = { 3,	  1, 0, 0,    0x00, 20, 20,   0x10, 0, 0,
					    0x00, 0, 0, 0x00, 0,    0,	0x20, 4,    0, 0,
					    0x20, 1, 0, 0,    0x01, 10, 14,   3,    0 };
	static const uint64_t vals[] = { 5, 10, 17 };
	SCOPED(tick_log) log = { 0 };
	SCOPED(ticks) ticks = { 0 };
	for (uint64_t i = 0, time = 10; i < ARRAY_SIZE(vals); i++, time += 10) {
		memcpy(tick_log_add(&log, 0, 3), (uint64_t[]){ time, time, vals[i] },
		       3 * sizeof(uint64_t));
		tick_log_close_tick(&log, (uint64_t[TICK_COLUMNS]){ time });
	}
	tick_log_transpose(&log, &ticks);
	SCOPED(recording) recording = { 0 };
	SCOPED(ticks) decoded = { 0 };
	SCOPED(codec) codec = { 0 };
	vec_push(&recording.series, { .member_count = 1 });
	assert_ok(codec_decode(&codec,
			       (struct cursor){ .data = expected, .size = sizeof(expected) },
			       &recording, &everything, &decoded));
	assert_same_ticks(&ticks, &decoded);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_reads_come_back_as_they_went_in),
		cmocka_unit_test(a_thinned_block_has_the_same_reads_at_each_edge),
		cmocka_unit_test(a_block_that_is_cut_anywhere_is_refused),
		cmocka_unit_test(the_documented_block_holds_the_documented_reads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
