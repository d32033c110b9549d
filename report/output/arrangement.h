/* The order in which perf shows rows: events, each with its metrics beside it. */
#pragma once

#include "report/query/query.h"

struct arrangement {
	VEC(struct entry {
		const struct row *row;		    /* An event, or a metric that stands alone. */
		uint32_t first_metric, last_metric; /* Rows of the rowset, or NONE. */
	}) entries;
	u32_vec next_metric; /* For each row of the rowset. */
	u32_vec entry_of_measure;
	bool is_by_event;
};

/* With @only_builtins, other metrics stand alone. Threads go largest first. */
void arrange(struct arrangement *arrangement, const struct query *query,
	     const struct rowset *rowset, bool only_builtins);
void arrangement_clear(struct arrangement *arrangement);
