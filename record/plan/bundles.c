#include "record/plan/bundles.h"

/* Events that can share a kernel group have the same home. "" is for those that need no counter. */
static const char *home_of(const struct planned *planned)
{
	return planned->event.flags & EVENT_NEVER_MULTIPLEXED ? "" : planned->event.pmu;
}

static void add_group_by_home(struct bundles *bundles, const planned_vec *members)
{
	SCOPED(intern) homes = { 0 };
	/* Software events may join a PMU's group only if that group runs wherever they would. */
	const char *shared_home = NULL;
	vec_each (member, members)
		if (*home_of(member))
			shared_home = (member->event.flags & (EVENT_UNCORE | EVENT_CORE_TYPE)) ||
						      (shared_home &&
						       strcmp(shared_home, home_of(member)) != 0)
					      ? ""
					      : home_of(member);
	size_t first = bundles->all.count;
	vec_each (member, members) {
		const char *home = member->event.flags & EVENT_TOOL ? "\n" : *home_of(member) ? home_of(member) : shared_home ?: "";
		size_t index = first + intern_text(&homes, home);
		if (index == bundles->all.count)
			vec_push(&bundles->all, { .is_group = true });
		vec_push(&bundles->all.at[index].members, *member);
	}
}

void bundles_add(struct bundles *bundles, planned_vec *members, bool is_group)
{
	const char *core_type = bundles->request->core_type;
	size_t kept = 0;
	vec_each (member, members)
		if (!core_type || !(member->event.flags & EVENT_CORE_TYPE) ||
		    strstr(member->event.pmu, core_type) ||
		    strstr(member->event.name, member->event.pmu))
			members->at[kept++] = *member;
	members->count = kept;
	if (is_group) {
		add_group_by_home(bundles, members);
	} else {
		vec_each (member, members) {
			struct bundle *bundle = vec_push(&bundles->all, { 0 });
			vec_push(&bundle->members, *member);
		}
	}
	vec_free(members);
}

static bool is_topdown(const struct planned *planned)
{
	return planned->is_slots || planned->needs_slots;
}

/* There is one slots counter, so lone topdown events of the same levels had better share it. */
static void gather_lone_topdown(struct bundles *bundles)
{
	vec_each (bundle, &bundles->all) {
		if (bundle->is_group || !bundle->members.count || !is_topdown(bundle->members.at))
			continue;
		for (struct bundle *other = bundle + 1;
		     other < bundles->all.at + bundles->all.count; other++) {
			const struct planned *first = bundle->members.at,
					     *candidate = other->members.at;
			if (other->is_group || !other->members.count || !is_topdown(candidate) ||
			    strcmp(first->event.pmu, candidate->event.pmu) != 0 ||
			    strcmp(event_levels(&first->event), event_levels(&candidate->event)) !=
				    0)
				continue;
			vec_push(&bundle->members, *candidate);
			other->members.count = 0;
		}
		bundle->is_group = true;
	}
}

static void lead_with_slots(planned_vec *members)
{
	const struct planned *follower = NULL;
	size_t slots = members->count;
	vec_each (member, members) {
		follower = member->needs_slots ? member : follower;
		slots = member->is_slots ? MIN(slots, vec_index(members, member)) : slots;
	}
	if (!follower)
		return;
	if (slots == members->count) {
		struct planned leader = *follower;
		leader.event.name = "slots";
		leader.event.metric_id = leader.event.unit = "";
		leader.event.scale = 1;
		leader.event.attr.perf.config = 4 << 8;
		leader.is_slots = true;
		leader.needs_slots = false;
		vec_push(members, leader);
	}
	struct planned leader = members->at[slots];
	memmove(members->at + 1, members->at, slots * sizeof(leader));
	members->at[0] = leader;
}

void bundles_lead_with_slots(struct bundles *bundles)
{
	gather_lone_topdown(bundles);
	vec_each (bundle, &bundles->all)
		lead_with_slots(&bundle->members);
}

void bundles_clear(struct bundles *bundles)
{
	vec_each (bundle, &bundles->all)
		vec_free(&bundle->members);
	vec_free(&bundles->all);
}
