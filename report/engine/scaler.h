/* Scales each cell's deltas by the right time, and adds them to the sums that they belong to. */
#pragma once

#include "report/engine/lanes.h"

/* What stands for the time that a cell should have been counting. */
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
	uint32_t val, run,
		ena;	   /* Indexes in cells.columns; ena is the clock's run with TIMING_CLOCK. */
	uint32_t copy_set; /* With TIMING_SHARED. */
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
/* For the cuts of the last cells_advance(), fills sums[cell.sum * cells->cuts + cut], from zeros.
 */
void scaler_sum(struct scaler *scaler, const struct cells *cells, const struct cut *cuts,
		struct tally *sums, size_t sum_count);
void scaler_clear(struct scaler *scaler);
