/* Whose events are counted, and how finely they are kept apart. */
#pragma once

#include "common/cpus.h"

enum split { SPLIT_CPU = 1, SPLIT_THREAD = 2 };

struct target {
	bool counts_cpus; /* CPUs or cgroups. Otherwise tasks: those below, or else the command. */
	struct cpus cpus; /* Empty is all. */
	u32_vec pids, tids;
	bool no_inherit;
	unsigned split;
	bool split_is_chosen; /* By the user, so it is that or nothing. */
	bool uses_ptrace;
	uint64_t interval_ns;
};

static inline bool target_attaches(const struct target *target)
{
	return target->pids.count || target->tids.count;
}

/* True for a command with its descendants. */
static inline bool target_can_be_traced(const struct target *target)
{
	return !target->counts_cpus && !target_attaches(target) && !target->no_inherit;
}
