/* What people want to know about a row that takes its neighbours to work out. */
#pragma once

#include "report/query/query.h"

struct insight {
	double inclusive;   /* A region's value with the regions inside it; NaN if it has none. */
	bool is_bottleneck; /* It ends the path of largest top-down shares. */
	/* For that one: the first share on its path that margins cannot tell from the runner-up. */
	const struct row *doubted, *runner_up;
};
typedef VEC(struct insight) insight_vec;

/* One for each row of the rowset. */
void insights_find(const struct query *query, const struct rowset *rowset, insight_vec *insights);
/* What to say of a bottleneck. The caller frees it. */
char *insight_verdict(const struct insight *insight);
