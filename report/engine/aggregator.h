/* Turns the items of one recording into bins: either its intervals, or its one total. */
#pragma once

#include "report/engine/segment.h"

struct aggregator {
	const struct scope *scope;
	bool is_total;
	struct edges edges;
	struct cells cells;
	struct scaler scaler;
	struct parts parts;
	struct lineage lineage;

	size_t planned_series; /* How many series had reads when the scaler was last planned. */
	u32_vec slot_of_sum;
	VEC(struct tally) sums;
	size_t batch_start, batch_end, next_cut; /* In edges.cuts. */
	bool is_in_block;

	VEC(int32_t) phases; /* The name that each of edges.marks starts. */
	size_t marks_passed;
	int32_t phase;
	bool bin_is_open;
	struct bin bin, piece;
};

void aggregator_start(struct aggregator *aggregator, const struct scope *scope, bool is_total);
/* Takes in the source's current item. Call aggregator_next() until it gives NULL before the next.
 */
void aggregator_feed(struct aggregator *aggregator, enum item item);
/* The next bin that has ended, borrowed until the next call. */
const struct bin *aggregator_next(struct aggregator *aggregator);
void aggregator_clear(struct aggregator *aggregator);
