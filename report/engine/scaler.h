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
	uint32_t rate;	   /* For a task's cell that can multiplex: its event's, else NONE. */
	bool is_in_lanes;
	bool is_unknown; /* The view keeps some CPUs only, and the cell may have been on any. */
};

/* What one event counted, and in how much time, on all the CPUs and tasks that had a counter. */
struct rate {
	uint64_t val, run;
	uint64_t ena; /* Of those that had none too. 0 unless the cells are sums of slices. */
};

/* Estimates all of tally->ena at @rate. It is left as it is if that is of no time. */
void rate_lend(struct rate rate, struct tally *tally);
/*
 * A CPU's counters take turns without regard to its tasks, so a cell may have had only a glimpse of
 * one, such as its start-up. If so, @rate stands for the rest of the time in its scaled @tally.
 */
void rate_mend_glimpse(struct rate rate, struct tally *tally);

struct scaler {
	VEC(struct cell) cells; /* Those that the view needs, of the series that have reads. */
	u32_vec copy_set_of_series;
	uint32_t copy_sets, packages;
	u64_vec most_ena, total_run;
	VEC(bool) package_counted;
	VEC(struct lane_sums) lanes;
	VEC(struct lender {
		uint32_t rate, val, run, ena;
	}) lenders;		/* Even cells that are left out. */
	VEC(struct rate) rates; /* For each event and cut. */
	uint32_t rate_count;
};

/* Lists the cells anew. */
void scaler_plan(struct scaler *scaler, const struct cells *cells);
/* Adds to sums[cell.sum * cells->cuts + cut], which must start as zeros, for each cut. */
void scaler_sum(struct scaler *scaler, const struct cells *cells, const struct cut *cuts,
		struct tally *sums, size_t sum_count);
/* The tally of @cell, or of a part of it, in a cut of the last scaler_sum(). */
struct tally scaler_tally(const struct scaler *scaler, const struct cells *cells,
			  const struct cell *cell, size_t cut, struct deltas deltas);
void scaler_clear(struct scaler *scaler);
