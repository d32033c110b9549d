/* Decides which metrics a view shows. */
#pragma once

#include "common/tables/tables.h"
#include "report/diagnostics.h"
#include "report/metrics/formula.h"

struct metrics {
	struct catalog *catalog;
	const struct view_metrics *asked;
	const string_vec *event_patterns; /* -e can name metrics too. */
	struct diagnostics *diagnostics;
	struct tables tables;
	struct library
		library; /* The user's, then the file's, then the tables', then the built-in. */
	const struct builtin *builtins;
	struct binder binder;
	formula_vec formulas; /* Only ever appended to. */
	struct intern bound, names;
	u32_vec uses_of_name;
};

/* Gathers the definitions. @recordings are the first of each origin. */
MUST_CHECK struct error *metrics_load(struct metrics *metrics,
				      const struct recording *const *recordings, size_t count);
/* Adds formulas for the catalog's new measures, and marks the measures that they need. */
MUST_CHECK struct error *metrics_bind(struct metrics *metrics);
/* True if every event that a table's or user's metric needs was counted. */
bool metrics_can_answer(struct metrics *metrics, const struct metric *metric);
void metrics_clear(struct metrics *metrics);
