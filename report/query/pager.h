/* Turns a bin into rows: puts its sums in order, and works out the metrics of each place. */
#pragma once

#include "report/metrics/metrics.h"
#include "report/query/row.h"

struct pager {
	struct catalog *catalog;
	struct metrics *metrics;
	struct inputs *inputs;
	VEC(struct line {
		uint32_t rank[3];
		uint32_t measure, formula;
		uint32_t remarked; /* The states that the user has been told about. */
	}) lines;		   /* What a place may show, in order. */

	u32_vec slots; /* Those of the last bin, which the next usually repeats. */
	VEC(struct placed { uint32_t place, measure, entry; }) order;
	VEC(const struct bin_entry *) entry_of_measure;
	VEC(struct expr_value) operands;
	struct intern sized_places;
	VEC(struct machine_size) sizes;
	struct page page;
};

/* Call after the catalog's measures or the formulas have changed. */
void pager_plan(struct pager *pager);
/* @key is the place of the rows if the bin has none, as when no event could be opened. */
void pager_fill(struct pager *pager, const struct bin *bin, const struct key *key);
void pager_clear(struct pager *pager);
