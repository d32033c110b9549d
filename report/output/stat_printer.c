/* recstat's text: the lines of perf 6.1, with a word at the end of any that cannot be trusted. */
#include <inttypes.h>

#include "report/output/arrangement.h"
#include "report/output/stat_frame.h"

enum { VALUE_WIDTH = 18, NAME_WIDTH = 32, COMMENT_WIDTH = 35, BARE_COMMENT_WIDTH = 28 };

struct stat_printer {
	struct printer printer;
	struct perf_line line;
	struct stat_frame frame;
	struct arrangement arrangement;
	size_t unit_width;
};

static struct error *stat_start(struct printer *printer)
{
	struct stat_printer *own = (struct stat_printer *)printer;
	stat_frame_start(&own->frame, &own->line);
	arrangement_start_as_stat(&own->arrangement, printer->query);
	own->unit_width = strlen("unit");
	vec_each (measure, query_measures(printer->query))
		own->unit_width = MAX(own->unit_width, printed_width(measure->event.unit));
	return perf_line_start(&own->line, printer);
}

static void put_value(const struct stat_printer *own, const struct row *row)
{
	const double scale = query_measure(own->printer.query, row)->event.scale;
	const int decimals = scale == floor(scale) ? 0 : 2;
	const bool is_plain = own->printer.style->plain_numbers;
	if (!state_has_value(row->state) || (row->is_count && is_plain))
		put_event_value(&own->printer.out->text, row, 0);
	else if (row->is_count)
		stat_frame_printf(&own->frame, "%'" PRIu64, row->tally.count);
	else
		stat_frame_printf(&own->frame, is_plain ? "%.*f" : "%'.*f", decimals, row->value);
}

/* With no @row, only its width. */
static void put_counter(struct stat_printer *own, const struct row *row)
{
	struct buffer *text = &own->printer.out->text;
	const size_t start = text->count;
	if (row) {
		put_value(own, row);
		pad_left(text, start, VALUE_WIDTH);
		put_word(text, row->unit);
		pad_right(text, start, VALUE_WIDTH + 1 + own->unit_width);
		put_word(text, label_event(&own->line.labels, row));
	}
	pad_right(text, start, VALUE_WIDTH + 1 + own->unit_width + 1 + NAME_WIDTH);
	if (row)
		put_word(text, label_cgroup(&own->line.labels, row));
}

static void put_comment(struct stat_printer *own, const struct row *metric)
{
	struct buffer *text = &own->printer.out->text;
	const size_t start = text->count;
	double value;
	int decimals;
	const char *label = label_metric(&own->line.labels, metric, &value, &decimals);
	const bool is_ratio = query_formula(own->printer.query, metric)->builtin && decimals == 2;
	if (!state_has_value(metric->state))
		buffer_printf(text, " # %8s", "nan");
	else if (is_ratio)
		stat_frame_printf(&own->frame, " # %7.2f%-1s", value, metric->unit);
	else
		stat_frame_printf(&own->frame, " # %8.*f", decimals, value);
	put_word(text, label);
	pad_right(text, start, COMMENT_WIDTH);
}

static void put_caveats(const struct stat_printer *own, const struct row *row)
{
	struct buffer *text = &own->printer.out->text;
	if (!row_is_metric(row) && row->spread && noise_percent(row) > 0)
		stat_frame_printf(&own->frame, "  ( +-%6.2f%% )", noise_percent(row));
	const bool took_turns = row->state == STATE_SCALED ||
				(row->state > STATE_SCALED && row->tally.run < row->tally.ena);
	if (!row_is_metric(row) && took_turns)
		stat_frame_printf(&own->frame, "  (%.2f%%)", running_percent(row));
	if (state_is_doubtful(row->state))
		buffer_printf(text, "  (%s)", state_name(row->state));
	put_margin(text, row);
}

/* A metric that has no event above it on the same line. */
static void put_metric_line(struct stat_printer *own, const struct rowset *rowset,
			    const struct row *host, const struct row *metric)
{
	stat_frame_put_lead(&own->frame, rowset, host);
	put_counter(own, NULL);
	put_comment(own, metric);
	put_caveats(own, metric);
	buffer_byte(&own->printer.out->text, '\n');
}

static void put_entry(struct stat_printer *own, const struct rowset *rowset,
		      const struct entry *entry)
{
	struct buffer *text = &own->printer.out->text;
	const struct row *row = entry->row;
	if (row_is_metric(row)) {
		put_metric_line(own, rowset, row, row);
		return;
	}
	stat_frame_put_lead(&own->frame, rowset, row);
	put_counter(own, row);
	if (entry->first_metric == NONE) {
		pad_right(text, text->count,
			  state_has_value(row->state) ? COMMENT_WIDTH : BARE_COMMENT_WIDTH);
		put_caveats(own, row);
		buffer_byte(text, '\n');
		return;
	}
	const struct row *metric = rowset->rows.at + entry->first_metric;
	put_comment(own, metric);
	put_caveats(own, row);
	if (state_is_doubtful(metric->state) && metric->state != row->state)
		buffer_printf(text, "  (%s metric)", state_name(metric->state));
	buffer_byte(text, '\n');
	const uint32_t *next_metric = own->arrangement.next_metric.at;
	for (uint32_t i = next_metric[entry->first_metric]; i != NONE; i = next_metric[i])
		put_metric_line(own, rowset, row, rowset->rows.at + i);
}

static void stat_print(struct printer *printer, const struct rowset *rowset)
{
	struct stat_printer *own = (struct stat_printer *)printer;
	if (stat_frame_begin(&own->frame, rowset)) {
		stat_frame_put_lead(&own->frame, rowset, NULL);
		buffer_printf(&printer->out->text, "%*s %-*s events\n", VALUE_WIDTH, "counts",
			      (int)own->unit_width, "unit");
	}
	arrange(&own->arrangement, rowset);
	vec_each (entry, &own->arrangement.entries) {
		put_entry(own, rowset, entry);
		out_drain(printer->out);
	}
	stat_frame_end(&own->frame, rowset);
}

static void stat_clear(struct printer *printer)
{
	struct stat_printer *own = (struct stat_printer *)printer;
	labels_clear(&own->line.labels);
	stat_frame_clear(&own->frame);
	arrangement_clear(&own->arrangement);
}

const struct printer_ops stat_printer = {
	.size = sizeof(struct stat_printer),
	.start = stat_start,
	.print = stat_print,
	.clear = stat_clear,
};
