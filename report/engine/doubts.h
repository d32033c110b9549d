/*
 * Lays a recording's gaps over the cells, as the cuts pass them.
 *
 * For each batch of cuts: doubts_reach() before the cells are planned, and doubts_mark() after they
 * have been advanced.
 */
#pragma once

#include "report/engine/cells.h"

/* All zeros is a new one. */
struct doubts {
	size_t next_gap;
	u32_vec open_gaps;
	bool touch_regions; /* In some cut of the last doubts_mark(). */
	/* What gaps that have been forgotten leave for the next cut. */
	VEC(uint16_t) owed_by_series;
	uint32_t owed_by_all;
	bool is_owed_by_regions;
};

/* Takes up the gaps that begin by @time_ns. */
void doubts_reach(struct doubts *doubts, struct cells *cells, uint64_t time_ns);
/* Adds to cells->flags. */
void doubts_mark(struct doubts *doubts, struct cells *cells, const struct cut *cuts);
/* Call just before gaps_forget(@open->end). @open is the segment that is not yet cut. */
void doubts_remember(struct doubts *doubts, struct cells *cells, const struct cut *open);
void doubts_clear(struct doubts *doubts);
