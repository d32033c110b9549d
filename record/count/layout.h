/* The kernel groups that a plan becomes, and the finest split of them that fits our limits. */
#pragma once

#include "record/count/fit.h"

/* One read() gives the values of all its members. */
struct group {
	u32_vec members;  /* Indexes in the plan. With none, it serves only for its times. */
	struct cpus cpus; /* Where its PMU is. Empty is everywhere. */
	const char *cgroup_folder;
	bool is_cpu_wide, is_uncore;
	bool is_pack; /* Of events that never multiplex. */
};

struct layout {
	const struct plan *plan;
	const struct target *target;
	struct host *host;
	VEC(struct group)
	groups; /* For tasks, the first is a pack, and is the clock of the others. */

	unsigned split;
	bool follows_children; /* Threads born during the run are told apart, through rings. */
	bool has_exit_records; /* And the kernel gives their totals when they exit. */
	bool is_traced; /* They are told apart through ptrace instead, and inherit nothing. */
	struct cpus task_cpus; /* Each task group is opened on each of these; it may be CPU_ANY. */
	uint64_t sample_period_ns; /* 0 if threads have totals but no history. */
	bool samples_kernel;
	size_t ring_pages;
	string_vec warnings;
};

/* @roots is how many tasks the groups are opened on. */
MUST_CHECK struct error *layout_make(struct layout *layout, const struct plan *plan,
				     const struct target *target, struct host *host, size_t roots);
/* After @cause, a failure to lock memory: asks for less, or returns an error if it cannot. */
MUST_CHECK struct error *layout_shrink(struct layout *layout, struct error *cause);
/* The counters that each fork copies. */
size_t layout_cells_per_task(const struct layout *layout);
/* Whether a task group is opened at all, and whether it gets a helper for rings after its members.
 */
bool layout_uses(const struct layout *layout, const struct group *group);
bool layout_has_helper(const struct layout *layout, const struct group *group);
bool group_covers(const struct group *group, int32_t cpu);
void layout_clear(struct layout *layout);
