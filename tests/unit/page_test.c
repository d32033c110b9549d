/* The user-page protocol against a simulated page and counter, as x86 and arm64 present them. */
#include "record/library/page.h"
#include "tests/unit/unit.h"

static struct perf_event_mmap_page page;
static uint64_t counter_value, cycle_value;
static uint32_t counter_asked, interruptions;

/* An interruption is the kernel moving the count into the offset between two of our loads. */
static uint64_t simulated_counter(uint32_t number)
{
	counter_asked = number;
	if (interruptions) {
		interruptions--;
		page.lock += 2;
		page.offset += 1000;
		page.index++;
	}
	return counter_value;
}

static uint64_t simulated_cycles(void)
{
	return cycle_value;
}

static int reset(void **state UNUSED)
{
	page = (struct perf_event_mmap_page){ .index = 3,
					      .offset = 500,
					      .time_enabled = 9000,
					      .time_running = 4000,
					      .cap_user_rdpmc = 1,
					      .cap_user_time = 1,
					      .pmc_width = 48,
					      .time_mult = 1 };
	counter_value = cycle_value = counter_asked = interruptions = 0;
	return 0;
}

static bool read_page(struct recrep_read *read)
{
	return page_read_with(&page, (struct page_hardware){ simulated_counter, simulated_cycles },
			      read);
}

static void the_counter_is_sign_extended_and_added_to_the_offset(void **state UNUSED)
{
	struct recrep_read read = { 0 };
	counter_value = 7;
	assert_true(read_page(&read));
	assert_int_equal(read.val, 507);
	assert_int_equal(counter_asked, 2);
	counter_value = (UINT64_C(1) << 48) - 100;
	assert_true(read_page(&read));
	assert_int_equal(read.val, 400);
	page.pmc_width = 64;
	page.index = (1U << 30) + 2; /* x86's second fixed counter. */
	assert_true(read_page(&read));
	assert_int_equal(read.val, counter_value + 500);
	assert_int_equal(counter_asked, (1U << 30) + 1);
}

static void a_read_that_the_kernel_breaks_into_starts_over(void **state UNUSED)
{
	struct recrep_read read = { 0 };
	interruptions = 3;
	assert_true(read_page(&read));
	assert_int_equal(read.val, 3500);
	assert_int_equal(counter_asked, 5);
}

static void both_times_are_brought_up_to_date(void **state UNUSED)
{
	/* 2.5 GHz after a year, where the product needs 87 bits. The page is 400 ns old. */
	struct recrep_read read = { 0 };
	page.time_shift = 32;
	page.time_mult = 1717986918;
	cycle_value = UINT64_C(78840000000000000);
	page.time_offset = 400 - UINT64_C(31535999992657452);
	assert_true(read_page(&read));
	assert_int_equal(read.ena, 9400);
	assert_int_equal(read.run, 4400);
}

static void a_short_clock_that_has_wrapped_is_widened(void **state UNUSED)
{
	struct recrep_read read = { 0 };
	page.cap_user_time_short = 1;
	page.time_mask = 0xffff;
	page.time_cycles = 0x5fff0;
	page.time_offset = 0 - page.time_cycles;
	cycle_value = 0x10;
	assert_true(read_page(&read));
	assert_int_equal(read.ena, 9000 + 0x20);
}

static void the_page_can_send_us_to_the_system_call(void **state)
{
	const uint32_t x86_slots = (1U << 30) + 4;
	struct recrep_read read;
	for (int reason = 0; reason < 4; reason++) {
		reset(state);
		page.index = reason == 0 ? 0 : reason == 1 ? x86_slots : page.index;
		page.cap_user_rdpmc = reason != 2;
		page.cap_user_time = reason != 3;
		assert_false(read_page(&read));
		assert_int_equal(counter_asked, 0);
	}
}

static void scaling_is_exact_and_refuses_what_has_no_estimate(void **state UNUSED)
{
	uint64_t count = 0;
	assert_int_equal(recrep_scale(NULL,
				      &(struct recrep_read){ 30000000000, 10000000000, 5000000000 },
				      &count),
			 0);
	assert_int_equal(count, 60000000000);
	assert_int_equal(recrep_scale(&(struct recrep_read){ 100, 100, 10 },
				      &(struct recrep_read){ 110, 200, 110 }, &count),
			 0);
	assert_int_equal(count, 10);
	assert_int_equal(recrep_scale(NULL, &(struct recrep_read){ 0, 1000, 0 }, &count), -1);
	assert_int_equal(recrep_scale(NULL, &(struct recrep_read){ UINT64_MAX, 3, 2 }, &count), -1);
	assert_int_equal(recrep_scale(&(struct recrep_read){ 5, 1, 1 },
				      &(struct recrep_read){ 4, 2, 2 }, &count),
			 -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_counter_is_sign_extended_and_added_to_the_offset, reset),
		cmocka_unit_test_setup(a_read_that_the_kernel_breaks_into_starts_over, reset),
		cmocka_unit_test_setup(both_times_are_brought_up_to_date, reset),
		cmocka_unit_test_setup(a_short_clock_that_has_wrapped_is_widened, reset),
		cmocka_unit_test(the_page_can_send_us_to_the_system_call),
		cmocka_unit_test(scaling_is_exact_and_refuses_what_has_no_estimate),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
