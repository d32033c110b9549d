/*
 * The page of --html. The header and the tables are rep's own figures for the whole run, as HTML.
 * The rest is drawn by script/, from JSON whose types are in script/data.js.
 *
 * Every part has a bounded size. The explorer comes last, and takes the room that is left.
 */
#pragma once

#include "report/export/html/text.h"
#include "report/output/labels.h"

enum { MOST_REMARKS = 5 }; /* Under a part of the page. */

struct html_page {
	struct inputs *inputs;
	const struct request *request;
	/* HTML. The script puts its own sections among the tables. */
	struct buffer title, facts, answer, tables, limits;
	struct buffer data; /* The members of the JSON object. */

	/* What html_add_summary() has learnt. */
	size_t cpus, hosts;
	bool has_cpus, has_threads, has_regions, has_sides, has_trials;
	bool has_slices; /* Every file has. */
	bool is_scaled;
};

/* The user's filters and metrics, with these keys and totals only. */
struct request html_request(const struct html_page *page, uint32_t keeps);
/* Adds a sentence to the list of what was merged or left out. */
PRINTF(2, 3) void html_add_limit(struct html_page *page, const char *fmt, ...);

/* The user's own question: the header, a comparison's answer, the totals and every trial. */
MUST_CHECK struct error *html_add_summary(struct html_page *page);
/* Call when @query has given its last rowset. @whole has the times of them all, and no rows. */
void html_add_header(struct html_page *page, const struct query *query, const struct rowset *whole);
/* Adds nothing if the recording has no top-down events. */
void html_add_topdown(struct html_page *page);
MUST_CHECK struct error *html_add_explorer(struct html_page *page, size_t room);
