/*
 * Decides which metrics a view shows.
 *
 * Call metrics_load() once, when the catalog has its sites; then metrics_bind() whenever it has new
 * measures, and before those are summed, since a formula may need events that are not shown.
 */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/catalog.h"
#include "report/metrics/formula.h"

struct metrics;

/* All four are borrowed. @event_patterns are those of -e, which can name metrics too. */
struct metrics *metrics_new(struct catalog *catalog, const struct view_metrics *asked,
			    const string_vec *event_patterns, struct diagnostics *diagnostics);
/* Gathers the definitions. @recordings are the first of each origin. */
MUST_CHECK struct error *metrics_load(struct metrics *metrics,
				      const struct recording *const *recordings, size_t count);
/* Adds formulas for the catalog's new measures, and marks the measures that they need. */
MUST_CHECK struct error *metrics_bind(struct metrics *metrics);
/* The list stays where it is, and is only ever appended to. */
const formula_vec *metrics_formulas(const struct metrics *metrics);
/* Appends those that are shown and, unless the user chose some, all others that could be. */
void metrics_list(struct metrics *metrics, metric_list *list);
void metrics_cleanup(struct metrics **metrics);
