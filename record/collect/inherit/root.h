/* A task that groups are opened on. Its descendants inherit them. */
#pragma once

#include "record/collect/group.h"
#include "record/host/tasks.h"

struct root {
	const struct plan *plan;
	struct task_id task;
	char comm[COMM_SIZE];
	group_vec groups; /* CPU by CPU, each CPU's clock first; then the unbound ones. */

	/*
	 * The sentinel is a dummy event that is not inherited. perf_event_init_context() (Linux
	 * 6.12) then does not count a child's context as a clone of the task's, so the two are
	 * never swapped, which would mix up their values. That makes their switches slower, so it
	 * is done only if values are read by thread. When attaching it is mapped: its page shows
	 * whether the task has run, and its ring whether it has forked.
	 */
	int sentinel_fd; /* -1 if it is kept by its mapping alone, or is not needed. */
	struct ring sentinel;
	uint64_t opened_ns; /* On the clock of the kernel's records. */
	bool has_uncounted_threads;

	/* What lets root_read() skip reads. */
	u64_vec stored_time; /* For each CPU's first group, the time that it showed when stored. */
	bool is_asleep;
	uint32_t lock; /* The sentinel page's, before the last read. */
	uint64_t last_ena;
	uint32_t home;	    /* The clock of the CPU that it ran on most. */
	uint64_t time_away; /* Its time on other CPUs, at the last read of them. */
};
typedef VEC(struct root) root_vec;

/* On failure nothing stays open. */
MUST_CHECK struct error *root_open(struct root *root, const struct plan *plan, struct task_id task,
				   const char *comm);
void root_define(struct root *root, struct sink *sink);
/* Reads and stores those of its groups that can have changed, or with @is_last all of them. */
void root_read(struct root *root, struct sink *sink, bool is_last);
void root_close(struct root *root);

/* False if it is known to have neither forked nor exited, which are all that its sentinel hears. */
static inline bool root_may_have_forked(const struct root *root)
{
	return !root->sentinel.page || ring_was_written(&root->sentinel);
}
