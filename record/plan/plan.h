/* What to open: a function of the request and of a machine's description, which opens nothing. */
#pragma once

#include "record/plan/resolve.h"

struct request {
	VEC(struct event_list {
		const char *text; /* Of one -e. */
		const char *filter;
	}) event_lists;
	string_vec metrics;
	int detail, topdown_depth;
	bool topdown, transactions, no_events;
	bool metric_no_group, metric_no_merge, metric_no_threshold;
	bool adds_default_metrics;
	const char *levels; /* "u" for --all-user, "k" for --all-kernel, else "". */
	const char *core_type;

	bool counts_cpus;   /* The target is CPUs or cgroups, not tasks. */
	struct cpus cpus;   /* Empty is all. */
	string_vec cgroups; /* By position, or with @for_each_cgroup, each for every event. */
	bool for_each_cgroup;
	const char *cgroup_root;
};

struct plan {
	planned_vec events; /* The members of a group follow their leader. */
	VEC(struct metric) metrics;
	string_vec warnings;
};

/* Strings live in the host's pool. *plan must start zeroed, and be cleared even after a failure. */
MUST_CHECK struct error *plan_make(const struct request *request, struct host *host,
				   struct plan *plan);
void plan_clear(struct plan *plan);
/* True if whole cores are counted, whatever runs on them. */
bool request_is_core_wide(const struct request *request, const struct machine *machine);
