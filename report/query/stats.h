/* Statistics of a few trials. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct summary {
	size_t n;
	double mean, stddev; /* The deviation divides by n - 1; NaN for one value. */
	double min, max;
	uint32_t outliers;
};

/* Sorts @values, of which there is at least one, so that their order cannot change the result. */
struct summary stats_summarize(double *values, size_t count);

/* The difference of two means, b - a, with no assumption that the variances are equal. */
struct welch {
	double t, df;
	double p;      /* Two-sided. */
	double margin; /* Half the width of the 95% interval. */
};
struct welch stats_welch(struct summary a, struct summary b);
/* Raises each *p[i] so that the chance of any false alarm among them all stays within it. */
void stats_holm(double **p, size_t count);
