/* What a plan makes of events that fit the counters, that do not, and that never get one. */
#include <unistd.h>

#include "record/collect/group.h"
#include "tests/unit/made_up_kernel.h"

#define THREE_COUNTERS "task-clock,cycles,instructions,branches"

static size_t count_flagged(const struct plan *plan, uint32_t flag)
{
	size_t count = 0;
	vec_each (planned, &plan->events)
		count += (planned->event.flags & flag) != 0;
	return count;
}

static void events_that_fit_share_one_group_and_one_sampler(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	world_start(&world, 8, THREE_COUNTERS);
	assert_ok(world_plan(&world));
	assert_int_equal(count_flagged(plan, EVENT_FITTED), 3);
	assert_int_equal(plan->groups.count, 2);
	assert_int_equal(plan_events_per_task(plan), 8 * (4 + 2));
	assert_null(plan_explain_multiplexing(plan));
}

static void a_merge_needs_a_counter_to_spare_and_a_sampler_to_save(void **state UNUSED)
{
	for (int is_old = 0; is_old <= 1; is_old++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 8, THREE_COUNTERS);
		world.counters = is_old ? 4 : 3;
		if (is_old)
			world_use_old_kernel(&world);
		assert_ok(world_plan(&world));
		assert_int_equal(count_flagged(&world.plan, EVENT_FITTED), 3);
		/* Two of three leave a counter to spare. */
		assert_int_equal(world.plan.groups.count, is_old ? 1 + 3 : 1 + 2);
	}
}

static void a_counter_that_another_has_pinned_unbinds_the_hardware_events(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	world_start(&world, 8, THREE_COUNTERS);
	world.counters = 3;
	world.taken_counters = 1;
	assert_ok(world_plan(&world));
	assert_int_equal(count_flagged(plan, EVENT_MULTIPLEXED), 3);
	assert_int_equal(count_flagged(plan, EVENT_NO_THREAD_READS), 3);
	/* The clock and its sampler stay on each CPU, and the unbound get a clock. */
	assert_int_equal(plan_events_per_task(plan), 8 * (1 + 1) + 1 + 3);
	assert_true(plan->follows_children && plan->split == (SPLIT_CPU | SPLIT_THREAD));
	struct perf_event_attr attr = plan_member_attr(plan, &plan->groups.at[2], 0, USE_ROOT).perf;
	assert_true(attr.inherit && !attr.inherit_stat && !attr.sample_type);
	assert_non_null(strstr(plan_explain_multiplexing(plan), "--ptrace keeps threads"));
}

static void with_nothing_to_keep_by_thread_children_are_not_followed(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	world_start(&world, 8, "cycles,instructions,branches");
	world.counters = 2;
	assert_ok(world_plan(&world));
	assert_int_equal(count_flagged(plan, EVENT_NO_THREAD_READS), 3);
	assert_int_equal(plan_events_per_task(plan), 1 + 3);
	assert_false(plan->follows_children || plan->tasks.has_rings);
	assert_non_null(strstr(plan_explain_multiplexing(plan), "by CPU or thread"));
}

static void a_split_that_is_asked_for_is_kept_when_events_take_turns(void **state UNUSED)
{
	static const struct {
		unsigned split;
		bool names_cpus;
		enum collector_kind kind;
		bool is_unbound;
	} cases[] = {
		{ SPLIT_CPU, true, COLLECTOR_INHERIT, false },
		{ SPLIT_CPU | SPLIT_THREAD, true, COLLECTOR_INHERIT, false },
		{ SPLIT_THREAD, false, COLLECTOR_PTRACE, true },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 8, THREE_COUNTERS);
		world.counters = 2;
		world.request.target = (struct target){ .split = cases[i].split,
							.split_is_chosen = true,
							.cpus_are_chosen = cases[i].names_cpus };
		assert_ok(world_plan(&world));
		assert_int_equal(world.plan.collectors.at[0], cases[i].kind);
		assert_int_equal(world.plan.groups.at[2].is_unbound, cases[i].is_unbound);
		assert_int_equal(count_flagged(&world.plan, EVENT_NO_THREAD_READS), 0);
	}
}

static void regions_need_each_counter_twice(void **state UNUSED)
{
	for (size_t counters = 5; counters <= 6; counters++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, THREE_COUNTERS);
		world.request.regions = true;
		world.counters = counters;
		assert_ok(world_plan(&world));
		assert_int_equal(world.plan.tasks_multiplex, counters == 5);
	}
}

static void a_group_that_opens_but_never_runs_is_broken_up(void **state UNUSED)
{
	static const struct {
		const char *events;
		size_t taken, warnings;
	} cases[] = {
		{ "{cycles,instructions,branches,branch-misses}", 1, 1 },
		{ "{cycles,instructions,branches,branch-misses}:W", 1, 0 },
		{ "cycles:D,{cycles,instructions,branches,branch-misses}", 0, 1 },
	};
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, cases[i / 2].events);
		world.taken_counters = cases[i / 2].taken;
		world.request.target.counts_cpus = i % 2;
		assert_ok(world_plan(&world));
		vec_each (group, &world.plan.groups)
			assert_true(group->members.count <= 1);
		size_t clocks = world.request.target.counts_cpus ? 1 : 2;
		assert_int_equal(world.plan.groups.count, clocks + world.plan.events.count);
		assert_int_equal(count_flagged(&world.plan, EVENT_MULTIPLEXED),
				 world.plan.events.count);
		assert_int_equal(world.plan.warnings.count, cases[i / 2].warnings);
	}
}

static void an_event_that_never_gets_a_counter_is_given_up_with_the_reason(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, "task-clock,cycles");
	world.taken_counters = world.counters;
	assert_ok(world_plan(&world));
	assert_string_equal(world.plan.events.at[0].event.failure, "");
	assert_non_null(strstr(world.plan.events.at[1].event.failure, "no counter in a test run"));
	assert_false(world.plan.tasks_multiplex);
}

static void separate_contexts_get_a_second_clock(void **state UNUSED)
{
	for (size_t counters = 2; counters <= 3; counters++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 8, THREE_COUNTERS);
		world_use_old_kernel(&world);
		world.caps.has_separate_contexts = true;
		world.counters = counters;
		assert_ok(world_plan(&world));
		/* On each CPU task-clock and its tracking event; the clock goes with the rest. */
		assert_int_equal(plan_events_per_task(&world.plan),
				 counters == 3 ? 8 * (2 + 1 + 3) : 8 * 2 + 1 + 3);
	}
}

static void a_cpu_with_no_timer_tick_has_no_sampler(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, THREE_COUNTERS);
	world.caps.tickless_cpus = (struct cpus){ (const int32_t[]){ 1 }, 1 };
	assert_ok(world_plan(&world));
	vec_each (group, &world.plan.groups) {
		assert_true(plan_tracking_attr(&world.plan, group, 0).perf.sample_period);
		assert_false(plan_tracking_attr(&world.plan, group, 1).perf.sample_period);
	}
}

static void half_the_users_locked_memory_is_left_for_others(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, "page-faults");
	world_use_ordinary_user(&world, 0);
	world.caps.perf_mlock_bytes = (size_t)2 * 516 * KB;
	world.caps.memlock_bytes = (size_t)64 * KB;
	assert_ok(world_plan(&world));
	/* Four rings of 1 + 32 pages would be 528 KB, which is more than 516. */
	assert_int_equal(world.plan.tasks.ring_pages, 16);
}

/* It stands in for the system call: CPU 1 has no PMU, and nothing else is ever refused. */
int perf_event_open(union attr attr, struct event_place place, int leader_fd UNUSED)
{
	errno = ENOENT;
	return place.cpu == 1 && attr.perf.type != PERF_TYPE_SOFTWARE ? -1 : dup(STDERR_FILENO);
}

static void only_a_cpu_that_is_offline_may_lack_the_pmu(void **state UNUSED)
{
	for (int is_online = 0; is_online <= 1; is_online++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, "cycles");
		world.request.target.split = SPLIT_CPU;
		world.host.machine.cpus.at[1].online = is_online;
		assert_ok(world_plan(&world));
		group_vec groups = { 0 };
		OWNED(error) error = groups_open_on_task(&groups, &world.plan, USE_ROOT, 1234, 0);
		assert_int_equal(error != NULL, is_online);
		assert_int_equal(groups.at[3].is_absent, !is_online);
		assert_false(groups.at[1].is_absent);
		groups_close(&groups);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_that_fit_share_one_group_and_one_sampler),
		cmocka_unit_test(a_merge_needs_a_counter_to_spare_and_a_sampler_to_save),
		cmocka_unit_test(a_counter_that_another_has_pinned_unbinds_the_hardware_events),
		cmocka_unit_test(with_nothing_to_keep_by_thread_children_are_not_followed),
		cmocka_unit_test(a_split_that_is_asked_for_is_kept_when_events_take_turns),
		cmocka_unit_test(regions_need_each_counter_twice),
		cmocka_unit_test(a_group_that_opens_but_never_runs_is_broken_up),
		cmocka_unit_test(an_event_that_never_gets_a_counter_is_given_up_with_the_reason),
		cmocka_unit_test(separate_contexts_get_a_second_clock),
		cmocka_unit_test(a_cpu_with_no_timer_tick_has_no_sampler),
		cmocka_unit_test(half_the_users_locked_memory_is_left_for_others),
		cmocka_unit_test(only_a_cpu_that_is_offline_may_lack_the_pmu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
