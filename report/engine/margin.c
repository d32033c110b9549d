#include "report/engine/margin.h"

#include <math.h>

/* The constants in this file were fitted together; tests/e2e/rotations.py measures a change. */
enum {
	FEWEST_TICKS = 5,
	UNSEEN_BURST = 30, /* Events, for each turn that a sparse event sits out. */
};
#define USUAL_TURN_NS (4 * NS_PER_MS)
#define LONG_GAP_NS (500 * NS_PER_MS)

static float *terms_of(float **terms)
{
	if (!*terms)
		*terms = xcalloc(MARGIN_TERMS, sizeof(**terms));
	return *terms;
}

static double square(double x)
{
	return x * x;
}

/* 1 or -1, by the top bit of a hash. */
static double random_sign(uint64_t number, uint64_t stream)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = (number + stream * golden_ratio) * golden_ratio;
	hash = (hash ^ hash >> 32) * golden_ratio;
	return hash >> 63 ? 1 : -1;
}

/* No rotation takes this long, so someone else had the counters, and anything may have happened. */
static double square_of_long_gap(const struct variation *variation)
{
	return variation->gap_ns > LONG_GAP_NS ? square((double)variation->gap_ns) : 0;
}

static void end_gap(struct variation *variation)
{
	variation->gaps_squared += square_of_long_gap(variation);
	variation->gap_ns = 0;
}

void variation_add_step(struct variation *variation, struct deltas step, uint64_t number,
			uint64_t stream)
{
	if (step.ena || step.run)
		variation->ticks |= UINT64_C(1) << number % 64;
	if (!step.run) {
		variation->gap_ns += step.ena;
		return;
	}
	end_gap(variation);
	double run = (double)step.run, last_run = (double)variation->last_run;
	double rate = (double)step.val / run;
	if (variation->last_run) {
		/* Its square stands for the variance of the count over half of both steps. */
		double term = (rate - variation->last_rate) * sqrt(run * last_run / 2);
		terms_of(&variation->terms)[number % MARGIN_TERMS] +=
			(float)(term * random_sign(number, stream));
		variation->compared_ns += (run + last_run) / 2;
		variation->comparisons++;
	}
	variation->steps++;
	variation->empty_steps += !step.val;
	variation->last_rate = rate;
	variation->last_run = step.run;
}

void variation_interrupt(struct variation *variation)
{
	end_gap(variation);
	variation->last_run = 0;
}

void variation_clear(struct variation *variation)
{
	free(variation->terms);
	*variation = (struct variation){ 0 };
}

static void add_terms(struct scatter *sum, const float *terms, double factor, uint32_t group)
{
	sum->group = sum->terms ? MIN(sum->group, group) : group;
	float *sums = terms_of(&sum->terms);
	for (size_t i = 0; i < MARGIN_TERMS; i++)
		sums[i] += (float)factor * terms[i];
}

void scatter_add_cell(struct scatter *scatter, const struct variation *variation,
		      const struct tally *tally, uint32_t group)
{
	scatter->ticks |= variation ? variation->ticks : 0;
	scatter->ena += (float)tally->ena;
	if (!(tally->flags & SAW_SCALING) || tally->run >= tally->ena)
		return;
	double count = (double)tally->count, ena = (double)tally->ena, run = (double)tally->run;
	/* Random turns would give the square root. Regular ones do better, the more they cover. */
	double exposure = pow(1 - run / ena, 0.75);
	if (!variation || !variation->comparisons || !tally->run) {
		scatter->unseen += square(count * exposure);
		return;
	}
	double whole = run / variation->compared_ns; /* Of which the steps may be a sample. */
	add_terms(scatter, variation->terms, ena / run * exposure * sqrt(whole), group);
	scatter->steps = fmaxf(scatter->steps, (float)(variation->comparisons * whole));
	scatter->unseen +=
		square(UNSEEN_BURST * (ena / run - 1)) * variation->empty_steps / variation->steps;
	scatter->unseen +=
		square(count / ena) * (variation->gaps_squared + square_of_long_gap(variation));
}

void scatter_add(struct scatter *sum, const struct scatter *more)
{
	if (more->terms)
		add_terms(sum, more->terms, 1, more->group);
	sum->ticks |= more->ticks;
	sum->unseen += more->unseen;
	sum->ena += more->ena;
	sum->steps = fmaxf(sum->steps, more->steps);
}

void scatter_clear(struct scatter *scatter)
{
	free(scatter->terms);
	*scatter = (struct scatter){ 0 };
}

/*
 * How many deviations make a 95% interval. For a normal error it would be 1.96. But a count that
 * looks steady has often missed a burst, while large swings are mostly the workload's own phases,
 * which every turn sees. And a count that rests on a few bursts can be several times too low.
 */
static double deviations_in_margin(double relative_deviation, double steps)
{
	const double when_steady = 4.3, when_swinging = 1.35, middling_swing = 0.09, skew = 0.7;
	double swing = relative_deviation * sqrt(steps);
	return (when_swinging +
		(when_steady - when_swinging) / (1 + square(swing / middling_swing))) *
	       (1 + skew * fmin(relative_deviation, 1));
}

static bool share_group(const struct margin_input *a, const struct margin_input *b)
{
	return a->scatter->terms && b->scatter->terms && a->scatter->group == b->scatter->group;
}

/* The margin that comes from the inputs that were counted together with @first. */
static double margin_of_group(const struct margin_input *first, const struct margin_input *end)
{
	double terms[MARGIN_TERMS] = { 0 }, added = 0, subtracted = 0, steps = 0, variance = 0;
	for (const struct margin_input *input = first; input < end; input++) {
		if (!share_group(first, input))
			continue;
		for (size_t i = 0; i < MARGIN_TERMS; i++)
			terms[i] += input->slope * input->scatter->terms[i];
		added += fmax(input->slope, 0) * input->count;
		subtracted -= fmin(input->slope, 0) * input->count;
		steps = fmax(steps, input->scatter->steps);
	}
	for (size_t i = 0; i < MARGIN_TERMS; i++)
		variance += square(terms[i]);
	double deviation = sqrt(variance), size = fmax(added, subtracted);
	if (!(size > 0))
		return 0;
	/* In a ratio, events that have moved together so far may part in what was not seen. */
	const double parting = 0.12;
	double margin = deviation * deviations_in_margin(deviation / size, steps) *
			(1 + parting * fmin(added, subtracted) / size);
	/* A turn that was sat out may have held an exec, unless the rate is all but constant. */
	const double most_widening = 50;
	return fmax(margin,
		    fmin(size * USUAL_TURN_NS / first->scatter->ena, most_widening * margin));
}

double margin_of(const struct margin_input *inputs, size_t count)
{
	const struct margin_input *end = inputs + count;
	for (const struct margin_input *input = inputs; input < end; input++)
		if (!input->scatter || __builtin_popcountll(input->scatter->ticks) < FEWEST_TICKS)
			return NAN;
	double sum_of_squares = 0;
	for (const struct margin_input *input = inputs; input < end; input++) {
		const struct margin_input *first = inputs;
		while (first < input && !share_group(first, input))
			first++;
		if (first == input && input->scatter->terms)
			sum_of_squares += square(margin_of_group(input, end));
		sum_of_squares += square(input->slope) * input->scatter->unseen;
	}
	return sqrt(sum_of_squares);
}
