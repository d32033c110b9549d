/*
 * Scales each cell's deltas by the right time, and adds them to the sums that they belong to.
 *
 * Call scaler_plan() whenever another series has got reads, and set each cell's sum. Then call
 * scaler_sum() after each cells_advance(). This module only chooses what stands for ena; the
 * arithmetic is common/scale.h's.
 */
#pragma once

#include "report/engine/lanes.h"

/*
 * What stands for the time that a cell should have been counting. A task's event that is bound to
 * one CPU cannot use its own ena: on other CPUs event_filter_match() leaves it inactive, and
 * __perf_update_times() counts that time as enabled (Linux 6.1).
 */
enum timing {
	TIMING_OWN,    /* Its ena. */
	TIMING_NONE,   /* Its run: it cannot multiplex, and ena includes time on other CPUs. */
	TIMING_CLOCK,  /* The run of its series' clock. */
	TIMING_SHARED, /* One factor for all the copies of a task's event. */
};

/* One member of one series. */
struct cell {
	uint32_t series, member, measure;
	enum timing timing;
	/* Indexes in cells.columns; ena is the clock's run with TIMING_CLOCK. */
	uint32_t val, run, ena;
	uint32_t copy_set; /* With TIMING_SHARED: which event of which task it is a copy of. */
	uint32_t package;  /* For a per-pkg event, else NONE. */
	uint32_t sum;	   /* Set by the caller. */
	bool is_in_lanes;
};

struct scaler {
	VEC(struct cell) cells; /* Those that the view needs, of the series that have reads. */
	u32_vec copy_set_of_series;
	uint32_t copy_sets, packages;
	u64_vec most_ena, total_run;
	VEC(bool) package_counted;
	VEC(struct lane_sums) lanes;
};

/* Lists the cells anew. */
void scaler_plan(struct scaler *scaler, const struct cells *cells);
/* Adds to sums[cell.sum * cells->cuts + cut], which must start as zeros, for each cut. */
void scaler_sum(struct scaler *scaler, const struct cells *cells, const struct cut *cuts,
		struct tally *sums, size_t sum_count);
void scaler_clear(struct scaler *scaler);
