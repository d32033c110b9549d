/*
 * The time between two cuts, when its counts are to be shared out among threads or regions.
 *
 * The cells, the parts and the list of living threads must all have been brought up to the cut.
 * Split by thread first: regions are taken out of the rows that are already in the bin.
 */
#pragma once

#include "report/engine/bin.h"
#include "report/engine/lineage.h"
#include "report/engine/parts.h"
#include "report/engine/stepper.h"

/* What one segment leaves for the next, so that rows which lag still add up in the end. */
struct arrears {
	/* For each column of the cells: what its tree has counted, less what has been given out. */
	VEC(struct deltas) unclaimed;
	/* What regions have counted, beyond what their threads' reads have shown so far. */
	struct intern debtors; /* Slots, with no region. */
	u64_vec debts;
	u32_vec unpaid;
	/* The thread keys, with the phase, of those that have lagged in the open bin. */
	struct intern lagging;
};

static inline void arrears_clear(struct arrears *arrears)
{
	vec_free(&arrears->unclaimed);
	intern_clear(&arrears->debtors);
	vec_free(&arrears->debts);
	vec_free(&arrears->unpaid);
	intern_clear(&arrears->lagging);
}

struct segment {
	const struct scope *scope;
	const struct cut *cut;
	bool is_total; /* It belongs to a total, so every thread gets a row. */
	bool is_whole_run;
	const struct cells *cells;
	const struct scaler *scaler;
	const struct tally *cell_tallies; /* One for each cell of the scaler. */
	const struct stepper *stepper;	  /* NULL if no margins are wanted. */
	struct parts *parts;
	const struct lineage *lineage;
	int32_t phase; /* The region of whatever no region claims: a mark's, or ID_REMAINDER. */
	bool begins_phase;
	struct arrears *arrears;
	struct bin *bin;
};

/* Adds the cells to the bin by thread. */
void segment_split_by_thread(const struct segment *segment);
/* Moves what regions counted out of the bin's rows for the phase, into rows of their own. */
void segment_split_by_region(const struct segment *segment);
/* Call when @bin has got its last segment. */
void segment_spread_lag(const struct segment *segment, struct bin *bin);
