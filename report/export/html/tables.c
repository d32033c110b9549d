/* The page's figures for the whole run, as rep prints them: totals, a comparison, top-down. */
#include "common/units.h"
#include "report/export/html/page.h"
#include "report/output/compare_columns.h"
#include "report/output/conclusion.h"
#include "report/output/insights.h"

enum { MOST_ROWS = 1000, MOST_TABLE_BYTES = 300000, MOST_PLOTS = 60, MOST_PLOT_BYTES = 1500000 };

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

static struct error *totals_open(struct totals *totals, struct inputs *inputs,
				 struct request request)
{
	TRY(query_open(inputs, &request, &totals->query));
	labels_start(&totals->labels, totals->query);
	return totals_next(totals);
}

static bool totals_try(struct totals *totals, struct inputs *inputs, struct request request)
{
	OWNED(error) error = totals_open(totals, inputs, request);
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
	put_html(text, value, LONGEST_NAME);
}

static void put_name_td(struct buffer *text, struct totals *totals, const struct row *row)
{
	put_text_td(text, label_in_full(&totals->labels, label_row(&totals->labels, row), row));
}

static void put_number_td(struct buffer *text, const struct row *row)
{
	const char *class = "", *mark = "";
	if (!state_has_value(row->state)) {
		class = " absent";
	} else if (row->state == STATE_SCALED) {
		class = " estimate";
		mark = "≈";
	} else if (state_is_doubtful(row->state)) {
		class = " doubt";
		mark = row->state == STATE_LAGGED ? "‡" : "†";
	}
	buffer_printf(text, "<td class=\"number%s\" title=\"%s\">%s", class, state_name(row->state),
		      mark);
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

struct table {
	struct html_page *page;
	const char *title;
	size_t start, rows, left_out;
};

static struct table table_start(struct html_page *page, const char *id, const char *title,
				const char *headings)
{
	buffer_printf(&page->tables,
		      "<section id=\"%s\"><h2>%s</h2><div class=\"scroll\" tabindex=\"0\"><table>"
		      "<thead><tr>%s<tbody>",
		      id, title, headings);
	return (struct table){ page, title, page->tables.count };
}

/* False if there is no room for another row. */
static bool table_start_row(struct table *table, const char *class)
{
	struct buffer *text = &table->page->tables;
	if (table->rows == MOST_ROWS || text->count - table->start > MOST_TABLE_BYTES) {
		table->left_out++;
		return false;
	}
	table->rows++;
	buffer_printf(text, "\n<tr class=\"%s\">", class);
	return true;
}

static void table_end(const struct table *table, const char *footnote)
{
	struct buffer *text = &table->page->tables;
	buffer_text(text, "\n</table></div>");
	if (table->left_out) {
		buffer_printf(text, "<p class=\"hint\">%zu more rows are not shown.</p>",
			      table->left_out);
		html_add_limit(table->page, "The table \"%s\" lacks %zu rows; rep prints them all.",
			       table->title, table->left_out);
	}
	if (footnote)
		buffer_printf(text, "<p class=\"hint\">%s</p>", footnote);
	buffer_text(text, "</section>\n");
}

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

/* Times and sizes have their units beside each number. */
static const char *name_with_unit(struct pool *pool, struct totals *totals, const struct row *row)
{
	const char *name = pool_strdup(pool, label_across_sides(&totals->labels, row));
	if (!*row->unit || unit_for(row->value, row->unit).name)
		return name;
	return pool_printf(pool, "%s (%s)", name,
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
	struct table table =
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
static void add_comparison(struct html_page *page, struct totals *totals)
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

static void add_trials(struct html_page *page, struct totals *totals)
{
	row_list rows = { 0 };
	compare_list_rows(totals->query, totals->rowset, &rows);
	add_trial_plots(page, totals, &rows);
	vec_free(&rows);
}

static void put_time_elapsed(struct table *table, const char *side, double ns)
{
	struct buffer *text = &table->page->tables;
	if (!table_start_row(table, ""))
		return;
	put_text_td(text, side);
	buffer_printf(text, "%stime elapsed<td class=\"number\">%.3f<td>s<td>", *side ? " " : "",
		      ns / 1e9);
}

/* Commands have nothing in common to be averaged. */
static void put_times_elapsed(struct table *table, struct totals *totals,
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

static void put_total(struct table *table, struct totals *totals, const struct row *row)
{
	struct buffer *text = &table->page->tables;
	if (!table_start_row(table, row_is_metric(row) ? "metric" : "event"))
		return;
	put_name_td(text, totals, row);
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
	TRY(query_open(page->inputs, &request, &totals->query));
	learn_facts(page, totals->query);
	if (page->has_sides && !request.modes.compare && !(request.view.keeps & KEEP(TRIAL))) {
		request.modes.compare = true;
		query_cleanup(&totals->query);
		TRY(query_open(page->inputs, &request, &totals->query));
	}
	labels_start(&totals->labels, totals->query);
	return totals_next(totals);
}

struct error *html_add_summary(struct html_page *page)
{
	SCOPED(totals) totals = { 0 };
	TRY(open_summary(page, &totals));
	const bool has_means = totals.rowset && query_averages_trials(totals.query);
	if (has_means && query_compares(totals.query))
		add_comparison(page, &totals);
	else if (has_means)
		add_trials(page, &totals);

	struct table table = table_start(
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
	if (!totals_try(&totals, &aside.inputs, request))
		return;
	struct table table = table_start(page, "topdown", "Top-down",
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
