/* What the user asks to have counted. */
#pragma once

#include "common/clock.h"
#include "common/machine.h"
#include "record/plan/target.h"

#define DEFAULT_INTERVAL_NS (100 * NS_PER_MS)

enum read_method { READ_AUTO, READ_SYSCALL, READ_USER };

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

	string_vec cgroups; /* By position, or with @for_each_cgroup, each for every event. */
	bool for_each_cgroup;
	const char *cgroup_root;
	bool has_cgroups_v1; /* That root is of version 1. */

	struct target target;
	bool regions;
	uint64_t interval_ns; /* Between ticks; 0 is one tick, at the end. */
	bool starts_paused;
	bool holds_events;	 /* --control may switch them one by one, so they share no group. */
	bool has_perfs_defaults; /* No event of ours joins them. */
	enum read_method read_method;
};

/* So it gets the default ones. */
static inline bool request_names_no_events(const struct request *request)
{
	return !request->event_lists.count && !request->metrics.count && !request->topdown &&
	       !request->transactions && !request->no_events;
}

/* True if whole cores are counted, whatever runs on them. */
bool request_is_core_wide(const struct request *request, const struct machine *machine);
