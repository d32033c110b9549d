/* A metric tied to the measures of a catalog, for one cgroup and PMU instance. */
#pragma once

#include "common/constants.h"
#include "common/expr.h"
#include "report/engine/tally.h"
#include "report/metrics/builtin.h"
#include "report/metrics/match.h"

/* Where an operand's value comes from. */
struct binding {
	enum { FROM_NUMBER, FROM_DURATION, FROM_SIZE, FROM_MEASURES, FROM_NOWHERE } from;
	double number; /* With FROM_MEASURES, a factor. */
	enum constant_id size;
	const uint32_t *measures; /* Summed: the instances of an event on another PMU. */
	uint32_t measure_count;
};

struct bound_expr {
	struct expr *expr; /* NULL for a threshold that is absent or lacks events. */
	struct binding *bindings;
};

struct formula {
	const struct metric *metric;
	const struct builtin *builtin; /* NULL if a table or the user defined it. */
	const char *name, *unit;
	double scale;
	uint32_t anchor; /* The measure whose rows it stands beside, or NONE if it uses no event. */
	int32_t cgroup, pmu;
	struct bound_expr value, threshold;
	const struct error *threshold_fault; /* Why its threshold cannot be parsed, or NULL. */
	bool is_uncore;			     /* Its rows stand for whole packages. */
	bool is_grouped;		     /* Its multiplexed inputs were counted together. */
	bool is_chosen; /* By name, so that a change in it can be a regression. */
	int depth;	/* In the top-down tree, or 0. */
};

typedef VEC(struct formula) formula_vec;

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
