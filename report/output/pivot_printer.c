/* --metric-only as a table, -x or -j: a line for each place, and a column for each metric. */
#include "report/output/perf_line.h"
#include "report/output/stat_frame.h"
#include "report/output/synopsis.h"
#include "report/output/timeline.h"

enum { TIME_WIDTH = 16, PLACE_WIDTH = 24, LEAST_WIDTH = 14 };

struct pivot_printer {
	struct printer printer;
	struct perf_line line;
	struct synopses synopses;
	struct timeline timeline;
	struct stat_frame frame; /* Unused unless it has a line. */
	size_t place_width;
	bool is_table, has_heading;
	struct intern names;
	string_vec headings;
	struct pool pool;
	VEC(const struct row *) row_of_column;
};

/* perf has no column for a rate, or for CPUs utilized. */
static bool perf_has_column(const struct formula *formula)
{
	return !formula->builtin || formula->builtin->is_in_perfs_columns;
}

/* recstat does, unless there would be none. */
static bool keeps_to_perfs_columns(const struct printer *printer)
{
	vec_each (formula, query_formulas(printer->query))
		if (perf_has_column(formula))
			return printer->style->stat.is_on;
	return false;
}

static struct error *pivot_start(struct printer *printer)
{
	struct pivot_printer *own = (struct pivot_printer *)printer;
	own->is_table = printer->style->format == FORMAT_TABLE;
	own->place_width = query_keeps(printer->query) ? PLACE_WIDTH : 0;
	own->synopses.query = printer->query;
	const bool is_framed = stat_frame_applies(printer->style, printer->query);
	if (is_framed)
		stat_frame_start(&own->frame, &own->line);
	const bool has_only_perfs = keeps_to_perfs_columns(printer);
	vec_each (formula, query_formulas(printer->query)) {
		if (has_only_perfs && !perf_has_column(formula) && !formula->is_chosen)
			continue;
		if (intern_text(&own->names, formula->name) < own->headings.count)
			continue;
		bool has_label = formula->builtin && formula->builtin->label &&
				 (!own->is_table || is_framed) &&
				 strcmp(formula->name, formula->metric->name) == 0;
		vec_push(&own->headings,
			 has_label ? formula->builtin->label
				   : pool_printf(&own->pool, "%s%s%s", formula->unit,
						 *formula->unit ? "  " : "", formula->name));
	}
	struct error *error = perf_line_start(&own->line, printer);
	if (own->is_table)
		error_cleanup(&error);
	return error;
}

static int decimals_of(const struct pivot_printer *own, const struct row *metric)
{
	const struct builtin *builtin = query_formula(own->printer.query, metric)->builtin;
	return own->printer.style->stat.is_on && builtin ? builtin->decimals : 2;
}

static size_t column_width(const struct pivot_printer *own, size_t column)
{
	return MAX(printed_width(own->headings.at[column]), LEAST_WIDTH) + 2;
}

static void put_table_lead(struct pivot_printer *own, const struct rowset *rowset,
			   const struct row *row)
{
	const struct query *query = own->printer.query;
	struct buffer *text = &own->printer.out->text;
	size_t start = text->count;
	if (view_has_intervals(query_view(query))) {
		if (row && !rowset->is_total)
			timeline_put_time(text, query, rowset);
		else
			buffer_text(text, row ? "summary" : "time");
		pad_left(text, start, TIME_WIDTH);
	}
	start = text->count;
	if (row) {
		put_word(text, label_row(&own->line.labels, row));
		put_word(text, synopsis_of(&own->synopses, row));
		put_word(text, label_cgroup(&own->line.labels, row));
		put_word(text, query_row_text(query, row, KEY_PMU));
	}
	pad_right(text, start, own->place_width);
}

/* With no @row, the heading. */
static void put_table_line(struct pivot_printer *own, const struct rowset *rowset,
			   const struct row *row)
{
	struct buffer *text = &own->printer.out->text;
	if (own->frame.line)
		stat_frame_put_lead(&own->frame, rowset, row);
	else
		put_table_lead(own, rowset, row);
	for (size_t i = 0; i < own->headings.count; i++) {
		const struct row *metric = row ? own->row_of_column.at[i] : NULL;
		size_t start = text->count;
		if (!row)
			put_printable(text, own->headings.at[i]);
		if (metric && metric->state > STATE_EXACT && state_has_value(metric->state))
			buffer_byte(text, '~');
		if (metric) {
			put_event_value(text, metric, decimals_of(own, metric));
			put_margin(text, metric);
		}
		pad_left(text, start, column_width(own, i));
	}
	end_line(text);
}

static void put_lead_headings(struct perf_line *line, const struct rowset *rowset)
{
	if (!rowset->is_total)
		perf_line_text(line, "", "time");
	if (!line->key)
		return;
	perf_line_text(line, "", line->key->flag);
	if (line->key->in_perf == IN_PERF_WITH_CELLS)
		perf_line_text(line, "", "cpus");
}

static void put_perf_field(struct perf_line *line, const char *heading, bool is_heading,
			   double number, int decimals)
{
	SCOPED(buffer) value = { 0 };
	if (isfinite(number))
		put_decimals(&value, number, decimals);
	if (!is_heading && !line->is_json)
		buffer_put(perf_line_field(line, ""), value.at, value.count);
	else
		perf_line_text(line, heading, is_heading ? heading : buffer_string(&value));
}

static void put_perf_line(struct pivot_printer *own, const struct rowset *rowset,
			  const struct row *row)
{
	struct perf_line *line = &own->line;
	const struct query *query = own->printer.query;
	if (row)
		perf_line_lead(line, rowset, row);
	else
		put_lead_headings(line, rowset);

	for (enum key key = 0; key < KEYS; key++) {
		const char *name = key_table[key].name;
		if (keys_have(query_keeps(query) & KEYS_BESIDE_EVENT, key))
			perf_line_text(line, name, row ? query_row_text(query, row, key) : name);
	}
	for (size_t i = 0; i < own->headings.count; i++) {
		const struct row *metric = row ? own->row_of_column.at[i] : NULL;
		bool has_value = metric && state_has_value(metric->state);
		put_perf_field(line, own->headings.at[i], !row, has_value ? metric->value : NAN,
			       has_value ? decimals_of(own, metric) : 0);
	}
	for (size_t i = 0; query_view(query)->has_margins && i < own->headings.count; i++) {
		const struct row *metric = row ? own->row_of_column.at[i] : NULL;
		AUTO_FREE char *heading = xasprintf("%s margin", own->headings.at[i]);
		put_perf_field(line, heading, !row, metric ? metric->margin : NAN, 6);
	}
	perf_line_end(line, row ? rowset : NULL);
}

static void put_line(struct pivot_printer *own, const struct rowset *rowset, const struct row *row)
{
	if (own->is_table)
		put_table_line(own, rowset, row);
	else
		put_perf_line(own, rowset, row);
}

static void pivot_print(struct printer *printer, const struct rowset *rowset)
{
	struct pivot_printer *own = (struct pivot_printer *)printer;
	if (own->is_table)
		synopses_meet(&own->synopses, rowset);
	if (!own->has_heading && own->synopses.of_command.count)
		own->place_width += SYNOPSIS_WIDTH;
	if (own->frame.line)
		own->has_heading = !stat_frame_begin(&own->frame, rowset) && !rowset->is_total;
	if (!own->has_heading && !own->line.is_json)
		put_line(own, rowset, NULL);
	own->has_heading = true;
	if (own->is_table)
		timeline_put_date(&own->timeline, &printer->out->text, printer->query, rowset);
	const struct row *rows = rowset->rows.at;
	for (size_t first = 0, end; first < rowset->rows.count; first = end) {
		vec_reset(&own->row_of_column, own->headings.count);
		for (end = first;
		     end < rowset->rows.count && rows_share_keys(&rows[end], &rows[first]); end++) {
			uint32_t column =
				intern_find(&own->names, rows[end].name, strlen(rows[end].name));
			if (column != NONE)
				own->row_of_column.at[column] = &rows[end];
		}
		put_line(own, rowset, &rows[first]);
		out_drain(printer->out);
	}
	if (own->frame.line)
		stat_frame_end(&own->frame, rowset);
}

static void pivot_clear(struct printer *printer)
{
	struct pivot_printer *own = (struct pivot_printer *)printer;
	labels_clear(&own->line.labels);
	stat_frame_clear(&own->frame);
	synopses_clear(&own->synopses);
	intern_clear(&own->names);
	vec_free(&own->headings);
	vec_free(&own->row_of_column);
	pool_clear(&own->pool);
}

const struct printer_ops pivot_printer = {
	.size = sizeof(struct pivot_printer),
	.start = pivot_start,
	.print = pivot_print,
	.clear = pivot_clear,
};
