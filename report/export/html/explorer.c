/*
 * The numbers behind the charts and rankings. All share one set of bins, and a long run or a large
 * machine gets wider bins, not more. Of several trials they show the first.
 */
#include "common/units.h"
#include "report/command.h"
#include "report/export/html/ranking.h"
#include "report/window.h"

enum {
	MOST_BINS = 600,
	FEWEST_BINS = 30,
	BYTES_PER_AMOUNT = 8, /* About, in the page; a margin adds half as much. */
};

/* In the order of the page's tabs. */
static const struct grouping {
	enum key key;
	const char *name, *plural;
} groupings[] = {
	{ KEYS, "total", "totals" },	     { KEY_COMM, "program", "programs" },
	{ KEY_PID, "process", "processes" }, { KEY_TID, "thread", "threads" },
	{ KEY_CGROUP, "cgroup", "cgroups" }, { KEY_REGION, "region", "regions" },
	{ KEY_HOST, "host", "hosts" },	     { KEY_SOCKET, "socket", "sockets" },
	{ KEY_CPU, "CPU", "CPUs" },
};
enum { GROUPINGS = ARRAY_SIZE(groupings) };

struct explorer {
	struct html_page *page;
	struct columns columns;
	struct history history;
	struct frame frame;
	uint64_t tick_ns;
	struct tab {
		struct ranking ranking;
		struct buffer remarks;
		size_t bytes, room;
	} tabs[GROUPINGS];
};

static void explorer_clear(struct explorer *explorer)
{
	for (struct tab *tab = explorer->tabs; tab < explorer->tabs + GROUPINGS; tab++) {
		ranking_clear(&tab->ranking);
		buffer_clear(&tab->remarks);
	}
	columns_clear(&explorer->columns);
	history_clear(&explorer->history);
	frame_clear(&explorer->frame);
}

static struct tab *tab_of(struct explorer *explorer, enum key key)
{
	size_t index = 0;
	while (groupings[index].key != key)
		index++;
	return &explorer->tabs[index];
}

/* As many as leave room for every CPU, and for a hundred or so threads that are busy throughout. */
static size_t count_bins(const struct explorer *explorer, size_t room)
{
	enum { BUSY_THREADS = 100, TABS_OF_THREADS = 3 };
	const struct html_page *page = explorer->page;
	size_t threads = 0;
	vec_each (life, &explorer->history.lives)
		threads += life->exit_ns == TIME_NEVER;
	const size_t rows = 1 + (page->has_cpus ? page->cpus * 3 / 2 : 0) +
			    page->inputs->origins.count +
			    TABS_OF_THREADS * MIN(threads, BUSY_THREADS) / 2;
	const size_t amount_bytes = page->is_scaled ? BYTES_PER_AMOUNT * 3 / 2 : BYTES_PER_AMOUNT;
	const size_t margins =
		page->is_scaled ? explorer->columns.all.count * 2 * BYTES_PER_AMOUNT : 0;
	const size_t bin_bytes =
		(rows + GROUPINGS) * explorer->columns.is_level.count * amount_bytes + margins;
	return MIN(MAX(room / (bin_bytes + 1), FEWEST_BINS), MOST_BINS);
}

static struct error *choose_interval(struct explorer *explorer, size_t room)
{
	enum { TICKS_FOR_MARGIN = 5, FEWEST_BINS_WITH_MARGINS = 4 };
	const struct html_page *page = explorer->page;
	const struct view_time *time = &page->request->view.time;
	struct extent extent;
	TRY(extent_find(&page->inputs->origins, &extent));
	const uint64_t end_ns = MIN(extent.last.time_ns, time->window_end_ns);
	const uint64_t length_ns =
		end_ns - MIN(end_ns, MAX(extent.first.time_ns, time->window_start_ns));
	const uint64_t tick_ns = explorer->tick_ns = extent.longest_interval_ns;
	uint64_t interval_ns = MAX(length_ns / count_bins(explorer, room) + 1, time->interval_ns);
	const bool is_chosen = time->interval_ns || time->every_tick;
	if (page->is_scaled && !is_chosen &&
	    length_ns / TICKS_FOR_MARGIN / FEWEST_BINS_WITH_MARGINS >= tick_ns)
		interval_ns = MAX(interval_ns, TICKS_FOR_MARGIN * tick_ns);
	/* Bins of whole ticks are alike in length. Files do not tick together, so none is shorter.
	 */
	explorer->frame.interval_ns =
		tick_ns ? MAX(roundup(interval_ns, tick_ns), interval_ns) : interval_ns;
	return NULL;
}

/* Every event by @key, in every bin and in total. */
static struct request request_of(const struct explorer *explorer, enum key key)
{
	static const char *every_event[] = { "*" };
	const struct html_page *page = explorer->page;
	struct request request = html_request(page, page->request->view.keeps & KEEP(PMU));
	request.view.keeps |= key == KEYS ? 0 : keys_of_flag(key);
	request.view.keeps |= page->has_trials ? KEEP(TRIAL) : 0;
	request.view.time.interval_ns = explorer->frame.interval_ns;
	request.view.metrics = (struct view_metrics){ .are_off = true };
	request.view.filter.event_patterns = (string_vec){ every_event, 1 };
	return request;
}

static void add_remarks(struct tab *tab, const struct aside *aside)
{
	string_vec remarks = { 0 };
	aside_list_news(aside, MOST_REMARKS, &remarks);
	vec_each (remark, &remarks) {
		put_comma(&tab->remarks);
		put_json_name(&tab->remarks, *remark, LONGEST_SENTENCE / 2);
	}
	vec_free(&remarks);
}

static struct error *fill_tab(struct explorer *explorer, enum key key, struct request request)
{
	struct tab *tab = tab_of(explorer, key);
	SCOPED(aside) aside = aside_of(explorer->page->inputs);
	OWNED(query) query = NULL;
	TRY(query_open(&aside.inputs, &request, &query));
	SCOPED(labels) labels = { 0 };
	labels_start(&labels, query);
	SCOPED(pool) pool = { 0 };
	const uint32_t *inputs = columns_map_measures(&explorer->columns, query, &pool);
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset || query_round(query) > 1)
			break;
		if (key == KEYS)
			frame_take(&explorer->frame, inputs, rowset);
		ranking_take(&tab->ranking, &labels, inputs, rowset);
		if (key == KEY_TID && !rowset->is_total && explorer->page->has_slices)
			ranking_take(&tab_of(explorer, KEY_COMM)->ranking, &labels, inputs, rowset);
	}
	add_remarks(tab, &aside);
	return NULL;
}

static bool has_marks(const struct history *history)
{
	vec_each (notice, &history->notices)
		if (notice->kind == NOTE_MARK)
			return true;
	return false;
}

static bool may_answer(const struct explorer *explorer, enum key key)
{
	const struct html_page *page = explorer->page;
	switch (key_table[key].side) {
	case SIDE_RUN:
		return page->hosts > 1;
	case SIDE_CPU:
		return page->has_cpus;
	case SIDE_REGION:
		return page->has_regions || has_marks(&explorer->history);
	default:
		/* Those of rec -G have columns of their own. */
		return page->has_threads && !(key == KEY_CGROUP && explorer->columns.has_cgroups);
	}
}

/* A grouping that the recordings cannot answer gets no tab. Threads feed programs, so come first.
 */
static struct error *fill_tabs(struct explorer *explorer)
{
	static const enum key order[] = { KEY_TID,    KEY_COMM, KEY_PID,    KEY_CGROUP,
					  KEY_REGION, KEY_HOST, KEY_SOCKET, KEY_CPU };
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		const enum key key = order[i];
		struct request request = request_of(explorer, key);
		if (key == KEY_COMM && explorer->page->has_slices)
			request.view.time.interval_ns = 0;
		OWNED(error) error =
			may_answer(explorer, key) ? fill_tab(explorer, key, request) : NULL;
		if (error && error->kind != ERROR_INPUT)
			return TAKE(error);
		if (error)
			ranking_clear(&tab_of(explorer, key)->ranking);
	}
	return NULL;
}

/* The total and the CPUs come first. The others get equal shares, and pass on what they do not
 * need. */
static void share_room(struct explorer *explorer, size_t room)
{
	struct tab *total = tab_of(explorer, KEYS), *cpus = tab_of(explorer, KEY_CPU);
	size_t hungry = 0;
	for (struct tab *tab = explorer->tabs; tab < explorer->tabs + GROUPINGS; tab++) {
		ranking_finish(&tab->ranking);
		tab->bytes = ranking_measure(&tab->ranking);
	}
	/* Each ranking's rest is about as large as the total, and its doubts take a byte an amount.
	 */
	total->room = total->bytes;
	room -= MIN(room, GROUPINGS * (total->bytes + total->ranking.is_doubted.count));
	cpus->room = MIN(cpus->bytes, room / 4 * 3);
	room -= cpus->room;
	do {
		hungry = 0;
		for (struct tab *tab = explorer->tabs; tab < explorer->tabs + GROUPINGS; tab++)
			hungry += tab->room < tab->bytes;
		const size_t share = room / MAX(hungry, 1);
		for (struct tab *tab = explorer->tabs; tab < explorer->tabs + GROUPINGS; tab++) {
			const size_t more = MIN(tab->bytes - tab->room, share);
			tab->room += more;
			room -= more;
		}
	} while (hungry && room >= GROUPINGS);
}

static void put_tab(struct explorer *explorer, const struct grouping *grouping, const char *files)
{
	struct html_page *page = explorer->page;
	struct buffer *text = &page->data;
	struct tab *tab = tab_of(explorer, grouping->key);
	SCOPED(pool) pool = { 0 };
	struct view view = html_request(page, request_of(explorer, grouping->key).view.keeps).view;
	view.time = (struct view_time){ .window_end_ns = TIME_NEVER };
	put_comma(text);
	buffer_printf(text, "\n{\"name\":\"%s\",\"plural\":\"%s\",\"remarks\":[%s],\"command\":",
		      grouping->name, grouping->plural, buffer_string(&tab->remarks));
	put_json_name(text, command_spell(&pool, files, &view), LONGEST_SENTENCE);
	/* A thread that lags has no row in a bin where it was not read, and yet rep doubts it. */
	const bool may_lag = explorer->history.may_lag && view_needs_threads(&view);
	buffer_printf(text, ",\"mayLag\":%s,", may_lag ? "true" : "false");
	const size_t merged = ranking_put(&tab->ranking, text, tab->room);
	buffer_byte(text, '}');
	if (merged)
		html_add_limit(
			page,
			"%zu of %zu %s have no row of their own, and are summed with the rest. "
			"They had the smallest share of every event, in any bin. --time, -e "
			"or a filter makes room.",
			merged, tab->ranking.rows.count, grouping->plural);
}

static void put_scope(struct explorer *explorer)
{
	struct html_page *page = explorer->page;
	SCOPED(pool) pool = { 0 };
	const char *scope = "";
	if (page->has_sides)
		scope = pool_printf(&pool, "The charts and rankings show only trial 1 of '%s'.",
				    query_sites(explorer->columns.sets[0].query)->at->run.command);
	else if (page->has_trials)
		scope = "The charts and rankings show only trial 1.";
	if (*scope)
		html_add_limit(page, "%s", scope);
	buffer_text(&page->data, ",\"scope\":");
	put_json_name(&page->data, scope, LONGEST_SENTENCE);
	if (explorer->tick_ns && explorer->frame.interval_ns > explorer->tick_ns)
		html_add_limit(page,
			       "Each bin sums %zu recorded intervals of %s%s. A page made with %s "
			       "has finer ones.",
			       (size_t)(explorer->frame.interval_ns / explorer->tick_ns),
			       unit_spell(&pool, (double)explorer->tick_ns, "ns"),
			       page->is_scaled ? ", and a margin needs 5" : "",
			       page->is_scaled ? "--time A,B --ticks" : "--time A,B");
	else if (!explorer->tick_ns && explorer->frame.bins.count >= FEWEST_BINS / 2)
		html_add_limit(page,
			       "Reads are summed into bins of about %s. A page made with --time "
			       "A,B has finer ones.",
			       unit_spell(&pool, (double)explorer->frame.interval_ns, "ns"));
}

static struct error *gather(struct explorer *explorer, size_t room)
{
	struct html_page *page = explorer->page;
	struct frame *frame = &explorer->frame;
	TRY(columns_find(&explorer->columns, page));
	if (!explorer->columns.all.count)
		return NULL;
	TRY(history_read(&explorer->history, page->inputs, explorer->columns.sets[0].query, 1));
	const size_t files = page->inputs->origins.count;
	*frame = (struct frame){ .columns = &explorer->columns,
				 .history = &explorer->history,
				 .has_files = files > 1,
				 .has_hosts = page->hosts > 1,
				 .shares_hosts = files > page->hosts,
				 .has_regions = page->has_regions };
	TRY(choose_interval(explorer, room));
	for (size_t i = 0; i < GROUPINGS; i++)
		explorer->tabs[i].ranking = ranking_new(frame, groupings[i].key);
	TRY(fill_tab(explorer, KEYS, request_of(explorer, KEYS)));
	if (!explorer->frame.bins.count)
		return NULL;
	if (page->is_scaled)
		TRY(columns_find_margins(&explorer->columns, frame));
	return fill_tabs(explorer);
}

struct error *html_add_explorer(struct html_page *page, size_t room)
{
	const bool has_files = page->inputs->origins.count > 1;
	if (has_files && (page->request->modes.compare || page->has_sides)) {
		html_add_limit(page, "The files share no time, so there are no charts over time; "
				     "make a page of each for those.");
		return NULL;
	}
	SCOPED(explorer) explorer = { .page = page };
	TRY(gather(&explorer, room));
	if (!explorer.frame.bins.count || !tab_of(&explorer, KEYS)->ranking.rows.count)
		return NULL;
	struct buffer *text = &page->data;
	const size_t start = text->count;
	put_comma(text);
	buffer_text(text, "\n\"explorer\":{");
	columns_put(&explorer.columns, text);
	frame_put(&explorer.frame, page);
	put_scope(&explorer);

	SCOPED(pool) pool = { 0 };
	const char *files = command_files(&pool, &page->inputs->origins);
	share_room(&explorer, room - MIN(room, text->count - start));
	buffer_text(text, ",\"rankings\":[");
	for (size_t i = 0; i < GROUPINGS; i++)
		if (explorer.tabs[i].ranking.rows.count)
			put_tab(&explorer, &groupings[i], files);
	buffer_text(text, "]}");
	return NULL;
}
