/* The page's tables of totals. */
#include "common/clock.h"
#include "report/export/html/page.h"
#include "report/output/insights.h"

enum { MOST_ROWS = 1000, MOST_THREADS = 12, MOST_COLUMNS = 8 };

struct totals {
	struct query *query;
	const struct rowset *rowset; /* The first, which for one file is the only one. */
	struct labels labels;
	insight_vec insights;
};

static struct error *totals_next(struct totals *totals)
{
	TRY(query_next(totals->query, &totals->rowset));
	if (totals->rowset)
		insights_find(totals->query, totals->rowset, &totals->insights);
	return NULL;
}

static struct error *totals_open(struct totals *totals, const struct html_page *page,
				 struct request request)
{
	TRY(query_open(page->inputs, &request, &totals->query));
	labels_start(&totals->labels, totals->query);
	return totals_next(totals);
}

static bool totals_try(struct totals *totals, const struct html_page *page, struct request request)
{
	OWNED(error) error = totals_open(totals, page, request);
	return !error && totals->rowset && totals->rowset->rows.count;
}

static void totals_clear(struct totals *totals)
{
	query_cleanup(&totals->query);
	labels_clear(&totals->labels);
	vec_free(&totals->insights);
}

static void put_text_td(struct buffer *text, const char *value)
{
	buffer_text(text, "<td>");
	put_html(text, value);
}

static void put_name_td(struct buffer *text, struct totals *totals, const struct row *row)
{
	AUTO_FREE char *name = html_row_name(&totals->labels, row, true);
	put_text_td(text, name);
}

static void put_number_td(struct buffer *text, const struct row *row)
{
	const char *class = "";
	if (!state_has_value(row->state))
		class = " absent";
	else if (row->state > STATE_EXACT)
		class = " estimate";
	buffer_printf(text, "<td class=\"number%s\" title=\"%s\">", class, state_name(row->state));
	size_t start = text->count;
	if (state_has_value(row->state))
		put_event_value(text, row, decimals_for_size(row->value, 2));
	else
		buffer_text(text, "&ndash;");
	separate_thousands(text, start);
	put_margin(text, row);
}

static void put_bar_td(struct buffer *text, double share)
{
	buffer_printf(text, "<td class=\"bar\"><div style=\"width:%.1f%%\"></div>",
		      isfinite(share) ? 100 * fmin(fmax(share, 0), 1) : 0);
}

static void start_table(struct buffer *text, const char *id, const char *title,
			const char *headings)
{
	buffer_printf(text, "<section id=\"%s\"><h2>%s</h2><table><tr>%s", id, title, headings);
}

static void end_table(struct buffer *text, size_t rows, size_t most)
{
	buffer_text(text, "\n</table>");
	if (rows > most)
		buffer_printf(text,
			      "<p class=\"hint\">%zu more are not shown; rep prints them all.</p>",
			      rows - most);
	buffer_text(text, "</section>\n");
}

static void learn_facts(struct html_page *page, const struct query *query)
{

	page->has_cpus = page->has_threads = query_sites(query)->count > 0;
	vec_each (site, query_sites(query)) {
		page->has_cpus &= site->run.keeps_cpus;
		page->has_threads &= site->run.keeps_threads;
		page->compares |= site->run.has_sides || page->request->modes.compare;
		page->cpus += site->machine.cpus.count;
		page->longest_interval_ns = MAX(page->longest_interval_ns, site->run.interval_ns);
	}
	vec_each (measure, query_measures(query))
		page->events += measure->is_supported;
	const struct site *first = query_sites(query)->at;
	page->title =
		query_sites(query)->count != 1
			? xasprintf("%zu recordings", query_sites(query)->count)
			: xasprintf("%.200s on %.100s",
				    first->run.has_sides ? "Several commands" : first->run.command,
				    *first->machine.host ? first->machine.host : "an unknown host");
}

static void put_time_elapsed(struct buffer *text, const char *side, double ns)
{
	buffer_text(text, "\n<tr><td>");
	put_html(text, side);
	buffer_printf(text, "%stime elapsed<td class=\"number\">%.3f<td>s<td>", *side ? " " : "",
		      ns / 1e9);
}

/* Commands have nothing in common to be averaged. */
static void put_times_elapsed(struct html_page *page, struct totals *totals)
{
	const side_vec *sides = query_sides(totals->query);
	if (sides->count < 2) {
		put_time_elapsed(&page->body, "", (double)page->duration_ns);
		return;
	}
	vec_each (side, sides)
		put_time_elapsed(&page->body, label_place(&totals->labels, &side->place),
				 side->counted_ns.mean);
}

struct error *html_add_summary(struct html_page *page)
{
	struct buffer *text = &page->body;
	SCOPED(totals) totals = { 0 };
	struct request request = html_request(page, page->request->view.keeps);
	request.modes.compare = page->request->modes.compare;
	TRY(totals_open(&totals, page, request));
	learn_facts(page, totals.query);
	start_table(text, "summary", "Summary", "<th><th class=\"number\">value<th>unit<th>state");
	size_t rows = 0;
	while (totals.rowset) {
		page->duration_ns =
			MAX(page->duration_ns, totals.rowset->end_ns - totals.rowset->start_ns);
		vec_each (row, &totals.rowset->rows) {
			if (++rows > MOST_ROWS)
				continue;
			buffer_printf(text, "\n<tr class=\"%s\">",
				      row_is_metric(row) ? "metric" : "event");
			put_name_td(text, &totals, row);
			put_number_td(text, row);
			put_text_td(text, row->unit);
			put_text_td(text, state_name(row->state));
			if (row->state == STATE_SCALED && !row_is_metric(row))
				buffer_printf(text, ", ran %.1f%%", running_percent(row));
			if (row->spread && row->spread->n > 1)
				buffer_printf(text, ", &plusmn;%.2f%% over %u trials",
					      noise_percent(row), row->spread->n);
		}
		TRY(totals_next(&totals));
	}
	put_times_elapsed(page, &totals);
	end_table(text, rows, MOST_ROWS);
	return NULL;
}

void html_add_comparison(struct html_page *page)
{
	struct buffer *text = &page->body;
	SCOPED(totals) totals = { 0 };
	struct request request = html_request(page, page->request->view.keeps & ~KEEP(TRIAL));
	request.modes.compare = true;
	if (!page->compares || !totals_try(&totals, page, request))
		return;
	start_table(text, "comparison", "Against the first",
		    "<th><th class=\"number\">mean<th class=\"number\">change<th "
		    "class=\"number\">95% interval<th class=\"number\">p<th>verdict");
	size_t rows = 0;
	vec_each (row, &totals.rowset->rows) {
		const struct spread *spread = row->spread;
		const struct finding *finding = spread_finding(spread);
		if (!isfinite(finding->change) || ++rows > MOST_ROWS)
			continue;
		buffer_printf(text, "\n<tr class=\"%s\">",
			      spread->verdict == VERDICT_HIGHER || spread->verdict == VERDICT_LOWER
				      ? "notable"
				      : "");
		put_name_td(text, &totals, row);
		put_number_td(text, row);
		buffer_printf(text, "<td class=\"number\">%+.2f%%", finding->change);
		if (spread->verdict != VERDICT_NONE && isfinite(finding->ci_low))
			buffer_printf(text,
				      "<td class=\"number\">%+.2f%% to %+.2f%%<td "
				      "class=\"number\">%.3f<td>%s",
				      finding->ci_low, finding->ci_high, finding->p,
				      verdict_name(spread->verdict));
	}
	end_table(text, rows, MOST_ROWS);
}

void html_add_topdown(struct html_page *page)
{
	struct buffer *text = &page->body;
	SCOPED(totals) totals = { 0 };
	struct request request = html_request(page, 0);
	request.view.metrics.topdown = true;
	if (!totals_try(&totals, page, request))
		return;
	start_table(text, "topdown", "Top-down", "<th><th class=\"number\">share<th><th>");
	vec_each (row, &totals.rowset->rows) {
		const struct formula *formula = query_formula(totals.query, row);
		if (!formula || !formula->depth)
			continue;
		const struct insight *insight =
			&totals.insights.at[vec_index(&totals.rowset->rows, row)];
		buffer_printf(text, "\n<tr class=\"%s\" style=\"--depth:%d\">",
			      insight->is_bottleneck ? "notable" : "", formula->depth - 1);
		put_name_td(text, &totals, row);
		put_number_td(text, row);
		put_bar_td(text, row->value / 100);
		AUTO_FREE char *verdict = insight_verdict(insight);
		if (insight->is_bottleneck)
			put_text_td(text, verdict);
		else
			put_text_td(text, row->passes_threshold ? "past its threshold" : "");
	}
	end_table(text, 0, 0);
}

/* The rows of one place, which lie together. */
struct place_rows {
	const struct row *first, *end;
	double size;
};

static int compare_sizes(const void *first, const void *second)
{
	const struct place_rows *a = first, *b = second;
	return ORDER(b->size, a->size) ?: ORDER(a->first, b->first);
}

static const struct row *row_of(const struct place_rows *place, uint32_t measure)
{
	for (const struct row *row = place->first; row < place->end; row++)
		if (!row_is_metric(row) && row->measure == measure)
			return row;
	return NULL;
}

static void put_place(struct buffer *text, struct totals *totals, const struct place_rows *place,
		      const u32_vec *columns, double largest)
{
	buffer_text(text, "\n<tr>");
	put_text_td(text, label_row(&totals->labels, place->first));
	put_bar_td(text, place->size / largest);
	if (query_keeps(totals->query) & KEEP(REGION))
		buffer_printf(text, "<td class=\"number\">%zu",
			      (size_t)place->first->region->entries);
	vec_each (measure, columns) {
		const struct row *row = row_of(place, *measure);
		put_number_td(text, row ?: &(struct row){ .state = STATE_NOT_COUNTED });
	}
}

/* A line for each place and a column for each event; with @most, only the largest. */
static void put_places(struct buffer *text, struct totals *totals, const char *id,
		       const char *title, size_t most)
{
	const struct query *query = totals->query;
	u32_vec columns = { 0 };
	start_table(text, id, title,
		    query_keeps(query) & KEEP(REGION) ? "<th><th><th class=\"number\">entries"
						      : "<th><th>");
	vec_each (measure, query_measures(query)) {
		if (!measure->is_shown || !measure->is_supported || columns.count == MOST_COLUMNS)
			continue;
		vec_push(&columns, vec_index(query_measures(query), measure));
		buffer_text(text, "<th class=\"number\">");
		put_html(text, measure->name);
		buffer_text(text, " ");
		put_html(text, measure->event.unit);
	}
	VEC(struct place_rows) places = { 0 };
	double largest = 0;
	vec_each (row, &totals->rowset->rows) {
		if (!places.count || places.at[places.count - 1].first->place != row->place)
			vec_push(&places, { .first = row });
		struct place_rows *place = &places.at[places.count - 1];
		place->end = row + 1;
		if (columns.count && !row_is_metric(row) && row->measure == columns.at[0] &&
		    state_has_value(row->state))
			place->size = row->value;
		largest = fmax(largest, place->size);
	}
	if (most < MOST_ROWS)
		vec_sort(&places, compare_sizes);
	for (size_t i = 0; i < MIN(places.count, most); i++)
		put_place(text, totals, &places.at[i], &columns, largest);
	end_table(text, places.count, most);
	vec_free(&places);
	vec_free(&columns);
}

void html_add_threads(struct html_page *page)
{
	SCOPED(totals) totals = { 0 };
	if (page->has_threads &&
	    totals_try(&totals, page, html_request(page, keys_of_flag(KEY_TID))))
		put_places(&page->body, &totals, "threads", "Largest threads", MOST_THREADS);
}

void html_add_regions(struct html_page *page)
{
	SCOPED(totals) totals = { 0 };
	if (totals_try(&totals, page, html_request(page, KEEP(REGION))))
		put_places(&page->body, &totals, "regions", "Regions, each without those inside it",
			   MOST_ROWS);
}
