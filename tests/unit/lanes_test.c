/* The vector arithmetic, which goes through doubles, against plain 128-bit integers. */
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

/* Half of the quotients are whole, or as near as can be, since that is where rounding could show.
 */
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

static void estimates_are_exact_to_the_last_count(void **state UNUSED)
{
	size_t taken = 0;
	for (uint64_t seed = 0; seed < 100000; seed++) {
		const struct reads reads = make_reads(seed);
		struct tally tallies[CUTS];
		if (!sum_twice(&reads, tallies))
			continue;
		taken++;
		for (int i = 0; i < CUTS; i++) {
			uint64_t val = reads.val[i + 1] - reads.val[i],
				 ena = reads.ena[i + 1] - reads.ena[i],
				 run = reads.run[i + 1] - reads.run[i];
			uint64_t count = run >= ena ? val
					 : run	    ? (uint64_t)((unsigned __int128)val * ena / run)
						    : 0;
			const struct tally expected = { 2 * count,
							2 * val,
							2 * ena,
							2 * run,
							tally_of_cell(val, ena, run, true).flags,
							2 };
			assert_memory_equal(&tallies[i], &expected, sizeof(expected));
		}
	}
	assert_true(taken > 50000);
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
		cmocka_unit_test(estimates_are_exact_to_the_last_count),
		cmocka_unit_test(large_counts_and_large_estimates_are_declined),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
