/* --format=markdown of anything but a comparison: a line for each row, and how far it holds. */
#include "common/units.h"
#include "report/output/labels.h"
#include "report/output/printer.h"
#include "report/output/timeline.h"

enum { AT_TIME, AT_PLACE, AT_NAME, AT_VALUE, AT_UNIT, AT_SPREAD, AT_STATE, COLUMNS };

struct markdown_printer {
	struct printer printer;
	struct labels labels;
	struct sheet sheet;
	bool is_shown[COLUMNS];
	uint64_t elapsed_ns;
};

static struct error *markdown_start(struct printer *printer)
{
	static const char *const names[COLUMNS] = { "time", "where",	      "event", "value",
						    "unit", "standard error", "state" };
	struct markdown_printer *own = (struct markdown_printer *)printer;
	labels_start(&own->labels, printer->query);
	const char *shown[COLUMNS];
	size_t count = 0;
	for (size_t column = 0; column < COLUMNS; column++)
		own->is_shown[column] = true;
	own->is_shown[AT_TIME] = view_has_intervals(query_view(printer->query));
	own->is_shown[AT_PLACE] = own->labels.key_count > 0;
	own->is_shown[AT_SPREAD] = query_averages_trials(printer->query);
	for (size_t column = 0; column < COLUMNS; column++)
		if (own->is_shown[column])
			shown[count++] = names[column];
	sheet_start(&own->sheet, printer->out, FORMAT_MARKDOWN, shown, count);
	sheet_align_right(&own->sheet, 1U + own->is_shown[AT_TIME] + own->is_shown[AT_PLACE]);
	return NULL;
}

static void add_row(struct markdown_printer *own, const struct rowset *rowset,
		    const struct row *row)
{
	const struct query *query = own->printer.query;
	struct buffer cells[COLUMNS] = { 0 };
	if (rowset->is_total)
		buffer_text(&cells[AT_TIME], "total");
	else
		timeline_put_time(&cells[AT_TIME], query, rowset);
	buffer_text(&cells[AT_PLACE], label_row(&own->labels, row));
	put_word(&cells[AT_PLACE], query_row_args(query, row) ?: "");
	buffer_text(&cells[AT_NAME], label_event(&own->labels, row));
	put_word(&cells[AT_NAME], label_cgroup(&own->labels, row));
	if (state_has_value(row->state)) {
		put_event_value(&cells[AT_VALUE], row, decimals_for_size(row->value, 2));
		if (!own->printer.style->plain_numbers)
			separate_thousands(&cells[AT_VALUE], 0);
	}
	buffer_text(&cells[AT_UNIT], row->unit);
	if (row->spread && row->spread->n > 1)
		buffer_printf(&cells[AT_SPREAD], "%.2f%%", noise_percent(row));
	buffer_text(&cells[AT_STATE], state_name(row->state));
	put_margin(&cells[AT_STATE], row);

	struct datum data[COLUMNS], *next = data;
	for (size_t column = 0; column < COLUMNS; column++)
		if (own->is_shown[column])
			*next++ = datum_text(buffer_string(&cells[column]));
	sheet_add(&own->sheet, data);
	for (size_t column = 0; column < COLUMNS; column++)
		buffer_clear(&cells[column]);
}

static void markdown_print(struct printer *printer, const struct rowset *rowset)
{
	struct markdown_printer *own = (struct markdown_printer *)printer;
	vec_each (row, &rowset->rows)
		add_row(own, rowset, row);
	if (rowset->is_total && !(query_keeps(printer->query) & keys_on_side(SIDE_RUN)))
		own->elapsed_ns = rowset->end_ns - rowset->start_ns;
}

static void markdown_finish(struct printer *printer)
{
	struct markdown_printer *own = (struct markdown_printer *)printer;
	sheet_finish(&own->sheet);
	if (!own->elapsed_ns)
		return;
	SCOPED(pool) pool = { 0 };
	sheet_put_paragraph(
		&own->sheet,
		pool_printf(&pool, "%s elapsed%s.",
			    unit_spell(&pool, (double)own->elapsed_ns, "ns"),
			    query_averages_trials(printer->query) ? " on average" : ""));
}

static void markdown_clear(struct printer *printer)
{
	struct markdown_printer *own = (struct markdown_printer *)printer;
	labels_clear(&own->labels);
	sheet_clear(&own->sheet);
}

const struct printer_ops markdown_printer = {
	.size = sizeof(struct markdown_printer),
	.start = markdown_start,
	.print = markdown_print,
	.finish = markdown_finish,
	.clear = markdown_clear,
};
