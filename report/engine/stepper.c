#include "report/engine/stepper.h"

static bool is_needed(const struct scope *scope, const struct event *event)
{
	const uint32_t measure = scope->measure_of.at[vec_index(&scope->recording->events, event)];
	return !*event->failure && scope->catalog->measures.at[measure].is_needed;
}

/* Even a software event waits, if it has a hardware one in its group. */
bool stepper_is_needed(const struct scope *scope)
{
	if (!scope->view->has_margins || scope->view->no_scale)
		return false;
	bool some_group_waits = false;
	vec_each (event, &scope->recording->events)
		some_group_waits |=
			event->group != NONE && !(event->flags & EVENT_NEVER_MULTIPLEXED);
	vec_each (event, &scope->recording->events) {
		const bool may_wait = !(event->flags & EVENT_NEVER_MULTIPLEXED) ||
				      (event->group != NONE && some_group_waits);
		if (may_wait && is_needed(scope, event))
			return true;
	}
	return false;
}

static void plan(struct stepper *stepper)
{
	const struct scope *scope = stepper->cells.scope;
	scaler_plan(&stepper->scaler, &stepper->cells);
	stepper->planned_series = stepper->cells.active;
	size_t kept = 0;
	vec_each (cell, &stepper->scaler.cells)
		if (scope_may_multiplex(scope, &scope->recording->series.at[cell->series]) &&
		    !stepper->cells.columns.at[cell->val].is_level)
			stepper->scaler.cells.at[kept++] = *cell;
	stepper->scaler.cells.count = kept;
	vec_resize(&stepper->variations, stepper->cells.columns.count);
}

/* Ends a step after the first @ticks of the block. */
static void take_step(struct stepper *stepper, uint32_t ticks, uint64_t time_ns)
{
	const struct cells *cells = &stepper->cells;
	/* Of this kind, so that a counter that goes backwards is not reported twice. */
	cells_advance(&stepper->cells, &(struct cut){ .kind = CUT_WINDOW_START, .ticks = ticks },
		      1);
	vec_each (cell, &stepper->scaler.cells) {
		/* A copy's own ena includes its task's time elsewhere. */
		uint32_t ena = cell->timing == TIMING_SHARED ? cell->run : cell->ena;
		struct deltas step = { steps_delta(cells_steps(cells, cell->val), 0),
				       steps_delta(cells_steps(cells, ena), 0),
				       steps_delta(cells_steps(cells, cell->run), 0) };
		variation_add_step(&stepper->variations.at[cell->val], step, stepper->steps, 0);
	}
	stepper->steps++;
	stepper->sample_steps++;
	stepper->last_step_ns = time_ns;
}

/* After a skip, the first tick only shows where each series stands. */
static void start_sample(struct stepper *stepper, uint64_t time_ns)
{
	cells_advance(&stepper->cells, &(struct cut){ .kind = CUT_WINDOW_START, .ticks = 1 }, 1);
	vec_each (variation, &stepper->variations)
		variation_interrupt(variation);
	stepper->has_skipped = false;
	stepper->sample_start_ns = stepper->last_step_ns = time_ns;
	stepper->sample_steps = 0;
}

static void pass_ticks(struct stepper *stepper, uint32_t end)
{
	while (stepper->ticks_passed < end) {
		uint64_t time_ns = stepper->ticks->column[TICK_TIME][stepper->ticks_passed++];
		if (stepper->has_skipped)
			start_sample(stepper, time_ns);
		else if (margin_step_is_due(stepper->start_ns, stepper->last_step_ns, time_ns))
			take_step(stepper, stepper->ticks_passed, time_ns);
	}
}

void stepper_enter_block(struct stepper *stepper, const struct ticks *ticks)
{
	cells_enter_block(&stepper->cells, ticks);
	stepper->ticks = ticks;
	stepper->ticks_passed = 0;
	if (stepper->planned_series != stepper->cells.active)
		plan(stepper);
}

void stepper_reach(struct stepper *stepper, const struct cut *cut)
{
	pass_ticks(stepper, cut->ticks);
	if (stepper->last_step_ns < cut->end.time_ns)
		take_step(stepper, cut->ticks, cut->end.time_ns);
	/* Margins must not depend on how much was skipped before the window. */
	if (cut->kind == CUT_WINDOW_START)
		stepper->steps = 0;
}

void stepper_start_segment(struct stepper *stepper)
{
	vec_each (variation, &stepper->variations)
		variation_clear(variation);
	stepper->start_ns = stepper->sample_start_ns = stepper->last_step_ns;
	stepper->sample_steps = 0;
}

void stepper_leave_block(struct stepper *stepper)
{
	pass_ticks(stepper, stepper->ticks->count);
	cells_leave_block(&stepper->cells);
	stepper->ticks_passed = 0;
}

const struct variation *stepper_variation(const struct stepper *stepper, const struct cell *cell)
{
	return cell->val < stepper->variations.count ? &stepper->variations.at[cell->val] : NULL;
}

/* About how many bytes of the input lie within the view's window. */
static double bytes_in_window(const struct scope *scope)
{
	const struct source *source = scope->source;
	const struct view_time *time = &scope->view->time;
	double all = (double)source->size * (double)source->origin->files.count;
	double per_ns = (double)source->position / (double)(source->last_tick_ns + 1);
	return MIN(all, per_ns * (double)(time->window_end_ns - time->window_start_ns));
}

/* Of a large file, evenly spread samples say enough, and totals stay quick. */
uint64_t stepper_horizon(const struct stepper *stepper)
{
	enum { SAMPLED_BYTES = 4 << 20, FEWEST_STEPS = 5, SHORTEST_SAMPLE_MS = 300 };
	const struct scope *scope = stepper->cells.scope;
	const uint64_t now_ns = scope->source->last_tick_ns;
	double skipped_per_sampled = bytes_in_window(scope) / SAMPLED_BYTES - 1;
	uint64_t sample_ns = now_ns - stepper->sample_start_ns;
	if (stepper->sample_steps < FEWEST_STEPS || sample_ns < SHORTEST_SAMPLE_MS * NS_PER_MS ||
	    skipped_per_sampled <= 0)
		return 0;
	double skip_ns = skipped_per_sampled * (double)sample_ns;
	return now_ns + (uint64_t)MIN(skip_ns, (double)(TIME_NEVER - now_ns) / 2);
}

void stepper_clear(struct stepper *stepper)
{
	stepper_start_segment(stepper);
	vec_free(&stepper->variations);
	cells_clear(&stepper->cells);
	scaler_clear(&stepper->scaler);
}
