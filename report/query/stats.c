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
		.max = values[count - 1],
		.stddev = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN,
		.outliers = count >= 3 ? count_outliers(values, count, median) : 0,
	};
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

static double critical_t(double df)
{
	double low = 1.9, high = 13; /* The values for endless degrees of freedom, and for one. */
	for (int i = 0; i < 40; i++) {
		double middle = (low + high) / 2;
		if (two_tails(middle, df) > 0.05)
			low = middle;
		else
			high = middle;
	}
	return high;
}

struct welch stats_welch(struct summary a, struct summary b)
{
	double share_a = a.stddev * a.stddev / (double)a.n,
	       share_b = b.stddev * b.stddev / (double)b.n;
	double variance = share_a + share_b;
	if (variance == 0)
		return (struct welch){ .p = a.mean == b.mean };
	double weight_a = share_a / variance, weight_b = share_b / variance;
	double df = 1 / (weight_a * weight_a / (double)(a.n - 1) +
			 weight_b * weight_b / (double)(b.n - 1));
	double t = (b.mean - a.mean) / sqrt(variance);
	if (!isfinite(df) || isnan(t))
		return (struct welch){ .p = 1, .margin = NAN };
	return (struct welch){ t, df, two_tails(t, df), critical_t(df) * sqrt(variance) };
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
