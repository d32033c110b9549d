/* Metric definitions, and finding them by name or group. */
#pragma once

#include "common/intern.h"

/* As its table defines it. Absent fields are "". */
struct metric {
	const char *name, *expr;
	const char *groups;	/* Separated by ';'. */
	const char *scale_unit; /* A multiplier and a unit, such as "100%". */
	const char *threshold;	/* An expression that is true when the value is bad. */
	const char *constraint, *description;
	const char *pmu;	  /* The core type that it is for, on a hybrid machine. */
	const char *ungrouped_in; /* Groups that, when asked for, want its events ungrouped. */
	bool requested;		  /* Asked for, rather than needed by a metric that was. */
};

struct metric metric_new(const char *name, const char *expr);
/* A copy whose strings are in @pool. */
struct metric metric_copy(const struct metric *metric, struct pool *pool);
/* True if @name is in the ';' list @groups, in any letter case. */
bool groups_contain(const char *groups, const char *name);
/* True if -M @name means this metric: its name, a group of its, "all" or "No_group". */
bool metric_is_selected(const struct metric *metric, const char *name);
/* Splits "100%" into 100 and "%". No number means 1. */
double scale_unit_parse(const char *scale_unit, const char **unit);

/* Definitions from several places. Of two with one name and PMU, the first stands. */
struct library {
	VEC(const struct metric *) metrics;
	struct intern names;
};
void library_add(struct library *library, const struct metric *metric);
/* The definition for @pmu, else the one for any PMU, else NULL. */
const struct metric *library_find(const struct library *library, const char *name, const char *pmu);
/* "did you mean ...?" for a mistyped metric or group, or NULL. The caller frees it. */
char *library_suggest(const struct library *library, const char *name);
void library_clear(struct library *library);

struct expr;
struct error;
/* Parses @text, which is @metric's formula or threshold, with the library's metrics in scope. */
MUST_CHECK struct error *library_parse(const struct library *library, const struct metric *metric,
				       const char *text, struct expr *expr);

/* The top-down tree in reading order. Roots have depth 1. */
typedef VEC(struct topdown_node {
	const struct metric *metric;
	int depth;
}) topdown_vec;
void library_topdown(const struct library *library, int max_depth, topdown_vec *nodes);
enum { TOPDOWN_LEVELS = 6 };
