/* For the tables that rep itself writes into the page: their queries, cells and bounds. */
#pragma once

#include "report/export/html/page.h"
#include "report/output/insights.h"

/* After totals_open(), call totals_next() until it leaves no rowset. */
struct totals {
	struct query *query;
	const struct rowset *rowset;
	struct labels labels;
	insight_vec insights;
};

MUST_CHECK struct error *totals_open(struct totals *totals, struct inputs *inputs,
				     struct request request);
MUST_CHECK struct error *totals_next(struct totals *totals);
void totals_clear(struct totals *totals);

/* A section of page->tables. */
struct html_table {
	struct html_page *page;
	const char *title;
	size_t start, rows, left_out;
};

struct html_table table_start(struct html_page *page, const char *id, const char *title,
			      const char *headings);
/* False if there is no room for another row. */
bool table_start_row(struct html_table *table, const char *class);
/* @footnote is HTML, or NULL. */
void table_end(const struct html_table *table, const char *footnote);

void put_text_td(struct buffer *text, const char *value);
void put_number_td(struct buffer *text, const struct row *row);
void put_bar_td(struct buffer *text, double share);

/* In trials.c. These take a rowset of means: the answer, table and plots, or only the plots. */
void html_add_comparison(struct html_page *page, struct totals *totals);
void html_add_trials(struct html_page *page, struct totals *totals);
