/* Averages the totals of trials, and compares commands or files with the first. */
#pragma once

#include "report/diagnostics.h"
#include "report/query/row.h"
#include "report/query/stats.h"

struct trials {
	struct catalog *catalog;
	struct diagnostics *diagnostics;
	bool compares;
	struct intern ids;
	VEC(struct average {
		struct row row;
		VEC(double) values;
		enum state worst; /* Of the trials that gave a value. */
		bool has_gaps;	  /* Some gave none. */
		struct summary summary;
		struct spread spread;
	}) averages;
	struct intern sides; /* Each host and command. */
	u32_vec trials_of_side;
	double total_ns;
	size_t rowsets;
	struct rowset rowset;
};

void trials_add(struct trials *trials, const struct rowset *rowset);
/* Fills trials->rowset. */
void trials_finish(struct trials *trials);
void trials_clear(struct trials *trials);
