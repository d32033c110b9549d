/* All that a query is told: the question, how to go about it, and what it may skip. */
#pragma once

#include "report/view.h"

struct modes {
	bool compare;	   /* Each file or command is a side, judged against the first. */
	bool follow;	   /* The input is still being written. */
	bool may_stay_off; /* So an event whose total has no time was not counted, not idle. */
	bool lists_trials; /* Each has its own rowsets, which no key tells apart. */
	/* A row for each cell that was read: keys that the file lacks are empty, not an error. */
	bool is_cell_table;
	bool skips_unanswerable; /* A recording that lacks threads gives no rows, not an error. */
	/* A bin's rows may come in several rowsets, and their places last only until the next. */
	bool takes_pages;
};

/* From SQL, which checks every row itself. They may save work, and change no row that passes. */
struct hints {
	const char *only_name; /* Rows of other names may be left out. */
	struct cpus only_cpus; /* So may those of other CPUs, unless this is empty. */
	bool widens_window;    /* The window's ends move outwards, not to the nearest tick. */
};

/* By which a comparison is judged. */
struct criteria {
	bool has_gate;
	double limit_percent; /* The gate's. */
	bool ignores_failure;
	string_vec higher_is_better;
};

struct request {
	struct view view;
	struct modes modes;
	struct criteria criteria;
	struct hints hints;
	uint64_t most_series; /* For --prometheus. */
};

/* True unless its table has a layout of its own, with no room for a tree. */
static inline bool request_lists_by_event(const struct request *request)
{
	const struct view_metrics *metrics = &request->view.metrics;
	return !request->modes.compare && !metrics->hides_events && !metrics->topdown;
}

/* The same question for each interval alone: every tick, unless -I says otherwise. */
static inline struct request request_over_time(const struct request *request)
{
	struct request over_time = *request;
	over_time.view.time.every_tick = !request->view.time.interval_ns;
	over_time.view.time.has_totals = false;
	over_time.modes.compare = false;
	return over_time;
}

/* The same filters and metrics for the totals alone, by other keys, with every event shown. */
static inline struct request request_for_totals(const struct request *request, uint32_t keeps)
{
	struct request totals = *request;
	totals.view.keeps = keeps;
	totals.view.time.has_totals = true;
	totals.view.time.every_tick = false;
	totals.view.time.interval_ns = 0;
	totals.view.metrics.hides_events = false;
	totals.view.has_process_tree = false;
	totals.modes.compare = false;
	return totals;
}
