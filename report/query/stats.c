#include "report/query/stats.h"

#include <math.h>

#include "common/memory.h"

static int compare_doubles(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Those more than 3.5 deviations from the median, with the deviation taken from medians too. */
static uint32_t count_outliers(const double *values, size_t count, double median)
{
	const double deviation_per_mad = 1.4826;
	AUTO_FREE double *distances = xcalloc(count, sizeof(*distances));
	for (size_t i = 0; i < count; i++)
		distances[i] = fabs(values[i] - median);
	/* When most values are equal, 1% stands in, lest a difference of one be an outlier. */
	double limit =
		fmax(3.5 * deviation_per_mad * median_of(distances, count), fabs(median) / 100);
	uint32_t outliers = 0;
	for (size_t i = 0; i < count; i++)
		outliers += distances[i] > limit;
	return outliers;
}

struct summary stats_summarize(double *values, size_t count)
{
	double median = median_of(values, count), offsets = 0, squares = 0;
	for (size_t i = 0; i < count; i++)
		offsets += values[i] - median;
	double mean = median + offsets / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - mean) * (values[i] - mean);
	return (struct summary){
		.n = count,
		.mean = mean,
		.min = values[0],
		.median = median,
		.max = values[count - 1],
		.stddev = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN,
		.outliers = count >= 3 ? count_outliers(values, count, median) : 0,
	};
}

double summary_error(struct summary summary)
{
	return summary.stddev / sqrt((double)summary.n);
}

/* The regularized incomplete beta function, by its continued fraction, summed from the tail. */
static double incomplete_beta(double x, double a, double b)
{
	if (x <= 0 || x >= 1)
		return x > 0;
	if (x > (a + 1) / (a + b + 2))
		return 1 - incomplete_beta(1 - x, b, a);
	double fraction = 1;
	for (int step = 100 + 4 * (int)sqrt(a + b); step > 0; step--) {
		int half = step / 2;
		double m = half, numerator = step % 2 ? -(a + m) * (a + b + m) : m * (b - m);
		fraction = 1 + numerator * x / ((a + step - 1) * (a + step)) / fraction;
	}
	return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / a /
	       fraction;
}

/* The chance that Student's t is further from 0 than @t. */
static double two_tails(double t, double df)
{
	return incomplete_beta(df / (df + t * t), df / 2, 0.5);
}

static double critical_t(double df, double alpha)
{
	double low = 1.9, high = 13; /* At ALPHA, for endless degrees of freedom and for one. */
	while (two_tails(high, df) > alpha)
		high *= 2;
	for (int i = 0; i < 40; i++) {
		double middle = (low + high) / 2;
		if (two_tails(middle, df) > alpha)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* Rounding is uniform over one step. */
static double variance_of_rounding(double step)
{
	return step * step / 12;
}

struct t_test stats_welch(struct summary a, struct summary b, double step)
{
	double share_a = fmax(a.stddev * a.stddev, variance_of_rounding(step)) / (double)a.n,
	       share_b = fmax(b.stddev * b.stddev, variance_of_rounding(step)) / (double)b.n;
	double variance = share_a + share_b;
	double weight_a = share_a / variance, weight_b = share_b / variance;
	return (struct t_test){ .difference = b.mean - a.mean,
				.error = sqrt(variance),
				.df = 1 / (weight_a * weight_a / (double)(a.n - 1) +
					   weight_b * weight_b / (double)(b.n - 1)),
				.n = MIN(a.n, b.n),
				.choices = 1 };
}

/*
 * Yuen's test: the mean of @sorted without @cut values at each end. Its error comes from the
 * winsorized values, in which each of those is replaced by the nearest that is kept.
 */
static struct t_test trimmed_test(const double *sorted, size_t count, size_t cut, double step)
{
	const double *kept = sorted + cut;
	const size_t left = count - 2 * cut;
	const double lowest = kept[0], highest = kept[left - 1];
	double offsets = 0, squares = 0;
	for (size_t i = 0; i < left; i++)
		offsets += kept[i] - lowest;
	double centre = lowest + (offsets + (double)cut * (highest - lowest)) / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += pow(fmin(fmax(sorted[i], lowest), highest) - centre, 2);
	squares = fmax(squares, 2 * variance_of_rounding(step) * (double)(count - 1));
	return (struct t_test){ .difference = lowest + offsets / (double)left,
				.error = sqrt(squares / ((double)left * (double)(left - 1))),
				.df = (double)(left - 1),
				.n = count,
				.choices = 1 };
}

struct t_test stats_paired(double *differences, size_t count, double step)
{
	qsort(differences, count, sizeof(*differences), compare_doubles);
	const size_t cut = count / 5;
	struct t_test trimmed = trimmed_test(differences, count, cut, step);
	if (cut != 1)
		return trimmed;
	/* Five to nine pairs have no degrees of freedom to spare, unless one is an outlier. */
	struct t_test whole = trimmed_test(differences, count, 0, step);
	trimmed.choices = whole.choices = 2;
	return t_test_margin(whole, ALPHA) < t_test_margin(trimmed, ALPHA) ? whole : trimmed;
}

/* Values near the largest double overflow when they are squared. */
static bool is_sound(struct t_test test)
{
	return isfinite(test.df) && !isnan(test.difference / test.error);
}

double t_test_p(struct t_test test)
{
	if (test.error == 0)
		return test.difference == 0;
	if (!is_sound(test))
		return 1;
	return fmin(test.choices * two_tails(test.difference / test.error, test.df), 1);
}

double t_test_margin(struct t_test test, double alpha)
{
	if (test.error == 0)
		return 0;
	return is_sound(test) ? critical_t(test.df, alpha / test.choices) * test.error : NAN;
}

/* Guenther's rule: the number for a known variance, and z^2 / 2 degrees of freedom to estimate it.
 */
double t_test_trials_for(struct t_test test, double alpha, double margin)
{
	enum { MANY = 1000 };
	const double n = (double)test.n, z = critical_t(MANY, alpha);
	double needed = n * pow(z * test.error / margin, 2) + z * z / 2 * n / (test.df + 1);
	return fmax(ceil(needed), n + 1);
}

static int compare_pointed(const void *a, const void *b)
{
	return compare_doubles(*(double *const *)a, *(double *const *)b);
}

void stats_holm(double **p, size_t count)
{
	if (count)
		qsort(p, count, sizeof(*p), compare_pointed);
	double floor = 0;
	for (size_t i = 0; i < count; i++)
		*p[i] = floor = fmax(floor, fmin(*p[i] * (double)(count - i), 1));
}
