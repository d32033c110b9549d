/* Answers a view from all the inputs, one rowset of rows at a time. */
#pragma once

#include "report/engine/replay.h"
#include "report/query/row_builder.h"
#include "report/query/trials.h"

struct query {
	struct view view; /* The caller's, adjusted to the recordings. Its lists are borrowed. */
	struct modes modes;
	struct hints hints;
	struct diagnostics *diagnostics;
	struct catalog catalog;
	struct metrics metrics;
	bool averages_trials;
	struct outcome outcome; /* Of the last recording that ended. */

	VEC(struct replay) replays; /* One for each origin. */
	size_t planned_measures;
	uint32_t round; /* The nth recording of every origin is played together. */
	bool has_bins, has_rows, is_done;
	bool is_cut_trial; /* The one in the builder. */
	uint64_t last_time_ns;
	struct bin merged;
	struct row_builder builder;
	struct trials trials;
};

/* Reads each input's definitions, and refuses a view that they cannot answer. */
MUST_CHECK struct error *query_open(struct inputs *inputs, const struct request *request,
				    struct query **ret);
/* *rowset is borrowed until the next call, and NULL at the end. */
MUST_CHECK struct error *query_next(struct query *query, const struct rowset **rowset);
/* The wall-clock time of a rowset's edge, or 0 if the recordings have none. */
uint64_t query_wall_time(const struct query *query, uint64_t time_ns);
/* Time 0 of the current rowsets, on the monotonic clock of the first machine. */
uint64_t query_monotonic_start(const struct query *query);
void query_cleanup(struct query **query);
