#include "report/output/compare_columns.h"

#include "common/units.h"

const char *const compare_headings[COMPARE_COLUMNS] = {
	"event", "side", "mean", "stddev", "median", "n", "change", "95% interval", "p", "verdict"
};

const char *compare_amount(struct pool *pool, const struct row *row, double value)
{
	if (!isfinite(value))
		return NULL;
	const struct readable_unit unit = unit_for(row->value, row->unit);
	struct buffer text = { 0 };
	put_decimals(&text, value * unit.factor,
		     unit.name ? unit.decimals : decimals_for_size(value, 1));
	separate_thousands(&text, 0);
	put_word(&text, unit.name ?: "");
	return pool_keep(pool, buffer_take_string(&text));
}

static const char *describe_mean(struct pool *pool, const struct row *row)
{
	if (!state_has_value(row->state))
		return state_name(row->state);
	if (row->state <= STATE_EXACT)
		return compare_amount(pool, row, row->value);
	SCOPED(buffer) margin = { 0 };
	put_margin(&margin, row);
	return pool_printf(pool, "%s (%s)%s", compare_amount(pool, row, row->value),
			   state_name(row->state), buffer_string(&margin));
}

static const char *describe_verdict(struct pool *pool, const struct spread *spread)
{
	const char *verdict = verdict_name(spread->verdict);
	if (spread_has_heavy_tail(spread))
		verdict = pool_printf(pool, "%s; outliers move the mean %+.2f%%", verdict,
				      spread->of_means.change);
	if (spread->trials_needed == 0)
		return verdict;
	if (spread->trials_needed > 1e6)
		return pool_printf(pool, "%s; inconclusive: over a million trials needed", verdict);
	const double step = pow(10, fmax(floor(log10(spread->trials_needed)) - 1, 0));
	return pool_printf(pool, "%s; inconclusive: about %.0f trials needed", verdict,
			   ceil(spread->trials_needed / step) * step);
}

const char *compare_name(struct pool *pool, struct labels *labels, const struct row *row,
			 const char *unit)
{
	const char *name = label_across_sides(labels, row);
	if (!*row->unit || unit_for(row->value, row->unit).name)
		return pool_strdup(pool, name);
	return pool_printf(pool, "%s (%s)", name, unit);
}

void compare_describe(struct pool *pool, struct labels *labels, const struct row *row,
		      const char *texts[COMPARE_COLUMNS])
{
	const struct spread *spread = row->spread;
	const struct finding *finding = spread_finding(spread);
	texts[AT_NAME] = compare_name(pool, labels, row, row->unit);
	texts[AT_SIDE] = query_row_text(labels->query, row, KEY_COMMAND);
	texts[AT_MEAN] = describe_mean(pool, row);
	texts[AT_STDDEV] = compare_amount(pool, row, spread->stddev);
	texts[AT_MEDIAN] = compare_amount(pool, row, spread->median);
	texts[AT_N] = pool_printf(pool, "%u", spread->n);
	texts[AT_CHANGE] = texts[AT_INTERVAL] = texts[AT_P] = NULL;
	if (isfinite(finding->change))
		texts[AT_CHANGE] = pool_printf(pool, "%+.2f%%", finding->change);
	if (isfinite(finding->ci_low))
		texts[AT_INTERVAL] =
			pool_printf(pool, "%+.2f%% to %+.2f%%", finding->ci_low, finding->ci_high);
	if (isfinite(finding->p))
		texts[AT_P] = pool_printf(pool, "%.3f", finding->p);
	texts[AT_VERDICT] = describe_verdict(pool, spread);
}

static int compare_rows(const void *first, const void *second, void *query)
{
	const struct row *a = *(const struct row *const *)first,
			 *b = *(const struct row *const *)second;
	struct place x = *a->place, y = *b->place;
	x.id[KEY_COMMAND] = y.id[KEY_COMMAND] = ID_ABSENT;
	return ORDER(a->formula + 1, b->formula + 1) ?: ORDER(a->measure, b->measure) ?: query_compare_places(query, &x, &y) ?: ORDER(a, b);
}

void compare_list_rows(const struct query *query, const struct rowset *rowset, row_list *rows)
{
	vec_each (row, &rowset->rows)
		if (row->state != STATE_NOT_SUPPORTED ||
		    query_view(query)->filter.event_patterns.count)
			vec_push(rows, row);
	if (rows->count)
		qsort_r(rows->at, rows->count, sizeof(const struct row *), compare_rows,
			(void *)query);
}

#define OF_PAIRS                                                                                   \
	"Trials that took turns are compared as pairs, without the highest and lowest of those.\n"
#define OF_ROWS "Each p allows for the number of rows; each interval is for its row alone."

const char *compare_footnote(const struct rowset *rowset)
{
	vec_each (row, &rowset->rows)
		if (row->spread->pairs)
			return OF_PAIRS OF_ROWS;
	return OF_ROWS;
}
