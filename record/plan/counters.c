/*
 * Finds out, by a test run, whether the events get counters. Opening a group checks it only against
 * an empty PMU, and AMD's uncore checks nothing; so only running it shows what the NMI watchdog and
 * other users have left.
 */
#include "record/plan/candidates.h"
#include "record/plan/steps.h"

/* No PMU has more, so more events than this need no test. */
enum { MOST_COUNTERS = 64 };

/* The events from @first to @end: a group as it was written, or a lone event. */
struct event_range {
	uint32_t first, end;
};
typedef VEC(struct event_range) range_vec;

static bool needs_counter(const struct planned_event *planned)
{
	return !(planned->event.flags & EVENT_NEVER_MULTIPLEXED) && !*planned->event.failure;
}

/* The first member that needs a counter, or NULL. */
static const struct planned_event *leader_of(const struct plan *plan, struct event_range group)
{
	for (uint32_t i = group.first; i < group.end; i++)
		if (needs_counter(&plan->events.at[i]))
			return &plan->events.at[i];
	return NULL;
}

static void add_candidates(const struct plan *plan, struct event_range group,
			   candidate_vec *candidates)
{
	const struct planned_event *leader = leader_of(plan, group);
	const struct perf_event_attr *written = &plan->events.at[group.first].event.attr.perf;
	for (uint32_t i = group.first; i < group.end; i++) {
		const struct planned_event *planned = &plan->events.at[i];
		if (!needs_counter(planned))
			continue;
		struct candidate *candidate =
			vec_push(candidates, plan_candidate(plan, planned, planned == leader));
		candidate->attr.perf.pinned = candidate->leads && written->pinned;
	}
}

static bool is_pinned(const struct plan *plan, struct event_range group)
{
	return plan->events.at[group.first].event.attr.perf.pinned;
}

static bool all_run_at_once(const struct plan *plan, struct kernel_caps *caps,
			    const range_vec *groups)
{
	/* A thread that enters a region opens every event a second time. */
	int copies = plan->request->regions ? 2 : 1;
	candidate_vec candidates = { 0 };
	vec_each (group, groups) {
		const struct planned_event *leader = leader_of(plan, *group);
		for (int copy = 0; leader && copy < copies; copy++)
			if (copy == 0 || !plan_is_cpu_wide(plan, leader))
				add_candidates(plan, *group, &candidates);
	}
	bool fit = candidates.count <= MOST_COUNTERS && plan_all_run(caps, &candidates);
	vec_free(&candidates);
	return fit;
}

/*
 * True if @group would get its turn beside what others, and @pinned of our own, hold for good. It
 * is pinned for the test, which saves waiting for that turn.
 */
static bool ever_runs(const struct plan *plan, struct kernel_caps *caps, const range_vec *pinned,
		      struct event_range group)
{
	candidate_vec candidates = { 0 };
	vec_each (own, pinned)
		add_candidates(plan, *own, &candidates);
	size_t leader = candidates.count;
	add_candidates(plan, group, &candidates);
	bool runs = true;
	if (leader < candidates.count) {
		candidates.at[leader].attr.perf.pinned = 1;
		caps->try_running(caps, candidates.at, candidates.count);
		runs = !candidates.at[leader].had_to_wait;
	}
	vec_free(&candidates);
	return runs;
}

/* Appends its pieces to @pieces. Topdown events cannot leave their leader. */
static void break_up(struct plan *plan, struct event_range group, range_vec *pieces)
{
	struct planned_event *events = plan->events.at;
	if (!events[group.first].is_weak)
		vec_push(&plan->warnings,
			 pool_printf(&plan->host->pool,
				     "the group of %s got no counters in a test run, so its events "
				     "take turns; sysctl kernel.nmi_watchdog=0 may free one",
				     events[group.first].event.name));
	for (uint32_t i = group.first; i < group.end; i++) {
		if (events[i].is_slots || events[i].needs_slots)
			continue;
		events[i].event.group = NONE;
		events[i].event.attr.perf.pinned = 0;
		vec_push(pieces, { i, i + 1 });
	}
}

/*
 * A group that can never run is worse than useless: it takes turns away from the others. Returns
 * true if some event had to go. One that only our own pinned events keep out stays, as asked for.
 */
static bool remove_starved(struct plan *plan, struct kernel_caps *caps, range_vec *groups)
{
	range_vec pinned = { 0 }, singles = { 0 }, kept = { 0 };
	bool has_dropped = false;
	vec_each (group, groups)
		if (is_pinned(plan, *group) && pinned.count < MOST_COUNTERS)
			vec_push(&pinned, *group);
	vec_each (group, groups) {
		if (group->end - group->first == 1 && !is_pinned(plan, *group))
			vec_push(&singles, *group);
		else if (is_pinned(plan, *group) || ever_runs(plan, caps, &pinned, *group))
			vec_push(&kept, *group);
		else
			break_up(plan, *group, &singles);
	}
	vec_each (single, &singles) {
		if (ever_runs(plan, caps, &(range_vec){ 0 }, *single)) {
			vec_push(&kept, *single);
			continue;
		}
		plan->events.at[single->first].event.failure =
			"it got no counter in a test run; others' pinned events, such as that of "
			"kernel.nmi_watchdog, hold all that it can use";
		has_dropped = true;
	}
	SWAP(*groups, kept);
	vec_free(&pinned);
	vec_free(&singles);
	vec_free(&kept);
	return has_dropped;
}

/* True if they fit at once. @groups are all those on one set of counters. */
static bool test_rivals(struct plan *plan, struct kernel_caps *caps, range_vec *groups)
{
	bool fit = all_run_at_once(plan, caps, groups);
	if (!fit && remove_starved(plan, caps, groups))
		fit = all_run_at_once(plan, caps, groups);
	return fit;
}

/* Names the counters that an event competes for. Two cgroups are seldom on a CPU at once. */
static uint32_t counters_of(struct intern *names, const struct planned_event *planned)
{
	bool has_own_pmu = planned->event.flags & (EVENT_UNCORE | EVENT_CORE_TYPE);
	AUTO_FREE char *name =
		xasprintf("%s/%s", has_own_pmu ? planned->event.pmu : "", planned->event.cgroup);
	return intern_text(names, name);
}

void plan_test_counters(struct plan *plan, struct kernel_caps *caps)
{
	SCOPED(intern) names = { 0 };
	VEC(struct rivals {
		range_vec groups;
		bool all_fit;
	}) by_pmu = { 0 };
	for (struct event_range group = { 0, 0 }; group.end < plan->events.count;) {
		group = (struct event_range){ group.end, plan_end_of_group(plan, group.end) };
		const struct planned_event *leader = leader_of(plan, group);
		if (!leader)
			continue;
		uint32_t counters = counters_of(&names, leader);
		vec_resize(&by_pmu, intern_count(&names));
		vec_push(&by_pmu.at[counters].groups, group);
	}
	vec_each (rivals, &by_pmu) {
		rivals->all_fit = test_rivals(plan, caps, &rivals->groups);
		vec_free(&rivals->groups);
	}
	vec_each (planned, &plan->events) {
		if (!needs_counter(planned))
			continue;
		bool fits = by_pmu.at[counters_of(&names, planned)].all_fit;
		planned->event.flags |= fits ? EVENT_FITTED : EVENT_MULTIPLEXED;
		plan->tasks_multiplex |= !fits && !plan_is_cpu_wide(plan, planned);
	}
	vec_free(&by_pmu);
}
