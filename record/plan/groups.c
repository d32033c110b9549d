/*
 * Sorts events into groups. Those that never multiplex lose nothing by sharing one, and a tick then
 * takes one read() for them all. The others keep the groups that they were written in.
 */
#include "common/bounds.h"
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
	AUTO_FREE char *name = is_software ? xasprintf("software %s", planned->cgroup_folder ?: "")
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

void plan_make_groups(struct plan *plan)
{
	SCOPED(filling) filling = { 0 };
	intern_text(&filling.names, "software ");
	vec_push(&filling.groups, 0);
	vec_push(&plan->groups, { .is_cpu_wide = target_is_cpu_wide(&plan->request->target),
				  .is_software = true });
	vec_each (planned, &plan->events) {
		if (*planned->event.failure || (planned->event.flags & EVENT_TOOL))
			continue;
		struct planned_group *group = find_group(plan, &filling, planned);
		vec_push(&group->members, vec_index(&plan->events, planned));
		if (planned->cpus.count)
			group->cpus = planned->cpus;
	}
}
