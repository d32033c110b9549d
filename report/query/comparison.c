#include "report/query/comparison.h"

#include <math.h>

/* A row that is being tested. */
struct tested {
	struct spread *spread;
	struct t_test test; /* The one that decides. */
	double unit;	    /* What its difference is a share of; NaN if that is a logarithm. */
};
typedef VEC(struct tested) tested_vec;

static const struct measure *measure_of(const struct comparison *comparison, const struct row *row)
{
	return &comparison->catalog->measures.at[row->measure];
}

/* With -M, the events beside a metric are its inputs, not what is being judged. */
static bool is_chosen(const struct comparison *comparison, const struct row *row)
{
	const struct view *view = comparison->catalog->view;
	if (row_is_metric(row))
		return comparison->formulas->at[row->formula].is_chosen;
	if (view->filter.event_patterns.count)
		return true;
	return !metrics_are_chosen(&view->metrics) &&
	       !(measure_of(comparison, row)->event.flags & EVENT_JOINED_DEFAULTS);
}

/* A metric that only comes along with a chosen event would test that event once more. */
static bool is_tested(const struct comparison *comparison, const struct average *average)
{
	return average->spread.is_chosen || !row_is_metric(&average->row) ||
	       !comparison->catalog->view->filter.event_patterns.count;
}

static bool higher_is_better(const struct comparison *comparison, const struct row *row)
{
	vec_each (pattern, &comparison->criteria->higher_is_better)
		if (pattern_matches(*pattern, row->name))
			return true;
	return false;
}

/*
 * cputime_adjust() (Linux 6.12) shares CPU time out by the timer ticks that fell in each mode, and
 * a process's resident pages are summed from batches of 32.
 */
static double step_of_tool(const struct comparison *comparison, const struct row *row)
{
	static const double steps[TOOL_EVENTS] = { [TOOL_EVENT_USER_TIME] = 4 * NS_PER_MS,
						   [TOOL_EVENT_SYSTEM_TIME] = 4 * NS_PER_MS,
						   [TOOL_EVENT_MAX_RSS] = 128 };
	return row_is_metric(row) ? 0 : steps[event_tool(&measure_of(comparison, row)->event)];
}

/* A count that never varies is what it is. Otherwise some pairs will differ by the same one or two.
 */
static double step_of_count(const struct comparison *comparison, const struct average *average,
			    const struct average *baseline)
{
	const struct row *row = &average->row;
	if (row_is_metric(row) || (average->summary.stddev == 0 && baseline->summary.stddev == 0))
		return 0;
	return fabs(measure_of(comparison, row)->event.scale);
}

/* Logarithms leave noise in the last digits, which would take exactly 2% past a limit of 2. */
static double to_percent(double difference, double unit)
{
	if (isnan(unit))
		return round(1e14 * expm1(difference)) / 1e12;
	return unit == 0 ? NAN : difference * (100 / unit);
}

static double from_percent(double percent, double unit)
{
	return isnan(unit) ? log1p(percent / 100) : percent / 100 * unit;
}

static struct finding describe(struct t_test test, double unit)
{
	double margin = t_test_margin(test, ALPHA);
	return (struct finding){ .change = to_percent(test.difference, unit),
				 .ci_low = to_percent(test.difference - margin, unit),
				 .ci_high = to_percent(test.difference + margin, unit),
				 .p = t_test_p(test) };
}

/*
 * Makes the test of pairs the one that decides, if there are any. Drift scales both halves of a
 * pair, so it goes by their ratio where it can.
 */
static void test_pairs(const struct comparison *comparison, const struct average *average,
		       const struct average *baseline, struct tested *tested)
{
	const bool has_ratios = average->summary.min > 0 && baseline->summary.min > 0;
	const struct sample *base = baseline->samples.at, *end = base + baseline->samples.count;
	VEC(double) differences = { 0 };
	vec_each (sample, &average->samples) {
		while (base < end && base->turn < sample->turn)
			base++;
		if (base < end && base->turn == sample->turn)
			vec_push(&differences, has_ratios ? log(sample->value / base->value)
							  : sample->value - base->value);
	}
	if (differences.count >= 2) {
		double step = fmax(step_of_tool(comparison, &average->row),
				   step_of_count(comparison, average, baseline));
		if (has_ratios) {
			step /= sqrt(average->summary.median * baseline->summary.median);
			tested->unit = NAN;
		}
		tested->test = stats_paired(differences.at, differences.count, step);
		tested->spread->pairs = (uint32_t)differences.count;
		tested->spread->of_pairs = describe(tested->test, tested->unit);
	}
	vec_free(&differences);
}

static void compare_with(const struct comparison *comparison, struct average *average,
			 struct average *baseline, tested_vec *all)
{
	struct spread *spread = &average->spread;
	const double base = baseline->summary.mean;
	spread->base = base;
	spread->of_means.change = to_percent(average->summary.mean - base, fabs(base));
	if (!is_tested(comparison, average))
		return;
	spread->verdict = base == 0 ? VERDICT_UNDEFINED : VERDICT_NONE;
	if (average->summary.n < 2 || baseline->summary.n < 2) {
		diagnose(comparison->diagnostics, DIAG_ONE_TRIAL);
		return;
	}
	struct tested tested = { spread,
				 stats_welch(baseline->summary, average->summary,
					     step_of_tool(comparison, &average->row)),
				 fabs(base) };
	spread->of_means = describe(tested.test, tested.unit);
	test_pairs(comparison, average, baseline, &tested);
	baseline->spread.rivals++;
	vec_push(all, tested);
}

/* @p has one for each of @all. Rows that were not chosen allow for all, and cost the chosen
 * nothing. */
static void correct_for_number(const tested_vec *all, double *p)
{
	VEC(double *) everything = { 0 }, chosen = { 0 };
	AUTO_FREE double *copies = xcalloc(all->count, sizeof(*copies));
	for (size_t i = 0; i < all->count; i++) {
		copies[i] = p[i];
		vec_push(&everything, all->at[i].spread->is_chosen ? &copies[i] : &p[i]);
		if (all->at[i].spread->is_chosen)
			vec_push(&chosen, &p[i]);
	}
	stats_holm(everything.at, everything.count);
	stats_holm(chosen.at, chosen.count);
	vec_free(&everything);
	vec_free(&chosen);
}

static void correct_findings(const tested_vec *all)
{
	AUTO_FREE double *of_means = xcalloc(all->count, sizeof(*of_means));
	AUTO_FREE double *deciding = xcalloc(all->count, sizeof(*deciding));
	for (size_t i = 0; i < all->count; i++) {
		of_means[i] = all->at[i].spread->of_means.p;
		deciding[i] = spread_finding(all->at[i].spread)->p;
	}
	correct_for_number(all, of_means);
	correct_for_number(all, deciding);
	for (size_t i = 0; i < all->count; i++) {
		all->at[i].spread->of_means.p = of_means[i];
		if (all->at[i].spread->pairs)
			all->at[i].spread->of_pairs.p = deciding[i];
	}
}

static void give_verdict(struct spread *spread)
{
	if (spread->verdict == VERDICT_UNDEFINED)
		return;
	if (!spread_is_significant(spread))
		spread->verdict = VERDICT_NO_CHANGE;
	else if (spread_finding(spread)->change > 0)
		spread->verdict = VERDICT_HIGHER;
	else
		spread->verdict = VERDICT_LOWER;
}

/* Under Holm's correction, a row shares ALPHA with those of its kind that show no change. */
static void find_detectable(const struct criteria *criteria, const tested_vec *all)
{
	size_t unchanged = 0, unchanged_chosen = 0;
	vec_each (tested, all) {
		unchanged += !spread_is_significant(tested->spread);
		unchanged_chosen +=
			!spread_is_significant(tested->spread) && tested->spread->is_chosen;
	}
	vec_each (tested, all) {
		struct spread *spread = tested->spread;
		size_t sharing = spread->is_chosen ? unchanged_chosen : unchanged;
		double alpha = ALPHA / (double)(sharing + spread_is_significant(spread));
		spread->detectable = to_percent(t_test_margin(tested->test, alpha), tested->unit);
		if (criteria->has_gate && spread->is_chosen &&
		    spread->verdict == VERDICT_NO_CHANGE &&
		    spread->detectable > criteria->limit_percent)
			spread->trials_needed = t_test_trials_for(
				tested->test, alpha,
				from_percent(criteria->limit_percent, tested->unit));
	}
}

/* A name that is mistyped would turn a gate around. */
static void check_higher_is_better(const struct comparison *comparison, const average_vec *averages)
{
	vec_each (pattern, &comparison->criteria->higher_is_better) {
		bool matches = false;
		vec_each (average, averages)
			matches |= pattern_matches(*pattern, average->row.name);
		if (!matches)
			diagnose(comparison->diagnostics, DIAG_NONE_IS_BETTER_HIGHER,
				 .name = *pattern);
	}
}

void comparison_judge(const struct comparison *comparison, average_vec *averages)
{
	tested_vec all = { 0 };
	check_higher_is_better(comparison, averages);
	vec_each (average, averages) {
		average->spread.is_chosen = is_chosen(comparison, &average->row);
		average->spread.higher_is_better = higher_is_better(comparison, &average->row);
		if (!average->samples.count)
			continue;
		if (average->baseline == NONE) {
			diagnose(comparison->diagnostics, DIAG_NO_BASELINE,
				 .name = average->row.name);
			continue;
		}
		struct average *baseline = &averages->at[average->baseline];
		if (baseline != average && baseline->samples.count)
			compare_with(comparison, average, baseline, &all);
	}
	correct_findings(&all);
	vec_each (tested, &all)
		give_verdict(tested->spread);
	find_detectable(comparison->criteria, &all);
	vec_free(&all);
}
