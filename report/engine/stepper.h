/*
 * Follows each cell that can multiplex through the ticks within a bin, for its margin.
 *
 * For each block: stepper_enter_block(), stepper_reach() for each cut, stepper_leave_block(). After
 * reaching a cut, take the variations and call stepper_start_segment().
 */
#pragma once

#include "report/engine/margin.h"
#include "report/engine/scaler.h"

struct stepper {
	struct cells cells; /* Its columns are numbered as the aggregator's are. */
	struct scaler scaler;
	size_t planned_series;
	VEC(struct variation) variations; /* By the column of the cell's val. */
	const struct ticks *ticks;
	uint32_t ticks_passed;
	uint64_t steps, start_ns, last_step_ns;

	/* The ticks since the source last skipped any, or the segment began. */
	bool has_skipped;
	uint64_t sample_start_ns, sample_steps;
};

/* False if the view wants no margins, or none of its events can have one. */
bool stepper_is_needed(const struct scope *scope);
void stepper_enter_block(struct stepper *stepper, const struct ticks *ticks);
void stepper_reach(struct stepper *stepper, const struct cut *cut);
void stepper_start_segment(struct stepper *stepper);
void stepper_leave_block(struct stepper *stepper);
/* NULL if it has had no step. */
const struct variation *stepper_variation(const struct stepper *stepper, const struct cell *cell);
/* It can do without the ticks before this time. If any are left out, set has_skipped. */
uint64_t stepper_horizon(const struct stepper *stepper);
void stepper_clear(struct stepper *stepper);
