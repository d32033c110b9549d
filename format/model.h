/*
 * What a recording holds. Everything here is a fact: what was opened, and what the kernel
 * returned. Times are nanoseconds from the start of the recording unless they say otherwise.
 */
#pragma once

#include "common/intern.h"
#include "common/linux.h"
#include "common/machine.h"
#include "common/metric.h"

/* A perf_event_attr with room for config3, whatever the age of the system's headers. */
enum { ATTR_SIZE = 136, ATTR_CONFIG3_WORD = 16 };
union attr {
	struct perf_event_attr perf;
	uint64_t words[ATTR_SIZE / 8];
};

enum event_flag {
	EVENT_PER_PKG = 1 << 0,	  /* Every CPU of a package shows the same counter. */
	EVENT_SNAPSHOT = 1 << 1,  /* A level, not a running total. */
	EVENT_UNCORE = 1 << 2,	  /* A cell stands for its package. */
	EVENT_CORE_TYPE = 1 << 3, /* Counts on one core type of a hybrid machine. */
	EVENT_NEVER_MULTIPLEXED = 1 << 4,
	EVENT_FELL_BACK = 1 << 5,   /* Counts user mode only, for want of permission. */
	EVENT_CANNOT_FIRE = 1 << 6, /* Happens only at a level that is excluded. */
	EVENT_TOOL = 1 << 7,	    /* Measured by the recorder, with no perf event. */
	EVENT_PER_CORE = 1 << 8,    /* The percore term: SMT siblings are shown as one. */
	/* What a test run showed. With neither, there was none, or the event needs no counter. */
	EVENT_FITTED = 1 << 9, /* It and all that compete with it had counters at once. */
	EVENT_MULTIPLEXED = 1 << 10,
	EVENT_NO_THREAD_READS = 1 << 11, /* It is counted for whole trees of tasks only. */
	EVENT_OWN_TIMES = 1 << 12,	 /* On one CPU, a task's ena is its time there. */
	EVENT_SCHEDULER = 1 << 13,	 /* It comes from the scheduler, with no perf event. */
	EVENT_FOR_METRICS = 1 << 14,	 /* Nobody asked for it, so it is shown only by name. */
	EVENT_JOINED_DEFAULTS =
		1 << 15, /* perf has no such default, so a gate judges it only by name. */
};

/* What an event with EVENT_TOOL measures. */
enum tool_event {
	TOOL_EVENT_NONE,
	TOOL_EVENT_DURATION,
	TOOL_EVENT_USER_TIME,
	TOOL_EVENT_SYSTEM_TIME,
	TOOL_EVENT_MAX_RSS, /* It has no series: its value is the outcome's. */
	TOOL_EVENTS,
};

/* One event on one PMU, for one cgroup. */
struct event {
	const char *name; /* As typed. */
	const char *pmu, *cgroup, *unit;
	const char *metric_id; /* Other names by which metrics know it, one to a line, or "". */
	const char *filter;
	const char *failure; /* Why it could not be opened, or "". */
	double scale;
	uint32_t flags;
	uint32_t family; /* The first of the events that are one event on different PMUs. */
	uint32_t group;	 /* The leader of the group that the user wrote, or NONE. */
	union attr attr;
};

/* One kernel group, on one CPU or all, for one task and its descendants or for none. */
struct series {
	int32_t cpu;
	uint32_t thread; /* The root task's index in recording.threads, or NONE. */
	uint32_t clock;	 /* The series whose run stands in for our ena; it may be this one. */
	uint32_t member_count;
	const uint32_t *members; /* Event indexes. */
	bool has_slices;	 /* Those of one CPU follow one another. */
};

/* The values of one read are, in this order: ena, run, and a val for each member. */
enum { COLUMN_ENA, COLUMN_RUN, COLUMN_VAL };
static inline uint32_t series_width(const struct series *series)
{
	return COLUMN_VAL + series->member_count;
}

enum thread_flag {
	THREAD_EXITED = 1 << 0,
	THREAD_COMPLETE = 1 << 1,      /* Every one of its exit records arrived. */
	THREAD_READ_AT_TICKS = 1 << 2, /* It has a part at every tick by which it has run. */
	THREAD_UNCOUNTED = 1 << 3,     /* It got no counters, or the kernel took them away. */
	THREAD_IDLE = 1 << 4,	       /* It stands for every CPU's idle task, and has tid 0. */
	THREAD_FOREIGN = 1 << 5,       /* It has no ids in the recorder's pid namespace. */
	THREAD_FORGOTTEN = 1 << 6,     /* Nothing later refers to it. Only its id is given. */
	THREAD_UNWATCHED = 1 << 7,     /* Not of the target, it only stands for its process. */
};

/* A reused tid is a new thread. Ids count from 1; 0 is no thread. */
struct thread {
	uint64_t id, parent;
	uint64_t root; /* The task whose series include it. A root is its own. */
	uint32_t pid, tid, flags;
	uint64_t birth_ns, exit_ns;
	const char *comm, *first_comm;
	uint64_t uncounted_ns; /* With THREAD_UNCOUNTED, since when. */
	/* These are "" if they are not known; a writer may leave them NULL. */
	const char *args; /* Of a process's first thread: the last, as a shell would quote them. */
	const char *cgroup; /* The last that it was in: a path of cgroup v2, as -G spells it. */
	/* Only in a recording with slices. */
	uint64_t process;  /* The id of the first thread of its process. */
	uint64_t since_ns; /* The tick from which this account of it holds. */
	/* Only in a record: if not 0, the thread whose last record has its arguments. */
	uint64_t args_from;
};

struct region {
	uint64_t id;
	const char *path; /* "a/b" for b inside a. */
};

/*
 * When a thread exits, sync_child_event() adds its counts to the root's child_count (Linux 6.1).
 * That is why PART_SETTLED cannot give a root's own values alone.
 */
enum part_kind {
	PART_SAMPLE,  /* A thread's own values so far. */
	PART_EXIT,    /* Its final ones. */
	PART_SETTLED, /* A root's final values plus those of its descendants that exited. */
	PART_REGION,  /* What a thread has counted so far with this region innermost. */
	PART_KINDS,
};

/* A cumulative read of a part of a series. It is never added to that series. */
struct part {
	uint32_t kind, series;
	uint64_t thread, region, time_ns, entries;
	uint32_t value_count;
	const uint64_t *values;

	/* Of a region whose library timed its entries. Otherwise largest_count is 0. */
	uint64_t wall_ns;
	uint32_t largest_count;
	/*
	 * For each member and then for wall time: one more than the most that any entry counted,
	 * of those that have ended since the last such part; 0 if none has.
	 */
	const uint64_t *largest;
};

enum note_kind {
	NOTE_MARK,
	NOTE_ENABLED,
	NOTE_DISABLED,
	NOTE_LOST, /* @number records. */
	NOTE_THROTTLED,
	NOTE_CPU_OFFLINE, /* CPU @number. */
	NOTE_CPU_ONLINE,
	NOTE_WARNING,	  /* Something that the recorder said, for every reader to repeat. */
	NOTE_REGION_COST, /* An empty region counts @number of the event named @text. */
	NOTE_HAD_FORKED,  /* Root thread @number had descendants before this file of its set. */
	NOTE_GAP,	/* From now on @series may miss counts. @text says why. Ids count from 1. */
	NOTE_GAP_END,	/* Of the gap whose id is @number. */
	NOTE_LATE_READ, /* At this tick @series could not be read, though they may have moved. */
	NOTE_THREADS_LOST, /* In a copy: slices or thread records before the next tick were lost. */
	NOTE_KINDS,
};

/* Which of the rows that its series make up a gap casts doubt on. */
enum gap_reach {
	GAP_ALL,
	GAP_UNCOUNTED_THREADS, /* Of threads' rows, only those of THREAD_UNCOUNTED. */
	GAP_REGIONS,	       /* Nothing is missing, but some may be under the wrong region. */
};

#define THROTTLED                                                                                  \
	"the kernel throttled the samples of threads, so counts may be wrong; record again with "  \
	"a "                                                                                       \
	"longer -I or with --split=cpu"

struct note {
	uint32_t kind;
	uint64_t time_ns, number;
	const char *text;
	uint32_t reach;
	uint32_t series_count; /* 0 stands for all that have counters. */
	const uint32_t *series;
};

/* One trial, as known when it starts. */
struct run {
	uint64_t id;
	uint32_t trial;		    /* From 1, for each command. */
	bool has_trials, has_sides; /* The file may hold other trials, or other commands. */
	const char *command;	    /* What was measured. */
	const char *command_line;   /* The recorder's. */
	const char *build_id, *read_method;
	uint64_t wall_ns, monotonic_ns; /* Time 0 on both clocks; 0 if unknown. */
	uint64_t interval_ns;
	bool keeps_cpus, keeps_threads, keeps_regions;
	bool follows_children;	  /* Threads born during the run have parts of their own. */
	bool counts_cpus;	  /* The target is CPUs or cgroups, not tasks. */
	bool core_wide;		  /* And those CPUs make whole cores. */
	bool is_timed_by_command; /* The command was not the target; it only set the length. */
	bool has_slices;	  /* They tell its threads apart, and it has no parts. */
	const char *collector, *collector_reason; /* Which told threads apart, and why that one. */
	const char *parameters; /* Of a side of rec -L: NAME=VALUE, one to a line. */
};

/* One trial, as known when it ends. */
struct outcome {
	bool continues; /* In the next file of a rotated set. */
	bool has_command;
	bool was_damaged; /* This is a copy of what could be read. */
	uint32_t status;
	uint64_t user_ns, system_ns, max_rss_kb;
	uint64_t forks, cells_per_fork, threads_alive, records_lost;
	uint64_t region_cost_ns; /* Of one begin and end. */
	bool was_interrupted;	 /* By a signal to the recorder, or by the end of the file. */
	uint32_t signal;	 /* That killed the command, or 0. */
	uint64_t context_switches;
	bool outlived_counting; /* The command was still running at the last tick. */
	/* Under the switch collector: the switches that it saw, what each took, and in what time.
	 */
	uint64_t switches, switch_cost_ns, sliced_ns;
	/* What the command held before its exec, as a copy of the recorder. 0 if it is not known.
	 */
	uint64_t forked_rss_kb;
};

/* What an older reader would misread. */
enum incompatible_flag {
	/* Some of a task's groups count on any CPU, in a recording that keeps CPUs. */
	INCOMPATIBLE_UNBOUND_GROUPS = 1 << 0,
	INCOMPATIBLE_SLICES = 1 << 1,
};

/* Ties the recording's time to the wall clock, which may have been set since the start. */
struct anchor {
	uint64_t time_ns, wall_ns;
	uint32_t piece;		     /* The file's place in a rotated set, from 0. */
	uint32_t incompatible_flags; /* Repeats the file header's. */
};

struct recording {
	struct pool pool;
	struct machine machine;
	struct run run;
	struct outcome outcome;
	struct anchor anchor;
	uint64_t start_ns; /* 0, unless earlier files of a rotated set are missing. */
	VEC(struct event) events;
	VEC(struct metric) metrics;
	VEC(struct series) series;
	VEC(struct thread) threads;
	VEC(struct region) regions;
	struct intern thread_ids, region_ids, names;
};

void recording_clear(struct recording *recording);
/* Makes an empty recording in which no string is NULL. */
void recording_reset(struct recording *recording);
/* Adds a thread, or amends the one with its id. Returns its index. */
uint32_t recording_put_thread(struct recording *recording, const struct thread *thread);
uint32_t recording_find_thread(const struct recording *recording, uint64_t id);
/* Joins the nth event of a name on one uncore or hybrid PMU with the nth on each other PMU. */
void recording_find_families(struct recording *recording);
uint64_t recording_wall_time(const struct recording *recording, uint64_t time_ns);

/* An event with no unit, group or flags. */
struct event event_named(const char *name);
/* Such as "u" or "uk". */
const char *event_levels(const struct event *event);
/* For "cpu_core/cycles/u" on a hybrid machine, "cycles:u". Otherwise the name itself. */
const char *event_plain_name(const struct event *event, struct pool *pool);
/* The tool event that -e @name asks for. */
enum tool_event tool_event_named(const char *name);
const char *tool_event_name(enum tool_event tool);
/* TOOL_EVENT_NONE if @event has a counter. */
enum tool_event event_tool(const struct event *event);
/* Sets the scale and flags that follow from the attr and the PMU's name. */
void event_classify(struct event *event);
bool event_is(const struct event *event, uint32_t type, uint64_t config);
const char *note_kind_name(uint32_t kind);

/* Such as "ended with status 3". NULL unless the command failed. */
const char *outcome_failure(const struct outcome *outcome, struct pool *pool);
/* What the split cost at forks or at switches, if that is over 1% of its time; else NULL. */
const char *outcome_split_cost(const struct outcome *outcome, struct pool *pool);
