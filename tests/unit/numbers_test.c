/* Our number writers against printf, and our statistics against printed tables. */
#include <inttypes.h>
#include <math.h>

#include "report/output/out.h"
#include "report/query/stats.h"
#include "tests/unit/unit.h"

static void integers_are_written_as_printf_writes_them(void **state UNUSED)
{
	uint64_t seed = 1;
	for (uint64_t i = 0, power = 1; i < 20000; i++, power = power * 10 ?: 1) {
		SCOPED(buffer) text = { 0 };
		uint64_t value = i < 40 ? power - i / 20 : random_next(&seed) >> i % 64;
		AUTO_FREE char *expected = xasprintf("%" PRIu64, value);
		put_u64(&text, value);
		assert_string_equal(buffer_string(&text), expected);
		power = i == 19 ? 0 : power;
	}
}

static void reals_keep_fifteen_digits(void **state UNUSED)
{
	uint64_t seed = 2;
	for (int i = 0; i < 20000; i++) {
		SCOPED(buffer) text = { 0 };
		double value = (double)(int64_t)random_next(&seed) * pow(10, i % 40 - 35);
		put_real(&text, value);
		assert_true(fabs(strtod(buffer_string(&text), NULL) - value) <=
			    fabs(value) * 1e-14);
	}
	SCOPED(buffer) text = { 0 };
	const double plain[] = { 0, 100, -0.25, 1234567 * 1e-6, 0.1 + 0.2 };
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++, buffer_byte(&text, ' '))
		put_real(&text, plain[i]);
	assert_string_equal(buffer_string(&text), "0 100 -0.25 1.234567 0.3 ");
}

static void welch_agrees_with_the_table_of_students_t(void **state UNUSED)
{
	static const struct {
		size_t n;
		double critical;
	} table[] = { { 2, 4.302653 },
		      { 5, 2.306004 },
		      { 16, 2.042272 },
		      { 61, 1.979930 },
		      { 500001, 1.959966 } };
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		/* With this deviation the standard error is 1, and there are 2n - 2 degrees of
		 * freedom. */
		struct summary a = { .n = table[i].n, .stddev = sqrt((double)table[i].n / 2) },
			       b = a;
		b.mean = table[i].critical;
		struct t_test welch = stats_welch(a, b, 0);
		assert_true(fabs(welch.df - 2 * (double)(table[i].n - 1)) < 1e-6);
		assert_true(fabs(t_test_p(welch) - 0.05) < 1e-6 &&
			    fabs(t_test_margin(welch, ALPHA) - table[i].critical) < 1e-5);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_are_written_as_printf_writes_them),
		cmocka_unit_test(reals_keep_fifteen_digits),
		cmocka_unit_test(welch_agrees_with_the_table_of_students_t),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
