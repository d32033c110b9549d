/* -x and -j: the columns and keys of perf 6.1. */
#include "report/output/arrangement.h"
#include "report/output/perf_line.h"

struct perf_printer {
	struct printer printer;
	struct perf_line line;
	struct arrangement arrangement;
};

static struct error *perf_start(struct printer *printer)
{
	struct perf_printer *own = (struct perf_printer *)printer;
	if (printer->style->stat.is_on)
		arrangement_start_as_stat(&own->arrangement, printer->query);
	else
		arrangement_start(&own->arrangement, printer->query, false);
	return perf_line_start(&own->line, printer);
}

static void skip_fields(struct perf_line *line, int count)
{
	if (line->is_json)
		return;
	for (int i = 0; i < count; i++)
		perf_line_field(line, "");
}

static void put_counter(struct perf_line *line, const struct row *row)
{
	const struct query *query = line->printer->query;
	const double scale = query_measure(query, row)->event.scale;
	struct buffer *text = perf_line_field(line, "counter-value");
	if (line->is_json) {
		buffer_byte(text, '"');
		put_event_value(text, row, 6);
		buffer_text(text,
			    row->is_count && state_has_value(row->state) ? ".000000\"" : "\"");
	} else {
		put_event_value(text, row, scale == floor(scale) ? 0 : 2);
	}
	perf_line_text(line, "unit", row->unit);
	perf_line_text(line, "event", label_event(&line->labels, row));
	if (query_keeps(query) & KEEP(CGROUP))
		perf_line_text(line, "cgroup", query_row_text(query, row, KEY_CGROUP));
	if (row->spread) {
		put_decimals(perf_line_field(line, "variance"), noise_percent(row), 2);
		buffer_text(text, line->is_json ? "" : "%");
	} else if (line->printer->style->stat.has_variance) {
		skip_fields(line, 1);
	}
	put_u64(perf_line_field(line, "event-runtime"), row->tally.run);
	put_decimals(perf_line_field(line, "pcnt-running"), running_percent(row), 2);
}

/* A line with only a metric has as many fields as the others. */
static void skip_counter(struct perf_line *line, const struct row *row)
{
	const struct query *query = line->printer->query;
	skip_fields(line, 3); /* The value, the unit and the event. */
	if (query_keeps(query) & KEEP(CGROUP))
		perf_line_text(line, "cgroup", query_row_text(query, row, KEY_CGROUP));
	if (row->spread || line->printer->style->stat.has_variance)
		skip_fields(line, 1); /* The variance. */
	skip_fields(line, 2);	      /* The time running, and its share. */
}

static void put_margin_field(struct perf_line *line, const char *json_key, double margin)
{
	struct buffer *text = perf_line_field(line, json_key);
	if (isfinite(margin))
		put_decimals(text, margin, 6);
	else if (line->is_json)
		buffer_text(text, "null");
}

/* Ends a line that has the counter of @event, if any, and the metric @row, if any. */
static void put_metric(struct perf_line *line, const struct rowset *rowset, const struct row *event,
		       const struct row *row)
{
	double value = 0;
	int decimals = 0;
	const char *label = row ? label_metric(&line->labels, row, &value, &decimals) : "";
	struct buffer *text = perf_line_field(line, "metric-value");
	if (row && state_has_value(row->state))
		put_decimals(text, value, line->is_json ? 6 : decimals);
	else if (line->is_json)
		buffer_text(text, row ? "null" : "0.000000");
	/* recstat prints nothing but rows, and this is the one field that no program depends on. */
	const struct row *subject = event ?: row;
	AUTO_FREE char *marked = NULL;
	if (line->printer->style->stat.is_on && subject && state_is_doubtful(subject->state))
		label = marked =
			xasprintf("%s%s(%s)", label, *label ? " " : "", state_name(subject->state));
	perf_line_text(line, "metric-unit", label);
	if (query_view(line->printer->query)->has_margins) {
		/* The label may have made thousands or millions of the value. */
		double unit = row && row->value != 0 ? value / row->value : 1;
		put_margin_field(line, "margin", event ? event->margin : NAN);
		put_margin_field(line, "metric-margin", row ? row->margin * unit : NAN);
	}
	perf_line_end(line, rowset);
}

static void perf_print(struct printer *printer, const struct rowset *rowset)
{
	struct perf_printer *own = (struct perf_printer *)printer;
	struct perf_line *line = &own->line;
	arrange(&own->arrangement, rowset);
	vec_each (entry, &own->arrangement.entries) {
		if (state_is_doubtful(entry->row->state) && !printer->style->stat.is_on)
			diagnose(query_diagnostics(printer->query), DIAG_PERF_LACKS_STATE,
				 .state = entry->row->state);
		perf_line_lead(line, rowset, entry->row);
		const struct row *event = row_is_metric(entry->row) ? NULL : entry->row;
		if (event)
			put_counter(line, event);
		else
			skip_counter(line, entry->row);
		if (entry->first_metric == NONE)
			put_metric(line, rowset, event, event ? NULL : entry->row);
		for (uint32_t i = entry->first_metric; i != NONE;
		     i = own->arrangement.next_metric.at[i]) {
			if (i != entry->first_metric) {
				perf_line_lead(line, rowset, entry->row);
				skip_counter(line, entry->row);
			}
			put_metric(line, rowset, i == entry->first_metric ? event : NULL,
				   &rowset->rows.at[i]);
		}
	}
}

static void perf_clear(struct printer *printer)
{
	struct perf_printer *own = (struct perf_printer *)printer;
	labels_clear(&own->line.labels);
	arrangement_clear(&own->arrangement);
}

const struct printer_ops perf_printer = {
	.size = sizeof(struct perf_printer),
	.start = perf_start,
	.print = perf_print,
	.clear = perf_clear,
};
