#include "report/engine/replay.h"

#include <assert.h>

#include "common/clock.h"
#include "common/progress.h"
#include "report/engine/outcomes.h"

/* So many can keep their files open, and their threads that read ahead. */
enum { FEW_ORIGINS = 8 };

/* A whole run's total is made at its end, when every gap is known. */
static bool needs_gaps_ahead(const struct scope *scope)
{
	const struct source *source = scope->source;
	bool cuts_earlier =
		view_has_intervals(scope->view) || view_has_window(scope->view) || scope->by_region;
	return cuts_earlier && source->ops == &recrep_source_ops && source->input.is_file &&
	       !scope->modes->follow;
}

struct error *replay_open(struct replay *replay, const struct origin *origin, struct inputs *inputs,
			  struct catalog *catalog, const struct modes *modes)
{
	const struct view *view = catalog->view;
	replay->inputs = inputs;
	replay->origin = origin;
	replay->scope = (struct scope){ .diagnostics = &inputs->diagnostics,
					.catalog = catalog,
					.view = view,
					.modes = modes,
					.hints = catalog->hints,
					.by_cpu = view->keeps & keys_on_side(SIDE_CPU),
					.by_thread = view_needs_threads(view),
					.by_region = view->keeps & keys_on_side(SIDE_REGION) };
	bool needs_parts = replay->scope.by_thread || replay->scope.by_region;
	TRY(source_open(
		origin,
		(struct source_options){ .follow = modes->follow,
					 .skip_parts = !needs_parts,
					 .sums_slices = true,
					 .is_one_of_many = inputs->origins.count > FEW_ORIGINS &&
							   !modes->follow },
		&replay->source));
	replay_rest(replay);
	replay->scope.source = replay->source;
	replay->scope.finished = replay->scope.recording = &replay->source->recording;
	replay->scope.gaps = &replay->gaps;
	return NULL;
}

/* A recording with slices says all in time, so only others are read more than once. */
static struct error *open_first_passes(struct replay *replay)
{
	struct scope *scope = &replay->scope;
	if (scope->by_thread && !scope->modes->follow) {
		TRY(source_open(replay->origin, (struct source_options){ .skip_ticks = true },
				&replay->prescan));
		scope->finished = &replay->prescan->recording;
	}
	return needs_gaps_ahead(scope) ? gaps_read_ahead(replay->origin, &replay->gaps_ahead)
				       : NULL;
}

static struct error *run_prescan(struct source *prescan)
{
	bool found;
	TRY(source_next_recording(prescan, &found));
	if (!found)
		return NULL;
	for (enum item item = ITEM_NOTES; item != ITEM_END;) {
		source_skip_to(prescan, TIME_NEVER, SPAN_HAS_PARTS);
		TRY(source_next(prescan, &item));
	}
	return NULL;
}

struct error *replay_load(struct replay *replay)
{
	aggregator_cleanup(&replay->intervals);
	aggregator_cleanup(&replay->totals);
	replay->has_ended = replay->has_marks = false;
	replay->total = NULL;
	TRY(source_next_recording(replay->source, &replay->is_playing));
	if (!replay->is_playing) {
		replay_rest(replay);
		return NULL;
	}
	if (!replay->recordings && !replay->scope.recording->run.has_slices)
		TRY(open_first_passes(replay));
	gaps_clear(&replay->gaps);
	if (replay->recordings < replay->gaps_ahead.count)
		SWAP(replay->gaps, replay->gaps_ahead.at[replay->recordings]);
	replay->recordings++;
	if (replay->prescan)
		TRY(run_prescan(replay->prescan));
	replay->scope.has_later_damage = replay->prescan && replay->prescan->damage_count;
	catalog_add_events(replay->scope.catalog, replay->scope.recording,
			   &replay->scope.measure_of);
	outcomes_find_measures(&replay->scope, &replay->outcome_measures);
	replay_rest(replay);
	return NULL;
}

struct error *replay_start(struct replay *replay)
{
	assert(replay->is_playing && !replay->intervals && !replay->totals);
	const struct scope *scope = &replay->scope;
	OWNED(error) refusal = scope_check(scope);
	if (refusal && scope->modes->skips_unanswerable)
		return NULL;
	TRY(error_wrap(TAKE(refusal), "%s", replay->origin->name));
	scope_fill_filter(scope, &replay->source->filter);
	if (view_has_intervals(scope->view))
		replay->intervals = aggregator_new(scope, false);
	if (scope->view->time.has_totals)
		replay->totals = aggregator_new(scope, true);
	replay->source->filter.grid = scope_grid(scope, false);
	replay->source->filter.has_grid =
		(!replay->intervals || aggregator_needs_only_edges(replay->intervals)) &&
		(!replay->totals || aggregator_needs_only_edges(replay->totals));
	return NULL;
}

/* Lets the source leave out the ticks that lie between edges. */
static void skip_ahead(struct replay *replay)
{
	uint64_t horizon = TIME_NEVER, slices_horizon = TIME_NEVER;
	if (replay->intervals) {
		horizon = aggregator_horizon(replay->intervals);
		slices_horizon = aggregator_slices_horizon(replay->intervals);
	}
	if (replay->totals) {
		horizon = MIN(horizon, aggregator_horizon(replay->totals));
		slices_horizon = MIN(slices_horizon, aggregator_slices_horizon(replay->totals));
	}
	replay->source->slices_from_ns = slices_horizon;
	if (horizon <= replay->source->last_tick_ns)
		return;
	/* A gap that begins and ends outside the window touches nothing in it. */
	const struct aggregator *either = replay->intervals ?: replay->totals;
	bool passes_brief_gaps = replay->scope.recording->run.has_slices && either &&
				 !aggregator_is_in_window(either);
	uint32_t stop_flags =
		SPAN_COUNT_FALLS | (passes_brief_gaps ? SPAN_HAS_LASTING_NOTES : SPAN_HAS_NOTES);
	stop_flags |= replay->source->options.skip_parts ? 0 : SPAN_HAS_PARTS;
	stop_flags |= slices_horizon < horizon ? SPAN_HAS_SLICES : 0;
	/* A child's exit can lower an inherited ena (seen on Linux 7.3). A clock stands in for it.
	 */
	vec_each (series, &replay->scope.recording->series)
		if (series->clock == NONE && series->member_count &&
		    !(scope_event(&replay->scope, series, 0)->flags & EVENT_TOOL))
			stop_flags |= SPAN_ENA_FALLS;
	if (!source_skip_to(replay->source, horizon, stop_flags))
		return;
	if (replay->intervals)
		aggregator_note_skip(replay->intervals);
	if (replay->totals)
		aggregator_note_skip(replay->totals);
}

static struct error *check_end(const struct replay *replay)
{
	const struct scope *scope = &replay->scope;
	const struct recording *recording = scope->recording;
	gaps_diagnose(&replay->gaps, recording, scope->diagnostics);
	if (scope->by_thread && recording->outcome.threads_alive && !recording->run.has_slices &&
	    !(recording->threads.count && (recording->threads.at[0].flags & THREAD_READ_AT_TICKS)))
		diagnose(scope->diagnostics, DIAG_THREADS_ALIVE, .outcome = &recording->outcome);
	if (scope->by_region && recording->run.keeps_regions && !recording->regions.count &&
	    !replay->has_marks)
		diagnose(scope->diagnostics, recording->run.has_trials ? DIAG_NO_REGION_IN_TRIAL
								       : DIAG_NO_REGION_ENTERED);
	if (!scope->by_region || replay->has_marks || scope->recording->run.keeps_regions ||
	    replay->source->damage_count || scope->recording->start_ns)
		return NULL;
	return error_new(ERROR_INPUT,
			 "%s: it has no regions; record with rec --regions, or mark phases with "
			 "rec --mark NAME",
			 replay->origin->name);
}

static void diagnose_region_cost(const struct scope *scope, const struct note *note)
{
	vec_each (measure, &scope->catalog->measures)
		if (note->number && measure->is_shown &&
		    strcmp(measure->event.name, note->text) == 0)
			diagnose(scope->diagnostics, DIAG_REGION_COST, .note = note,
				 .event = &measure->event);
}

static void forget_gaps(struct replay *replay)
{
	if (replay->intervals)
		aggregator_remember_gaps(replay->intervals);
	if (replay->totals)
		aggregator_remember_gaps(replay->totals);
	gaps_forget(&replay->gaps, replay->source->last_tick_ns);
}

static struct error *read_item(struct replay *replay)
{
	enum item item;
	if (gaps_have_piled_up(&replay->gaps))
		forget_gaps(replay);
	skip_ahead(replay);
	TRY(source_next(replay->source, &item));
	progress_show(replay->origin->name, replay->source->position, replay->source->size);
	inputs_review(replay->inputs, replay->source, item);
	gaps_take(&replay->gaps, replay->source, item);
	vec_each (note, &replay->source->notes) {
		replay->has_marks |= note->kind == NOTE_MARK;
		if (note->kind == NOTE_REGION_COST && replay->scope.by_region)
			diagnose_region_cost(&replay->scope, note);
	}
	replay->has_ended = item == ITEM_END;
	if (replay->has_ended)
		TRY(check_end(replay));
	if (replay->intervals)
		aggregator_feed(replay->intervals, item);
	if (replay->totals && !replay->total) {
		aggregator_feed(replay->totals, item);
		replay->total = aggregator_next(replay->totals);
		replay->total_zero_wall_ns = recording_wall_time(replay->scope.recording, 0);
	}
	return NULL;
}

struct error *replay_next(struct replay *replay, struct bin **bin)
{
	assert(replay->is_playing);
	for (;;) {
		*bin = replay->intervals ? aggregator_next(replay->intervals) : NULL;
		if (*bin || replay->has_ended)
			break;
		TRY(read_item(replay));
	}
	if (!*bin)
		*bin = TAKE(replay->total);
	if (*bin)
		outcomes_fill(&replay->scope, &replay->outcome_measures, *bin);
	return NULL;
}

bool replay_is_at_end_of_block(const struct replay *replay)
{
	return replay->intervals && !replay->has_ended && aggregator_is_drained(replay->intervals);
}

void replay_rest(struct replay *replay)
{
	if (!replay->source->options.is_one_of_many)
		return;
	if (replay->has_ended && !replay->total) {
		aggregator_cleanup(&replay->intervals);
		aggregator_cleanup(&replay->totals);
	}
	const bool holds_ticks = replay->intervals && !replay_is_at_end_of_block(replay);
	if (replay->intervals && !holds_ticks)
		aggregator_rest(replay->intervals);
	if (replay->totals)
		aggregator_rest(replay->totals);
	source_rest(replay->source, holds_ticks);
	if (replay->prescan)
		source_rest(replay->prescan, false);
}

void replay_clear(struct replay *replay)
{
	aggregator_cleanup(&replay->intervals);
	aggregator_cleanup(&replay->totals);
	source_cleanup(&replay->prescan);
	vec_each (gaps, &replay->gaps_ahead)
		gaps_clear(gaps);
	vec_free(&replay->gaps_ahead);
	gaps_clear(&replay->gaps);
	inputs_close(replay->inputs, &replay->source);
	vec_free(&replay->scope.measure_of);
	vec_free(&replay->outcome_measures);
}
