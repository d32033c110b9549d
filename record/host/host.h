/*
 * The machine that a plan is for, as its sysfs describes it. It need not be the one we run on.
 * What most requests do not need (aliases, tracepoints, vendor tables) is read when it is asked
 * for.
 */
#pragma once

#include "common/machine.h"
#include "common/tables/tables.h"
#include "record/host/pmu.h"

struct host {
	struct pool pool;
	const char *sysfs;
	bool is_this_machine;
	struct machine machine;
	VEC(struct pmu) pmus;
	size_t core_pmus; /* More than one makes a hybrid machine. */

	string_vec table_paths; /* Borrowed. With none, an installed perf is asked. */
	bool has_tables;
	struct tables tables;
	const char *tracefs;
	int tracefs_fd;
};

/* @sysfs and @cpuid may be NULL, for this machine's. *host must be cleared even after a failure. */
MUST_CHECK struct error *host_open(struct host *host, const char *sysfs, const char *cpuid,
				   const string_vec *table_paths);
/* Brings the topology up to date. A CPU that has gone offline keeps what was known of it. */
void host_read_topology(struct host *host);
struct cpus host_online_cpus(const struct host *host, struct pool *pool);
/* A descriptor of the file that lists them, to be read again and again; or -1. */
int host_open_online_list(const struct host *host);
/* Loads host->tables, the first time. */
MUST_CHECK struct error *host_need_tables(struct host *host);
/* The whole encoding of one of those events, or NULL if it cannot be had. */
const char *host_event_terms(struct host *host, const struct pmu *pmu,
			     const struct table_event *event);
/* If so, it holds one of each CPU's counters. */
bool host_has_nmi_watchdog(const struct host *host);
void host_clear(struct host *host);

/* Fills in the CPU's id, model and clock from the CPU itself. */
void host_identify_cpu(struct host *host);
