/* The vector arithmetic, which goes through doubles, against the one definition of scaling. */
#include "report/engine/lanes.h"
#include "tests/unit/unit.h"

enum { VECTORS = 2, CUTS = LANES * VECTORS };

struct reads {
	uint64_t val[1 + CUTS], ena[1 + CUTS], run[1 + CUTS];
};

static uint64_t random_bits(uint64_t *seed, uint32_t most)
{
	return random_next(seed) >> 1 >> (63 - random_below(seed, most + 1));
}

/* Half of the quotients are whole or nearly so, since that is where rounding could show. */
static struct reads make_reads(uint64_t seed)
{
	struct reads reads = { { random_next(&seed) }, { random_next(&seed) }, { 0 } };
	for (int i = 0; i < CUTS; i++) {
		uint64_t run = random_bits(&seed, 35), ena = run + random_bits(&seed, 35),
			 val = random_bits(&seed, 36);
		if (random_below(&seed, 2)) {
			val = run + random_below(&seed, 3);
			ena = run + 2 - random_below(&seed, run ? 4 : 3);
		}
		reads.val[i + 1] = reads.val[i] + val;
		reads.ena[i + 1] = reads.ena[i] + ena;
		reads.run[i + 1] = reads.run[i] + run;
	}
	return reads;
}

static bool sum_twice(const struct reads *reads, struct tally *tallies)
{
	struct lane_sums sums[VECTORS] = { 0 };
	for (int i = 0; i < 2; i++)
		if (!lanes_add(sums, VECTORS, (struct steps){ .at = reads->val },
			       (struct steps){ .at = reads->ena },
			       (struct steps){ .at = reads->run }))
			return false;
	return lanes_to_tallies(sums, VECTORS, tallies);
}

/* False if the vector code declined, which it may always do. */
static bool check_against_definition(const struct reads *reads)
{
	struct tally tallies[CUTS];
	if (!sum_twice(reads, tallies))
		return false;
	for (int i = 0; i < CUTS; i++) {
		const struct tally cell = tally_of_cell(reads->val[i + 1] - reads->val[i],
							reads->ena[i + 1] - reads->ena[i],
							reads->run[i + 1] - reads->run[i], true);
		struct tally expected = cell;
		tally_add(&expected, &cell);
		assert_memory_equal(&tallies[i], &expected, sizeof(expected));
	}
	return true;
}

static void estimates_are_exact_to_the_last_count(void **state UNUSED)
{
	size_t taken = 0;
	for (uint64_t seed = 0; seed < 100000; seed++) {
		const struct reads reads = make_reads(seed);
		taken += check_against_definition(&reads);
	}
	assert_true(taken > 50000);
}

/* Reads in which only the step at @cut counts anything. */
static struct reads make_one_step(size_t cut, uint64_t val, uint64_t ena, uint64_t run)
{
	struct reads reads = { 0 };
	for (size_t i = cut + 1; i <= CUTS; i++) {
		reads.val[i] = val;
		reads.ena[i] = ena;
		reads.run[i] = run;
	}
	return reads;
}

static void every_mix_of_edge_values_is_right_or_declined(void **state UNUSED)
{
	/* Around 0, a product of 64 bits, the vector code's limit, and a double's last bit. */
	static const int powers[] = { 0, 1, 20, 24, 32, 39, 40, 52, 53, 63 };
	uint64_t edges[3 * ARRAY_SIZE(powers) + 1] = { UINT64_MAX };
	for (size_t i = 0; i < 3 * ARRAY_SIZE(powers); i++)
		edges[i + 1] = (UINT64_C(1) << powers[i / 3]) + i % 3 - 1;
	const size_t count = ARRAY_SIZE(edges);
	for (size_t mix = 0; mix < count * count * count; mix++) {
		uint64_t val = edges[mix % count], ena = edges[mix / count % count],
			 run = edges[mix / count / count], estimate;
		bool fits = scale_estimate(val, ena, run, &estimate) != ESTIMATE_TOO_LARGE;
		bool is_usual = fits && (val | ena | run | estimate) < UINT64_C(1) << 39;
		for (size_t cut = 0; cut < CUTS; cut++) {
			const struct reads reads = make_one_step(cut, val, ena, run);
			assert_true(check_against_definition(&reads) || !is_usual);
		}
	}
}

static void the_definition_gives_what_pen_and_paper_do(void **state UNUSED)
{
	static const struct {
		uint64_t val, ena, run, count;
		enum estimate kind;
	} cases[] = {
		{ 0, 0, 0, 0, ESTIMATE_EXACT },
		{ 7, 5, 5, 7, ESTIMATE_EXACT },
		{ 7, 4, 5, 7, ESTIMATE_EXACT },
		{ 7, 5, 0, 0, ESTIMATE_NONE },
		{ 7, 5, 3, 11, ESTIMATE_SCALED },
		{ UINT64_MAX / 3, 3000, 1000, UINT64_MAX, ESTIMATE_SCALED },
		{ UINT64_MAX / 3 + 1, 3000, 1000, 0, ESTIMATE_TOO_LARGE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t count;
		assert_int_equal(scale_estimate(cases[i].val, cases[i].ena, cases[i].run, &count),
				 cases[i].kind);
		assert_true(count == cases[i].count || cases[i].kind == ESTIMATE_TOO_LARGE);
	}
}

static void large_counts_and_large_estimates_are_declined(void **state UNUSED)
{
	struct tally tallies[CUTS];
	struct reads reads = { .val[CUTS] = UINT64_C(1) << 53, .ena[CUTS] = 3, .run[CUTS] = 2 };
	assert_false(sum_twice(&reads, tallies));
	reads.val[CUTS] = reads.ena[CUTS] = UINT64_C(1) << 30;
	assert_false(sum_twice(&reads, tallies));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_definition_gives_what_pen_and_paper_do),
		cmocka_unit_test(estimates_are_exact_to_the_last_count),
		cmocka_unit_test(every_mix_of_edge_values_is_right_or_declined),
		cmocka_unit_test(large_counts_and_large_estimates_are_declined),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
