/*
 * When thousands of threads wake or exit at once, a fair scheduler has the recorder wait for them
 * all, so that ticks are missed and rings overflow. Where it is allowed, real-time priority
 * prevents that. It is not the rule, since it preempts the workload even while other CPUs idle.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct priority {
	enum { PRIORITY_USUAL, PRIORITY_RAISED, PRIORITY_FINAL } state;
	uint64_t missed_before;
};

/* Call at every wake-up, with how many threads there are and how many ticks have been missed. */
void priority_adjust(struct priority *priority, size_t threads, uint64_t missed);
void priority_restore(struct priority *priority);
