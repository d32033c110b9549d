/* The question that is asked of the recordings: by what, of what, when, and derived how. */
#pragma once

#include "common/cpus.h"
#include "common/metric.h"
#include "report/keys.h"

struct constant {
	const char *name;
	double value;
};

struct view {
	uint32_t keeps;
	int cache_level; /* 0 is the highest. */

	string_vec event_patterns;
	const char *only_name;	 /* A hint: rows of other names may be left out. */
	struct cpus cpus;	 /* Empty is all. */
	struct cpus hinted_cpus; /* Like only_name. */
	u32_vec pids, tids;

	bool has_totals, every_tick;
	uint64_t interval_ns;
	uint64_t window_start_ns, window_end_ns;
	bool widens_window; /* Its ends move outwards, not to the nearest tick. */

	bool no_scale, hybrid_merge, no_metrics, metric_only, topdown;
	int topdown_depth; /* 0 is every level that the file can answer. */
	string_vec metric_names;
	VEC(struct metric) own_metrics;
	VEC(struct constant) constants;
	const char *tables;
	bool tables_are_optional; /* They come from the environment, and may be for another CPU. */

	bool compare, follow;
	/* A row for each cell that was read: keys that the file lacks are empty, not an error. */
	bool is_cell_table;
	bool skips_unanswerable; /* A recording that lacks threads gives no rows, not an error. */
};

static inline bool view_has_intervals(const struct view *view)
{
	return view->every_tick || view->interval_ns;
}

/* The same question for each interval alone: every tick, unless -I says otherwise. */
static inline struct view view_over_time(const struct view *view)
{
	struct view over_time = *view;
	over_time.every_tick = !view->interval_ns;
	over_time.has_totals = over_time.compare = false;
	return over_time;
}

static inline bool view_needs_threads(const struct view *view)
{
	return (view->keeps & keys_on_side(SIDE_THREAD)) || view->pids.count || view->tids.count;
}

static inline bool view_names_metrics(const struct view *view)
{
	return view->metric_names.count || view->own_metrics.count || view->topdown;
}
