#include "report/engine/outcomes.h"

/* A glob is for the events that were recorded. */
static bool is_named(const struct view *view, enum tool_event tool)
{
	vec_each (pattern, &view->filter.event_patterns)
		if (strcasecmp(*pattern, tool_event_name(tool)) == 0)
			return true;
	return false;
}

static bool joins_comparison(const struct scope *scope)
{
	const struct view *view = scope->view;
	return scope->modes->compare && !view->filter.event_patterns.count &&
	       !metrics_are_chosen(&view->metrics) && !view_filters_threads(view);
}

static const struct event *find_recorded(const struct recording *recording, enum tool_event tool)
{
	vec_each (event, &recording->events)
		if (strcmp(event->name, tool_event_name(tool)) == 0)
			return event;
	return NULL;
}

/* Its rows stand where regions were counted, so some event must be summed. */
static void time_regions(struct catalog *catalog, uint32_t duration)
{
	catalog->measures.at[duration].times_regions = true;
	vec_each (measure, &catalog->measures)
		measure->is_needed = true;
}

void outcomes_find_measures(const struct scope *scope, u32_vec *measures)
{
	measures->count = 0;
	if (scope->modes->is_cell_table)
		return;
	for (enum tool_event tool = TOOL_EVENT_DURATION; tool < TOOL_EVENTS; tool++) {
		const struct event *recorded = find_recorded(scope->recording, tool);
		const bool is_asked_for = is_named(scope->view, tool);
		uint32_t measure;
		if (recorded)
			measure = scope->measure_of.at[recorded - scope->recording->events.at];
		else if (is_asked_for || joins_comparison(scope))
			measure = catalog_add_outcome(scope->catalog, tool);
		else
			continue;
		scope->catalog->measures.at[measure].is_shown |= joins_comparison(scope);
		scope->catalog->measures.at[measure].is_needed |= joins_comparison(scope);
		/* rec -e max_rss stores only the wish to see it. */
		if (recorded && event_tool(recorded) != TOOL_EVENT_MAX_RSS)
			continue;
		if (tool == TOOL_EVENT_DURATION && is_asked_for && scope->by_region)
			time_regions(scope->catalog, measure);
		else
			vec_push(measures, measure);
	}
}

/* The kernel's figures are for the whole life of the command, and for it alone. */
static bool find_value(const struct scope *scope, const struct bin *bin, enum tool_event tool,
		       uint64_t *value)
{
	const struct run *run = &scope->recording->run;
	const struct outcome *outcome = &scope->recording->outcome;
	const bool only_set_length = run->is_timed_by_command && !run->counts_cpus;
	const bool is_whole = bin->is_total && outcome->has_command && !only_set_length &&
			      !view_has_window(scope->view) && !scope->recording->start_ns;
	switch (tool) {
	case TOOL_EVENT_DURATION:
		*value = bin_duration(bin, ID_ABSENT);
		return outcome->has_command || outcome->outlived_counting ||
		       is_named(scope->view, tool);
	case TOOL_EVENT_MAX_RSS:
		*value = outcome->max_rss_kb;
		return is_whole && outcome->max_rss_kb;
	default:
		*value = tool == TOOL_EVENT_USER_TIME ? outcome->user_ns : outcome->system_ns;
		return is_whole && !bin->off_ns && !outcome->outlived_counting;
	}
}

/*
 * exec_mmap() (Linux 6.12) counts what a process held before its exec toward its peak. That is a
 * copy of the recorder, and the pages that it runs through after it was measured: up to 470 KB were
 * seen, and the kernel's count is rough.
 */
static bool hides_behind_recorder(const struct outcome *outcome)
{
	enum { EXEC_KB = 1024 };
	return outcome->forked_rss_kb && outcome->max_rss_kb <= outcome->forked_rss_kb + EXEC_KB;
}

void outcomes_fill(const struct scope *scope, const u32_vec *measures, struct bin *bin)
{
	struct catalog *catalog = scope->catalog;
	if (view_filters_threads(scope->view))
		return;
	vec_each (measure, measures) {
		enum tool_event tool = event_tool(&catalog->measures.at[*measure].event);
		uint64_t value, duration_ns = bin_duration(bin, ID_ABSENT);
		struct tally tally = { .flags = SAW_NO_ESTIMATE };
		if (find_value(scope, bin, tool, &value))
			tally = tally_of_cell(value, duration_ns, duration_ns, false);
		else if (joins_comparison(scope))
			continue;
		if (tool == TOOL_EVENT_MAX_RSS &&
		    hides_behind_recorder(&scope->recording->outcome)) {
			tally.flags |= SAW_GAP;
			if (!joins_comparison(scope))
				diagnose(scope->diagnostics, DIAG_RSS_OF_RECORDER);
		}
		uint32_t place = catalog_add_place(catalog, &scope->place);
		bin_entry(bin, catalog_add_slot(catalog, place, *measure))->tally = tally;
	}
}
