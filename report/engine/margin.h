/*
 * How wrong a scaled count may be. docs/margins.md has the method, and how it was calibrated.
 *
 * A cell's rate differs from one step of time to the next, and would differ as much in the time
 * that it did not see. A variation collects those differences over a bin. They go, with random
 * signs, into a fixed number of terms whose squares sum to a variance. Terms add up like counts,
 * into a scatter; and the events of a group share their signs, so what they have in common cancels
 * in a ratio.
 */
#pragma once

#include "common/clock.h"
#include "report/engine/tally.h"

enum { MARGIN_TERMS = 64 };

/* Of one cell, or a part of one, in one bin. All zeros is an empty one. */
struct variation {
	float *terms;	/* NULL until two steps have been compared. */
	uint64_t ticks; /* Bit n % 64 is set if it was enabled in step n. */
	double last_rate, compared_ns;
	uint64_t last_run;
	uint32_t steps, empty_steps, comparisons;
	uint64_t gap_ns;     /* For how long it has now been waiting for a counter. */
	double gaps_squared; /* Of the long waits. */
};

/* Of a sum of cells. All zeros is an empty one. */
struct scatter {
	float *terms; /* NULL for all zeros. */
	uint64_t ticks;
	double unseen; /* The square of a margin for what no comparison could show. */
	float steps, ena;
	uint32_t group; /* With @terms, the first event of the group that they come from. */
};

/* Steps are ticks, or several if ticks are short: the calibration is for steps of 100 ms. */
static inline bool margin_step_is_due(uint64_t start_ns, uint64_t last_step_ns, uint64_t now_ns)
{
	return now_ns - last_step_ns >= MIN(75 * NS_PER_MS, (last_step_ns - start_ns) / 4);
}

/* Cells that are given the same @number and @stream move together. */
void variation_add_step(struct variation *variation, struct deltas step, uint64_t number,
			uint64_t stream);
/* Time has been skipped, so the next step is not to be compared with the last. */
void variation_interrupt(struct variation *variation);
void variation_clear(struct variation *variation);

/* Adds a cell whose sum over the bin is @tally. @variation is NULL if it has had no step. */
void scatter_add_cell(struct scatter *scatter, const struct variation *variation,
		      const struct tally *tally, uint32_t group);
void scatter_add(struct scatter *sum, const struct scatter *more);
void scatter_clear(struct scatter *scatter);

/* A scaled count, and by how much a result changes with it. */
struct margin_input {
	const struct scatter *scatter; /* NULL if nothing is known. */
	double count, slope;
};

/* Half the width of the result's 95% interval, or NaN if an input has too few ticks. */
double margin_of(const struct margin_input *inputs, size_t count);
