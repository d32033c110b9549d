/* Averages the totals of trials, and compares commands or files with the first. */
#pragma once

#include "report/inputs.h"
#include "report/query/row.h"
#include "report/query/stats.h"

struct trials {
	struct catalog *catalog;
	struct inputs *inputs;
	struct intern ids;
	VEC(struct sample {
		struct row row;
		VEC(double) values;
		enum state worst; /* Of the trials that gave a value. */
		bool has_gaps;	  /* Some gave none. */
		struct summary summary;
		struct spread spread;
	}) samples;
	struct intern sides; /* Each host and command. */
	u32_vec trials_of_side;
	double total_ns;
	size_t pages;
	struct page page;
};

void trials_add(struct trials *trials, const struct page *page);
/* Fills trials->page. */
void trials_finish(struct trials *trials);
void trials_clear(struct trials *trials);
