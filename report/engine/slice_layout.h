/* Where in a slice the cells lie that a view needs, for each CPU that has slices. */
#pragma once

#include "report/engine/scope.h"
#include "report/engine/tally.h"

struct slice_cell {
	uint32_t series, member;
	uint32_t event;
	uint32_t measure;    /* NONE if it only lends its rate. */
	uint32_t times, val; /* Indexes among a slice's values; ena and run start at @times. */
	bool may_multiplex;
};

struct slice_layout {
	VEC(struct slice_cell) cells;
	uint32_t width; /* How many values it takes to reach them all, in whole fours. */
	/* The first layout whose slices can be added to these before they are estimated. */
	uint32_t kin;
	bool may_multiplex;
	uint64_t *claimed; /* The sum of the segment's slices whose threads are known. */
};

/* All zeros is an empty one. */
struct slice_layouts {
	VEC(struct slice_layout) all;
	u32_vec of_series; /* NONE for a series that has no slices. */
	/* A cell for each measure that is needed. */
	VEC(struct slice_cell) one_per_measure;
};

/* Takes in the series that the recording has gained. */
void slice_layouts_update(struct slice_layouts *layouts, const struct scope *scope);
void slice_layouts_clear(struct slice_layouts *layouts);

static inline struct deltas slice_cell_read(const struct slice_cell *cell, const uint64_t *values)
{
	return (struct deltas){ values[cell->val], values[cell->times + COLUMN_ENA],
				values[cell->times + COLUMN_RUN] };
}
