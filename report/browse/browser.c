#include "report/browse/browser.h"

#include "common/text.h"
#include "report/options.h"

static struct inquiry inquiry_of(const struct browser *browser)
{
	return (struct inquiry){ &browser->files, browser->question, browser->survey.range };
}

void browser_tell(struct browser *browser, struct error *error)
{
	if (!error)
		return;
	free(browser->notice);
	browser->notice = text_escape(error->message, ESCAPE_LINE);
	error_free(error);
}

static void start(struct browser *browser, enum job_kind kind, const struct inquiry *inquiry)
{
	static job_fn *const work[JOBS] = { [JOB_SURVEY] = ask_survey,
					    [JOB_WINDOW] = ask_window,
					    [JOB_TABLE] = ask_table,
					    [JOB_SPARKLINES] = ask_sparklines };
	browser->asked_until_ns[kind] = inquiry->range.end_ns;
	browser_tell(browser, job_start(&browser->jobs[kind], work[kind], inquiry));
}

void browser_ask(struct browser *browser, bool has_new_filter)
{
	const struct inquiry inquiry = inquiry_of(browser);
	browser->has_table = false;
	browser->order.count = 0;
	free(TAKE(browser->refusal));
	job_stop(&browser->jobs[JOB_WINDOW]);
	start(browser, JOB_TABLE, &inquiry);
	if (!has_new_filter)
		return;
	sparklines_clear(&browser->sparklines);
	start(browser, JOB_SPARKLINES, &inquiry);
}

void browser_ask_time(struct browser *browser, const char *text)
{
	SCOPED(pool) pool = { 0 };
	struct inquiry inquiry = inquiry_of(browser);
	inquiry.typed.start.text = inquiry.typed.end.text = "";
	browser->keeps_length = !strchr(text, ',');
	struct error *error = options_parse_window(
		&pool, browser->keeps_length ? pool_printf(&pool, "%s,", text) : text,
		&inquiry.typed, &inquiry.question.request.view.time);
	if (!error)
		start(browser, JOB_WINDOW, &inquiry);
	browser_tell(browser, error);
}

static void take_window(struct browser *browser, struct cursor answer)
{
	const struct range range = browser->survey.range;
	const uint64_t start_ns = cursor_varint(&answer), end_ns = cursor_varint(&answer);
	if (start_ns > range.end_ns) {
		browser_tell(browser, error_new(ERROR_INPUT, "the recording ends at %.3f s",
						clock_seconds(range.end_ns)));
		return;
	}
	if (browser->keeps_length)
		question_go_to(&browser->question, range, start_ns);
	else
		question_set_window(&browser->question, range, start_ns, end_ns);
	browser_ask(browser, false);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct browser *browser = context;
	const struct table *table = &browser->table;
	const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
	const struct table_cell *cells = table->cells.at + browser->column;
	return ORDER(cells[table->rows.at[b].first_cell].value,
		     cells[table->rows.at[a].first_cell].value)
		       ?: ORDER(a, b);
}

void browser_sort(struct browser *browser)
{
	const struct table *table = &browser->table;
	browser->column = browser->cursor = browser->order.count = 0;
	vec_each (column, &table->columns)
		if (browser->sorted_by && strcmp(column->name, browser->sorted_by) == 0)
			browser->column = vec_index(&table->columns, column);
	if (!table->columns.count || !table->rows.count)
		return;
	vec_each (row, &table->rows)
		vec_push(&browser->order, vec_index(&table->rows, row));
	qsort_r(browser->order.at, browser->order.count, sizeof(*browser->order.at), compare_rows,
		browser);
	browser->order.count = MIN(browser->order.count, MOST_TABLE_ROWS);
	vec_each (row, &browser->order)
		if (browser->chosen && strcmp(table->rows.at[*row].label, browser->chosen) == 0)
			browser->cursor = vec_index(&browser->order, row);
}

uint32_t browser_sparkline(const struct browser *browser)
{
	const struct sparklines *sparklines = &browser->sparklines;
	uint32_t found = sparklines->lines.count ? 0 : NONE;
	/* Until the user has sorted, it shows how busy the CPUs were, where that is known. */
	const char *name = "CPUs_busy";
	if (browser->sorted_by && browser->column < browser->table.columns.count)
		name = browser->table.columns.at[browser->column].name;
	vec_each (line, &sparklines->lines)
		if (strcmp(line->name, name) == 0)
			found = vec_index(&sparklines->lines, line);
	return found;
}

static void take_table(struct browser *browser, struct cursor answer, const struct error *error)
{
	free(TAKE(browser->refusal));
	browser->has_table = !error;
	browser->order.count = 0;
	if (error) {
		browser->refusal = text_escape(error->message, ESCAPE_LINE);
		return;
	}
	table_take(&browser->table, answer);
	browser_sort(browser);
}

bool browser_receive(struct browser *browser, enum job_kind kind)
{
	struct cursor answer;
	OWNED(error) error = NULL;
	if (!job_receive(&browser->jobs[kind], &answer, &error))
		return false;
	/* The table says why the files cannot be read, if they cannot. */
	if (kind == JOB_TABLE)
		take_table(browser, answer, error);
	else if (kind == JOB_WINDOW && error)
		browser_tell(browser, TAKE(error));
	else if (kind == JOB_WINDOW)
		take_window(browser, answer);
	else if (kind == JOB_SURVEY && !error)
		survey_take(&browser->survey, answer);
	else if (!error)
		sparklines_take(&browser->sparklines, answer);
	return true;
}

static bool is_rested(const struct job *job, uint64_t now_ns)
{
	return !job_is_running(job) && now_ns >= job->rested_ns &&
	       now_ns >= job->start_ns + REFRESH_NS;
}

void browser_refresh(struct browser *browser)
{
	const struct inquiry inquiry = inquiry_of(browser);
	const uint64_t now_ns = clock_now();
	const bool reaches_end = question_reaches_end(&browser->question);
	const bool is_due[JOBS] = {
		/* In a rotation no file is being written for a moment, so it never stops looking.
		 */
		[JOB_SURVEY] = browser->files.were_growing,
		[JOB_TABLE] =
			reaches_end && browser->asked_until_ns[JOB_TABLE] != inquiry.range.end_ns,
		[JOB_SPARKLINES] = browser->asked_until_ns[JOB_SPARKLINES] != inquiry.range.end_ns,
	};
	for (enum job_kind kind = 0; kind < JOBS; kind++)
		if (is_due[kind] && is_rested(&browser->jobs[kind], now_ns))
			start(browser, kind, &inquiry);
}

void browser_clear(struct browser *browser)
{
	for (enum job_kind kind = 0; kind < JOBS; kind++)
		job_clear(&browser->jobs[kind]);
	survey_clear(&browser->survey);
	table_clear(&browser->table);
	sparklines_clear(&browser->sparklines);
	vec_each (step, &browser->earlier)
		free(step->chosen);
	vec_free(&browser->earlier);
	vec_free(&browser->order);
	buffer_clear(&browser->typed);
	free(browser->refusal);
	free(browser->sorted_by);
	free(browser->chosen);
	free(browser->notice);
	pool_clear(&browser->pool);
}
