/* The inside of a query, for query.c, which runs it, and describe.c, which answers for it. */
#pragma once

#include "report/metrics/metrics.h"
#include "report/query/merger.h"
#include "report/query/query.h"
#include "report/query/row_builder.h"
#include "report/query/tree.h"
#include "report/query/trials.h"

struct query {
	struct view view; /* The caller's, adjusted to the recordings. Its lists are borrowed. */
	struct modes modes;
	struct criteria criteria;
	struct hints hints;
	struct diagnostics *diagnostics;
	struct catalog catalog;
	struct metrics *metrics;
	const formula_vec *formulas; /* Those of @metrics. */
	struct row_builder *builder;
	struct trials *trials;
	bool averages_trials;
	struct tree tree;

	VEC(struct replay) replays; /* One for each origin. */
	struct merger merger;
	const struct replay *last_playing;
	size_t planned_measures;
	uint32_t round; /* From 1. The nth recording of every origin is played together. */
	bool has_bins, has_rows, is_done;
	const struct replay *last_replay; /* That of the last rowset, or the first of them. */
	uint64_t last_time_ns;
	struct outcome outcome; /* Of the last recording that ended. */
};
