/* Plans for made-up kernels. The expected figures are worked out in the comments. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/linux.h"
#include "tests/unit/made_up_kernel.h"

/* For a task, two groups: the software events, and the hardware ones. */
#define FOUR_EVENTS "task-clock,page-faults,cycles,instructions"

static void assert_kinds(const struct plan *plan, const enum collector_kind *kinds, size_t size)
{
	assert_int_equal(plan->collectors.count, size / sizeof(*kinds));
	assert_memory_equal(plan->collectors.at, kinds, size);
}
#define assert_collectors(plan, ...)                                                               \
	assert_kinds(plan, (enum collector_kind[]){ __VA_ARGS__ },                                 \
		     sizeof((enum collector_kind[]){ __VA_ARGS__ }))

static void assert_refused(struct error *refusal, const char *message)
{
	OWNED(error) error = refusal;
	assert_string_equal(error ? error->message : "no error", message);
}

static void assert_warning(const struct plan *plan, size_t index, const char *message)
{
	assert_string_equal(index < plan->warnings.count ? plan->warnings.at[index] : "none",
			    message);
}

static struct perf_event_attr root_attr(const struct plan *plan, size_t group, uint32_t member)
{
	return plan_member_attr(plan, &plan->groups.at[group], member, USE_ROOT).perf;
}

static void start_large_old_and_tight(struct world *world)
{
	world_start(world, 256, FOUR_EVENTS);
	world_use_old_kernel(world);
	world_use_ordinary_user(world, (size_t)64 * KB);
	world->caps.most_descriptors = 1024;
}

static void a_large_old_machine_with_tight_limits_falls_back_to_what_perf_does(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	start_large_old_and_tight(&world);
	assert_ok(world_plan(&world));
	/* 256 x (4 events + 1 to track) + 32 spare; then 256 x 4 + 32. */
	assert_int_equal(plan->warnings.count, 2);
	assert_warning(plan, 0,
		       "--split=cpu,thread needs 1312 open files, and the hard limit (ulimit -Hn) "
		       "is 1024; falling back to --split=cpu");
	assert_warning(
		plan, 1,
		"--split=cpu needs 1056 open files, and the hard limit (ulimit -Hn) is 1024; "
		"falling back to --split=none");
	assert_collectors(plan, COLLECTOR_INHERIT, COLLECTOR_CPU);
	assert_int_equal(plan->split, 0);
	assert_int_equal(plan->tasks.cpus.count, 1);
	assert_int_equal(plan->tasks.cpus.at[0], CPU_ANY);
	assert_int_equal(plan_events_per_task(plan), 4);
	assert_false(plan->follows_children || plan->tasks.has_rings);
	struct perf_event_attr leader = root_attr(plan, 0, 0);
	assert_true(leader.inherit && leader.enable_on_exec && leader.exclude_kernel);
	assert_false(leader.inherit_stat || leader.sample_type);
}

static void a_large_machine_is_spared_the_records_of_mappings(void **state UNUSED)
{
	/* Each CPU has 4 events, and 1 to track. */
	for (int cpus = 40; cpus <= 41; cpus++) {
		SCOPED(world) world = { 0 };
		world_start(&world, cpus, "task-clock,page-faults,cs,migrations");
		assert_ok(world_plan(&world));
		assert_int_equal(world.plan.tasks.has_mmap_records, cpus == 40);
	}
}

enum { CHILD_OK, CHILD_FAILED, CHILD_TRAPPED, CHILD_HAS_NO_SECCOMP };

static void leave_trapped(int signal UNUSED)
{
	_exit(CHILD_TRAPPED);
}

/* From here on, opening or looking for anything, forking, or touching a limit ends the process. */
static bool forbid_probing(void)
{
	static const uint32_t calls[] = {
		SYS_perf_event_open,
		SYS_openat,
		SYS_openat2,
		SYS_faccessat,
		SYS_faccessat2,
		SYS_clone,
		SYS_clone3,
		SYS_prlimit64,
		SYS_capget,
		SYS_uname,
		SYS_bpf,
		SYS_ptrace,
#ifdef SYS_open
		SYS_open,
		SYS_access,
		SYS_fork,
		SYS_vfork,
#endif
	};
	struct sock_filter code[2 + 2 * ARRAY_SIZE(calls)] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	unsigned short length = 1;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], 0, 1);
		code[length++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_TRAP);
	}
	code[length++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	signal(SIGSYS, leave_trapped);
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ length, code }) ==
		       0;
}

static int plan_in_child(struct world *world, bool probes_first)
{
	pid_t child = fork();
	if (child == 0) {
		if (!forbid_probing())
			_exit(CHILD_HAS_NO_SECCOMP);
		if (probes_first)
			kernel_caps_probe(&world->caps, &world->host, true);
		bool is_planned = !world_plan(world) && world->plan.warnings.count == 2;
		_exit(is_planned ? CHILD_OK : CHILD_FAILED);
	}
	int status = 0;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void planning_for_it_opens_nothing(void **state UNUSED)
{
	struct world world = { 0 };
	start_large_old_and_tight(&world);
	int planning = plan_in_child(&world, false), probing = plan_in_child(&world, true);
	world_clear(&world);
	if (planning == CHILD_HAS_NO_SECCOMP) {
		print_message("needs seccomp filters\n");
		skip();
	}
	assert_int_equal(planning, CHILD_OK);
	assert_int_equal(probing, CHILD_TRAPPED);
}

static void a_new_kernel_gives_threads_their_totals_and_history(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	world_start(&world, 2, FOUR_EVENTS);
	assert_ok(world_plan(&world));
	assert_collectors(plan, COLLECTOR_INHERIT, COLLECTOR_CPU);
	assert_int_equal(plan->warnings.count, 0);
	assert_int_equal(plan->groups.count, 2);
	assert_int_equal(plan->tasks.ring_pages, 512 * KB / PAGE);
	assert_int_equal(plan_events_per_task(plan), 2 * (4 + 2));
	assert_true(root_attr(plan, 0, 1).inherit_stat);
	for (size_t i = 0; i < 2; i++) {
		struct perf_event_attr tracking =
			plan_tracking_attr(plan, &plan->groups.at[i], 0).perf;
		assert_int_equal(tracking.config, PERF_COUNT_SW_TASK_CLOCK);
		assert_int_equal(tracking.sample_period, 100 * NS_PER_MS);
		assert_int_equal(tracking.task, i == 0);
		assert_false(tracking.inherit_stat || tracking.exclude_kernel);
	}
}

static void an_old_kernel_is_asked_only_for_births_and_names(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	world_start(&world, 2, FOUR_EVENTS);
	world_use_old_kernel(&world);
	assert_ok(world_plan(&world));
	assert_collectors(plan, COLLECTOR_INHERIT, COLLECTOR_CPU);
	assert_true(plan->follows_children);
	assert_int_equal(plan_events_per_task(plan), 2 * (4 + 1));
	assert_false(root_attr(plan, 0, 0).inherit_stat);
	struct perf_event_attr tracking = plan_tracking_attr(plan, plan->groups.at, 0).perf;
	assert_true(tracking.task && tracking.comm);
	assert_false(tracking.sample_period || (tracking.sample_type & PERF_SAMPLE_READ));
}

static void ptrace_is_chosen_only_when_threads_are_asked_for_and_need_it(void **state UNUSED)
{
	static const struct {
		bool is_old, is_chosen, asks, attaches, no_inherit;
		enum collector_kind kind;
	} cases[] = {
		{ .is_old = true, .kind = COLLECTOR_INHERIT },
		{ .is_chosen = true, .kind = COLLECTOR_INHERIT },
		{ .is_old = true, .is_chosen = true, .kind = COLLECTOR_PTRACE },
		{ .is_chosen = true, .asks = true, .kind = COLLECTOR_PTRACE },
		{ .is_old = true, .is_chosen = true, .attaches = true, .kind = COLLECTOR_INHERIT },
		{ .is_old = true,
		  .is_chosen = true,
		  .no_inherit = true,
		  .kind = COLLECTOR_INHERIT },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		struct target *target = &world.request.target;
		world_start(&world, 2, FOUR_EVENTS);
		if (cases[i].is_old)
			world_use_old_kernel(&world);
		if (cases[i].attaches)
			vec_push(&target->pids, 1234);
		target->split_is_chosen = cases[i].is_chosen;
		target->collector = cases[i].asks ? CHOOSE_PTRACE : CHOOSE_AUTO;
		target->no_inherit = cases[i].no_inherit;
		assert_ok(world_plan(&world));
		assert_collectors(&world.plan, cases[i].kind, COLLECTOR_CPU);
		bool inherits = cases[i].kind == COLLECTOR_INHERIT && !cases[i].no_inherit;
		assert_int_equal(root_attr(&world.plan, 0, 0).inherit, inherits);
		assert_int_equal(world.plan.tasks.has_rings, inherits);
		assert_int_equal(root_attr(&world.plan, 0, 0).enable_on_exec, !cases[i].attaches);
	}
}

static void tool_events_and_regions_bring_their_collectors(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, "user_time,page-faults");
	world.request.regions = true;
	assert_ok(world_plan(&world));
	assert_collectors(&world.plan, COLLECTOR_INHERIT, COLLECTOR_CPU, COLLECTOR_RUSAGE,
			  COLLECTOR_REGIONS);
	assert_int_equal(world.plan.groups.at[0].members.count, 1);
}

static void counting_cpus_needs_no_task_collector_and_has_no_fallback(void **state UNUSED)
{
	/* 256 x 4 + 32 spare. */
	for (size_t limit = 1055; limit <= 1056; limit++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 256, FOUR_EVENTS);
		world.request.target.counts_cpus = true;
		world.caps.most_descriptors = limit;
		if (limit == 1055) {
			assert_refused(
				world_plan(&world),
				"this needs 1056 open files, and the hard limit (ulimit -Hn) "
				"is 1055; raise it, or count less");
			continue;
		}
		assert_ok(world_plan(&world));
		assert_collectors(&world.plan, COLLECTOR_CPU);
		assert_int_equal(plan_events_per_task(&world.plan), 0);
	}
}

static void rings_shrink_to_the_locked_memory_and_then_threads_go(void **state UNUSED)
{
	/* On 8 CPUs there are 8 x (4 + 2) = 48 rings, each with a page before its data. */
	static const struct {
		size_t lockable_pages, ring_pages;
	} cases[] = { { 6192, 128 }, { 6191, 64 }, { 240, 4 }, { 239, 2 }, { 144, 2 }, { 143, 0 } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 8, FOUR_EVENTS);
		world_use_ordinary_user(&world, cases[i].lockable_pages * PAGE);
		assert_ok(world_plan(&world));
		assert_int_equal(world.plan.tasks.ring_pages, cases[i].ring_pages);
		assert_int_equal(world.plan.follows_children, cases[i].ring_pages > 0);
		if (!cases[i].ring_pages)
			assert_warning(
				&world.plan, 0,
				"--split=cpu,thread needs 576 KB of locked memory, and ulimit "
				"-l with kernel.perf_event_mlock_kb allows 572 KB; falling "
				"back to --split=cpu");
	}
}

static void too_many_rings_to_map_cost_the_threads(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 64, "page-faults");
	vec_push(&world.request.target.pids, 1234);
	world.roots = 500;
	assert_ok(world_plan(&world));
	/* 500 x 64 x (1 + 1) rings, and 500 sentinels. */
	assert_warning(&world.plan, 0,
		       "--split=cpu,thread needs 64500 rings, and a process can map 60000; falling "
		       "back to --split=cpu");
	assert_int_equal(world.plan.split, SPLIT_CPU);
}

static void without_inheritance_cpus_go_and_threads_stay(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 64, FOUR_EVENTS);
	vec_push(&world.request.target.pids, 1234);
	world.request.target.no_inherit = true;
	world.roots = 100;
	world.caps.most_descriptors = 1024;
	assert_ok(world_plan(&world));
	assert_int_equal(world.plan.split, SPLIT_THREAD);
	assert_int_equal(world.plan.warnings.count, 1);
}

static void a_split_that_the_user_chose_is_refused_rather_than_given_up(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	start_large_old_and_tight(&world);
	world.request.target.split = SPLIT_CPU;
	world.request.target.split_is_chosen = true;
	assert_refused(world_plan(&world), "--split=cpu needs 1056 open files, and the hard limit "
					   "(ulimit -Hn) is 1024; raise it, or count less");
}

static void when_others_hold_the_locked_memory_rings_halve_and_then_threads_go(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	struct plan *plan = &world.plan;
	world_start(&world, 2, FOUR_EVENTS);
	assert_ok(world_plan(&world));
	for (size_t pages = 64; pages >= 2; pages /= 2) {
		assert_ok(plan_shrink(plan, error_new(ERROR_EXHAUSTED, "no ring")));
		assert_int_equal(plan->tasks.ring_pages, pages);
		assert_int_equal(root_attr(plan, 0, 0).wakeup_watermark, pages * PAGE / 4);
	}
	assert_ok(plan_shrink(plan, error_new(ERROR_EXHAUSTED, "no ring")));
	assert_warning(plan, 0,
		       "no ring; others have used up ulimit -l and kernel.perf_event_mlock_kb; "
		       "falling back to --split=cpu");
	assert_false(plan->tasks.has_rings || plan->groups.at[0].has_tracking_event);
}

static void samples_stay_far_below_the_rate_that_is_throttled(void **state UNUSED)
{
	static const struct {
		uint64_t interval_us, rate, period_us;
	} cases[] = {
		{ 100, 100000, 1000 }, { 1000, 2000, 10000 }, { 1000, 1999, 0 }, { 0, 100000, 0 }
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, FOUR_EVENTS);
		world.request.interval_ns = cases[i].interval_us * NS_PER_US;
		world.caps.most_samples_per_second = cases[i].rate;
		assert_ok(world_plan(&world));
		struct perf_event_attr tracking =
			plan_tracking_attr(&world.plan, world.plan.groups.at, 0).perf;
		assert_int_equal(tracking.sample_period, cases[i].period_us * NS_PER_US);
		/* Exit records are true only with this. */
		assert_true(tracking.sample_type & PERF_SAMPLE_READ);
	}
}

static void hardware_events_get_a_clock_only_when_cpus_are_kept(void **state UNUSED)
{
	for (unsigned split = 0; split <= SPLIT_CPU; split++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, "cycles");
		world.request.target.split = split;
		assert_ok(world_plan(&world));
		assert_int_equal(plan_events_per_task(&world.plan), split ? 2 * (1 + 1) : 1);
	}
}

static void lone_inherited_events_are_guarded_where_an_exit_can_double_them(void **state UNUSED)
{
	static const struct {
		const char *events;
		size_t opened;
	} cases[] = { { "cycles", 2 }, { "{cycles,instructions}", 2 }, { "faults,cs", 2 } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, cases[i].events);
		world.request.target.split = 0;
		world.caps.doubles_exiting_child = true;
		assert_ok(world_plan(&world));
		assert_int_equal(plan_events_per_task(&world.plan), cases[i].opened);
	}
}

static void an_ordinary_user_falls_back_to_user_mode(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, "cycles,instructions:u,context-switches");
	world_use_ordinary_user(&world, (size_t)8192 * KB);
	assert_ok(world_plan(&world));
	const struct planned_event *events = world.plan.events.at;
	assert_string_equal(event_levels(&events[0].event), "u");
	assert_true(events[0].event.flags & EVENT_FELL_BACK);
	assert_false(events[1].event.flags & EVENT_FELL_BACK);
	assert_true(events[2].event.flags & EVENT_CANNOT_FIRE);
	assert_true(plan_tracking_attr(&world.plan, world.plan.groups.at, 0).perf.exclude_kernel);
}

static void a_refusal_names_the_paranoia_that_would_allow_it(void **state UNUSED)
{
	static const struct {
		const char *event;
		bool counts_cpus;
		int paranoid, allowed;
	} cases[] = { { "cycles:k", false, 2, 1 },
		      { "cycles", true, 1, 0 },
		      { "cycles", false, 3, 2 } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, cases[i].event);
		world_use_ordinary_user(&world, (size_t)8192 * KB);
		world.host.machine.paranoid = cases[i].paranoid;
		world.request.target.counts_cpus = cases[i].counts_cpus;
		AUTO_FREE char *message =
			xasprintf("cannot count %s: Permission denied; this needs %s or sysctl "
				  "kernel.perf_event_paranoid=%d, which is now %d",
				  cases[i].event,
				  cases[i].paranoid > 2 ? "root (CAP_SYS_ADMIN)" : "CAP_PERFMON",
				  cases[i].allowed, cases[i].paranoid);
		assert_refused(world_plan(&world), message);
	}
}

static void a_pmu_that_knows_no_guests_is_asked_again_without_the_bit(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, "cycles,instructions:H");
	world.refuses_exclude_guest = true;
	assert_ok(world_plan(&world));
	const struct planned_event *events = world.plan.events.at;
	assert_string_equal(events[0].event.failure, "");
	assert_false(events[0].event.attr.perf.exclude_guest);
	assert_string_equal(events[1].event.failure, "the kernel refuses it: Invalid argument");
}

static void without_a_pmu_the_software_events_are_still_counted(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	world_start(&world, 2, "{cycles,page-faults},task-clock");
	world.has_pmu = false;
	assert_ok(world_plan(&world));
	assert_string_equal(world.plan.events.at[0].event.failure, "this machine has no CPU PMU");
	assert_int_equal(world.plan.groups.count, 1);
	assert_int_equal(world.plan.groups.at[0].members.count, 2);
}

static void a_weak_group_is_broken_up_only_if_it_does_not_fit(void **state UNUSED)
{
	for (size_t counters = 2; counters <= 3; counters++) {
		SCOPED(world) world = { 0 };
		world_start(&world, 2, "{cycles,instructions,branches}:W");
		world.counters = counters;
		assert_ok(world_plan(&world));
		/* Those that take turns get a clock of their own. */
		assert_int_equal(world.plan.groups.count, counters == 3 ? 1 + 1 : 2 + 3);
		assert_int_equal(world.plan.warnings.count, 0);
	}
}

static void a_strong_group_loses_the_members_that_do_not_fit(void **state UNUSED)
{
	SCOPED(world) world = { 0 };
	const struct plan *plan = &world.plan;
	world_start(&world, 2, "{cycles,instructions,branches,page-faults,branch-misses}");
	world.counters = 2;
	assert_ok(world_plan(&world));
	const uint32_t kept[] = { 0, 1, 3 };
	assert_int_equal(plan->groups.at[1].members.count, ARRAY_SIZE(kept));
	assert_memory_equal(plan->groups.at[1].members.at, kept, sizeof(kept));
	assert_string_equal(plan->events.at[4].event.failure,
			    "its group needs more counters than the PMU has");
	assert_warning(plan, 0,
		       "the group of cycles needs more counters than its PMU has, so branches and "
		       "any others that do not fit are left out; write {...}:W to count them all "
		       "in turns");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_large_old_machine_with_tight_limits_falls_back_to_what_perf_does),
		cmocka_unit_test(planning_for_it_opens_nothing),
		cmocka_unit_test(a_new_kernel_gives_threads_their_totals_and_history),
		cmocka_unit_test(an_old_kernel_is_asked_only_for_births_and_names),
		cmocka_unit_test(ptrace_is_chosen_only_when_threads_are_asked_for_and_need_it),
		cmocka_unit_test(tool_events_and_regions_bring_their_collectors),
		cmocka_unit_test(counting_cpus_needs_no_task_collector_and_has_no_fallback),
		cmocka_unit_test(rings_shrink_to_the_locked_memory_and_then_threads_go),
		cmocka_unit_test(too_many_rings_to_map_cost_the_threads),
		cmocka_unit_test(without_inheritance_cpus_go_and_threads_stay),
		cmocka_unit_test(a_split_that_the_user_chose_is_refused_rather_than_given_up),
		cmocka_unit_test(
			when_others_hold_the_locked_memory_rings_halve_and_then_threads_go),
		cmocka_unit_test(samples_stay_far_below_the_rate_that_is_throttled),
		cmocka_unit_test(hardware_events_get_a_clock_only_when_cpus_are_kept),
		cmocka_unit_test(lone_inherited_events_are_guarded_where_an_exit_can_double_them),
		cmocka_unit_test(an_ordinary_user_falls_back_to_user_mode),
		cmocka_unit_test(a_refusal_names_the_paranoia_that_would_allow_it),
		cmocka_unit_test(a_pmu_that_knows_no_guests_is_asked_again_without_the_bit),
		cmocka_unit_test(without_a_pmu_the_software_events_are_still_counted),
		cmocka_unit_test(a_weak_group_is_broken_up_only_if_it_does_not_fit),
		cmocka_unit_test(a_large_machine_is_spared_the_records_of_mappings),
		cmocka_unit_test(a_strong_group_loses_the_members_that_do_not_fit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
