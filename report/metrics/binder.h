/*
 * Ties the names in a metric's expression to the measures of a catalog.
 *
 * Set the first three fields, and call binder_update() whenever the catalog has new measures. The
 * formulas that come out point into the binder, and last until binder_clear().
 */
#pragma once

#include "report/engine/catalog.h"
#include "report/metrics/formula.h"
#include "report/metrics/match.h"

struct binder {
	struct catalog *catalog;
	const struct view_metrics *asked;
	const struct library *library;
	struct pool pool;
	VEC(struct expr *) exprs;
	VEC(struct error *) threshold_faults;
	VEC(struct event_name) names; /* Of each measure. */
	struct intern spellings;
	VEC(u32_vec) measures_of_spelling;
};

/* Takes in the catalog's new measures. */
void binder_update(struct binder *binder);
/* The measures that @name may mean, in order. */
u32_vec binder_find(struct binder *binder, const struct event_name *name);
/*
 * Appends a formula for each cgroup and PMU instance that has the metric's events. If none has,
 * @missing gets the names of those that are lacking.
 */
MUST_CHECK struct error *binder_bind(struct binder *binder, const struct metric *metric,
				     formula_vec *formulas, string_vec *missing);
/* Appends one formula, if the built-in's other events go with @anchor. */
MUST_CHECK struct error *binder_bind_builtin(struct binder *binder, const struct builtin *builtin,
					     uint32_t anchor, formula_vec *formulas);
void binder_clear(struct binder *binder);
