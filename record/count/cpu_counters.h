/* The counters that belong to CPUs, kept open on whichever of those are online. */
#pragma once

#include "format/records.h"
#include "record/count/readers.h"

struct cpu_counters {
	const struct layout *layout;
	counter_vec counters; /* In order of CPU. */
	struct readers readers;
	enum read_method method;
	bool is_on, has_dead;
	u64_vec ena_before;

	int online_fd;
	char online[256]; /* The start of the list of online CPUs, as last seen. */
	struct pool pool;
	struct cpus online_cpus;
};

/* Opens them disabled. *all must be cleared even after a failure. */
MUST_CHECK struct error *cpu_counters_open(struct cpu_counters *all, const struct layout *layout,
					   enum read_method method);
/* Adds the series of those that have none yet. */
void cpu_counters_define(struct cpu_counters *all, struct recording *recording);
void cpu_counters_enable(struct cpu_counters *all, bool is_on);
/* Starts pinned readers, where they pay or were asked for. */
void cpu_counters_start_readers(struct cpu_counters *all);
void cpu_counters_read(struct cpu_counters *all, struct tick_log *log);
/*
 * Looks for CPUs that have gone or come, notes them, and opens new counters where they are needed.
 * True if there were any; the host's topology is then up to date.
 */
bool cpu_counters_follow_hotplug(struct cpu_counters *all, uint64_t time_ns, struct buffer *notes);
void cpu_counters_clear(struct cpu_counters *all);
