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
struct claim {
	uint32_t first, end;
};
typedef VEC(struct claim) claim_vec;

static bool needs_counter(const struct planned_event *planned)
{
	return !(planned->event.flags & EVENT_NEVER_MULTIPLEXED) && !*planned->event.failure;
}

/* The first member that needs a counter, or NULL. */
static const struct planned_event *leader_of(const struct plan *plan, struct claim claim)
{
	for (uint32_t i = claim.first; i < claim.end; i++)
		if (needs_counter(&plan->events.at[i]))
			return &plan->events.at[i];
	return NULL;
}

static void add_candidates(const struct plan *plan, struct claim claim, candidate_vec *candidates)
{
	const struct planned_event *leader = leader_of(plan, claim);
	const struct perf_event_attr *written = &plan->events.at[claim.first].event.attr.perf;
	for (uint32_t i = claim.first; i < claim.end; i++) {
		const struct planned_event *planned = &plan->events.at[i];
		if (!needs_counter(planned))
			continue;
		struct candidate *candidate =
			vec_push(candidates, plan_candidate(plan, planned, planned == leader));
		candidate->attr.perf.pinned = candidate->leads && written->pinned;
		if (planned->event.flags & EVENT_CORE_TYPE)
			candidate->place.cpu = plan_first_cpu(plan, planned);
	}
}

static bool is_pinned(const struct plan *plan, struct claim claim)
{
	return plan->events.at[claim.first].event.attr.perf.pinned;
}

static bool all_run_at_once(const struct plan *plan, struct kernel_caps *caps,
			    const claim_vec *claims)
{
	/* A thread that enters a region opens every event a second time. */
	int copies = plan->request->regions ? 2 : 1;
	candidate_vec candidates = { 0 };
	vec_each (claim, claims) {
		const struct planned_event *leader = leader_of(plan, *claim);
		for (int copy = 0; leader && copy < copies; copy++)
			if (copy == 0 || !plan_is_cpu_wide(plan, leader))
				add_candidates(plan, *claim, &candidates);
	}
	bool fit = candidates.count <= MOST_COUNTERS;
	if (fit && candidates.count)
		caps->try_running(caps, candidates.at, candidates.count);
	vec_each (candidate, &candidates)
		fit &= !candidate->had_to_wait;
	vec_free(&candidates);
	return fit;
}

/*
 * True if @claim would get its turn beside what others, and @pinned of our own, hold for good. It
 * is pinned for the test, which saves waiting for that turn.
 */
static bool ever_runs(const struct plan *plan, struct kernel_caps *caps, const claim_vec *pinned,
		      struct claim claim)
{
	candidate_vec candidates = { 0 };
	vec_each (own, pinned)
		add_candidates(plan, *own, &candidates);
	size_t leader = candidates.count;
	add_candidates(plan, claim, &candidates);
	bool runs = true;
	if (leader < candidates.count) {
		candidates.at[leader].attr.perf.pinned = 1;
		caps->try_running(caps, candidates.at, candidates.count);
		runs = !candidates.at[leader].had_to_wait;
	}
	vec_free(&candidates);
	return runs;
}

static void give_up(struct plan *plan, struct claim claim)
{
	for (uint32_t i = claim.first; i < claim.end; i++)
		if (needs_counter(&plan->events.at[i]))
			plan->events.at[i].event.failure =
				"it got no counter in a test run; pinned events, such as that of "
				"kernel.nmi_watchdog, hold all that it can use";
}

/* Appends its pieces to @pieces. Topdown events cannot leave their leader. */
static void break_up(struct plan *plan, struct claim claim, claim_vec *pieces)
{
	struct planned_event *events = plan->events.at;
	if (!events[claim.first].is_weak)
		vec_push(&plan->warnings,
			 pool_printf(&plan->host->pool,
				     "the group of %s got no counters in a test run, so its events "
				     "take turns; sysctl kernel.nmi_watchdog=0 may free one",
				     events[claim.first].event.name));
	for (uint32_t i = claim.first; i < claim.end; i++) {
		if (events[i].is_slots || events[i].needs_slots)
			continue;
		events[i].event.group = NONE;
		events[i].event.attr.perf.pinned = 0;
		vec_push(pieces, { i, i + 1 });
	}
}

/* A group that can never run is worse than useless: it takes turns away from the others. */
static void weed_out(struct plan *plan, struct kernel_caps *caps, claim_vec *claims)
{
	claim_vec pinned = { 0 }, pieces = { 0 }, kept = { 0 };
	vec_each (claim, claims)
		if (is_pinned(plan, *claim) && pinned.count < MOST_COUNTERS)
			vec_push(&pinned, *claim);
	vec_each (claim, claims) {
		if (is_pinned(plan, *claim) || ever_runs(plan, caps, &pinned, *claim))
			vec_push(&kept, *claim);
		else if (claim->end - claim->first > 1)
			break_up(plan, *claim, &pieces);
		else
			give_up(plan, *claim);
	}
	vec_each (piece, &pieces) {
		if (ever_runs(plan, caps, &pinned, *piece))
			vec_push(&kept, *piece);
		else
			give_up(plan, *piece);
	}
	SWAP(*claims, kept);
	vec_free(&pinned);
	vec_free(&pieces);
	vec_free(&kept);
}

static size_t count_events(const struct plan *plan, const claim_vec *claims)
{
	size_t count = 0;
	vec_each (claim, claims)
		for (uint32_t i = claim->first; i < claim->end; i++)
			count += needs_counter(&plan->events.at[i]);
	return count;
}

/* @claims are all those on one set of counters. */
static bool test_claims(struct plan *plan, struct kernel_caps *caps, claim_vec *claims)
{
	if (all_run_at_once(plan, caps, claims))
		return true;
	size_t before = count_events(plan, claims);
	weed_out(plan, caps, claims);
	return count_events(plan, claims) < before && all_run_at_once(plan, caps, claims);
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
	VEC(struct contest {
		claim_vec claims;
		bool all_fit;
	}) contests = { 0 };
	for (struct claim claim = { 0, 0 }; claim.end < plan->events.count;) {
		claim = (struct claim){ claim.end, plan_end_of_group(plan, claim.end) };
		const struct planned_event *leader = leader_of(plan, claim);
		if (!leader)
			continue;
		uint32_t counters = counters_of(&names, leader);
		vec_resize(&contests, intern_count(&names));
		vec_push(&contests.at[counters].claims, claim);
	}
	vec_each (contest, &contests) {
		contest->all_fit = test_claims(plan, caps, &contest->claims);
		vec_free(&contest->claims);
	}
	vec_each (planned, &plan->events) {
		if (!needs_counter(planned))
			continue;
		bool fits = contests.at[counters_of(&names, planned)].all_fit;
		planned->event.flags |= fits ? EVENT_FITTED : EVENT_MULTIPLEXED;
		plan->tasks_multiplex |= !fits && !plan_is_cpu_wide(plan, planned);
	}
	vec_free(&contests);
}
