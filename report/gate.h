/* --fail-above: judges the rows of a comparison. */
#pragma once

#include "report/query/query.h"

struct gate {
	/* Set by the caller. */
	double limit_percent;
	const string_vec *higher_is_better;
	struct diagnostics *diagnostics;

	bool has_regression;
	bool has_judged; /* Some chosen row has a verdict. */
};

/* @query must be a comparison. */
void gate_judge(struct gate *gate, const struct query *query, const struct rowset *rowset);
/* After the last rowset: an error if there was nothing to judge. */
MUST_CHECK struct error *gate_finish(const struct gate *gate);
