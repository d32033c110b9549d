#include "record/plan/draft.h"

/* Events that can share a kernel group need the same PMU. "" is for those that need no counter. */
static const char *pmu_needed(const struct planned_event *planned)
{
	return planned->event.flags & EVENT_NEVER_MULTIPLEXED ? "" : planned->event.pmu;
}

/* Software events may join a PMU's group only if that group runs wherever they would. */
static const char *pmu_for_software(const planned_event_vec *members)
{
	const char *pmu = NULL;
	vec_each (member, members) {
		if (!*pmu_needed(member))
			continue;
		bool is_on_some_cpus = member->event.flags & (EVENT_UNCORE | EVENT_CORE_TYPE);
		if (is_on_some_cpus || (pmu && strcmp(pmu, pmu_needed(member)) != 0))
			return "";
		pmu = pmu_needed(member);
	}
	return pmu ?: "";
}

static void add_group_by_pmu(struct draft *draft, const planned_event_vec *members)
{
	SCOPED(intern) pmus = { 0 };
	const char *software_pmu = pmu_for_software(members);
	size_t first = draft->groups.count;
	vec_each (member, members) {
		const char *pmu = pmu_needed(member);
		if (member->event.flags & EVENT_TOOL)
			pmu = "/tool"; /* No PMU's name has a slash. */
		else if (!*pmu)
			pmu = software_pmu;
		size_t index = first + intern_text(&pmus, pmu);
		if (index == draft->groups.count)
			vec_push(&draft->groups, { .is_group = true });
		vec_push(&draft->groups.at[index].members, *member);
	}
}

void draft_add(struct draft *draft, planned_event_vec *members, bool is_group)
{
	const char *core_type = draft->request->core_type;
	size_t kept = 0;
	vec_each (member, members)
		if (!core_type || !(member->event.flags & EVENT_CORE_TYPE) ||
		    strstr(member->event.pmu, core_type) ||
		    strstr(member->event.name, member->event.pmu))
			members->at[kept++] = *member;
	members->count = kept;
	if (is_group) {
		add_group_by_pmu(draft, members);
	} else {
		vec_each (member, members) {
			struct draft_group *group = vec_push(&draft->groups, { 0 });
			vec_push(&group->members, *member);
		}
	}
	vec_free(members);
}

static bool is_topdown(const struct planned_event *planned)
{
	return planned->is_slots || planned->needs_slots;
}

/* There is one slots counter, so lone topdown events of the same levels had better share it. */
static void gather_lone_topdown(struct draft *draft)
{
	vec_each (group, &draft->groups) {
		if (group->is_group || !group->members.count || !is_topdown(group->members.at))
			continue;
		for (struct draft_group *other = group + 1;
		     other < draft->groups.at + draft->groups.count; other++) {
			const struct planned_event *first = group->members.at,
						   *candidate = other->members.at;
			if (other->is_group || !other->members.count || !is_topdown(candidate) ||
			    strcmp(first->event.pmu, candidate->event.pmu) != 0 ||
			    strcmp(event_levels(&first->event), event_levels(&candidate->event)) !=
				    0)
				continue;
			vec_push(&group->members, *candidate);
			other->members.count = 0;
		}
		group->is_group = true;
	}
}

static void lead_with_slots(planned_event_vec *members)
{
	const struct planned_event *follower = NULL;
	size_t slots = members->count;
	vec_each (member, members) {
		if (member->needs_slots)
			follower = member;
		if (member->is_slots)
			slots = MIN(slots, vec_index(members, member));
	}
	if (!follower)
		return;
	if (slots == members->count) {
		struct planned_event leader = *follower;
		leader.event.name = "slots";
		leader.event.metric_id = leader.event.unit = "";
		leader.event.scale = 1;
		leader.event.attr.perf.config = 4 << 8;
		leader.is_slots = true;
		leader.needs_slots = false;
		vec_push(members, leader);
	}
	struct planned_event leader = members->at[slots];
	memmove(members->at + 1, members->at, slots * sizeof(leader));
	members->at[0] = leader;
}

void draft_lead_with_slots(struct draft *draft)
{
	gather_lone_topdown(draft);
	vec_each (group, &draft->groups)
		lead_with_slots(&group->members);
}

void draft_clear(struct draft *draft)
{
	vec_each (group, &draft->groups)
		vec_free(&group->members);
	vec_free(&draft->groups);
}
