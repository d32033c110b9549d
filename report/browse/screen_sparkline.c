/* The sparkline of the whole run, and under it where the window lies. */
#include "report/browse/screen.h"
#include "report/output/labels.h"

enum { SPARKLINE_ROWS = 3 };

static int x_of(struct range range, uint64_t time_ns)
{
	const double length = (double)MAX(range.end_ns - range.start_ns, 1);
	const double share = ((double)time_ns - (double)range.start_ns) / length;
	return (int)fmin(fmax(share * COLS, 0), COLS);
}

/* A column shows the highest of its bins, so that no spike is lost. */
static void draw_bars(const struct browser *browser, uint32_t line, double peak, int top, int rows)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { " ", "_", "_", ".", "o", "o", "O", "O", "#" };
	const struct sparklines *sparklines = &browser->sparklines;
	const struct range range = browser->survey.range;
	AUTO_FREE int *eighths = xcalloc((size_t)COLS, sizeof(*eighths));
	for (size_t bin = 0; bin < sparklines->starts_ns.count; bin++) {
		const double value = sparklines->values.at[bin * sparklines->lines.count + line];
		const int height = value > 0 ? (int)ceil(fmin(value / peak, 1) * 8 * rows) : 0;
		const int first = MIN(x_of(range, sparklines->starts_ns.at[bin]), COLS - 1);
		for (int x = first; x < MAX(x_of(range, sparklines->ends_ns.at[bin]), first + 1);
		     x++)
			eighths[x] = MAX(eighths[x], height);
	}
	for (int row = 0; row < rows; row++) {
		move(top + row, 0);
		for (int x = 0; x < COLS; x++) {
			const int size = MAX(MIN(eighths[x] - 8 * (rows - 1 - row), 8), 0);
			addstr(is_utf8() ? blocks[size] : plain[size]);
		}
	}
}

int draw_sparkline(struct pool *pool, const struct browser *browser, int top)
{
	const struct survey *survey = &browser->survey;
	const struct sparklines *sparklines = &browser->sparklines;
	const int rows = LINES >= 20 ? SPARKLINE_ROWS : 1;
	const uint32_t line = browser_sparkline(browser);
	const size_t peak = line == NONE ? SIZE_MAX : sparklines_peak(sparklines, line);
	const char *caption =
		job_is_running(&browser->jobs[JOB_SPARKLINES]) ? "reading the whole run..." : "";
	if (peak != SIZE_MAX) {
		const double most = sparklines->values.at[peak * sparklines->lines.count + line];
		draw_bars(browser, line, most, top, rows);
		SCOPED(buffer) number = { 0 };
		put_decimals(&number, most, decimals_for_size(most, 1));
		separate_thousands(&number, 0);
		caption = pool_printf(pool, "%s%s, up to %s %s", sparklines->lines.at[line].name,
				      survey->has_trials ? " in trial 1" : "",
				      buffer_string(&number), sparklines->lines.at[line].unit);
	}

	const struct view_time window = window_of(browser);
	const int first = MIN(x_of(survey->range, window.window_start_ns), COLS - 1);
	const int end = MAX(x_of(survey->range, window.window_end_ns), first + 1);
	mvhline(top + rows, 0, '-', COLS);
	mvhline(top + rows, first, '^' | A_BOLD, end - first);
	if (LINES < 12)
		return top + rows + 1;
	const bool spans_days = survey->range.end_ns - survey->range.start_ns > 43200 * NS_PER_S;
	const char *start = spell_instant(pool, survey->first, spans_days);
	const char *last = spell_instant(pool, survey->last, spans_days);
	const int room = COLS - (int)(strlen(start) + strlen(last)) - 4;
	draw_text(top + rows + 1, 0, COLS, start);
	draw_text(top + rows + 1,
		  (int)strlen(start) + 2 + MAX(room - (int)printed_width(caption), 0) / 2, room,
		  caption);
	draw_right(top + rows + 1, COLS, last);
	return top + rows + 2;
}
