#include "report/gate.h"

#include <assert.h>
#include <math.h>

#include "report/output/labels.h"

/* A change from nothing is above any limit. */
static bool is_regression(const struct row *row, double limit_percent)
{
	return row_gain(row) < 0 && (row->spread->verdict == VERDICT_UNDEFINED ||
				     fabs(spread_finding(row->spread)->change) > limit_percent);
}

/* A default event that this machine lacks is no news. */
static bool is_passed_over(const struct query *query, const struct row *row)
{
	if (row->state == STATE_NOT_SUPPORTED && !query_view(query)->filter.event_patterns.count)
		return false;
	if (row->place->id[KEY_COMMAND] == query_first_side(query))
		return row->spread->rivals + 1 < query_sides(query)->count;
	return isnan(row->spread->of_means.p);
}

static bool is_worse_on_average(const struct spread *spread, double limit_percent)
{
	return (spread->higher_is_better ? -1 : 1) * spread->of_means.change > limit_percent;
}

/* True for a regression. */
static bool judge_row(struct labels *labels, const struct row *row)
{
	const struct query *query = labels->query;
	const struct spread *spread = row->spread;
	const struct regression change = { query_row_text(query, row, KEY_COMMAND), row->unit,
					   spread->base, row->value,
					   query_criteria(query)->limit_percent };
	const bool regresses = is_regression(row, change.limit_percent);
	if (is_passed_over(query, row))
		diagnose(query_diagnostics(query), DIAG_NOT_JUDGED, .name = row->name);
	if (regresses ||
	    (spread_has_heavy_tail(spread) && is_worse_on_average(spread, change.limit_percent)))
		diagnose(query_diagnostics(query), regresses ? DIAG_REGRESSION : DIAG_HEAVY_TAIL,
			 .name = label_across_sides(labels, row), .regression = &change);
	return regresses;
}

/* True if some chosen row has a verdict. */
static bool judge_rows(const struct query *query, const struct rowset *rowset, bool *has_regression)
{
	SCOPED(labels) labels = { 0 };
	labels_start(&labels, query);
	bool has_judged = false, is_inconclusive = false;
	vec_each (row, &rowset->rows) {
		if (!row->spread->is_chosen)
			continue;
		has_judged |= !isnan(row->spread->of_means.p);
		is_inconclusive |= row->spread->trials_needed > 0;
		*has_regression |= judge_row(&labels, row);
	}
	if (is_inconclusive && !*has_regression)
		diagnose(query_diagnostics(query), DIAG_INCONCLUSIVE,
			 .limit_percent = query_criteria(query)->limit_percent);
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
