#include "record/collect/inherit/root.h"

#include "common/clock.h"
#include "common/file.h"

#define TIME_UNKNOWN UINT64_MAX

static struct error *open_sentinel(struct root *root, const struct plan *plan)
{
	bool attaches = target_attaches(&plan->request->target), inherits = plan->tasks.inherits;
	union attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	attr.perf.disabled = !attaches;
	attr.perf.task = inherits;
	attr.perf.use_clockid = inherits;
	attr.perf.clockid = CLOCK_MONOTONIC;
	struct event_place place = { .pid = (pid_t)root->task.tid, .cpu = CPU_ANY };
	root->sentinel_fd = perf_event_open(attr, place, NO_LEADER);
	if (root->sentinel_fd < 0)
		return plan_explain_refusal(plan, NULL,
					    error_os("cannot count thread %u", root->task.tid));
	/* With no locked memory left for the page, the task is simply read at every tick. */
	if (attaches)
		error_free(ring_map(&root->sentinel, root->sentinel_fd, inherits ? 1 : 0, false));
	/* A mapping keeps an event open, but only a descriptor can be polled for its exit. */
	bool needs_fd = root->sentinel.page
				? target_names_thread(&plan->request->target, root->task.tid)
				: plan->tasks.has_exit_records || plan->tasks.sample_period_ns;
	if (!needs_fd)
		close_fd(&root->sentinel_fd);
	return NULL;
}

struct error *root_open(struct root *root, const struct plan *plan, struct task_id task,
			const char *comm)
{
	*root = (struct root){
		.plan = plan, .task = task, .last_ena = TIME_UNKNOWN, .time_away = TIME_UNKNOWN
	};
	strncpy(root->comm, comm, COMM_SIZE - 1);
	struct error *error = open_sentinel(root, plan);
	if (!error)
		error = groups_open_on_task(&root->groups, plan, USE_ROOT, (pid_t)task.tid, 0);
	vec_each (group, &root->groups)
		vec_push(&root->stored_time, TIME_UNKNOWN);
	root->opened_ns = clock_now() - (uint64_t)plan->caps->clock_offset_ns;
	if (error)
		root_close(root);
	return error;
}

void root_define(struct root *root, struct sink *sink)
{
	struct thread_root thread = { .pid = root->task.pid,
				      .tid = root->task.tid,
				      .comm = root->comm };
	/* An exit makes a record for every member on every CPU, even one that it never ran on. */
	vec_each (group, &root->groups)
		if (group->rings && group->rings[0].page)
			thread.records_per_exit += group->perf.counted;
	groups_define_root(&root->groups, sink, &thread);
}

static void miss_cpu(const struct root *root, const struct group *first, struct sink *sink)
{
	const struct group *end = groups_end_of_cpu(&root->groups, first);
	for (const struct group *group = first; group < end && !first->is_dormant; group++)
		sink_miss_read(sink, group->series);
}

/*
 * Reads the groups of one CPU, or those for any, from the @first on. Each read walks all the task's
 * descendants, so where the first shows that no time has passed, the others are left alone.
 *
 * A clock is of use only beside reads of the same moment, so if one must be tried again, none is
 * stored and it returns false. A group that has failed is stored as it stood, for its clock to show
 * what it misses.
 */
static bool read_cpu(struct root *root, struct group *first, enum patience patience,
		     struct sink *sink)
{
	if (!group_read(first, patience) && !first->has_failed) {
		miss_cpu(root, first, sink);
		return false;
	}
	uint64_t *stored_time = &root->stored_time.at[vec_index(&root->groups, first)];
	uint64_t time = group_values(first)[first->cpu == CPU_ANY ? COLUMN_ENA : COLUMN_RUN];
	bool is_still = time == *stored_time && patience == TRY_BRIEFLY && !first->has_failed;
	const struct group *end = is_still ? first + 1 : groups_end_of_cpu(&root->groups, first);
	for (struct group *group = first + 1; group < end; group++) {
		if (!group_read(group, patience) && !group->has_failed) {
			miss_cpu(root, first, sink);
			return false;
		}
		group->is_dormant &= first->is_dormant;
	}
	groups_mend_clock(first, end, root->plan);
	for (struct group *group = first; group < end; group++) {
		group_note_failure(group, root->plan, sink);
		if (group->has_clock || !group->has_failed || group_values(group)[COLUMN_ENA])
			group_store(group, sink);
	}
	*stored_time = time;
	return true;
}

/* Where the groups that are bound to a CPU end, and those for any CPU begin. */
static struct group *end_of_bound(const struct root *root)
{
	size_t end = root->groups.count;
	while (end && root->groups.at[end - 1].cpu == CPU_ANY)
		end--;
	return root->groups.at + end;
}

/* Reads every CPU but its home, and moves home to one where it has run longer than @home_run. */
static bool read_away(struct root *root, uint64_t home_run, struct sink *sink)
{
	const struct group *home = &root->groups.at[root->home];
	uint64_t most_run = home_run;
	bool is_whole = true;
	const struct group *end = end_of_bound(root);
	for (struct group *clock = root->groups.at; clock < end;
	     clock = groups_end_of_cpu(&root->groups, clock)) {
		if (clock == home)
			continue;
		uint64_t run_before = group_values(clock)[COLUMN_RUN];
		is_whole &= read_cpu(root, clock, TRY_BRIEFLY, sink);
		uint64_t run = group_values(clock)[COLUMN_RUN] - run_before;
		if (run > most_run) {
			most_run = run;
			root->home = vec_index(&root->groups, clock);
			root->time_away = TIME_UNKNOWN;
		}
	}
	return is_whole;
}

/*
 * A clock's ena is the task's time on all CPUs, and its run the time on that one. If the gap has
 * not grown, the task has been nowhere else, and the other CPUs need not be read. *ena is that
 * time.
 */
static bool read_from_home(struct root *root, uint64_t *ena, struct sink *sink)
{
	struct group *clock = &root->groups.at[root->home];
	uint64_t run_before = group_values(clock)[COLUMN_RUN];
	bool is_whole = read_cpu(root, clock, TRY_BRIEFLY, sink);
	uint64_t run = group_values(clock)[COLUMN_RUN];
	*ena = group_values(clock)[COLUMN_ENA];
	bool has_stayed = *ena - run == root->time_away;
	root->time_away = *ena - run;
	if (!has_stayed)
		is_whole &= read_away(root, run - run_before, sink);
	if (!is_whole)
		root->time_away = TIME_UNKNOWN;
	return is_whole;
}

void root_read(struct root *root, struct sink *sink, bool is_last)
{
	if (!root->groups.count)
		return;
	const struct group *end = root->groups.at + root->groups.count;
	if (is_last || root_may_have_forked(root)) {
		const enum patience patience = is_last ? TRY_AT_LENGTH : TRY_BRIEFLY;
		for (struct group *first = root->groups.at; first < end;
		     first = groups_end_of_cpu(&root->groups, first))
			read_cpu(root, first, patience, sink);
		return;
	}
	/* perf_swevent_add() (Linux 6.12) updates the page whenever the task is put on a CPU. */
	uint32_t lock = __atomic_load_n(&root->sentinel.page->lock, __ATOMIC_RELAXED);
	if (root->is_asleep && lock == root->lock)
		return;
	root->lock = lock;
	struct group *for_any_cpu = end_of_bound(root);
	bool is_whole = for_any_cpu == end || read_cpu(root, for_any_cpu, TRY_BRIEFLY, sink);
	uint64_t ena = group_values(root->groups.at)[COLUMN_ENA];
	if (for_any_cpu != root->groups.at)
		is_whole &= read_from_home(root, &ena, sink);
	root->is_asleep = is_whole && ena == root->last_ena;
	root->last_ena = ena;
}

void root_close(struct root *root)
{
	groups_close(&root->groups);
	vec_free(&root->stored_time);
	ring_unmap(&root->sentinel);
	close_fd(&root->sentinel_fd);
}
