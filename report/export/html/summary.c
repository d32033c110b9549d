/* The page's tables for the whole run, as rep prints them: the totals, and the top-down tree. */
#include "report/export/html/tables.h"

static void learn_facts(struct html_page *page, const struct query *query)
{
	const site_vec *sites = query_sites(query);
	SCOPED(intern) hosts = { 0 };
	page->has_cpus = page->has_threads = page->has_slices = sites->count > 0;
	vec_each (site, sites) {
		page->has_cpus &= site->run.keeps_cpus;
		page->has_threads &= site->run.keeps_threads;
		page->has_slices &= site->run.has_slices;
		page->has_regions |= site->run.keeps_regions;
		intern_text(&hosts, site->machine.host);
		page->has_sides |= site->run.has_sides;
		page->has_trials |= site->run.has_trials;
		page->cpus = MAX(page->cpus, site->machine.cpus.count);
	}
	page->hosts = intern_count(&hosts);
}

static void put_time_elapsed(struct html_table *table, const char *side, double ns)
{
	struct buffer *text = &table->page->tables;
	if (!table_start_row(table, ""))
		return;
	put_text_td(text, side);
	buffer_printf(text, "%stime elapsed<td class=\"number\">%.3f<td>s<td>", *side ? " " : "",
		      ns / 1e9);
}

/* Commands have nothing in common to be averaged. */
static void put_times_elapsed(struct html_table *table, struct totals *totals,
			      const struct rowset *whole)
{
	const side_vec *sides = query_sides(totals->query);
	if (sides->count < 2) {
		put_time_elapsed(table, "", (double)(whole->end_ns - whole->start_ns));
		return;
	}
	vec_each (side, sides)
		put_time_elapsed(table, label_place(&totals->labels, &side->place),
				 side->counted_ns.mean);
}

static void put_total(struct html_table *table, struct totals *totals, const struct row *row)
{
	struct buffer *text = &table->page->tables;
	if (!table_start_row(table, row_is_metric(row) ? "metric" : "event"))
		return;
	put_text_td(text, label_in_full(&totals->labels, label_row(&totals->labels, row), row));
	put_number_td(text, row);
	put_text_td(text, label_unit(query_formula(totals->query, row), row->unit));
	put_text_td(text, state_name(row->state));
	if (row->state == STATE_SCALED && !row_is_metric(row))
		buffer_printf(text, ", ran %.1f%%", running_percent(row));
	if (row->spread && row->spread->n > 1)
		buffer_printf(text, ", &plusmn;%.2f%% over %u trials", noise_percent(row),
			      row->spread->n);
}

/* Commands that took turns are compared, asked or not, as the user's keys allow. */
static struct error *open_summary(struct html_page *page, struct totals *totals)
{
	struct request request = html_request(page, page->request->view.keeps);
	request.modes.compare = page->request->modes.compare;
	TRY(totals_open(totals, page->inputs, request));
	learn_facts(page, totals->query);
	if (page->has_sides && !request.modes.compare && !(request.view.keeps & KEEP(TRIAL))) {
		request.modes.compare = true;
		totals_clear(totals);
		TRY(totals_open(totals, page->inputs, request));
	}
	return totals_next(totals);
}

struct error *html_add_summary(struct html_page *page)
{
	SCOPED(totals) totals = { 0 };
	TRY(open_summary(page, &totals));
	const bool has_means = totals.rowset && query_averages_trials(totals.query);
	if (has_means && query_compares(totals.query))
		html_add_comparison(page, &totals);
	else if (has_means)
		html_add_trials(page, &totals);

	struct html_table table = table_start(
		page, "summary", has_means ? "Means of all trials" : "Totals of the whole run",
		"<th><th class=\"number\">value<th>unit<th>state");
	struct rowset whole = { 0 };
	while (totals.rowset) {
		const struct rowset *rowset = totals.rowset;
		if (rowset->end_ns - rowset->start_ns >= whole.end_ns - whole.start_ns)
			whole = (struct rowset){ .start_ns = rowset->start_ns,
						 .end_ns = rowset->end_ns,
						 .wall_ns = rowset->wall_ns };
		vec_each (row, &rowset->rows) {
			page->is_scaled |=
				row->state == STATE_SCALED || (row->tally.flags & SAW_SCALING);
			put_total(&table, &totals, row);
		}
		TRY(totals_next(&totals));
	}
	put_times_elapsed(&table, &totals, &whole);
	table_end(&table, NULL);
	html_add_header(page, totals.query, &whole);
	return NULL;
}

void html_add_topdown(struct html_page *page)
{
	struct buffer *text = &page->tables;
	SCOPED(aside) aside = aside_of(page->inputs);
	SCOPED(totals) totals = { 0 };
	struct request request = html_request(page, 0);
	request.view.metrics.topdown = true;
	request.modes.compare = page->request->modes.compare;
	OWNED(error) refusal = totals_open(&totals, &aside.inputs, request) ?: totals_next(&totals);
	if (refusal || !totals.rowset || !totals.rowset->rows.count)
		return;
	struct html_table table = table_start(page, "topdown", "Top-down",
					      "<th><th class=\"number\">share, %<th><th>");
	vec_each (row, &totals.rowset->rows) {
		const struct formula *formula = query_formula(totals.query, row);
		const struct insight *insight =
			&totals.insights.at[vec_index(&totals.rowset->rows, row)];
		if (!formula || !formula->depth ||
		    !table_start_row(&table, insight->is_bottleneck ? "notable" : ""))
			continue;
		page->is_scaled |= row->state == STATE_SCALED;
		buffer_printf(text, "<td style=\"--depth:%d\">", formula->depth - 1);
		put_html(text, label_in_full(&totals.labels, label_row(&totals.labels, row), row),
			 LONGEST_NAME);
		put_number_td(text, row);
		put_bar_td(text, row->value / 100);
		AUTO_FREE char *verdict = insight_verdict(insight);
		if (insight->is_bottleneck)
			put_text_td(text, verdict);
		else
			put_text_td(text, row->passes_threshold ? "past its threshold" : "");
	}
	string_vec remarks = { 0 };
	SCOPED(buffer) footnote = { 0 };
	aside_list_news(&aside, MOST_REMARKS, &remarks);
	vec_each (remark, &remarks) {
		put_html(&footnote, *remark, LONGEST_SENTENCE);
		buffer_text(&footnote, "<br>");
	}
	vec_free(&remarks);
	table_end(&table, buffer_string(&footnote));
}
