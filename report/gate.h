/* --fail-above: judges the rows of a comparison. */
#pragma once

#include "report/query/query.h"

/*
 * Sets *has_regression from the one rowset of @query, which compares. It is an error if a trial
 * failed, or if there is nothing to judge, as when @rowset is NULL.
 */
MUST_CHECK struct error *gate_judge(const struct query *query, const struct rowset *rowset,
				    bool *has_regression);
