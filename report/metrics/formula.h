/* A metric tied to the measures of a catalog, for one cgroup and PMU instance. */
#pragma once

#include "common/constants.h"
#include "common/expr.h"
#include "report/metrics/builtin.h"

/* Where an operand's value comes from. */
struct binding {
	enum {
		FROM_NUMBER,
		FROM_DURATION,
		FROM_ENTRIES,
		FROM_SIZE,
		FROM_MEASURES,
		FROM_NOWHERE
	} from;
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
typedef VEC(const struct metric *) metric_list;
