/* --compare as a table: each side's mean, and how the others differ from the first. */
#include "report/output/labels.h"
#include "report/output/printer.h"

enum {
	AT_NAME,
	AT_SIDE,
	AT_MEAN,
	AT_STDDEV,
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
	struct sheet sheet;
};

static struct error *compare_start(struct printer *printer)
{
	static const char *const names[COLUMNS] = { "event",  "side",	      "mean", "stddev", "n",
						    "change", "95% interval", "p",    "verdict" };
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_start(&own->labels, printer->query);
	sheet_start(&own->sheet, printer->out, FORMAT_TABLE, names, COLUMNS);
	for (size_t column = AT_MEAN; column < AT_VERDICT; column++)
		sheet_align_right(&own->sheet, column);
	return NULL;
}

static const char *amount(struct pool *pool, double value)
{
	struct buffer text = { 0 };
	if (!isfinite(value))
		return NULL;
	put_decimals(&text, value, decimals_for_size(value, 1));
	separate_thousands(&text, 0);
	return pool_keep(pool, buffer_take_string(&text));
}

static void add_row(struct compare_printer *own, const struct row *row)
{
	const struct query *query = own->printer.query;
	const struct spread *spread = row->spread;
	SCOPED(pool) pool = { 0 };
	struct place place = *row->place;
	place.id[KEY_COMMAND] = ID_ABSENT;
	const char *label = pool_strdup(&pool, label_place(&own->labels, &place));
	const char *texts[COLUMNS] = {
		[AT_NAME] = pool_printf(&pool, "%s%s%s%s%s%s %s", label, *label ? " " : "",
					label_event(&own->labels, row), *row->unit ? " (" : "",
					row->unit, *row->unit ? ")" : "",
					query_row_text(query, row, KEY_CGROUP)),
		[AT_SIDE] = query_row_text(query, row, KEY_COMMAND),
		[AT_MEAN] = state_has_value(row->state) ? amount(&pool, row->value)
							: state_name(row->state),
		[AT_STDDEV] = amount(&pool, spread->stddev),
		[AT_N] = pool_printf(&pool, "%u", spread->n),
		[AT_CHANGE] = isfinite(spread->change)
				      ? pool_printf(&pool, "%+.2f%%", spread->change)
				      : NULL,
		[AT_INTERVAL] = isfinite(spread->ci_low)
					? pool_printf(&pool, "%+.2f%% to %+.2f%%", spread->ci_low,
						      spread->ci_high)
					: NULL,
		[AT_P] = isfinite(spread->p) ? pool_printf(&pool, "%.3f", spread->p) : NULL,
		[AT_VERDICT] = verdict_name(spread->verdict),
	};
	SCOPED(buffer) margin = { 0 };
	put_margin(&margin, row);
	if (row->state > STATE_EXACT && state_has_value(row->state))
		texts[AT_MEAN] = pool_printf(&pool, "%s (%s)%s", texts[AT_MEAN],
					     state_name(row->state), buffer_string(&margin));
	struct datum data[COLUMNS];
	for (size_t i = 0; i < COLUMNS; i++)
		data[i] = datum_text(texts[i]);
	sheet_add(&own->sheet, data);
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
	vec_each (row, &rowset->rows)
		if (row->state != STATE_NOT_SUPPORTED ||
		    query_view(printer->query)->filter.event_patterns.count)
			vec_push(&rows, row);
	if (rows.count)
		qsort_r(rows.at, rows.count, sizeof(const struct row *), compare_rows,
			(void *)printer->query);
	vec_each (row, &rows)
		add_row(own, *row);
	vec_free(&rows);
	sheet_finish(&own->sheet);
	buffer_text(
		&printer->out->text,
		"\nEach p allows for the number of rows; each interval is for its row alone.\n");
}

static void compare_clear(struct printer *printer)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_clear(&own->labels);
	sheet_clear(&own->sheet);
}

const struct printer_ops compare_printer = {
	.size = sizeof(struct compare_printer),
	.start = compare_start,
	.print = compare_print,
	.clear = compare_clear,
};
