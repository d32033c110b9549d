#include "record/collect/group.h"

#include <assert.h>
#include <fcntl.h>

#include "common/clock.h"
#include "common/file.h"

static struct error *open_event(struct group *group, const struct plan *plan, union attr attr,
				struct event_place place)
{
	const struct planned_event *planned = plan_member(plan, group->planned, group->perf.count);
	if (!perf_group_add(&group->perf, attr, place)) {
		const char *name = planned ? planned->event.name : "time";
		return plan_explain_refusal(plan, planned, error_os("cannot count %s", name));
	}
	if (planned && *planned->event.filter &&
	    !perf_group_set_filter(&group->perf, planned->event.filter))
		return error_hint(error_os("the kernel refuses the filter '%s' for %s",
					   planned->event.filter, planned->event.name),
				  "the tracepoint's format file in tracefs lists its fields");
	return NULL;
}

static struct error *map_rings(struct group *group, const struct plan *plan)
{
	const struct perf_group *perf = &group->perf;
	group->rings = xcalloc(perf->count, sizeof(*group->rings));
	uint32_t first = plan->tasks.has_exit_records ? 0 : perf->counted;
	for (uint32_t i = first; i < perf->count; i++) {
		bool is_leader = i == 0;
		TRY(ring_map(&group->rings[i], perf->fds[i], plan->tasks.ring_pages, is_leader));
	}
	return NULL;
}

static struct error *open_events(struct group *group, const struct plan *plan, enum group_use use,
				 struct event_place place)
{
	const struct planned_group *planned = group->planned;
	bool has_rings = plan_use_has_rings(plan, use);
	bool tracks = has_rings && planned->has_tracking_event;
	perf_group_init(&group->perf, planned_group_size(planned), tracks ? 1 : 0);
	for (uint32_t i = 0; i < group->perf.counted; i++)
		TRY(open_event(group, plan, plan_member_attr(plan, planned, i, use), place));
	if (tracks)
		TRY(open_event(group, plan, plan_tracking_attr(plan, planned), place));
	return has_rings ? map_rings(group, plan) : NULL;
}

struct error *group_open(struct group *group, const struct plan *plan,
			 const struct planned_group *planned, enum group_use use, pid_t tid,
			 int32_t cpu)
{
	struct event_place place = { .pid = tid, .cpu = cpu };
	AUTO_CLOSE int cgroup = -1;
	if (planned->cgroup_folder) {
		cgroup = open(planned->cgroup_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (cgroup < 0)
			return error_hint(
				error_os("cannot open the cgroup %s", planned->cgroup_folder),
				"names are paths from the root of the hierarchy");
		place = (struct event_place){ .pid = cgroup, .cpu = cpu, .is_cgroup = true };
	}
	*group = (struct group){ .planned = planned, .cpu = cpu, .series = NONE };
	group->is_dormant = use == USE_ROOT && cpu != CPU_ANY &&
			    !machine_cpu(&plan->host->machine, cpu)->online;
	struct error *error = open_events(group, plan, use, place);
	if (error)
		group_close(group);
	return error;
}

void group_define(struct group *group, struct sink *sink, uint32_t thread, uint32_t clock)
{
	assert(group->series == NONE);
	const u32_vec *members = &group->planned->members;
	struct series series = { .cpu = group->cpu,
				 .thread = thread,
				 .clock = clock,
				 .member_count = (uint32_t)members->count,
				 .members = members->at };
	group->series = sink_add_series(sink, &series);
}

bool group_read(struct group *group, enum patience patience)
{
	enum { QUICK_TRIES = 8, PATIENT_TRIES = 2000 };
	const int most_tries = patience == TRY_AT_LENGTH ? PATIENT_TRIES : QUICK_TRIES;
	enum read_result result = GROUP_BUSY;
	for (int tries = 0; result == GROUP_BUSY && tries < most_tries; tries++) {
		if (tries > QUICK_TRIES)
			clock_sleep(100 * NS_PER_US);
		result = perf_group_read(&group->perf);
	}
	if (result == GROUP_BUSY && patience == TRY_BRIEFLY)
		return false;
	if (result == GROUP_BUSY || result == GROUP_FAILED) {
		group->has_failed = true;
		return false;
	}
	if (result != GROUP_WHOLE)
		group->is_dead = true;
	if (result == GROUP_SPLIT_UNREADABLE)
		return false;
	if (group_values(group)[COLUMN_RUN])
		group->is_dormant = false;
	return true;
}

void group_store(const struct group *group, struct sink *sink)
{
	if (!group->is_dormant)
		sink_put_read(sink, group->series, group_values(group), group_width(group));
}

void group_close(struct group *group)
{
	for (uint32_t i = 0; group->rings && i < group->perf.count; i++)
		ring_unmap(&group->rings[i]);
	free(TAKE(group->rings));
	perf_group_close(&group->perf);
}

struct error *groups_open_on_root(group_vec *groups, const struct plan *plan, pid_t tid)
{
	vec_each (cpu, &plan->tasks.cpus) {
		vec_each (planned, &plan->groups) {
			if (!planned_group_counts_task(planned, *cpu))
				continue;
			struct group group;
			TRY(group_open(&group, plan, planned, USE_ROOT, tid, *cpu));
			vec_push(groups, group);
		}
	}
	return NULL;
}

bool groups_is_clock(const group_vec *groups, const struct group *group)
{
	return group == groups->at || group[-1].cpu != group->cpu;
}

void groups_define_root(group_vec *groups, struct sink *sink, const struct thread_root *root)
{
	uint32_t thread = sink_add_root(sink, root), clock = NONE;
	vec_each (group, groups) {
		if (group->cpu != CPU_ANY && groups_is_clock(groups, group))
			clock = sink_next_series(sink);
		group_define(group, sink, thread, clock);
	}
}

void groups_enable(const group_vec *groups, bool is_on)
{
	vec_each (group, groups)
		perf_group_enable(&group->perf, is_on);
}

void groups_warn_of_failures(const group_vec *groups, const struct plan *plan, struct sink *sink)
{
	vec_each (group, groups) {
		const struct planned_event *leader = plan_member(plan, group->planned, 0);
		if (group->has_failed && leader)
			sink_warn(sink,
				  "%s could not always be read, so its count may stop short; a "
				  "pinned event stops for good when it finds no free counter",
				  leader->event.name);
	}
}

void groups_close(group_vec *groups)
{
	vec_each (group, groups)
		group_close(group);
	vec_free(groups);
}
