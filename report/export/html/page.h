/* The sections of the HTML page. Each runs its own query, and has a bounded size. */
#pragma once

#include "report/output/labels.h"

struct html_page {
	struct inputs *inputs;
	const struct request *request;
	struct buffer body;
	struct buffer data; /* The members of the JSON object that the script draws from. */
	char *title;
	uint64_t duration_ns, longest_interval_ns;
	size_t cpus, events;
	bool has_cpus, has_threads, compares;
};

void put_html(struct buffer *text, const char *value);
/* The user's filters and metrics, with these keys and totals only. */
struct request html_request(const struct html_page *page, uint32_t keeps);
/* The event or metric with its cgroup, and with @with_place its place. The caller frees it. */
char *html_row_name(struct labels *labels, const struct row *row, bool with_place);

/* This comes first, and fills in the facts of @page. */
MUST_CHECK struct error *html_add_summary(struct html_page *page);
/* These add nothing if the recording cannot answer them. */
void html_add_comparison(struct html_page *page);
void html_add_topdown(struct html_page *page);
void html_add_threads(struct html_page *page);
void html_add_regions(struct html_page *page);
MUST_CHECK struct error *html_add_timelines(struct html_page *page);
MUST_CHECK struct error *html_add_heat_map(struct html_page *page);
