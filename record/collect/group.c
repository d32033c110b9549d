#include "record/collect/group.h"

#include <assert.h>
#include <errno.h>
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
	for (uint32_t i = first; i < group_end_of_rings(group); i++) {
		bool is_leader = i == 0;
		TRY(ring_map(&group->rings[i], perf->fds[i], plan->tasks.ring_pages, is_leader));
	}
	return NULL;
}

/*
 * perf_event_open() (Linux 6.1) moves a software leader to the hardware context when a hardware
 * event joins it, and leaves it there when that event is closed.
 */
static void move_to_hardware_context(const struct group *clock, const struct plan *plan,
				     enum group_use use, struct event_place place)
{
	vec_each (planned, &plan->groups) {
		if (planned->is_cpu_wide || !planned_group_covers(planned, place.cpu))
			continue;
		for (uint32_t i = 0; i < planned->members.count; i++) {
			if (plan_member(plan, planned, i)->event.flags & EVENT_NEVER_MULTIPLEXED)
				continue;
			union attr attr = plan_member_attr(plan, planned, i, use);
			attr.perf.pinned = attr.perf.exclusive = attr.perf.enable_on_exec = 0;
			/* If this fails, so will the event's own group, and say why. */
			int visitor = perf_event_open(attr, place, clock->perf.fds[0]);
			close_fd(&visitor);
			return;
		}
	}
}

static struct error *open_events(struct group *group, const struct plan *plan, enum group_use use,
				 struct event_place place)
{
	const struct planned_group *planned = group->planned;
	bool has_rings = plan_group_has_rings(plan, planned, use);
	bool tracks = has_rings && planned->has_tracking_event;
	bool guards = use == USE_ROOT && planned->has_exit_guard;
	perf_group_init(&group->perf, planned_group_size(planned), tracks || guards ? 1 : 0);
	for (uint32_t i = 0; i < group->perf.counted; i++)
		TRY(open_event(group, plan, plan_member_attr(plan, planned, i, use), place));
	if (tracks)
		TRY(open_event(group, plan, plan_tracking_attr(plan, planned, place.cpu), place));
	if (guards)
		TRY(open_event(group, plan, plan_guard_attr(plan, planned), place));
	if (planned->is_counter_clock && plan->caps->has_separate_contexts)
		move_to_hardware_context(group, plan, use, place);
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
	bool is_offline =
		use != USE_CPU && cpu != CPU_ANY && !machine_cpu(&plan->host->machine, cpu)->online;
	group->is_dormant = is_offline && use == USE_ROOT;
	struct error *error = open_events(group, plan, use, place);
	if (!error)
		return NULL;
	group_close(group);
	/* With ACPI, arm_pmu_acpi_cpu_starting() (Linux 6.12) gives a CPU its PMU as it comes up.
	 */
	if (error->code != ENOENT || !is_offline || !planned_group_needs_counters(planned))
		return error;
	error_free(error);
	group->is_absent = true;
	perf_group_init(&group->perf, planned_group_size(planned), 0);
	return NULL;
}

struct error *group_reopen(struct group *group, const struct plan *plan)
{
	struct group fresh;
	TRY(group_open(&fresh, plan, group->planned, USE_CPU, PID_ANY, group->cpu));
	group_read(group, TRY_BRIEFLY);
	fresh.series = group->series;
	fresh.earlier = TAKE(group->earlier) ?: xcalloc(group_width(group), sizeof(uint64_t));
	for (uint32_t i = 0; i < group_width(group); i++)
		fresh.earlier[i] += group_values(group)[i];
	group_close(group);
	*group = fresh;
	return NULL;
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

/*
 * perf_cgroup_event_enable() (Linux 6.12) makes a cgroup current for a CPU's first such event
 * without restarting that cgroup's clock. The event may then be charged with all the time since the
 * clock last ran, as ena with no run. A short-lived event of no interest takes that on.
 */
void group_switch_on_cpu(const struct group *group)
{
	const char *folder = group->planned->cgroup_folder;
	AUTO_CLOSE int cgroup = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	AUTO_CLOSE int first = -1;
	if (cgroup >= 0) {
		struct event_place place = { .pid = cgroup, .cpu = group->cpu, .is_cgroup = true };
		first = perf_event_open(software_attr(PERF_COUNT_SW_DUMMY), place, NO_LEADER);
	}
	perf_group_enable(&group->perf, !group->planned->is_held);
}

bool group_read(struct group *group, enum patience patience)
{
	enum { QUICK_TRIES = 8, PATIENT_TRIES = 2000 };
	const int most_tries = patience == TRY_AT_LENGTH ? PATIENT_TRIES : QUICK_TRIES;
	if (group->is_absent)
		return true;
	if (group->planned->is_counter_clock)
		group->read_ns = clock_now();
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
	if (result == GROUP_SPLIT_UNREADABLE) {
		group->has_failed = true;
		return false;
	}
	if (group_values(group)[COLUMN_RUN])
		group->is_dormant = false;
	return true;
}

void group_store(const struct group *group, struct sink *sink)
{
	if (group->is_dormant)
		return;
	const uint32_t width = group_width(group);
	if (!group->earlier) {
		sink_put_read(sink, group->series, group_values(group), width);
		return;
	}
	AUTO_FREE uint64_t *sums = xcalloc(width, sizeof(*sums));
	for (uint32_t i = 0; i < width; i++)
		sums[i] = group->earlier[i] + group_values(group)[i];
	sink_put_read(sink, group->series, sums, width);
}

void group_note_failure(struct group *group, const struct plan *plan, struct sink *sink)
{
	if (!group->has_failed || group->is_failure_noted || !group->planned->members.count)
		return;
	group->is_failure_noted = true;
	const struct event *leader = &plan_member(plan, group->planned, 0)->event;
	AUTO_FREE char *text =
		xasprintf("%s could not always be read, so its count may stop short; a "
			  "pinned event stops for good when it finds no free counter",
			  leader->name);
	/* Its clock runs on, and shows how much it misses. */
	if (group->has_clock && leader->attr.perf.pinned &&
	    !(leader->flags & EVENT_NEVER_MULTIPLEXED)) {
		sink_warn(sink, "%s", text);
		return;
	}
	struct gap gap = { .start_ns = sink_last_tick(sink) };
	vec_push(&gap.series, group->series);
	sink_begin_gap(sink, gap, "%s", text);
}

void group_close(struct group *group)
{
	for (uint32_t i = 0; group->rings && i < group->perf.count; i++)
		ring_unmap(&group->rings[i]);
	free(TAKE(group->rings));
	free(TAKE(group->earlier));
	perf_group_close(&group->perf);
}

static void list_groups(group_vec *groups, const struct plan *plan)
{
	vec_each (cpu, &plan->tasks.cpus)
		vec_each (planned, &plan->groups)
			if (planned_group_counts_task(planned, *cpu))
				vec_push(groups, { .planned = planned, .cpu = *cpu });
	vec_each (planned, &plan->groups)
		if (planned->is_unbound)
			vec_push(groups, { .planned = planned, .cpu = CPU_ANY });
}

static bool takes_turns(const struct plan *plan, const struct planned_group *planned)
{
	return planned_group_needs_counters(planned) &&
	       !plan_member(plan, planned, 0)->event.attr.perf.pinned;
}

/*
 * The kernel gives counters to groups in the order in which they were opened, until it rotates
 * them. If every CPU and thread began with the same, those that run briefly would count no others.
 */
static struct error *open_in_turn(struct group *first, struct group *end, const struct plan *plan,
				  enum group_use use, pid_t tid, size_t turn)
{
	AUTO_FREE size_t *waiting = xcalloc((size_t)(end - first), sizeof(*waiting));
	size_t count = 0;
	for (struct group *group = first; group < end; group++) {
		if (takes_turns(plan, group->planned))
			waiting[count++] = (size_t)(group - first);
		else
			TRY(group_open(group, plan, group->planned, use, tid, group->cpu));
	}
	for (size_t i = 0; i < count; i++) {
		struct group *group = first + waiting[(i + turn) % count];
		TRY(group_open(group, plan, group->planned, use, tid, group->cpu));
	}
	return NULL;
}

struct error *groups_open_on_task(group_vec *groups, const struct plan *plan, enum group_use use,
				  pid_t tid, size_t turn)
{
	assert(!groups->count);
	list_groups(groups, plan);
	for (size_t done = 0; done < groups->count;) {
		struct group *first = &groups->at[done], *end = groups_end_of_cpu(groups, first);
		size_t own_turn = plan->tasks_multiplex ? turn + (size_t)MAX(first->cpu, 0) : 0;
		TRY(open_in_turn(first, end, plan, use, tid, own_turn));
		done = vec_index(groups, end);
	}
	return NULL;
}

bool groups_starts_cpu(const group_vec *groups, const struct group *group)
{
	return group == groups->at || group[-1].cpu != group->cpu;
}

struct group *groups_end_of_cpu(const group_vec *groups, const struct group *first)
{
	size_t end = vec_index(groups, first);
	while (end < groups->count && groups->at[end].cpu == first->cpu)
		end++;
	return groups->at + end;
}

void groups_define_root(group_vec *groups, struct sink *sink, const struct thread_root *root)
{
	uint32_t thread = sink_add_root(sink, root), clock = NONE;
	vec_each (group, groups) {
		bool starts_cpu = groups_starts_cpu(groups, group);
		if (group->planned->is_counter_clock || (starts_cpu && group->cpu != CPU_ANY))
			clock = sink_next_series(sink);
		else if (starts_cpu)
			clock = NONE;
		group->has_clock = clock != NONE;
		group_define(group, sink, thread, clock);
	}
}

/* The time that the task has spent where the groups from @first to @end count. */
static uint64_t time_of_others(const struct group *first, const struct group *end)
{
	if (first->cpu != CPU_ANY)
		return group_values(first)[COLUMN_RUN];
	uint64_t longest = 0;
	for (const struct group *group = first; group < end; group++)
		longest = MAX(longest, group_values(group)[COLUMN_ENA]);
	return longest;
}

/*
 * __perf_read() (Linux 6.1) fails only while the root's own copy is in error, and not once the root
 * has exited, or for a descendant's. But the ena of such a copy has stopped, unlike that of others.
 */
static bool has_stopped(const struct group *clock, const struct group *end, const struct plan *plan)
{
	uint64_t apart_ns = clock->switching_ns + (clock_now() - clock->read_ns);
	uint64_t most_ena =
		group_values(clock)[COLUMN_ENA] + apart_ns * plan->host->machine.cpus.count;
	for (const struct group *group = clock + 1; group < end; group++)
		if (planned_group_needs_counters(group->planned) &&
		    group_values(group)[COLUMN_ENA] > most_ena)
			return true;
	return false;
}

void groups_mend_clock(struct group *first, const struct group *end, const struct plan *plan)
{
	for (struct group *clock = first; clock < end; clock++) {
		if (!clock->planned->is_counter_clock)
			continue;
		clock->has_failed |=
			plan->caps->has_separate_contexts && has_stopped(clock, end, plan);
		if (!clock->has_failed)
			continue;
		uint64_t *values = clock->perf.last->values;
		values[COLUMN_RUN] = MAX(values[COLUMN_RUN], time_of_others(first, end));
		values[COLUMN_ENA] = MAX(values[COLUMN_ENA], values[COLUMN_RUN]);
	}
}

void groups_enable(const group_vec *groups, bool is_on)
{
	const uint64_t start_ns = clock_now();
	for (size_t i = 0; i < groups->count; i++) {
		const struct group *group = &groups->at[is_on ? groups->count - 1 - i : i];
		if (!group->is_absent)
			perf_group_enable(&group->perf, is_on && !group->planned->is_held);
	}
	const uint64_t took_ns = clock_now() - start_ns;
	vec_each (group, groups)
		group->switching_ns += took_ns;
}

u32_vec groups_series(const group_vec *groups)
{
	u32_vec series = { 0 };
	vec_each (group, groups)
		vec_push(&series, group->series);
	return series;
}

void groups_close(group_vec *groups)
{
	vec_each (group, groups)
		group_close(group);
	vec_free(groups);
}
