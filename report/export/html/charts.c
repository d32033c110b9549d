/* The numbers behind the page's timelines and heat map. Long runs get wider bins, not more. */
#include "common/clock.h"
#include "report/export/html/page.h"

enum {
	MOST_TIMELINES = 48,
	TIMELINE_BINS = 1500,
	MOST_HEAT_MAPS = 16,
	HEAT_MAP_BINS = 300,
	HEAT_MAP_VALUES = 250000
};

/* Lines of values over shared bins. An event's value is its rate, since bins differ in length. */
struct grid {
	size_t most_lines;
	struct intern identities;
	VEC(struct grid_line { struct buffer heading, values, estimated; }) lines;
	struct buffer edges;
	size_t bins;
};

static void grid_clear(struct grid *grid)
{
	vec_each (line, &grid->lines) {
		buffer_clear(&line->heading);
		buffer_clear(&line->values);
		buffer_clear(&line->estimated);
	}
	vec_free(&grid->lines);
	intern_clear(&grid->identities);
	buffer_clear(&grid->edges);
}

static void pad_line(struct grid_line *line, size_t bins)
{
	while (line->estimated.count < bins) {
		buffer_text(&line->values, line->values.count ? ",null" : "null");
		buffer_byte(&line->estimated, '0');
	}
}

static void put_heading(struct buffer *text, struct labels *labels, const struct row *row,
			bool is_level)
{
	const struct place *place = row->place;
	AUTO_FREE char *name = html_row_name(labels, row, false);
	AUTO_FREE char *unit = xasprintf("%.40s%s", row->unit, is_level ? "" : "/s");
	buffer_text(text, "\"name\":");
	put_json_string(text, name);
	buffer_text(text, ",\"unit\":");
	put_json_string(text, unit);
	if (place->id[KEY_CPU] == ID_ABSENT)
		return;
	struct place socket = *place;
	socket.id[KEY_CPU] = socket.id[KEY_TRIAL] = socket.id[KEY_COMMAND] = ID_ABSENT;
	buffer_printf(text, ",\"cpu\":%d,\"socket\":", place->id[KEY_CPU]);
	put_json_string(text, label_place(labels, &socket));
}

static void add_value(struct grid *grid, struct labels *labels, const struct rowset *rowset,
		      const struct row *row)
{
	const struct query *query = labels->query;
	bool is_level =
		row_is_metric(row) || (query_measure(query, row)->event.flags & EVENT_SNAPSHOT);
	const uintptr_t identity[] = { (uintptr_t)row->place, row->measure, row->formula };
	uint32_t index = grid->lines.count < grid->most_lines
				 ? intern_add(&grid->identities, identity, sizeof(identity))
				 : intern_find(&grid->identities, identity, sizeof(identity));
	if (index == grid->lines.count)
		put_heading(&vec_push(&grid->lines, { 0 })->heading, labels, row, is_level);
	double value = is_level ? row->value
				: row->value / clock_seconds(rowset->end_ns - rowset->start_ns);
	if (index == NONE || !isfinite(value))
		return;
	struct grid_line *line = &grid->lines.at[index];
	pad_line(line, grid->bins);
	buffer_printf(&line->values, "%s%.4g", line->values.count ? "," : "", value);
	buffer_byte(&line->estimated, row->state > STATE_EXACT ? '1' : '0');
}

static void put_grid(struct buffer *text, const char *name, struct grid *grid)
{
	buffer_printf(text, "%s\"%s\":{\"edges\":[%s],\"lines\":[", text->count ? "," : "", name,
		      buffer_string(&grid->edges));
	vec_each (line, &grid->lines) {
		pad_line(line, grid->bins);
		buffer_printf(text, "%s{%s,\"values\":[%s],\"estimated\":\"%s\"}",
			      line > grid->lines.at ? ",\n" : "", buffer_string(&line->heading),
			      buffer_string(&line->values), buffer_string(&line->estimated));
	}
	buffer_text(text, "]}");
}

/* Of several trials, the first is drawn. */
static struct error *fill_grid(struct html_page *page, struct request request, size_t bins,
			       struct grid *grid)
{
	request.view.time.has_totals = false;
	request.view.has_margins = false;
	request.view.time.interval_ns =
		MAX(page->request->view.time.interval_ns, page->duration_ns / bins + 1);
	/* Files do not tick together, so bins that merge them must be wider than a tick. */
	if (page->inputs->origins.count > 1)
		request.view.time.interval_ns =
			MAX(request.view.time.interval_ns, page->longest_interval_ns);
	OWNED(query) query = NULL;
	TRY(query_open(page->inputs, &request, &query));
	SCOPED(labels) labels = { 0 };
	labels_start(&labels, query);
	for (const struct rowset *rowset; grid->bins < 2 * bins;) {
		TRY(query_next(query, &rowset));
		if (!rowset || !query_is_in_first_trial(query))
			break;
		if (!grid->bins)
			put_seconds(&grid->edges, rowset->start_ns);
		buffer_byte(&grid->edges, ',');
		put_seconds(&grid->edges, rowset->end_ns);
		vec_each (row, &rowset->rows)
			if (state_has_value(row->state) &&
			    (!request.view.keeps || (row->place->id[KEY_CPU] != ID_ABSENT &&
						     row->measure < MOST_HEAT_MAPS)))
				add_value(grid, &labels, rowset, row);
		grid->bins++;
	}
	return NULL;
}

struct error *html_add_timelines(struct html_page *page)
{
	SCOPED(grid) grid = { .most_lines = MOST_TIMELINES };
	/* The sides of a comparison share no time. */
	if (!page->request->modes.compare && page->duration_ns)
		TRY(fill_grid(page, html_request(page, 0), TIMELINE_BINS, &grid));
	put_grid(&page->data, "timelines", &grid);
	return NULL;
}

struct error *html_add_heat_map(struct html_page *page)
{
	enum { FEWEST_BINS = 30 };
	SCOPED(grid) grid = { .most_lines = HEAT_MAP_VALUES / FEWEST_BINS };
	struct request request = html_request(page, KEEP(CPU) | (page->cpus ? KEEP(SOCKET) : 0));
	size_t lines = MAX(page->cpus, 1) * MIN(MAX(page->events, 1), MOST_HEAT_MAPS);
	request.view.metrics = (struct view_metrics){ .are_off = true };
	request.view.filter.event_patterns = (string_vec){ 0 };
	if (page->has_cpus && page->inputs->origins.count == 1 && page->duration_ns)
		TRY(fill_grid(page, request,
			      MIN(MAX(HEAT_MAP_VALUES / lines, FEWEST_BINS), HEAT_MAP_BINS),
			      &grid));
	put_grid(&page->data, "heat", &grid);
	return NULL;
}
