/*
 * Scales and sums the usual cell four cuts at a time. It is only a faster way to the results of
 * tally_of_cell() and tally_add(), which deal with everything that it declines: a change to
 * common/scale.h must be made here too, and tests/unit/lanes_test.c fails until it is.
 *
 * Start from zeroed sums, call lanes_add() for each cell, and then lanes_to_tallies().
 */
#pragma once

#include "report/engine/cells.h"
#include "report/engine/tally.h"

enum { LANES = 4 };

/* Four tallies, field by field. */
struct lane_sums {
	u64x4 count, val, ena, run, flags, cells;
};

/*
 * Adds a cell's deltas at cuts 1 to LANES * @vectors to @sums. The steps must not go backwards.
 * Returns false, having added nothing, if they are too large.
 */
bool lanes_add(struct lane_sums *sums, size_t vectors, struct steps val, struct steps ena,
	       struct steps run);
/* Sets LANES * @vectors tallies. False if an estimate was too large for any of them to be right. */
bool lanes_to_tallies(const struct lane_sums *sums, size_t vectors, struct tally *tallies);
