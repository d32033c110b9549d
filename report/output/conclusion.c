#include "report/output/conclusion.h"

#include "common/units.h"

static bool is_judged(const struct row *row)
{
	return row->spread->is_chosen && !isnan(row->spread->of_means.p);
}

static bool is_wall_time(const struct query *query, const struct row *row)
{
	return !row_is_metric(row) &&
	       event_tool(&query_measure(query, row)->event) == TOOL_EVENT_DURATION;
}

/* How early -e or -M has named it. With neither, wall time comes first. */
static size_t rank_of(const struct query *query, const struct row *row)
{
	const string_vec *patterns = &query_view(query)->filter.event_patterns;
	if (row_is_metric(row))
		return patterns->count + row->formula;
	vec_each (pattern, patterns)
		if (measure_matches(query_measure(query, row), *pattern))
			return vec_index(patterns, pattern);
	return is_wall_time(query, row) ? 0 : 1 + row->measure;
}

const struct row *conclusion_subject(const struct query *query, const struct rowset *rowset)
{
	const struct row *best = NULL;
	vec_each (row, &rowset->rows) {
		if (!is_judged(row))
			continue;
		int order = !best ? 1
				  : ORDER(rank_of(query, best), rank_of(query, row))
				     ?: ORDER(abs(row_gain(row)), abs(row_gain(best)))
				     ?: ORDER(fabs(row->value - row->spread->base),
					      fabs(best->value - best->spread->base));
		if (order > 0)
			best = row;
	}
	return best;
}

static bool are_alike_but_for_side(const struct row *a, const struct row *b)
{
	struct place place = *b->place;
	place.id[KEY_COMMAND] = a->place->id[KEY_COMMAND];
	return a->name == b->name && a->cgroup == b->cgroup && a->pmu == b->pmu &&
	       memcmp(&place, a->place, sizeof(place)) == 0;
}

/* The more, the better. Against a baseline of 0 no side has a percentage. */
static double merit_of(const struct row *row)
{
	double change = spread_finding(row->spread)->change;
	double rise = isnan(change) ? row->value : change;
	return row->spread->higher_is_better ? rise : -rise;
}

/* Of the sides after the first, the best of those that beat it, or else the closest to doing so. */
static const struct row *find_challenger(const struct rowset *rowset, const struct row *subject)
{
	const struct row *best = subject;
	vec_each (row, &rowset->rows)
		if (is_judged(row) && are_alike_but_for_side(subject, row) &&
		    (ORDER(row_gain(row), row_gain(best)) ?: ORDER(merit_of(row), merit_of(best))) >
			    0)
			best = row;
	return best;
}

/* How @row differs from its baseline, such as "4.90 times as much" or "5.00% less". */
static const char *describe_change(struct pool *pool, const struct row *row)
{
	const double change = spread_finding(row->spread)->change;
	if (isnan(change))
		return pool_printf(pool, "%s against 0", unit_spell(pool, row->value, row->unit));
	if (change >= 100 && row->spread->base > 0)
		return pool_printf(pool, "%.2f times as much", 1 + change / 100);
	return pool_printf(pool, "%.*f%% %s", fabs(change) < 10 ? 2 : 1, fabs(change),
			   change > 0 ? "more" : "less");
}

const char *conclusion_of(struct pool *pool, struct labels *labels, const struct rowset *rowset)
{
	const struct query *query = labels->query;
	if (query_failure(query))
		return pool_printf(pool, "No side won: %s.", query_failure(query));
	const struct row *subject = conclusion_subject(query, rowset);
	if (!subject)
		return NULL;
	const struct row *row = find_challenger(rowset, subject);
	const char *name = label_across_sides(labels, row);
	const char *first = query_key_text(query, KEY_COMMAND, query_first_side(query));
	const char *side = query_row_text(query, row, KEY_COMMAND);
	if (row_gain(row) > 0)
		return pool_printf(pool, "'%s' won on %s: beside '%s' it had %s.", side, name,
				   first, describe_change(pool, row));
	if (row_gain(row) < 0)
		return pool_printf(pool, "'%s' won on %s: '%s' had %s.", first, name, side,
				   describe_change(pool, row));
	if (!(row->spread->detectable > 0))
		return pool_printf(pool, "No side won on %s.", name);
	return pool_printf(pool, "No side won on %s, where these trials could have shown %.2f%%.",
			   name, row->spread->detectable);
}
