/* Tests the rows of each side against those of the first, and gives the verdicts. */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/catalog.h"
#include "report/query/row.h"

/* One row, across the trials of its side. */
struct average {
	struct row row;
	uint32_t side;
	VEC(struct sample) samples; /* In order of turn. */
	uint32_t baseline;	    /* The same row of the first side, or NONE. */
	bool has_counterparts;	    /* On the other sides; they have been looked for. */
	struct summary summary;
	struct spread spread;

	/* Sums, until they are summarized. */
	double squared_margins;
	enum state worst; /* Of the trials that gave a value. */
	bool has_gaps;	  /* Some gave none. */
	struct region_facts region;
	double count_in_entries;
};
typedef VEC(struct average) average_vec;

/* All are borrowed. */
struct comparison {
	const struct catalog *catalog;
	const formula_vec *formulas;
	const struct criteria *criteria;
	struct diagnostics *diagnostics;
};

/* Fills in the second half of each spread. The averages have been summarized. */
void comparison_judge(const struct comparison *comparison, average_vec *averages);
