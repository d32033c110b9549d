/* --compare as a table: each side's mean, and how the others differ from the first. */
#include "report/output/labels.h"
#include "report/output/printer.h"

enum {
	CELL_NAME,
	CELL_SIDE,
	CELL_MEAN,
	CELL_STDDEV,
	CELL_N,
	CELL_CHANGE,
	CELL_INTERVAL,
	CELL_P,
	CELL_VERDICT,
	CELLS
};

struct compare_printer {
	struct printer printer;
	struct labels labels;
	struct sheet sheet;
};

static struct error *compare_start(struct printer *printer)
{
	static const char *const names[CELLS] = { "event",  "side",	    "mean", "stddev", "n",
						  "change", "95% interval", "p",    "verdict" };
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_start(&own->labels, printer->query);
	sheet_start(&own->sheet, printer->out, FORMAT_TABLE, names, CELLS);
	for (size_t cell = CELL_MEAN; cell < CELL_VERDICT; cell++)
		sheet_align_right(&own->sheet, cell);
	return NULL;
}

static const char *amount(struct pool *pool, double value)
{
	struct buffer text = { 0 };
	if (!isfinite(value))
		return NULL;
	put_decimals(&text, value, fabs(value) < 10 ? 3 : fabs(value) < 1e5 ? 1 : 0);
	group_thousands(&text, 0);
	return pool_keep(pool, buffer_take_string(&text));
}

static void add_row(struct compare_printer *own, const struct row *row)
{
	const struct catalog *catalog = &own->printer.query->catalog;
	const struct spread *spread = row->spread;
	SCOPED(pool) pool = { 0 };
	struct key key = *row->key;
	key.id[DIM_COMMAND] = KEY_ABSENT;
	const char *place = pool_strdup(&pool, label_key(&own->labels, &key));
	const char *cells[CELLS] = {
		[CELL_NAME] = pool_printf(&pool, "%s%s%s%s%s%s %s", place, *place ? " " : "",
					  label_event(&own->labels, row), *row->unit ? " (" : "",
					  row->unit, *row->unit ? ")" : "",
					  catalog_text(catalog, row->cgroup)),
		[CELL_SIDE] = catalog_key_text(catalog, DIM_COMMAND, row->key->id[DIM_COMMAND]),
		[CELL_MEAN] = state_has_value(row->state) ? amount(&pool, row->value)
							  : state_name(row->state),
		[CELL_STDDEV] = amount(&pool, spread->stddev),
		[CELL_N] = pool_printf(&pool, "%u", spread->n),
		[CELL_CHANGE] = isfinite(spread->change)
					? pool_printf(&pool, "%+.2f%%", spread->change)
					: NULL,
		[CELL_INTERVAL] = isfinite(spread->ci_low)
					  ? pool_printf(&pool, "%+.2f%% to %+.2f%%", spread->ci_low,
							spread->ci_high)
					  : NULL,
		[CELL_P] = isfinite(spread->p) ? pool_printf(&pool, "%.3f", spread->p) : NULL,
		[CELL_VERDICT] = verdict_name(spread->verdict),
	};
	if (row->state > STATE_EXACT && state_has_value(row->state))
		cells[CELL_MEAN] =
			pool_printf(&pool, "%s (%s)", cells[CELL_MEAN], state_name(row->state));
	struct datum data[CELLS];
	for (size_t i = 0; i < CELLS; i++)
		data[i] = datum_text(cells[i]);
	sheet_add(&own->sheet, data);
}

static int compare_rows(const void *first, const void *second, void *catalog)
{
	const struct row *a = *(const struct row *const *)first,
			 *b = *(const struct row *const *)second;
	struct key x = *a->key, y = *b->key;
	x.id[DIM_COMMAND] = y.id[DIM_COMMAND] = KEY_ABSENT;
	return ORDER(a->formula + 1, b->formula + 1) ?: ORDER(a->measure, b->measure) ?: key_compare(catalog, &x, &y) ?: ORDER(a, b);
}

static void compare_page(struct printer *printer, const struct page *page)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	VEC(const struct row *) rows = { 0 };
	vec_each (row, &page->rows)
		if (row->state != STATE_NOT_SUPPORTED || printer->query->view.event_patterns.count)
			vec_push(&rows, row);
	if (rows.count)
		qsort_r(rows.at, rows.count, sizeof(const struct row *), compare_rows,
			(void *)&printer->query->catalog);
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
	.page = compare_page,
	.clear = compare_clear,
};
