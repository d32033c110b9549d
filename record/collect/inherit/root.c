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
				: plan->tasks.has_rings;
	if (!needs_fd)
		close_fd(&root->sentinel_fd);
	return NULL;
}

struct error *root_open(struct root *root, const struct plan *plan, struct task_id task,
			const char *comm)
{
	*root = (struct root){ .task = task, .home = NONE };
	strncpy(root->comm, comm, COMM_SIZE - 1);
	struct error *error = open_sentinel(root, plan);
	if (!error)
		error = groups_open_on_root(&root->groups, plan, (pid_t)task.tid);
	root->opened_ns = clock_now();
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

/* Reads the groups of one CPU, from its clock on. False if any could not be read. */
static bool read_cpu(struct root *root, struct group *clock, struct sink *sink)
{
	const struct group *end = root->groups.at + root->groups.count;
	bool is_whole = true;
	for (struct group *group = clock; group < end && group->cpu == clock->cpu; group++) {
		if (group_read(group, TRY_BRIEFLY))
			group_store(group, sink);
		else
			is_whole = false;
	}
	return is_whole;
}

/* Reads every CPU but its home, and moves home to one where it has run longer than @home_run. */
static bool read_away(struct root *root, uint64_t home_run, struct sink *sink)
{
	const struct group *home = &root->groups.at[root->home];
	uint64_t most_run = home_run;
	bool is_whole = true;
	vec_each (clock, &root->groups) {
		if (clock == home || !groups_is_clock(&root->groups, clock))
			continue;
		uint64_t run_before = group_values(clock)[COLUMN_RUN];
		is_whole &= read_cpu(root, clock, sink);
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
 * not grown, the task has been nowhere else, and the other CPUs need not be read.
 */
static void read_from_home(struct root *root, struct sink *sink)
{
	bool has_home = root->home != NONE;
	if (!has_home)
		root->home = 0;
	struct group *clock = &root->groups.at[root->home];
	uint64_t run_before = group_values(clock)[COLUMN_RUN];
	bool is_whole = read_cpu(root, clock, sink);
	uint64_t ena = group_values(clock)[COLUMN_ENA], run = group_values(clock)[COLUMN_RUN];
	bool has_stayed = has_home && ena - run == root->time_away;
	root->is_asleep = has_home && ena == root->last_ena;
	root->last_ena = ena;
	root->time_away = ena - run;
	if (!has_stayed)
		is_whole &= read_away(root, run - run_before, sink);
	if (!is_whole) {
		root->time_away = TIME_UNKNOWN;
		root->is_asleep = false;
	}
}

void root_read(struct root *root, struct sink *sink, bool is_last)
{
	if (!root->groups.count)
		return;
	if (is_last || root_may_have_forked(root)) {
		vec_each (group, &root->groups)
			if (group_read(group, is_last ? TRY_AT_LENGTH : TRY_BRIEFLY))
				group_store(group, sink);
		return;
	}
	/* perf_swevent_add() (Linux 6.12) updates the page whenever the task is put on a CPU. */
	uint32_t lock = __atomic_load_n(&root->sentinel.page->lock, __ATOMIC_RELAXED);
	if (root->is_asleep && lock == root->lock)
		return;
	root->lock = lock;
	read_from_home(root, sink);
}

void root_close(struct root *root)
{
	groups_close(&root->groups);
	ring_unmap(&root->sentinel);
	close_fd(&root->sentinel_fd);
}
