/* What the page shows of trials: a comparison's answer and table, and the value of every trial. */
#include "report/export/html/tables.h"
#include "report/output/compare_columns.h"
#include "report/output/conclusion.h"

enum { MOST_PLOTS = 60, MOST_PLOT_BYTES = 1500000 };

static const char *name_with_unit(struct pool *pool, struct totals *totals, const struct row *row)
{
	return compare_name(pool, &totals->labels, row,
			    label_unit(query_formula(totals->query, row), row->unit));
}

static void put_trials_of_row(struct buffer *text, struct totals *totals, const struct row *row)
{
	SCOPED(pool) pool = { 0 };
	const struct spread *spread = row->spread;
	put_comma(text);
	buffer_text(text, "{\"side\":");
	put_json_name(text, query_row_text(totals->query, row, KEY_COMMAND), LONGEST_NAME);
	buffer_text(text, ",\"meanText\":");
	put_json_name(text, compare_amount(&pool, row, row->value), LONGEST_NAME);
	buffer_text(text, ",\"leastText\":");
	put_json_name(text, compare_amount(&pool, row, spread->min) ?: "", LONGEST_NAME);
	buffer_text(text, ",\"mostText\":");
	put_json_name(text, compare_amount(&pool, row, spread->max) ?: "", LONGEST_NAME);
	buffer_printf(text, ",\"state\":%d,\"mean\":%.9g,\"values\":[", row->state, row->value);
	for (uint32_t i = 0; i < spread->n; i++)
		buffer_printf(text, "%s%.9g", i ? "," : "", spread->samples[i].value);
	buffer_text(text, "]}");
}

/* @rows has the sides of each event together. A plot has all of those, or is left out. */
static void add_trial_plots(struct html_page *page, struct totals *totals, const row_list *rows)
{
	VEC(struct buffer) plots = { 0 };
	SCOPED(pool) pool = { 0 };
	SCOPED(intern) names = { 0 };
	vec_each (row, rows) {
		if (!state_has_value((*row)->state) || !(*row)->spread->n)
			continue;
		const uint32_t plot = intern_text(&names, name_with_unit(&pool, totals, *row));
		vec_resize(&plots, MIN(intern_count(&names), MOST_PLOTS));
		if (plot < plots.count)
			put_trials_of_row(&plots.at[plot], totals, *row);
	}
	struct buffer *text = &page->data;
	uint32_t shown = 0;
	put_comma(text);
	buffer_text(text, "\"trials\":[");
	vec_each (plot, &plots) {
		if (text->count + plot->count <= MOST_PLOT_BYTES) {
			put_comma(text);
			buffer_text(text, "\n{\"name\":");
			put_json_name(text, intern_key(&names, vec_index(&plots, plot)),
				      LONGEST_NAME);
			buffer_printf(text, ",\"sides\":[%s]}", buffer_string(plot));
			shown++;
		}
		buffer_clear(plot);
	}
	buffer_byte(text, ']');
	vec_free(&plots);
	if (shown < intern_count(&names))
		html_add_limit(page,
			       "The trials of %u rows out of %u are plotted; -e chooses others.",
			       shown, intern_count(&names));
}

static bool is_number(enum compare_column column)
{
	return column >= AT_MEAN && column < AT_VERDICT;
}

static void add_comparison_rows(struct html_page *page, struct totals *totals, const row_list *rows)
{
	/* The verdict comes first, before the figures that it rests on. */
	static const enum compare_column order[] = { AT_NAME,	AT_SIDE,     AT_CHANGE, AT_VERDICT,
						     AT_MEAN,	AT_INTERVAL, AT_P,	AT_STDDEV,
						     AT_MEDIAN, AT_N };
	SCOPED(buffer) headings = { 0 };
	for (size_t i = 0; i < COMPARE_COLUMNS; i++)
		buffer_printf(&headings, "<th%s>%s", is_number(order[i]) ? " class=\"number\"" : "",
			      compare_headings[order[i]]);
	struct html_table table =
		table_start(page, "comparison", "Against the first", buffer_string(&headings));
	vec_each (row, rows) {
		if (!table_start_row(&table, row_gain(*row) ? "notable" : ""))
			continue;
		SCOPED(pool) pool = { 0 };
		const char *texts[COMPARE_COLUMNS];
		compare_describe(&pool, &totals->labels, *row, texts);
		texts[AT_NAME] = name_with_unit(&pool, totals, *row);
		for (size_t i = 0; i < COMPARE_COLUMNS; i++) {
			if (is_number(order[i]))
				buffer_printf(&page->tables,
					      "<td class=\"number\" data-name=\"%s\">",
					      compare_headings[order[i]]);
			else
				buffer_text(&page->tables, "<td>");
			put_html(&page->tables, texts[order[i]] ?: "", LONGEST_NAME);
		}
	}
	table_end(&table, compare_footnote(totals->rowset));
}

/* Moves the rows whose names are in @names to the front. Otherwise the order stays. */
static void put_first(row_list *rows, struct labels *labels, const struct intern *names)
{
	row_list first = { 0 }, others = { 0 };
	vec_each (row, rows) {
		const char *name = label_across_sides(labels, *row);
		if (intern_find(names, name, strlen(name)) != NONE)
			vec_push(&first, *row);
		else
			vec_push(&others, *row);
	}
	vec_each (row, &others)
		vec_push(&first, *row);
	SWAP(*rows, first);
	vec_free(&first);
	vec_free(&others);
}

/* Its first sentence is the answer. Then come the rows that the answer is about, and those that
 * differ. */
void html_add_comparison(struct html_page *page, struct totals *totals)
{
	SCOPED(pool) pool = { 0 };
	buffer_text(&page->answer, "<p id=\"answer\">");
	put_html(&page->answer,
		 conclusion_of(&pool, &totals->labels, totals->rowset)
			 ?: "There is no verdict: no row could be tested.",
		 LONGEST_SENTENCE);
	buffer_text(&page->answer, "</p>\n");

	row_list rows = { 0 };
	SCOPED(intern) differing = { 0 };
	SCOPED(intern) subject = { 0 };
	compare_list_rows(totals->query, totals->rowset, &rows);
	vec_each (row, &rows)
		if (row_gain(*row))
			intern_text(&differing, label_across_sides(&totals->labels, *row));
	const struct row *judged = conclusion_subject(totals->query, totals->rowset);
	if (judged)
		intern_text(&subject, label_across_sides(&totals->labels, judged));
	put_first(&rows, &totals->labels, &differing);
	put_first(&rows, &totals->labels, &subject);
	add_comparison_rows(page, totals, &rows);
	add_trial_plots(page, totals, &rows);
	vec_free(&rows);
}

void html_add_trials(struct html_page *page, struct totals *totals)
{
	row_list rows = { 0 };
	compare_list_rows(totals->query, totals->rowset, &rows);
	add_trial_plots(page, totals, &rows);
	vec_free(&rows);
}
