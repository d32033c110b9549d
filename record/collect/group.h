/* One group of the plan, open on one CPU or task. Its reads make up a series. */
#pragma once

#include "record/collect/sink.h"
#include "record/kernel/perf_group.h"
#include "record/kernel/ring.h"
#include "record/plan/attrs.h"

struct group {
	const struct planned_group *planned;
	struct perf_group perf;
	/* NULL, or one for each event. The members' are mapped only if they get exit records. */
	struct ring *rings;
	int32_t cpu;
	uint32_t series; /* NONE until it is defined. */
	bool is_dormant; /* Its CPU has not been online yet, so zeros are not worth storing. */
	bool is_absent;	 /* Its CPU has never had a PMU, so nothing is open and it reads as 0. */
	bool is_dead;	 /* Its CPU has gone offline, which stops it for good. */
	bool has_failed, is_failure_noted;
	bool has_clock;	       /* For a root's. */
	uint64_t read_ns;      /* For a counter clock: when it was last read. */
	uint64_t switching_ns; /* How long all of groups_enable() has taken. */
	uint64_t *earlier;     /* NULL, or what its series had counted before group_reopen(). */
};
typedef VEC(struct group) group_vec;

/* The cause of a gap, for the name of a program. */
#define DROPPED_AT_EXEC                                                                            \
	"the kernel stops counting a program that is setuid or setgid, has capabilities or "       \
	"cannot "                                                                                  \
	"be read, such as %s, so the counts are partial; run it as its owner, or count it as "     \
	"root "                                                                                    \
	"with --own-cgroup or -a"

/* While a fork or an exit keeps a group from being read: try a few times, or for 0.2 s. */
enum patience { TRY_BRIEFLY, TRY_AT_LENGTH };

/* Opens it disabled. On failure nothing stays open. */
MUST_CHECK struct error *group_open(struct group *group, const struct plan *plan,
				    const struct planned_group *planned, enum group_use use,
				    pid_t tid, int32_t cpu);
/* For a CPU's group whose cgroup has been made anew. Its series goes on; it is left disabled. */
MUST_CHECK struct error *group_reopen(struct group *group, const struct plan *plan);
void group_define(struct group *group, struct sink *sink, uint32_t thread, uint32_t clock);
/* Enables one that was opened for USE_CPU, or disables it if it is held. */
void group_switch_on_cpu(const struct group *group);
/* Updates its values. False if there is no read to be had now. */
bool group_read(struct group *group, enum patience patience);
/* Gives its values to the open tick. */
void group_store(const struct group *group, struct sink *sink);
/* Call in the tick in which a read may have failed. */
void group_note_failure(struct group *group, const struct plan *plan, struct sink *sink);
void group_close(struct group *group);

/* Of its last read: ena, run, and a val for each member. */
static inline const uint64_t *group_values(const struct group *group)
{
	return group->perf.last->values;
}

static inline uint32_t group_width(const struct group *group)
{
	return COLUMN_VAL + (uint32_t)group->planned->members.count;
}

/* One past the last member that may have a ring. */
static inline uint32_t group_end_of_rings(const struct group *group)
{
	return group->perf.counted + group->planned->has_tracking_event;
}

/* NULL if it has no tracking event. */
static inline struct ring *group_tracking_ring(const struct group *group)
{
	bool tracks = group->rings && group->planned->has_tracking_event;
	return tracks ? &group->rings[group->perf.counted] : NULL;
}

/*
 * Opens those of a task: CPU by CPU, each CPU's clock first, and then the unbound ones. @turn picks
 * which of the groups that multiplex get the counters first. Close them even on failure.
 */
MUST_CHECK struct error *groups_open_on_task(group_vec *groups, const struct plan *plan,
					     enum group_use use, pid_t tid, size_t turn);
/* The end of the run of groups that share the CPU of @first. */
struct group *groups_end_of_cpu(const group_vec *groups, const struct group *first);
bool groups_starts_cpu(const group_vec *groups, const struct group *group);
/* Adds the root, and its series. */
void groups_define_root(group_vec *groups, struct sink *sink, const struct thread_root *root);

/*
 * Call after reading the groups of one CPU. A clock that is pinned stops for good when another user
 * takes the PMU exclusively; the times of the others then stand in for it.
 */
void groups_mend_clock(struct group *first, const struct group *end, const struct plan *plan);
/* A clock is on only while the groups after it are, so it never shows time that they lack. */
void groups_enable(const group_vec *groups, bool is_on);
/* The caller owns the list. */
u32_vec groups_series(const group_vec *groups);
void groups_close(group_vec *groups);
