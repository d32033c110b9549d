/* A task that counters are opened on. Its descendants inherit them. */
#pragma once

#include "record/count/counter.h"

enum { COMM_SIZE = 16 };

struct root {
	uint32_t pid, tid;
	char comm[COMM_SIZE];
	counter_vec counters; /* CPU by CPU, each CPU's clock first. */

	/*
	 * An event that is not inherited. That keeps the kernel from swapping the task's counters
	 * with a child's, which would mix their values up. When attaching, its page also shows
	 * whether the task has run, and its ring whether it has forked.
	 */
	int watch_fd;
	struct ring watch;
	uint64_t opened_ns;

	bool is_asleep;
	uint32_t lock; /* The watch page's, before the last read. */
	uint64_t last_ena;
	uint32_t home;	    /* The clock of the CPU that it ran on most, or NONE. */
	uint64_t time_away; /* Its time on other CPUs, at the last read of them. */
};
typedef VEC(struct root) root_vec;

/* Fills in the rest of @root from its pid and tid. On failure nothing stays open. */
MUST_CHECK struct error *root_open(struct root *root, const struct layout *layout,
				   enum counter_use use, bool *lacks_memory);
/* Adds its series to the recording, in which it is thread @thread. */
void root_define(struct root *root, struct recording *recording, uint32_t thread);
/* Reads those of its counters that can have changed, or with @is_final all of them. */
void root_read(struct root *root, struct tick_log *log, bool is_final);
void root_close(struct root *root);

/* Opens every thread of the target, while they come and go. */
MUST_CHECK struct error *roots_attach(root_vec *roots, struct layout *layout, bool *lacks_memory);
/* How many threads that will be, for the budget. */
MUST_CHECK struct error *roots_count(const struct target *target, size_t *count);
