#include "record/count/root.h"

#include "common/clock.h"
#include "common/file.h"

static struct error *open_watch(struct root *root, const struct layout *layout)
{
	const struct target *target = layout->target;
	union attr attr = helper_attr(PERF_COUNT_SW_DUMMY);
	attr.perf.disabled = !target_attaches(target);
	attr.perf.task = attr.perf.use_clockid = !target->no_inherit;
	attr.perf.clockid = CLOCK_MONOTONIC;
	root->watch_fd =
		event_open(attr, (struct event_place){ (pid_t)root->tid, CPU_ANY, false }, -1);
	if (root->watch_fd < 0)
		return explain_refusal(error_os("cannot count thread %u", root->tid), NULL, target,
				       layout->host->machine.paranoid);
	/* With no locked memory left for the page, the task is simply read at every tick. */
	if (target_attaches(target))
		error_free(ring_map(&root->watch, root->watch_fd, !target->no_inherit));
	bool is_polled = false;
	vec_each (tid, &target->tids)
		is_polled |= *tid == root->tid;
	if (!is_polled && (root->watch.page || !layout->follows_children))
		close_fd(&root->watch_fd);
	return NULL;
}

struct error *root_open(struct root *root, const struct layout *layout, enum counter_use use,
			bool *lacks_memory)
{
	root->home = NONE;
	struct error *error = open_watch(root, layout);
	vec_each (cpu, &layout->task_cpus) {
		vec_each (group, &layout->groups) {
			struct counter counter;
			if (error || group->is_cpu_wide || !group_covers(group, *cpu) ||
			    !layout_uses(layout, group))
				continue;
			error = counter_open(&counter, layout, group, use, (pid_t)root->tid, *cpu,
					     lacks_memory);
			if (!error)
				vec_push(&root->counters, counter);
		}
	}
	root->opened_ns = clock_now();
	if (error)
		root_close(root);
	return error;
}

static bool is_clock(const struct root *root, const struct counter *counter)
{
	return counter == root->counters.at || counter[-1].cpu != counter->cpu;
}

void root_define(struct root *root, struct recording *recording, uint32_t thread)
{
	uint32_t clock = NONE;
	vec_each (counter, &root->counters) {
		if (counter->cpu != CPU_ANY && is_clock(root, counter))
			clock = (uint32_t)recording->series.count;
		counter_define(counter, recording, thread, clock);
	}
}

/* Reads the counters of one CPU, from its clock on. Returns the index after them. */
static uint32_t read_cpu(struct root *root, uint32_t clock, struct tick_log *log, bool insists,
			 bool *is_whole)
{
	uint32_t index = clock;
	do
		*is_whole &= counter_read(&root->counters.at[index++], log, insists);
	while (index < root->counters.count && !is_clock(root, &root->counters.at[index]));
	return index;
}

/*
 * A clock's ena is the task's time on all CPUs, and its run the time on that one. If the gap has
 * not grown, the task has been nowhere else, and the other CPUs need not be read.
 */
static void read_from_home(struct root *root, struct tick_log *log)
{
	const uint32_t home = root->home == NONE ? 0 : root->home;
	const struct counter *clock = &root->counters.at[home];
	uint64_t run_before = clock->last_run;
	bool is_whole = true;
	uint32_t after_home = read_cpu(root, home, log, false, &is_whole);
	uint64_t time_away = clock->last_ena - clock->last_run,
		 most_run = clock->last_run - run_before;
	bool has_stayed = root->home != NONE && time_away == root->time_away;
	root->is_asleep = root->home != NONE && clock->last_ena == root->last_ena;
	root->last_ena = clock->last_ena;
	root->time_away = time_away;
	root->home = home;
	for (uint32_t index = 0, next; !has_stayed && index < root->counters.count; index = next) {
		const struct counter *other = &root->counters.at[index];
		run_before = other->last_run;
		next = index == home ? after_home : read_cpu(root, index, log, false, &is_whole);
		if (other->last_run - run_before > most_run) {
			most_run = other->last_run - run_before;
			root->home = index;
			root->time_away = UINT64_MAX;
		}
	}
	if (!is_whole) {
		root->time_away = UINT64_MAX;
		root->is_asleep = false;
	}
}

void root_read(struct root *root, struct tick_log *log, bool is_final)
{
	if (!root->counters.count)
		return;
	const volatile struct perf_event_mmap_page *watch = root->watch.page;
	/* The only records of a watch are its forks and its exit. */
	if (is_final || !watch || (root->watch.size && watch->data_head)) {
		vec_each (counter, &root->counters)
			counter_read(counter, log, is_final);
		return;
	}
	/* The lock changes whenever the task is put on a CPU. */
	uint32_t lock = watch->lock;
	if (root->is_asleep && lock == root->lock)
		return;
	root->lock = lock;
	read_from_home(root, log);
}

void root_close(struct root *root)
{
	vec_each (counter, &root->counters)
		counter_close(counter);
	vec_free(&root->counters);
	ring_unmap(&root->watch);
	close_fd(&root->watch_fd);
}
