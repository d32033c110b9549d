/* Statistics of a few trials. docs/compare.md has the methods, and why these. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The chance of a false alarm that a verdict allows. */
#define ALPHA 0.05

struct summary {
	size_t n;
	double mean, stddev; /* The deviation divides by n - 1; NaN for one value. */
	double min, median, max;
	uint32_t outliers;
};

/* Sorts @values, of which there is at least one, so that their order cannot change the result. */
struct summary stats_summarize(double *values, size_t count);

/* The standard error of its mean. */
double summary_error(struct summary summary);

/* A difference whose ratio to its standard error follows Student's t. */
struct t_test {
	double difference, error, df;
	size_t n;    /* The trials on a side, or the pairs. */
	int choices; /* It is the best of so many tests, which its p must pay for. */
};

/*
 * Both need two values or more. Values that come in steps can agree by chance, and so look certain;
 * neither test believes a deviation below what rounding to @step would cause.
 */

/* Of two means, b - a, with no assumption that the variances are equal. */
struct t_test stats_welch(struct summary a, struct summary b, double step);
/* Of the differences within pairs, less the highest and lowest fifth. Sorts them. */
struct t_test stats_paired(double *differences, size_t count, double step);

double t_test_p(struct t_test test); /* Two-sided. */
/* The least difference whose p would be @alpha: half the width of its interval. */
double t_test_margin(struct t_test test, double alpha);
/* About how many trials would bring that down to @margin; infinity if none would. */
double t_test_trials_for(struct t_test test, double alpha, double margin);

/* Raises each *p[i] so that the chance of any false alarm among them all stays within it. */
void stats_holm(double **p, size_t count);
