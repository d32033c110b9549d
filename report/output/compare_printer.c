/* --compare as a table: each side's mean and median, and how the others differ from the first. */
#include "common/units.h"
#include "report/output/conclusion.h"
#include "report/output/parameters.h"
#include "report/output/printer.h"

enum {
	AT_NAME,
	AT_SIDE,
	AT_MEAN,
	AT_STDDEV,
	AT_MEDIAN,
	AT_N,
	AT_CHANGE,
	AT_INTERVAL,
	AT_P,
	AT_VERDICT,
	COLUMNS
};

struct compare_printer {
	struct printer printer;
	struct labels labels;
	struct parameters parameters; /* Their columns follow that of the side. */
	struct sheet sheet;
};

static struct error *compare_start(struct printer *printer)
{
	static const char *const names[COLUMNS] = { "event",  "side",	"mean",	  "stddev",
						    "median", "n",	"change", "95% interval",
						    "p",      "verdict" };
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_start(&own->labels, printer->query);
	parameters_find(&own->parameters, printer->query);
	string_vec all = { 0 };
	for (size_t column = 0; column < COLUMNS; column++) {
		vec_push(&all, names[column]);
		if (column == AT_SIDE)
			vec_each (parameter, &own->parameters.columns)
				vec_push(&all, *parameter);
	}
	sheet_start(&own->sheet, printer->out, printer->style->format, all.at, all.count);
	for (size_t column = AT_MEAN; column < AT_VERDICT; column++)
		sheet_align_right(&own->sheet, own->parameters.names.count + column);
	vec_free(&all);
	return NULL;
}

/* @value is in the unit of @row, and gets the readable one of its mean. */
static const char *amount(struct pool *pool, const struct row *row, double value)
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
		return amount(pool, row, row->value);
	SCOPED(buffer) margin = { 0 };
	put_margin(&margin, row);
	return pool_printf(pool, "%s (%s)%s", amount(pool, row, row->value), state_name(row->state),
			   buffer_string(&margin));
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

static void add_row(struct compare_printer *own, const struct row *row)
{
	const struct query *query = own->printer.query;
	const struct spread *spread = row->spread;
	const struct finding *finding = spread_finding(spread);
	SCOPED(pool) pool = { 0 };
	const char *name = pool_strdup(&pool, label_across_sides(&own->labels, row));
	if (*row->unit && !unit_for(row->value, row->unit).name)
		name = pool_printf(&pool, "%s (%s)", name, row->unit);
	const char *texts[COLUMNS] = {
		[AT_NAME] = name,
		[AT_SIDE] = query_row_text(query, row, KEY_COMMAND),
		[AT_MEAN] = describe_mean(&pool, row),
		[AT_STDDEV] = amount(&pool, row, spread->stddev),
		[AT_MEDIAN] = amount(&pool, row, spread->median),
		[AT_N] = pool_printf(&pool, "%u", spread->n),
		[AT_CHANGE] = isfinite(finding->change)
				      ? pool_printf(&pool, "%+.2f%%", finding->change)
				      : NULL,
		[AT_INTERVAL] = isfinite(finding->ci_low)
					? pool_printf(&pool, "%+.2f%% to %+.2f%%", finding->ci_low,
						      finding->ci_high)
					: NULL,
		[AT_P] = isfinite(finding->p) ? pool_printf(&pool, "%.3f", finding->p) : NULL,
		[AT_VERDICT] = describe_verdict(&pool, spread),
	};
	VEC(struct datum) data = { 0 };
	for (size_t column = 0; column < COLUMNS; column++) {
		vec_push(&data, datum_text(texts[column]));
		if (column == AT_SIDE)
			vec_each (parameter, &own->parameters.names)
				vec_push(&data, datum_text(parameter_value(&pool, query, row,
									   *parameter)));
	}
	sheet_add(&own->sheet, data.at);
	vec_free(&data);
}

static int compare_rows(const void *first, const void *second, void *query)
{
	const struct row *a = *(const struct row *const *)first,
			 *b = *(const struct row *const *)second;
	struct place x = *a->place, y = *b->place;
	x.id[KEY_COMMAND] = y.id[KEY_COMMAND] = ID_ABSENT;
	return ORDER(a->formula + 1, b->formula + 1) ?: ORDER(a->measure, b->measure) ?: query_compare_places(query, &x, &y) ?: ORDER(a, b);
}

static void compare_print(struct printer *printer, const struct rowset *rowset)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	VEC(const struct row *) rows = { 0 };
	bool has_pairs = false;
	vec_each (row, &rowset->rows) {
		has_pairs |= row->spread->pairs > 0;
		if (row->state != STATE_NOT_SUPPORTED ||
		    query_view(printer->query)->filter.event_patterns.count)
			vec_push(&rows, row);
	}
	if (rows.count)
		qsort_r(rows.at, rows.count, sizeof(const struct row *), compare_rows,
			(void *)printer->query);
	vec_each (row, &rows)
		add_row(own, *row);
	vec_free(&rows);
	sheet_finish(&own->sheet);

	struct buffer *text = &printer->out->text;
	buffer_byte(text, '\n');
	if (has_pairs)
		buffer_text(text, "Trials that took turns are compared as pairs, without the "
				  "highest and lowest of those.\n");
	buffer_text(text,
		    "Each p allows for the number of rows; each interval is for its row alone.\n");
	SCOPED(pool) pool = { 0 };
	const char *conclusion = conclusion_of(&pool, &own->labels, rowset);
	if (conclusion)
		sheet_put_paragraph(&own->sheet, conclusion);
}

static void compare_clear(struct printer *printer)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_clear(&own->labels);
	parameters_clear(&own->parameters);
	sheet_clear(&own->sheet);
}

const struct printer_ops compare_printer = {
	.size = sizeof(struct compare_printer),
	.start = compare_start,
	.print = compare_print,
	.clear = compare_clear,
};
