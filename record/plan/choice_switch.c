/*
 * The first half of the choice of collectors: whether the switch collector runs. If it does, the
 * groups of CPUs and tasks alike are opened on CPUs, and choice.c has no tasks left to count.
 */
#include "common/clock.h"
#include "common/text.h"
#include "record/plan/attrs.h"
#include "record/plan/scheduler_events.h"
#include "record/plan/steps.h"

/* Past these a switch is slow, a fork under inherit is, and slices are too wide to be worth it. */
enum { MOST_COST_NS = 5000, MOST_COUNTERS_PER_FORK = 64, MOST_SLICE_WIDTH = 4096 };

static bool can_be_sliced(const struct planned_group *group)
{
	return group->members.count && !group->is_uncore;
}

static bool names_scheduler_event(const struct plan *plan)
{
	vec_each (planned, &plan->events)
		if (planned->from_scheduler)
			return true;
	return false;
}

static bool is_required(const struct plan *plan)
{
	const struct target *target = &plan->request->target;
	return target->collector == CHOOSE_SWITCH ||
	       (target->counts_cpus && target->split_is_chosen && (target->split & SPLIT_THREAD));
}

/* These fire just where a slice is cut, and so on the wrong side of the cut. */
static bool fires_at_cuts(const struct event *event)
{
	return text_starts_with(event->name, "sched:") ||
	       strcmp(event->name, "task:task_rename") == 0 ||
	       event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* On a CPU these would slow other processes down, or count something else than on a task. */
static const struct planned_event *find_event_of_task(const struct plan *plan)
{
	vec_each (planned, &plan->events) {
		const struct event *event = &planned->event;
		if (planned->probe || event->attr.perf.type == PERF_TYPE_BREAKPOINT ||
		    strcmp(event->pmu, "uprobe") == 0 || fires_at_cuts(event))
			return planned;
	}
	return NULL;
}

static size_t count_sliced_events(const struct plan *plan)
{
	size_t count = 0;
	vec_each (group, &plan->groups)
		count += can_be_sliced(group) ? group->members.count : 0;
	return count;
}

/* NULL if it would count the command exactly, and cheaply. */
static const char *why_inherit_is_unsound(const struct plan *plan)
{
	if (plan->request->target.no_inherit)
		return NULL;
	if (!plan->caps->has_exit_records)
		return "this kernel does not report the counts of exiting threads";
	if (plan->tasks_multiplex)
		return "the hardware events do not fit the counters at once";
	if ((count_sliced_events(plan) + 1) * plan->caps->task_cpus.count > MOST_COUNTERS_PER_FORK)
		return "each fork would copy many counters";
	return NULL;
}

/* Sets the reason either way. */
static bool is_wanted(struct plan *plan)
{
	const struct request *request = plan->request;
	const struct target *target = &request->target;
	const bool is_for_events = names_scheduler_event(plan);
	const struct planned_event *of_task = target->counts_cpus ? NULL : find_event_of_task(plan);
	const struct {
		bool holds, is_wanted;
		const char *reason;
	} rules[] = {
		{ is_required(plan), true, "it was asked for" },
		{ target->collector != CHOOSE_AUTO, false, "it was asked for" },
		{ !(target->split & SPLIT_THREAD), false, "--split drops threads" },
		{ target->own_cgroup, false, "--own-cgroup keeps no threads" },
		{ request->regions, false, "--regions counts with events of each thread's own" },
		{ request->read_method != READ_AUTO, false, "--read says how counters are read" },
		{ of_task != NULL, false,
		  "probes, breakpoints and sched tracepoints follow tasks" },
		{ is_for_events, true, "events of the scheduler were asked for" },
		{ !count_sliced_events(plan), false, "no event belongs to a thread" },
		{ !target_is_command(target), true, "it keeps every thread exact at every tick" },
		{ why_inherit_is_unsound(plan) != NULL, true, why_inherit_is_unsound(plan) },
		{ true, false, "it is exact for this command, and costs other tasks nothing" },
	};
	size_t rule = 0;
	while (!rules[rule].holds)
		rule++;
	plan->collector_reason = rules[rule].reason;
	return rules[rule].is_wanted;
}

static bool counts_alike(const struct switch_group *a, const struct switch_group *b)
{
	if (a->events.count != b->events.count || a->cpus.count != b->cpus.count ||
	    (a->cpus.count &&
	     memcmp(a->cpus.at, b->cpus.at, a->cpus.count * sizeof(*a->cpus.at)) != 0))
		return false;
	for (size_t i = 0; i < a->events.count; i++) {
		const struct switch_event *first = &a->events.at[i], *second = &b->events.at[i];
		if (memcmp(first->attr.words, second->attr.words, sizeof(first->attr.words)) != 0 ||
		    strcmp(first->filter, second->filter) != 0)
			return false;
	}
	return true;
}

/* Slices are sorted into cgroups afterwards, so the groups of several share their counters. */
static uint32_t add_switch_group(struct plan *plan, const struct planned_group *planned)
{
	struct switch_setup *setup = &plan->switches;
	struct switch_group group = { .cpus = planned->cpus,
				      .may_multiplex = !planned->is_software,
				      .first_column = setup->column_count };
	for (uint32_t i = 0; i < planned->members.count; i++)
		vec_push(&group.events, { plan_member_attr(plan, planned, i, USE_CPU),
					  plan_member(plan, planned, i)->event.filter });
	pool_keep(&plan->host->pool, group.events.at);
	vec_each (earlier, &setup->groups)
		if (planned->cgroup_folder && counts_alike(earlier, &group))
			return vec_index(&setup->groups, earlier);
	setup->column_count = switch_group_first_value(&group) + (uint32_t)group.events.count;
	vec_push(&setup->groups, group);
	return (uint32_t)setup->groups.count - 1;
}

/* A wait can begin on any CPU, so with -C it would mean visiting those that are to be left alone.
 */
static bool adds_waits(const struct plan *plan)
{
	const struct request *request = plan->request;
	return request_names_no_events(request) && !request->has_perfs_defaults &&
	       !request->target.cpus.count;
}

/* A long turn, as someone may have set, is not worth waiting for. */
static uint64_t find_turn_ns(const struct host *host)
{
	enum { LONGEST_MS = 10 };
	vec_each (pmu, &host->pmus) {
		const int64_t ms =
			pmu->is_core ? file_number(0, "%s/perf_event_mux_interval_ms", pmu->path)
				     : 0;
		if (ms > 0)
			return ms <= LONGEST_MS ? (uint64_t)ms * NS_PER_MS : 0;
	}
	return 0;
}

static struct error *make_setup(struct plan *plan, size_t roots)
{
	enum { MOST_TIMED_COLUMNS = 128, ROOM_FOR_NEW_THREADS = 4096 };
	const struct request *request = plan->request;
	const struct target *target = &request->target;
	struct switch_setup *setup = &plan->switches;
	const bool has_limit = !is_required(plan) && !target_is_command(target);
	*setup = (struct switch_setup){
		.counted_cpus = target->cpus.count ? target->cpus : plan->caps->present_cpus,
		.watches_all = target->counts_cpus,
		.inherits = !target->no_inherit,
		.starts_at_exec = target_is_command(target) && !request->starts_paused,
		.probes_exits = !target->counts_cpus && plan->caps->traces_exit_late,
		.wants_waits = adds_waits(plan) || names_scheduler_event(plan),
		.wants_args = target->args != ARGS_NONE,
		.needs_inner_namespaces = target_attaches(target),
		.most_wanted = target->counts_cpus ? 0 : roots + ROOM_FOR_NEW_THREADS,
		.most_cost_ns = has_limit ? MOST_COST_NS : TIME_NEVER,
	};
	if (setup->starts_at_exec && plan->tasks_multiplex)
		setup->turn_ns = find_turn_ns(plan->host);
	setup->counted_cpus =
		cpus_intersect(&plan->host->pool, setup->counted_cpus, plan->caps->present_cpus);
	setup->visited_cpus = setup->wants_waits ? plan->caps->present_cpus : setup->counted_cpus;
	if (request->cgroups.count && request->has_cgroups_v1)
		return error_new(ERROR_INPUT,
				 "-G names cgroups of version 1 here, which it cannot see");
	if (count_sliced_events(plan) + COLUMN_VAL * plan->groups.count > MOST_SLICE_WIDTH)
		return error_new(ERROR_EXHAUSTED, "there are too many events and cgroups for it; "
						  "rec -a and rep --per-cgroup need no list");
	vec_each (group, &plan->groups)
		if (can_be_sliced(group))
			group->switch_group = add_switch_group(plan, group);
	const uint32_t most_columns = has_limit ? MOST_TIMED_COLUMNS : MOST_COLUMNS;
	if (setup->column_count > most_columns)
		return error_new(ERROR_EXHAUSTED,
				 "it would read %u counters at each context switch, and takes %u%s",
				 setup->column_count, most_columns,
				 has_limit ? " unless --collector=switch is given" : "");
	return NULL;
}

static void add_scheduler_event(struct plan *plan, enum scheduler_event which,
				const struct planned_event *beside)
{
	struct planned_event planned = scheduler_event_plan(which);
	planned.event.cgroup = beside->event.cgroup;
	planned.cgroup_folder = beside->cgroup_folder;
	planned.event.flags |=
		which == SCHEDULER_BUSY_CLOCK ? EVENT_FOR_METRICS : EVENT_JOINED_DEFAULTS;
	vec_each (other, &plan->events)
		if (other->from_scheduler == which &&
		    strcmp(other->event.cgroup, planned.event.cgroup) == 0)
			return;
	vec_push(&plan->events, planned);
}

/* They go with each clock: the default events have one for each cgroup. */
static void add_scheduler_events(struct plan *plan)
{
	for (size_t i = 0, count = plan->events.count; i < count; i++) {
		const struct planned_event clock = plan->events.at[i];
		if (!event_is(&clock.event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) &&
		    !event_is(&clock.event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK))
			continue;
		if (adds_waits(plan)) {
			add_scheduler_event(plan, SCHEDULER_WAIT_CLOCK, &clock);
			add_scheduler_event(plan, SCHEDULER_BLOCKED_CLOCK, &clock);
			add_scheduler_event(plan, SCHEDULER_PREEMPTIONS, &clock);
		}
		if (plan->request->target.counts_cpus && !clock.cgroup_folder)
			add_scheduler_event(plan, SCHEDULER_BUSY_CLOCK, &clock);
	}
}

static struct planned_group *find_scheduler_group(struct plan *plan, const char *folder)
{
	vec_each (group, &plan->groups)
		if (group->is_sliced && group->switch_group == NONE &&
		    strcmp(group->cgroup_folder ?: "", folder ?: "") == 0)
			return group;
	return vec_push(&plan->groups, { .cgroup_folder = folder,
					 .is_cpu_wide = true,
					 .is_software = true,
					 .is_sliced = true,
					 .switch_group = NONE });
}

static void adopt_switch(struct plan *plan)
{
	plan->has_slices = true;
	plan->tasks_multiplex = false;
	vec_each (group, &plan->groups) {
		group->is_cpu_wide = true;
		group->is_sliced = can_be_sliced(group);
	}
	add_scheduler_events(plan);
	vec_each (planned, &plan->events) {
		if (!planned->from_scheduler)
			continue;
		if (planned->from_scheduler != SCHEDULER_BUSY_CLOCK &&
		    !plan->switch_abilities.has_offsets) {
			planned->event.failure =
				"it needs the kernel's BTF, /sys/kernel/btf/vmlinux";
			continue;
		}
		struct planned_group *group = find_scheduler_group(plan, planned->cgroup_folder);
		vec_push(&group->members, vec_index(&plan->events, planned));
	}
}

static void give_up_scheduler_events(struct plan *plan)
{
	vec_each (planned, &plan->events)
		if (planned->from_scheduler)
			planned->event.failure = pool_printf(
				&plan->host->pool, "only the switch collector counts it: %s",
				plan->collector_reason);
}

struct error *plan_choose_switch(struct plan *plan, struct kernel_caps *caps, size_t roots)
{
	if (!is_wanted(plan)) {
		give_up_scheduler_events(plan);
		return NULL;
	}
	OWNED(error) error = make_setup(plan, roots);
	if (!error)
		error = caps->try_switch(caps, plan->host, &plan->switches,
					 &plan->switch_abilities);
	if (!error) {
		adopt_switch(plan);
		return NULL;
	}
	if (is_required(plan))
		return error_wrap(TAKE(error),
				  "the switch collector, which keeps threads, cannot run");
	plan->collector_reason =
		pool_printf(&plan->host->pool, "switch cannot run: %s", error->message);
	if (error->kind == ERROR_EXHAUSTED && plan->request->target.counts_cpus)
		plan->notice = pool_printf(&plan->host->pool,
					   "keeping CPUs only, without the switch collector: %s",
					   error->message);
	give_up_scheduler_events(plan);
	return NULL;
}
