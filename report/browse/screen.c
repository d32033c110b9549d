/* Draws the whole screen from the browser's state. ncurses sends only what has changed. */
#include <langinfo.h>

#include "common/units.h"
#include "report/browse/browser.h"
#include "report/browse/terminal.h"
#include "report/command.h"
#include "report/output/labels.h"

enum { SPARKLINE_ROWS = 3, LEAST_LINES = 10, LEAST_COLUMNS = 30, NARROWEST_LABEL = 16 };

static const char *const help[] = {
	"Time      Left Right  step               [ ]  leap a tenth of the run",
	"          Home End    first and last     j    jump to a time, or to A,B",
	"          + -         zoom in and out    a    the whole run",
	"          m           the sparkline's peak",
	"          At its end, the window follows a recording that grows.",
	"Group by  n program   p process   t thread   g cgroup",
	"          r region    s socket    c CPU      h host",
	"Sort      < >         by the previous or next column",
	"Rows      Up Down PgUp PgDn",
	"Filter    /           by a part of a name or a glob; by CPUs if grouped so",
	"          Enter       drill down into the row",
	"          Esc         undo the last filter or drill",
	"Numbers   ~ is an estimate; ! is partial or lagged; - has no value",
	"Quit      q",
	"",
};

#define KEY_HINTS                                                                                  \
	"? help  q quit  arrows move  +- zoom  nptgrsc group  <> sort  / filter  Enter drill"

static bool is_utf8(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* Draws as much of @text, which is printable, as fits @width. Returns the rest. */
static const char *draw_text(int y, int x, int width, const char *text)
{
	move(y, x);
	for (char character[5]; *text; text += strlen(character)) {
		size_t size = 1;
		while (size < 4 && (text[size] & 0xc0) == 0x80)
			size++;
		snprintf(character, sizeof(character), "%.*s", (int)size, text);
		const bool is_shown = size == 1 || is_utf8();
		width -= is_shown ? (int)printed_width(character) : 1;
		if (width < 0)
			break;
		addstr(is_shown ? character : "?");
	}
	return text;
}

static void draw_right(int y, int end, const char *text)
{
	const int width = (int)printed_width(text);
	draw_text(y, MAX(end - width, 0), MIN(width, end), text);
}

static const char *printable(struct pool *pool, const char *text)
{
	struct buffer safe = { 0 };
	put_printable(&safe, text);
	return pool_keep(pool, buffer_take_string(&safe));
}

static int lines_for(const char *text)
{
	return ((int)printed_width(text) + COLS - 1) / COLS;
}

/* Ends with "..." if @lines are too few. */
static void draw_wrapped(int y, int lines, const char *text)
{
	for (int line = 0; line < lines; line++)
		text = draw_text(y + line, 0, COLS, text);
	if (*text && lines)
		draw_right(y + lines - 1, COLS, "...");
}

/* A time of day, or seconds if there is none. */
static const char *spell_instant(struct pool *pool, struct instant instant, bool with_date)
{
	struct tm local;
	char text[64];
	if (!instant.wall_ns ||
	    !localtime_r(&(time_t){ (time_t)(instant.wall_ns / NS_PER_S) }, &local))
		return pool_printf(pool, "%.3f s", clock_seconds(instant.time_ns));
	strftime(text, sizeof(text), with_date ? "%F %T %Z" : "%T", &local);
	return pool_strdup(pool, text);
}

/* The window that is on the screen, or will be. */
static struct view_time window_of(const struct browser *browser)
{
	if (browser->has_table)
		return browser->table.asked;
	return question_request(&browser->question, browser->survey.range).view.time;
}

static void draw_title(struct pool *pool, const struct browser *browser)
{
	const struct question *question = &browser->question;
	const struct table *table = &browser->table;
	const bool follows = !question->length_ns || question->end_ns == TIME_NEVER;
	const char *status = "";
	if (browser->survey.is_growing)
		status = follows ? " LIVE" : " growing; End follows";
	else if (browser->survey.has_trials)
		status = " means of trials";
	attron(A_BOLD);
	draw_text(0, 0, COLS - (int)strlen(status), printable(pool, browser->title));
	attroff(A_BOLD);
	draw_right(0, COLS, status);

	const char *when = question->length_ns ? "" : "whole run";
	if (browser->has_table) {
		const double start = clock_seconds(table->start.time_ns),
			     end = clock_seconds(table->end.time_ns);
		when = pool_printf(pool, "%s%s%.3f to %.3f s (%s)", when, *when ? ", " : "", start,
				   end, unit_spell(pool, (end - start) * 1e9, "ns"));
		if (table->start.wall_ns)
			when = pool_printf(pool, "%s, from %s", when,
					   spell_instant(pool, table->start, true));
	}
	draw_text(1, 0, COLS, when);
}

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

/* Takes the lines from @top on, and returns the next. */
static int draw_sparkline(struct pool *pool, const struct browser *browser, int top)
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

/* Which columns are shown, and where each ends. Numbers are never cut; labels and headings are. */
struct layout {
	int label_width;
	size_t first;
	VEC(int) ends;
};

static void layout_clear(struct layout *layout)
{
	vec_free(&layout->ends);
}

static int width_of_column(const struct browser *browser, size_t index)
{
	const struct table *table = &browser->table;
	const struct table_column *column = &table->columns.at[index];
	size_t width = MIN(MAX(printed_width(column->name) + 1, printed_width(column->unit)),
			   (size_t)COLS / 3);
	width = MAX(width, strlen(column->sum));
	vec_each (row, &browser->order)
		width = MAX(width,
			    strlen(table->cells.at[table->rows.at[*row].first_cell + index].text));
	return (int)width + 2;
}

static struct layout lay_out(const struct browser *browser)
{
	const struct table *table = &browser->table;
	struct layout layout = { NARROWEST_LABEL, browser->column };
	vec_each (row, &browser->order)
		layout.label_width =
			MAX(layout.label_width, (int)printed_width(table->rows.at[*row].label));
	int used = width_of_column(browser, browser->column);
	layout.label_width = MAX(MIN(MIN(layout.label_width, COLS * 2 / 5), COLS - used), 0);
	used += layout.label_width;
	while (layout.first && used + width_of_column(browser, layout.first - 1) <= COLS)
		used += width_of_column(browser, --layout.first);
	int end = layout.label_width;
	for (size_t column = layout.first; column < table->columns.count; column++) {
		end += width_of_column(browser, column);
		if (end > COLS)
			break;
		vec_push(&layout.ends, end);
	}
	return layout;
}

static void draw_heading(int y, int start, int end, const char *text)
{
	const int width = MIN((int)printed_width(text), end - start - 1);
	draw_text(y, end - width, width, text);
}

static void draw_headings(struct pool *pool, const struct browser *browser,
			  const struct layout *layout, int top)
{
	const struct table *table = &browser->table;
	const enum key key = question_grouping(&browser->question);
	int start = layout->label_width;
	attron(A_REVERSE);
	mvhline(top, 0, ' ' | A_REVERSE, COLS);
	mvhline(top + 1, 0, ' ' | A_REVERSE, COLS);
	draw_text(top, 0, start, key == KEYS ? "" : key_table[key].flag);
	if (layout->ends.count < table->columns.count)
		draw_text(top + 1, 0, start,
			  pool_printf(pool, "%zu of %zu columns", layout->ends.count,
				      table->columns.count));
	vec_each (end, &layout->ends) {
		const size_t index = layout->first + vec_index(&layout->ends, end);
		const struct table_column *column = &table->columns.at[index];
		draw_heading(top, start, *end,
			     pool_printf(pool, "%s%s", index == browser->column ? "*" : "",
					 column->name));
		draw_heading(top + 1, start, *end, column->unit);
		start = *end;
	}
	attroff(A_REVERSE);
}

static void draw_row(const struct browser *browser, const struct layout *layout, size_t rank, int y)
{
	const struct table_row *row = &browser->table.rows.at[browser->order.at[rank]];
	attrset(rank == browser->cursor ? A_REVERSE : A_NORMAL);
	mvhline(y, 0, ' ' | (rank == browser->cursor ? A_REVERSE : A_NORMAL), COLS);
	/* An id that is cut short would pass for another. */
	if (*draw_text(y, 0, layout->label_width, row->label))
		draw_right(y, layout->label_width, "..");
	vec_each (end, &layout->ends) {
		const size_t column = layout->first + vec_index(&layout->ends, end);
		draw_right(y, *end, browser->table.cells.at[row->first_cell + column].text);
	}
	attrset(A_NORMAL);
}

/* Takes the lines from @top up to @end. */
static void draw_table(struct pool *pool, struct browser *browser, int top, int end)
{
	const struct table *table = &browser->table;
	SCOPED(layout) layout = lay_out(browser);
	draw_headings(pool, browser, &layout, top);
	top += 2;
	const size_t room = browser->page_rows = (size_t)MAX(end - top - 1, 1);
	size_t first =
		MIN(browser->first_visible, browser->order.count - MIN(browser->order.count, room));
	first = MAX(MIN(first, browser->cursor),
		    browser->cursor + 1 - MIN(browser->cursor + 1, room));
	browser->first_visible = first;
	for (size_t rank = first; rank < MIN(first + room, browser->order.count); rank++)
		draw_row(browser, &layout, rank, top++);
	if (top >= end)
		return;
	attron(A_BOLD);
	draw_text(top, 0, layout.label_width,
		  pool_printf(pool, "sum of %zu", (size_t)table->all_rows));
	vec_each (right, &layout.ends)
		draw_right(top, *right,
			   table->columns.at[layout.first + vec_index(&layout.ends, right)].sum);
	attroff(A_BOLD);
}

static const char *describe_cursor(struct pool *pool, const struct browser *browser)
{
	const struct table *table = &browser->table;
	if (!browser->order.count)
		return "";
	const struct table_row *row = &table->rows.at[browser->order.at[browser->cursor]];
	const char *state = table->cells.at[row->first_cell + browser->column].state;
	const bool is_cut = table->all_rows > browser->order.count;
	return pool_printf(pool, "%zu of %s%zu, %s: %s", browser->cursor + 1,
			   is_cut ? "the first " : "", browser->order.count,
			   *state ? state : "nothing counted",
			   *row->detail ? row->detail : row->label);
}

static const char *spell_command(struct pool *pool, const struct browser *browser)
{
	struct view view = browser->question.request.view;
	view.time = window_of(browser);
	return printable(pool, command_spell(pool, browser->survey.files, &view));
}

static void draw_last_line(struct pool *pool, const struct browser *browser)
{
	const char *text = browser->notice ?: KEY_HINTS;
	if (browser->prompt) {
		const char *ask = browser->prompt == PROMPT_TIME ? "time (1.5, -10, 14:05 or A,B)"
								 : browser_filter_flag(browser);
		const struct buffer *typed = &browser->typed;
		text = pool_printf(
			pool, "%s: %s", ask,
			printable(pool,
				  pool_strndup(pool, typed->count ? (const char *)typed->at : "",
					       typed->count)));
		while ((int)printed_width(text) >= COLS || (*text & 0xc0) == 0x80)
			text++;
	}
	attrset(browser->prompt || browser->notice ? A_BOLD : A_DIM);
	const int lines = browser->notice ? MIN(lines_for(text), LINES / 2) : 1;
	move(LINES - lines, 0);
	clrtobot();
	for (int y = LINES - lines; y < LINES; y++)
		text = draw_text(y, 0, COLS, text);
	attrset(A_NORMAL);
}

/* Takes the lines above the last, and returns the first of them. */
static int draw_footer(struct pool *pool, const struct browser *browser)
{
	const string_vec *remarks = &browser->table.remarks;
	const char *command = spell_command(pool, browser);
	const int lines = MIN(lines_for(command), MAX(LINES / 8, 1));
	int top = LINES - 1 - lines;
	draw_wrapped(top, lines, command);
	if (LINES < 16)
		return top;
	draw_wrapped(--top, 1, describe_cursor(pool, browser));
	if (browser->has_table && remarks->count)
		draw_wrapped(--top, 1,
			     pool_printf(pool, "note 1 of %zu (? has all): %s", remarks->count,
					 remarks->at[0]));
	return top;
}

static void draw_help(const struct browser *browser)
{
	int y = 0;
	for (; y < (int)ARRAY_SIZE(help) && y < LINES; y++)
		draw_text(y, 0, COLS, help[y]);
	vec_each (remark, &browser->table.remarks) {
		const int lines = browser->has_table ? MIN(lines_for(*remark), LINES - y) : 0;
		draw_wrapped(y, lines, *remark);
		y += lines;
	}
}

static void draw_view(struct browser *browser)
{
	SCOPED(pool) pool = { 0 };
	draw_title(&pool, browser);
	const int top = draw_sparkline(&pool, browser, 2), end = draw_footer(&pool, browser);
	if (browser->refusal)
		draw_wrapped(top, end - top, browser->refusal);
	else if (!browser->has_table)
		draw_text(top, 0, COLS, "reading...");
	else if (!browser->order.count)
		draw_text(top, 0, COLS, "nothing has been counted here");
	else
		draw_table(&pool, browser, top, end);
	draw_last_line(&pool, browser);
}

void browser_draw(struct browser *browser)
{
	erase();
	if (LINES < LEAST_LINES || COLS < LEAST_COLUMNS)
		draw_text(0, 0, COLS, "too small");
	else if (browser->shows_help)
		draw_help(browser);
	else
		draw_view(browser);
	curs_set(browser->prompt != PROMPT_NONE);
	refresh();
}
