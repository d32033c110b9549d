/*
 * Sorts events into groups. Those that never multiplex lose nothing by sharing one, and a tick then
 * takes one read() for them all. A task's hardware events share one where that spares samplers.
 * The others keep the groups that they were written in.
 */
#include <assert.h>

#include "common/bounds.h"
#include "record/plan/candidates.h"
#include "record/plan/steps.h"

/* The group that is being filled for each leader, or for each cgroup's software events. */
struct filling {
	struct intern names;
	u32_vec groups;
};

static void filling_clear(struct filling *filling)
{
	intern_clear(&filling->names);
	vec_free(&filling->groups);
}

static uint32_t leader_of(const struct plan *plan, const struct planned_event *planned)
{
	if (planned->event.group != NONE)
		return planned->event.group;
	return vec_index(&plan->events, planned);
}

/* True if nothing in the group of @leader needs a counter, a CPU or a group of its own. */
static bool is_all_software(const struct plan *plan, uint32_t leader)
{
	const struct planned_event *first = &plan->events.at[leader];
	if (first->cpus.count || first->event.attr.perf.pinned || first->event.attr.perf.exclusive)
		return false;
	for (size_t i = leader; i < plan->events.count; i++) {
		const struct planned_event *member = &plan->events.at[i];
		if (leader_of(plan, member) != leader)
			break;
		if (!(member->event.flags & EVENT_NEVER_MULTIPLEXED) && !*member->event.failure)
			return false;
	}
	return true;
}

static struct planned_group *find_group(struct plan *plan, struct filling *filling,
					const struct planned_event *planned)
{
	uint32_t leader = leader_of(plan, planned);
	bool is_software = is_all_software(plan, leader);
	bool is_shared = is_software && !plan->request->holds_events;
	AUTO_FREE char *name = is_shared ? xasprintf("software %s", planned->cgroup_folder ?: "")
					 : xasprintf("%u", leader);
	uint32_t number = intern_text(&filling->names, name);
	if (number == filling->groups.count)
		vec_push(&filling->groups, NONE);
	uint32_t *group = &filling->groups.at[number];
	if (*group == NONE || plan->groups.at[*group].members.count == LIMIT_GROUP_MEMBERS) {
		*group = (uint32_t)plan->groups.count;
		vec_push(&plan->groups, { .cgroup_folder = planned->cgroup_folder,
					  .is_cpu_wide = plan_is_cpu_wide(plan, planned),
					  .is_uncore = planned->event.flags & EVENT_UNCORE,
					  .is_software = is_software });
	}
	return &plan->groups.at[*group];
}

/* A group that must lead, or be pinned or alone, keeps to itself; so does a mixed one. */
static bool may_merge(const struct plan *plan, const struct planned_group *group)
{
	if (group->is_cpu_wide || !planned_group_needs_counters(group))
		return false;
	vec_each (member, &group->members)
		if (plan->events.at[*member].event.flags & EVENT_NEVER_MULTIPLEXED)
			return false;
	const struct planned_event *leader = plan_member(plan, group, 0);
	return !leader->is_slots && !leader->event.attr.perf.pinned &&
	       !leader->event.attr.perf.exclusive;
}

/*
 * A group runs whole or not at all, and the test run sees one CPU at one moment. So there must be
 * a counter to spare, for a watchdog on other CPUs or a user who comes later.
 */
static bool runs_as_one(const struct plan *plan, struct kernel_caps *caps, const u32_vec *members)
{
	assert(members->at);
	candidate_vec candidates = { 0 };
	vec_each (member, members)
		vec_push(&candidates,
			 plan_candidate(plan, &plan->events.at[*member], member == members->at));
	bool runs = caps->try_group(caps, candidates.at, candidates.count) == candidates.count;
	const struct planned_event *last = &plan->events.at[members->at[members->count - 1]];
	vec_push(&candidates, plan_candidate(plan, last, true));
	runs = runs && plan_all_run(caps, &candidates);
	vec_free(&candidates);
	return runs;
}

/* Empties into @first the later groups on its CPUs, if the kernel takes them all as one. */
static void merge_into(struct plan *plan, struct kernel_caps *caps, struct planned_group *first)
{
	VEC(struct planned_group *) others = { 0 };
	u32_vec members = { 0 };
	vec_each (group, &plan->groups) {
		if (group < first || !may_merge(plan, group) || group->cpus.at != first->cpus.at)
			continue;
		vec_each (member, &group->members)
			vec_push(&members, *member);
		if (group != first)
			vec_push(&others, group);
	}
	if (others.count && runs_as_one(plan, caps, &members)) {
		SWAP(first->members, members);
		vec_each (other, &others)
			vec_free(&(*other)->members);
	}
	vec_free(&members);
	vec_free(&others);
}

static void merge_what_fits(struct plan *plan, struct kernel_caps *caps)
{
	vec_each (group, &plan->groups)
		if (may_merge(plan, group))
			merge_into(plan, caps, group);
	size_t kept = 1;
	for (size_t i = 1; i < plan->groups.count; i++)
		if (plan->groups.at[i].members.count)
			plan->groups.at[kept++] = plan->groups.at[i];
	plan->groups.count = kept;
}

/* plan_choose_collectors() says whether it is used. It goes before every group that it times. */
static void add_counter_clock(struct plan *plan)
{
	vec_push(&plan->groups, { 0 });
	struct planned_group *second = plan->groups.at + 1;
	memmove(second + 1, second, (plan->groups.count - 2) * sizeof(*second));
	*second = (struct planned_group){ .is_software = true, .is_counter_clock = true };
}

void plan_make_groups(struct plan *plan)
{
	const struct target *target = &plan->request->target;
	SCOPED(filling) filling = { 0 };
	intern_text(&filling.names, "software ");
	vec_push(&filling.groups, 0);
	vec_push(&plan->groups, { .is_cpu_wide = target_is_cpu_wide(target), .is_software = true });
	vec_each (planned, &plan->events) {
		if (!plan_opens(planned))
			continue;
		struct planned_group *group = find_group(plan, &filling, planned);
		vec_push(&group->members, vec_index(&plan->events, planned));
		if (planned->cpus.count)
			group->cpus = planned->cpus;
	}
}

void plan_fit_groups_to_tasks(struct plan *plan, struct kernel_caps *caps)
{
	if (!plan->tasks_multiplex && plan_may_sample(plan))
		merge_what_fits(plan, caps);
	if (plan_may_need_counter_clock(plan))
		add_counter_clock(plan);
}

bool plan_is_led_by(const struct plan *plan, const struct planned_group *group, const char *name)
{
	return group->members.count &&
	       strcasecmp(plan_member(plan, group, 0)->event.name, name) == 0;
}

/* A group that was held while its clock ran would be scaled up, as if it had waited for its turn.
 */
static const char *why_groups_go_together(const struct plan *plan)
{
	if (!plan->request->holds_events)
		return "rec switches all events together, and recstat one by one";
	if (plan->has_slices || plan->request->regions || (plan->split & SPLIT_THREAD))
		return "events that are kept by thread or region are switched together";
	if (!target_is_cpu_wide(&plan->request->target) && (plan->split & SPLIT_CPU))
		return "the events of tasks that are kept by CPU are switched together";
	vec_each (group, &plan->groups)
		if (group->is_counter_clock && !group->is_unused)
			return "the events of tasks are switched together if some are pinned, or "
			       "must take turns on the counters; count fewer, or use -a";
	return NULL;
}

struct error *plan_check_holding(const struct plan *plan, const char *name)
{
	const char *reason = why_groups_go_together(plan);
	if (reason)
		return error_new(ERROR_USAGE, "%s", reason);
	vec_each (group, &plan->groups)
		if (plan_is_led_by(plan, group, name))
			return NULL;
	vec_each (planned, &plan->events) {
		if (strcasecmp(planned->event.name, name) != 0)
			continue;
		if (*planned->event.failure)
			return NULL;
		return error_new(ERROR_USAGE, "%s",
				 plan_opens(planned) ? "a group is switched by its first event"
						     : "that event has no counter to switch");
	}
	return error_new(ERROR_USAGE, "no event has that name; write it as -e does");
}
