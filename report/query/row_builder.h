/* Turns a bin into rows: puts its sums in order, and works out the metrics of each place. */
#pragma once

#include "report/metrics/metrics.h"
#include "report/query/row.h"

struct row_builder {
	struct catalog *catalog;
	const struct modes *modes;
	struct metrics *metrics;
	struct diagnostics *diagnostics;
	VEC(struct line {
		uint32_t rank[3];
		uint32_t measure, formula;
		uint32_t diagnosed; /* The states that the user has been told about. */
	}) lines;		    /* What a place may show, in order. */

	u32_vec slots; /* Those of the last bin, which the next usually repeats. */
	VEC(struct placed { uint32_t place, measure, entry; }) order;
	VEC(const struct bin_entry *) entry_of_measure;
	VEC(struct expr_value) operands;
	bool is_whole_machine; /* Every place is, so #num_cpus and its kin are the same in all. */
	struct intern sized_places;
	VEC(struct machine_size) sizes;
	struct rowset rowset;
};

/* Call after the catalog's measures or the formulas have changed. */
void row_builder_plan(struct row_builder *builder);
/* @place is that of the rows if the bin has none, as when no event could be opened. */
void row_builder_fill(struct row_builder *builder, const struct bin *bin,
		      const struct place *place);
void row_builder_clear(struct row_builder *builder);
