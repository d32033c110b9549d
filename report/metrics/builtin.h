/* The ratios that are shown beside events without being asked for. */
#pragma once

#include "report/engine/measure.h"

struct builtin {
	struct metric metric;
	const char *shown_on; /* The generic event that it stands beside. */
	const char *label;    /* As perf prints it; NULL for a rate, whose label fits its size. */
	int decimals;
	bool is_in_perfs_columns; /* Those of its --metric-only. */
	bool is_per_cpu_time;
	bool leaves_out_idle; /* CPUs_busy, which perf lacks. */
};

/* Ends with a NULL name. */
const struct builtin *builtins(struct pool *pool);
/* The count per CPU second of a measure that no other built-in stands beside. */
const struct builtin *builtin_rate(struct pool *pool, const struct measure *measure);
/* @name with each character that an expression would misread escaped. */
const char *escape_for_expr(struct pool *pool, const char *name);
