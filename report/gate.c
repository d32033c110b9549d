#include "report/gate.h"

#include <assert.h>
#include <math.h>

/* A change from nothing is above any limit. */
static bool is_regression(const struct row *row, double limit_percent)
{
	return row_gain(row) < 0 && (row->spread->verdict == VERDICT_UNDEFINED ||
				     fabs(spread_finding(row->spread)->change) > limit_percent);
}

/* True if some chosen row has a verdict. */
static bool judge_rows(const struct query *query, const struct rowset *rowset, bool *has_regression)
{
	struct diagnostics *diagnostics = query_diagnostics(query);
	const double limit_percent = query_criteria(query)->limit_percent;
	bool has_judged = false, is_inconclusive = false;
	vec_each (row, &rowset->rows) {
		const struct spread *spread = row->spread;
		if (!spread->is_chosen)
			continue;
		if (!isnan(spread->of_means.p))
			has_judged = true;
		else if (!isnan(spread->base))
			diagnose(diagnostics, DIAG_NOT_JUDGED);
		is_inconclusive |= spread->trials_needed > 0;
		if (!is_regression(row, limit_percent))
			continue;
		const struct regression regression = { spread->base, row->value, limit_percent };
		*has_regression = true;
		diagnose(diagnostics, DIAG_REGRESSION, .name = row->name,
			 .regression = &regression);
	}
	if (is_inconclusive && !*has_regression)
		diagnose(diagnostics, DIAG_INCONCLUSIVE, .limit_percent = limit_percent);
	return has_judged;
}

struct error *gate_judge(const struct query *query, const struct rowset *rowset,
			 bool *has_regression)
{
	assert(query_compares(query));
	if (query_failure(query))
		return error_new(ERROR_INPUT,
				 "--fail-above cannot judge: %s; if that is as it should be, give "
				 "--ignore-failure",
				 query_failure(query));
	if (rowset && judge_rows(query, rowset, has_regression))
		return NULL;
	return error_new(ERROR_INPUT, "--fail-above has nothing to judge: no chosen row has a "
				      "value in two trials of both sides; record with rec -r N");
}
