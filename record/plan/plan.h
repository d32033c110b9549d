/*
 * What to open, and how: a function of the request, the machine's description and the kernel's
 * abilities. It makes no system call of its own. What it needs to know it asks of the host, which
 * may then read sysfs, tracefs or a program, and of the caps, which may try an event; so it can be
 * made for any machine and kernel.
 *
 * Call plan_resolve(), which is all that --dry-run needs; create the events' probes and cgroup;
 * then call plan_complete(). After that only plan_shrink() changes it.
 */
#pragma once

#include "record/host/caps.h"
#include "record/plan/event.h"
#include "record/plan/request.h"

enum collector_kind {
	COLLECTOR_INHERIT,
	COLLECTOR_PTRACE,
	COLLECTOR_SWITCH,
	COLLECTOR_CPU,
	COLLECTOR_RUSAGE,
	COLLECTOR_REGIONS,
	COLLECTOR_KINDS,
};

/* Events that the kernel schedules together, and that one read() gives. */
struct planned_group {
	u32_vec members;  /* Indexes in plan.events. With none, it serves only for its times. */
	struct cpus cpus; /* Where its PMU is. Empty is everywhere. */
	const char *cgroup_folder;
	bool is_cpu_wide, is_uncore;
	bool is_software; /* It gathers events that need no counter, and so never multiplex. */
	bool is_unused;	  /* It has no members, and nothing needs its times. */
	/* It has no members, and keeps time for those groups after it that need counters. */
	bool is_counter_clock;
	/* On a task it is opened once, for any CPU, although others are opened on each. */
	bool is_unbound;
	/* A last member that writes forks, names, exits and samples to a ring. */
	bool has_tracking_event;
	/* Or, on a root, one that only makes reads fail while a child exits. */
	bool has_exit_guard;
	/* It stays off while others count. The recorder alone sets this, as --control asks. */
	bool is_held;
	/* It is read at each context switch, and its series are sums of slices. */
	bool is_sliced;
	uint32_t switch_group; /* Then its place in plan.switches; NONE for the scheduler's events.
				*/
};

/* How the groups that count tasks are opened. */
struct task_settings {
	struct cpus cpus; /* Each is opened on each of these, which may be just CPU_ANY. */
	bool inherits;
	bool enables_on_exec;
	bool has_rings;	       /* Its children are told apart by what the kernel writes there. */
	bool has_exit_records; /* And that includes their totals. */
	bool has_mmap_records; /* And the mapping of code, which shows that an exec was counted. */
	uint64_t sample_period_ns; /* 0 if they have totals but no history. */
	bool samples_kernel;
	size_t ring_pages;
};

struct plan {
	const struct request *request;
	struct host *host;	  /* The plan's strings live in its pool. */
	planned_event_vec events; /* The members of a group follow their leader. */
	VEC(struct metric) metrics;
	string_vec warnings;

	/* From plan_complete() on. */
	const struct kernel_caps *caps;
	bool tasks_multiplex; /* The events of tasks do not fit the counters at once. */
	/* The first is a software group. For tasks it is the clock, unless a counter clock follows.
	 */
	VEC(struct planned_group) groups;
	VEC(enum collector_kind) collectors; /* In the order in which they are opened. */
	unsigned split;			     /* What is kept; it may be less than was asked for. */
	bool follows_children;		     /* Threads born during the run are told apart. */
	struct task_settings tasks;
	bool has_slices; /* The switch collector runs. */
	struct switch_setup switches;
	struct switch_abilities switch_abilities;
	const char *collector, *collector_reason; /* The one that counts the target, and why. */
	const char *notice; /* Of what the choice has given up, for the user alone; or NULL. */
};

/* Finds the events and metrics. *plan must be cleared even after a failure. */
MUST_CHECK struct error *plan_resolve(struct plan *plan, const struct request *request,
				      struct host *host);
/* False if nothing that kernel_caps_probe() finds out about threads could change the plan. */
bool plan_depends_on_thread_caps(const struct plan *plan);
/*
 * Bends the events to what the kernel takes, groups them, and chooses the collectors and the finest
 * split that our limits allow. @roots is how many tasks the groups will be opened on.
 */
MUST_CHECK struct error *plan_complete(struct plan *plan, struct kernel_caps *caps, size_t roots);
/* After @cause, a failure to lock memory: asks for less, or returns an error if it cannot. */
MUST_CHECK struct error *plan_shrink(struct plan *plan, struct error *cause);
void plan_clear(struct plan *plan);

/* The events that are opened on each task, and that a fork copies if they are inherited. */
size_t plan_events_per_task(const struct plan *plan);
/* What counting in turns costs this plan, and what would keep it; NULL if nothing. */
const char *plan_explain_multiplexing(const struct plan *plan);
bool plan_is_led_by(const struct plan *plan, const struct planned_group *group, const char *name);
/* An error unless the event @name can be switched on and off alone. */
MUST_CHECK struct error *plan_check_holding(const struct plan *plan, const char *name);
/* Adds, to an error from opening @planned or with NULL an event of our own, what would help. */
MUST_CHECK struct error *plan_explain_refusal(const struct plan *plan,
					      const struct planned_event *planned,
					      struct error *error);

static inline bool plan_is_cpu_wide(const struct plan *plan, const struct planned_event *planned)
{
	return target_is_cpu_wide(&plan->request->target) || (planned->event.flags & EVENT_UNCORE);
}

/* The event of a group's member, or NULL if that is one of our own. */
static inline const struct planned_event *
plan_member(const struct plan *plan, const struct planned_group *group, uint32_t member)
{
	return member < group->members.count ? &plan->events.at[group->members.at[member]] : NULL;
}

/* How many of its events count. A group with no members is opened as one dummy event. */
static inline uint32_t planned_group_size(const struct planned_group *group)
{
	return (uint32_t)MAX(group->members.count, 1);
}

static inline bool planned_group_covers(const struct planned_group *group, int32_t cpu)
{
	return cpu == CPU_ANY || !group->cpus.count || cpus_has(group->cpus, cpu);
}

static inline bool planned_group_needs_counters(const struct planned_group *group)
{
	return group->members.count && !group->is_software;
}

/* True if it is opened on a task for @cpu, which is one of plan.tasks.cpus. */
static inline bool planned_group_counts_task(const struct planned_group *group, int32_t cpu)
{
	return !group->is_cpu_wide && !group->is_unused && !group->is_unbound &&
	       planned_group_covers(group, cpu);
}

/* True if it is opened on @cpu, if that is online. */
static inline bool planned_group_counts_cpu(const struct planned_group *group,
					    const struct target *target, int32_t cpu)
{
	return group->is_cpu_wide && !group->is_unused && !group->is_sliced &&
	       planned_group_covers(group, cpu) &&
	       (group->is_uncore || target_includes_cpu(target, cpu));
}
