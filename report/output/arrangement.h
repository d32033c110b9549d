/* The order in which perf shows rows: events, each with its metrics beside it. */
#pragma once

#include "report/query/query.h"

struct arrangement {
	const struct query *query;
	VEC(struct entry {
		const struct row *row;		    /* An event, or a metric that stands alone. */
		uint32_t first_metric, last_metric; /* Rows of the rowset, or NONE. */
	}) entries;
	u32_vec next_metric; /* For each row of the rowset. */
	u32_vec entry_of_measure;
	bool only_builtins;
	bool drops_zeros;
	bool drops_second_rates; /* A built-in rate stands only where no other metric does. */
	bool is_by_event;	 /* The entries of one event lie together. */
	bool is_by_size;	 /* And the largest of them come first. */
};

/* With @only_builtins, other metrics stand alone. Threads go largest first. */
void arrangement_start(struct arrangement *arrangement, const struct query *query,
		       bool only_builtins);
/* As perf stat lists rows: of the threads of a whole machine, only those that counted. */
void arrangement_start_as_stat(struct arrangement *arrangement, const struct query *query);
/* Replaces the entries, which point into @rowset. */
void arrange(struct arrangement *arrangement, const struct rowset *rowset);
void arrangement_clear(struct arrangement *arrangement);
