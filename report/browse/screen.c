/* Draws the whole screen from the browser's state. ncurses sends only what has changed. */
#include <langinfo.h>

#include "common/text.h"
#include "common/units.h"
#include "report/browse/screen.h"
#include "report/command.h"
#include "report/output/out.h"

enum { LEAST_LINES = 10, LEAST_COLUMNS = 30 };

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

bool is_utf8(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

const char *draw_text(int y, int x, int width, const char *text)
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

void draw_right(int y, int end, const char *text)
{
	const int width = (int)printed_width(text);
	draw_text(y, MAX(end - width, 0), MIN(width, end), text);
}

static const char *printable(struct pool *pool, const char *text)
{
	return pool_keep(pool, text_escape(text, ESCAPE_LINE));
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

const char *spell_instant(struct pool *pool, struct instant instant, bool with_date)
{
	char text[64];
	if (!instant.wall_ns)
		return pool_printf(pool, "%.3f s", clock_seconds(instant.time_ns));
	const struct tm local = clock_local_time(instant.wall_ns);
	strftime(text, sizeof(text), with_date ? "%F %T %Z" : "%T", &local);
	return pool_strdup(pool, text);
}

struct view_time window_of(const struct browser *browser)
{
	if (browser->has_table)
		return browser->table.asked;
	return question_request(&browser->question, browser->survey.range).view.time;
}

static void draw_title(struct pool *pool, const struct browser *browser)
{
	const struct question *question = &browser->question;
	const struct table *table = &browser->table;
	const char *status = "";
	if (browser->survey.is_growing)
		status = question_reaches_end(question) ? " LIVE" : " growing; End follows";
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
