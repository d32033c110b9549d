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
	*root = (struct root){ .task = task, .last_ena = TIME_UNKNOWN, .time_away = TIME_UNKNOWN };
	strncpy(root->comm, comm, COMM_SIZE - 1);
	struct error *error = open_sentinel(root, plan);
	if (!error)
		error = groups_open_on_task(&root->groups, plan, USE_ROOT, (pid_t)task.tid, 0);
	vec_each (group, &root->groups)
		vec_push(&root->stored_run, TIME_UNKNOWN);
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

/* For the first group of a CPU: false once the CPUs are over. */
static bool is_clock(const struct root *root, const struct group *first)
{
	return first < root->groups.at + root->groups.count && first->cpu != CPU_ANY;
}

/*
 * Reads the groups of one CPU, from its clock on. Each read walks all the task's descendants, so
 * where the clock has not moved, the others are left alone. A clock is of use only beside reads of
 * the same moment, so if one must be tried again, none is stored and it returns false.
 */
static bool read_cpu(struct root *root, struct group *clock, enum patience patience,
		     struct sink *sink)
{
	if (!group_read(clock, patience) && !clock->has_failed)
		return false;
	uint64_t *stored_run = &root->stored_run.at[vec_index(&root->groups, clock)];
	uint64_t run = group_values(clock)[COLUMN_RUN];
	bool is_still = run == *stored_run && patience == TRY_BRIEFLY && !clock->has_failed;
	const struct group *end = is_still ? clock + 1 : groups_end_of_cpu(&root->groups, clock);
	for (struct group *group = clock + 1; group < end; group++) {
		if (!group_read(group, patience) && !group->has_failed)
			return false;
		group->is_dormant &= clock->is_dormant;
	}
	for (const struct group *group = clock; group < end; group++)
		group_store(group, sink);
	*stored_run = run;
	return true;
}

/* Reads the groups that count on any CPU. False if any could not be read. */
static bool read_anywhere(struct root *root, enum patience patience, struct sink *sink)
{
	bool is_whole = true;
	for (size_t i = root->groups.count; i-- > 0 && root->groups.at[i].cpu == CPU_ANY;) {
		if (group_read(&root->groups.at[i], patience))
			group_store(&root->groups.at[i], sink);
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
	for (struct group *clock = root->groups.at; is_clock(root, clock);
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
	if (is_last || root_may_have_forked(root)) {
		const enum patience patience = is_last ? TRY_AT_LENGTH : TRY_BRIEFLY;
		for (struct group *clock = root->groups.at; is_clock(root, clock);
		     clock = groups_end_of_cpu(&root->groups, clock))
			read_cpu(root, clock, patience, sink);
		read_anywhere(root, patience, sink);
		return;
	}
	/* perf_swevent_add() (Linux 6.12) updates the page whenever the task is put on a CPU. */
	uint32_t lock = __atomic_load_n(&root->sentinel.page->lock, __ATOMIC_RELAXED);
	if (root->is_asleep && lock == root->lock)
		return;
	root->lock = lock;
	bool is_whole = read_anywhere(root, TRY_BRIEFLY, sink);
	uint64_t ena = group_values(root->groups.at)[COLUMN_ENA];
	if (is_clock(root, root->groups.at))
		is_whole &= read_from_home(root, &ena, sink);
	root->is_asleep = is_whole && ena == root->last_ena;
	root->last_ena = ena;
}

void root_close(struct root *root)
{
	groups_close(&root->groups);
	vec_free(&root->stored_run);
	ring_unmap(&root->sentinel);
	close_fd(&root->sentinel_fd);
}
