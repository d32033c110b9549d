#include <unistd.h>

#include "report/browse/reading.h"

enum { SPARKLINE_BINS = 400, MOST_LINES = 256, NICENESS = 10 };

static void put_bin(struct buffer *bins, struct reading *reading, const struct rowset *rowset)
{
	buffer_varint(bins, rowset->start_ns);
	buffer_varint(bins, rowset->end_ns);
	vec_each (row, &rowset->rows) {
		const uint32_t line = reading_column_of(reading, row);
		if (line >= MOST_LINES || !state_has_value(row->state))
			continue;
		const double seconds = clock_seconds(rowset->end_ns - rowset->start_ns);
		buffer_varint(bins, line + 1);
		answer_put_number(bins, reading->columns.at[line].is_rate ? row->value / seconds
									  : row->value);
	}
	buffer_varint(bins, 0);
}

struct error *ask_sparklines(const void *context, struct buffer *answer)
{
	const struct inquiry *inquiry = context;
	const struct range range = inquiry->range;
	struct request request = inquiry->question.request;
	const uint64_t ticks = (range.end_ns - range.start_ns) / range.tick_ns / SPARKLINE_BINS + 1;
	request.view.keeps &= KEEP(PMU);
	request.view.has_margins = false;
	request.view.time = (struct view_time){ .interval_ns = ticks * range.tick_ns,
						.window_end_ns = TIME_NEVER };
	/* The table is what the user waits for. */
	(void)!nice(NICENESS);

	SCOPED(reading) reading = { 0 };
	SCOPED(buffer) bins = { 0 };
	TRY(reading_find_files(&reading, inquiry));
	TRY(reading_open(&reading, request));
	for (const struct rowset *rowset;;) {
		TRY(query_next(reading.query, &rowset));
		if (!rowset || query_round(reading.query) > 1)
			break;
		put_bin(&bins, &reading, rowset);
	}
	buffer_varint(answer, MIN(reading.columns.count, MOST_LINES));
	for (size_t line = 0; line < MIN(reading.columns.count, MOST_LINES); line++) {
		const struct reading_column *column = &reading.columns.at[line];
		answer_put_printable(answer, column->name);
		answer_put_printable(answer, pool_printf(&reading.pool, "%s%s", column->unit,
							 column->is_rate ? "/s" : ""));
	}
	buffer_put(answer, bins.at, bins.count);
	return NULL;
}

void sparklines_take(struct sparklines *sparklines, struct cursor answer)
{
	sparklines_clear(sparklines);
	answer_keep(&answer, &sparklines->bytes);
	vec_resize(&sparklines->lines, cursor_varint(&answer));
	vec_each (line, &sparklines->lines) {
		line->name = answer_take_text(&answer);
		line->unit = answer_take_text(&answer);
	}
	while (cursor_left(&answer)) {
		const size_t first = sparklines->values.count;
		vec_push(&sparklines->starts_ns, cursor_varint(&answer));
		vec_push(&sparklines->ends_ns, cursor_varint(&answer));
		vec_each (line, &sparklines->lines)
			vec_push(&sparklines->values, NAN);
		for (uint64_t line;
		     (line = cursor_varint(&answer)) && line <= sparklines->lines.count;)
			sparklines->values.at[first + line - 1] = answer_take_number(&answer);
	}
}

size_t sparklines_peak(const struct sparklines *sparklines, uint32_t line)
{
	const uint64_t *starts = sparklines->starts_ns.at, *ends = sparklines->ends_ns.at;
	size_t count = sparklines->starts_ns.count, peak = SIZE_MAX;
	double most = -INFINITY;
	/* A run ends with a sliver of a bin, in which a rate can be anything. */
	if (count > 1 &&
	    ends[count - 1] - starts[count - 1] < (ends[count - 2] - starts[count - 2]) / 4)
		count--;
	for (size_t bin = 0; bin < count; bin++) {
		const double value = sparklines->values.at[bin * sparklines->lines.count + line];
		if (isfinite(value) && value > most) {
			most = value;
			peak = bin;
		}
	}
	return peak;
}

void sparklines_clear(struct sparklines *sparklines)
{
	buffer_clear(&sparklines->bytes);
	vec_free(&sparklines->starts_ns);
	vec_free(&sparklines->ends_ns);
	vec_free(&sparklines->lines);
	vec_free(&sparklines->values);
}
