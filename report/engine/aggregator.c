#include "report/engine/aggregator.h"

#include <assert.h>

#include "common/clock.h"
#include "report/engine/doubts.h"
#include "report/engine/ledger.h"

struct aggregator {
	const struct scope *scope;
	bool is_total;
	struct edges edges;
	struct cells cells;
	struct scaler scaler;
	struct parts parts;
	struct lineage lineage;
	struct ledger *ledger; /* Instead of those two, for the threads of slices. */
	struct doubts doubts;
	struct arrears arrears;
	bool has_margins;
	struct stepper stepper; /* Used only for those. */

	size_t planned_series; /* How many series had reads when the scaler was last planned. */
	u32_vec slot_of_sum;
	VEC(struct tally) sums;
	size_t batch_start, batch_end, next_cut; /* In edges.cuts. */
	bool is_in_block;

	VEC(int32_t) phases; /* The name that each of edges.marks starts. */
	size_t marks_passed;
	int32_t phase;
	bool is_entry_uncounted; /* Counting has been off since the phase began. */
	bool bin_is_open;
	bool has_lost_mark; /* The open bin lacks the tick at which a phase began. */
	struct bin bin, piece;
};

struct aggregator *aggregator_new(const struct scope *scope, bool is_total)
{
	const struct view_time *time = &scope->view->time;
	const bool has_slices = scope->recording->run.has_slices;
	struct aggregator *aggregator = xcalloc(1, sizeof(*aggregator));
	*aggregator = (struct aggregator){
		.scope = scope,
		.is_total = is_total,
		.edges = { .grid = scope_grid(scope, is_total),
			   .widens_window = scope->hints->widens_window,
			   .cuts_before_window = scope->by_thread && !has_slices,
			   .every_tick = !is_total && time->every_tick },
		.cells.scope = scope,
		.stepper.cells.scope = scope,
		.parts.scope = scope,
		.lineage.scope = scope,
		.phase = scope->by_region ? ID_REMAINDER : ID_ABSENT,
	};
	aggregator->has_margins = !aggregator->edges.every_tick && stepper_is_needed(scope);
	aggregator->parts.has_margins = aggregator->has_margins;
	if (scope->by_thread && has_slices)
		aggregator->ledger =
			ledger_new(scope, &aggregator->piece, is_total, aggregator->has_margins);
	edges_start(&aggregator->edges, scope->recording->start_ns);
	return aggregator;
}

static bool is_shared_out(const struct aggregator *aggregator)
{
	return aggregator->scope->by_thread || aggregator->scope->by_region;
}

/* Gives each cell its sum: its own for threads or margins, else that of its slot. */
static void plan_sums(struct aggregator *aggregator)
{
	const struct scope *scope = aggregator->scope;
	const bool asks_for_cpus = (scope->by_cpu || scope->view->filter.cpus.count) &&
				   scope->recording->run.keeps_cpus;
	SCOPED(intern) slots = { 0 };
	scaler_plan(&aggregator->scaler, &aggregator->cells);
	aggregator->planned_series = aggregator->cells.active;
	aggregator->slot_of_sum.count = 0;
	vec_each (cell, &aggregator->scaler.cells) {
		const struct series *series = &scope->recording->series.at[cell->series];
		uint32_t slot = vec_index(&aggregator->scaler.cells, cell);
		if (asks_for_cpus && scope_lacks_cpus(scope, series))
			diagnose(scope->diagnostics, DIAG_NOT_BY_CPU);
		if (!scope->by_thread) {
			struct place place = scope_cell_place(scope, series, cell->member);
			place.id[KEY_REGION] = aggregator->phase;
			slot = catalog_add_slot(scope->catalog,
						catalog_add_place(scope->catalog, &place),
						cell->measure);
		}
		cell->sum = aggregator->has_margins ? vec_index(&aggregator->scaler.cells, cell)
						    : intern_add(&slots, &slot, sizeof(slot));
		if (cell->sum == aggregator->slot_of_sum.count)
			vec_push(&aggregator->slot_of_sum, slot);
	}
}

static void add_marks(struct aggregator *aggregator)
{
	const struct scope *scope = aggregator->scope;
	vec_each (note, &scope->source->notes) {
		if (note->kind != NOTE_MARK || !scope->by_region)
			continue;
		vec_push(&aggregator->edges.marks, note->time_ns);
		vec_push(&aggregator->phases, catalog_add_text(scope->catalog, note->text));
	}
}

/* A bin that holds a root's first fork still gets what the root had counted before it. */
static void keep_last_childless_reads(struct aggregator *aggregator, const struct ticks *ticks)
{
	const struct scope *scope = aggregator->scope;
	const uint64_t *times = ticks->column[TICK_TIME], *sweeps = ticks->column[TICK_SWEEP];
	lineage_update(&aggregator->lineage);
	vec_each (track, &ticks->tracks) {
		uint32_t root = scope->recording->series.at[track->series].thread;
		if (root == NONE || (aggregator->lineage.kin.at[root].first_fork_ns == TIME_NEVER &&
				     !scope->modes->follow))
			continue;
		uint32_t reads = 0;
		for (; reads < track->count; reads++) {
			uint32_t tick = track_tick(track, reads);
			if (!lineage_is_childless(&aggregator->lineage, root,
						  times[tick] + sweeps[tick]))
				break;
		}
		if (reads)
			parts_receive_tree(&aggregator->parts, track, reads - 1,
					   times[track_tick(track, reads - 1)]);
	}
}

/* Once a tree has forked, the last bin gets what no read has claimed, and must be known as such. */
static bool can_cut_early(struct aggregator *aggregator)
{
	const struct scope *scope = aggregator->scope;
	if (!scope->by_thread || aggregator->ledger)
		return true;
	lineage_update(&aggregator->lineage);
	return scope->modes->follow && !aggregator->lineage.has_descendants;
}

void aggregator_feed(struct aggregator *aggregator, enum item item)
{
	assert(!aggregator->is_in_block && aggregator->next_cut == aggregator->edges.cuts.count);
	if (aggregator->ledger && aggregator->edges.where != AFTER_WINDOW)
		ledger_feed(aggregator->ledger, item);
	if (item == ITEM_SLICES)
		return;
	if (item == ITEM_NOTES) {
		add_marks(aggregator);
		if (aggregator->scope->by_thread)
			lineage_take_notes(&aggregator->lineage);
		return;
	}
	if (item == ITEM_PARTS) {
		if (aggregator->edges.where != AFTER_WINDOW)
			parts_receive(&aggregator->parts);
		return;
	}
	aggregator->is_in_block = item == ITEM_TICKS && aggregator->edges.where != AFTER_WINDOW;
	if (aggregator->is_in_block)
		cells_enter_block(&aggregator->cells, &aggregator->scope->source->ticks);
	if (aggregator->is_in_block && aggregator->has_margins)
		stepper_enter_block(&aggregator->stepper, &aggregator->scope->source->ticks);
	if (aggregator->is_in_block && aggregator->scope->by_thread && !aggregator->ledger &&
	    aggregator->scope->recording->run.follows_children)
		keep_last_childless_reads(aggregator, &aggregator->scope->source->ticks);
	/* Reads up to the last tick belong to the open segment, whether or not it ends there. */
	parts_advance(&aggregator->parts, aggregator->edges.last_tick.time_ns);
	aggregator->edges.cuts_early = can_cut_early(aggregator);
	if (item == ITEM_TICKS)
		edges_add_ticks(&aggregator->edges, &aggregator->scope->source->ticks);
	else
		edges_finish(&aggregator->edges);
	aggregator->batch_start = aggregator->batch_end = aggregator->next_cut = 0;
}

static uint64_t counted_time(const struct cut *cut)
{
	return cut->end.time_ns - cut->start.time_ns - (cut->end.off_ns - cut->start.off_ns);
}

/* Moves on to the phase that was last marked. True if this is the first of it to be counted. */
static bool enter_phase(struct aggregator *aggregator, const struct cut *cut)
{
	const uint64_t time_ns = cut->start.time_ns;
	size_t before = aggregator->marks_passed;
	while (aggregator->marks_passed < aggregator->phases.count &&
	       aggregator->edges.marks.at[aggregator->marks_passed] <= time_ns)
		aggregator->phase = aggregator->phases.at[aggregator->marks_passed++];
	if (aggregator->marks_passed > before) {
		aggregator->planned_series = SIZE_MAX;
		aggregator->is_entry_uncounted =
			aggregator->edges.marks.at[aggregator->marks_passed - 1] == time_ns;
	}
	bool begins = aggregator->is_entry_uncounted && counted_time(cut);
	aggregator->is_entry_uncounted &= !begins;
	return begins;
}

/* Sums as many cuts at once as stay in the cache. */
static void sum_batch(struct aggregator *aggregator)
{
	enum { BATCH_BYTES = 2 << 20 };
	const struct cut *last_cut = &aggregator->edges.cuts.at[aggregator->edges.cuts.count - 1];
	doubts_reach(&aggregator->doubts, &aggregator->cells, last_cut->end.time_ns);
	if (aggregator->planned_series != aggregator->cells.active)
		plan_sums(aggregator);
	size_t bytes_per_cut = aggregator->cells.columns.count * sizeof(uint64_t) +
			       aggregator->slot_of_sum.count *
				       (sizeof(struct tally) + sizeof(struct lane_sums) / LANES);
	size_t count = is_shared_out(aggregator) ? 1 : MAX(BATCH_BYTES / (bytes_per_cut + 1), 1);
	count = MIN(count, aggregator->edges.cuts.count - aggregator->next_cut);
	aggregator->batch_start = aggregator->next_cut;
	aggregator->batch_end = aggregator->next_cut + count;

	const struct cut *cuts = &aggregator->edges.cuts.at[aggregator->batch_start];
	cells_advance(&aggregator->cells, cuts, (uint32_t)count);
	doubts_mark(&aggregator->doubts, &aggregator->cells, cuts);
	vec_reset(&aggregator->sums, aggregator->slot_of_sum.count * count);
	scaler_sum(&aggregator->scaler, &aggregator->cells, cuts, aggregator->sums.at,
		   aggregator->slot_of_sum.count);
}

static void add_cells_with_margins(const struct aggregator *aggregator, const struct tally *sums,
				   struct bin *bin)
{
	const struct scope *scope = aggregator->scope;
	vec_each (cell, &aggregator->scaler.cells) {
		const struct tally *tally = &sums[(size_t)cell->sum * aggregator->cells.cuts];
		struct bin_entry *entry = bin_entry(bin, aggregator->slot_of_sum.at[cell->sum]);
		tally_add(&entry->tally, tally);
		scatter_add_cell(bin_scatter(bin, entry),
				 stepper_variation(&aggregator->stepper, cell), tally,
				 scope_group(scope, &scope->recording->series.at[cell->series]));
	}
}

static void copy_sums(const struct aggregator *aggregator, struct bin *bin)
{
	const struct tally *sum =
		aggregator->sums.at + (aggregator->next_cut - aggregator->batch_start);
	if (aggregator->has_margins) {
		add_cells_with_margins(aggregator, sum, bin);
		return;
	}
	for (size_t i = 0; i < aggregator->slot_of_sum.count; i++)
		bin_entry(bin, aggregator->slot_of_sum.at[i])->tally =
			sum[i * aggregator->cells.cuts];
}

/* The phase of the segment that begins at @time_ns, even before it is entered. */
static int32_t phase_at(const struct aggregator *aggregator, uint64_t time_ns)
{
	int32_t phase = aggregator->phase;
	for (size_t mark = aggregator->marks_passed;
	     mark < aggregator->phases.count && aggregator->edges.marks.at[mark] <= time_ns; mark++)
		phase = aggregator->phases.at[mark];
	return phase;
}

static void split_slices(struct ledger *ledger, const struct segment *segment)
{
	const struct cut *cut = segment->cut;
	if (cut->kind == CUT_WINDOW_START) {
		ledger_pass(ledger, cut->end.time_ns);
		ledger_drop(ledger);
		return;
	}
	ledger_advance(ledger, cut->start.time_ns, cut->end.time_ns, segment->phase);
	ledger_cut(ledger, segment);
}

/* The slices after a block's last cut belong to the open segment, and will soon be replaced. */
static void take_last_slices(struct aggregator *aggregator)
{
	const struct edges *edges = &aggregator->edges;
	const uint64_t start_ns = edges->last_cut.time_ns, end_ns = edges->last_tick.time_ns;
	/* A recording that took no time has a bin all the same. */
	if (edges->where == BEFORE_WINDOW && end_ns)
		ledger_pass(aggregator->ledger, end_ns);
	else if (edges->where != AFTER_WINDOW)
		ledger_advance(aggregator->ledger, start_ns, end_ns,
			       phase_at(aggregator, start_ns));
}

static void share_out(struct aggregator *aggregator, const struct cut *cut, bool begins_phase)
{
	const struct scope *scope = aggregator->scope;
	const struct segment segment = {
		.scope = scope,
		.cut = cut,
		.is_total = aggregator->is_total && cut->kind != CUT_WINDOW_START,
		.is_whole_run = aggregator->is_total && cut->ends_recording &&
				cut->start.time_ns == scope->recording->start_ns,
		.cells = &aggregator->cells,
		.scaler = &aggregator->scaler,
		.cell_tallies = aggregator->sums.at,
		.stepper = aggregator->has_margins ? &aggregator->stepper : NULL,
		.parts = &aggregator->parts,
		.lineage = &aggregator->lineage,
		.phase = aggregator->phase,
		.begins_phase = begins_phase,
		.arrears = &aggregator->arrears,
		.bin = &aggregator->piece,
	};
	lineage_update(&aggregator->lineage);
	lineage_find_living(&aggregator->lineage, cut->start.time_ns, cut->end.time_ns);
	parts_advance(&aggregator->parts, cut->ends_recording ? TIME_NEVER : cut->end.time_ns);
	if (aggregator->ledger)
		split_slices(aggregator->ledger, &segment);
	else if (scope->by_thread)
		segment_split_by_thread(&segment);
	else
		copy_sums(aggregator, &aggregator->piece);
	if (scope->by_region)
		segment_split_by_region(&segment);
	if (scope->by_region && aggregator->doubts.touch_regions)
		vec_each (entry, &aggregator->piece.entries)
			entry->tally.flags |= SAW_GAP | SAW_DOUBTFUL_REGION;
	parts_cut(&aggregator->parts);
	bin_add(&aggregator->bin, &aggregator->piece);
	bin_drop_entries(&aggregator->piece);
	if (cut->kind == CUT_PHASE)
		return;
	segment_spread_lag(&segment, &aggregator->bin);
	bin_spread_doubts(&aggregator->bin, scope->catalog);
}

/* Counts are then under the wrong phase, and any phase of the bin may be the one that lacks them.
 */
static void doubt_phases(struct aggregator *aggregator, const struct cut *cut)
{
	const u64_vec *marks = &aggregator->edges.marks;
	aggregator->has_lost_mark |= aggregator->marks_passed < marks->count &&
				     marks->at[aggregator->marks_passed] < cut->end.time_ns;
	if (cut->kind == CUT_PHASE)
		return;
	if (aggregator->has_lost_mark)
		vec_each (entry, &aggregator->bin.entries)
			entry->tally.flags |= SAW_GAP | SAW_DOUBTFUL_REGION;
	aggregator->has_lost_mark = false;
}

/* Adds the next cut's segment to the open bin. */
static void take_cut(struct aggregator *aggregator, const struct cut *cut)
{
	struct bin *bin = &aggregator->bin;
	bool begins_phase = enter_phase(aggregator, cut);
	if (aggregator->next_cut == aggregator->batch_end)
		sum_batch(aggregator);
	if (!aggregator->bin_is_open) {
		bin_drop_entries(bin);
		bin_drop_phases(bin);
		bin->off_ns = 0;
		bin->start_ns = cut->start.time_ns + aggregator->scope->offset_ns;
	}
	if (aggregator->has_margins)
		stepper_reach(&aggregator->stepper, cut);
	if (is_shared_out(aggregator))
		share_out(aggregator, cut, begins_phase);
	else
		copy_sums(aggregator, bin);
	if (aggregator->has_margins)
		stepper_start_segment(&aggregator->stepper);
	if (aggregator->scope->by_region && aggregator->scope->recording->run.has_slices)
		doubt_phases(aggregator, cut);
	bin->is_total = aggregator->is_total;
	bin->end_ns = cut->end.time_ns + aggregator->scope->offset_ns;
	bin->off_ns += cut->end.off_ns - cut->start.off_ns;
	if (aggregator->phase != ID_ABSENT)
		*bin_phase_time(bin, aggregator->phase) += counted_time(cut);
	bin->edge = aggregator->is_total ? TIME_NEVER : cut->edge;
	aggregator->bin_is_open = cut->kind == CUT_PHASE;
	aggregator->next_cut++;
}

struct bin *aggregator_next(struct aggregator *aggregator)
{
	while (aggregator->next_cut < aggregator->edges.cuts.count) {
		const struct cut *cut = &aggregator->edges.cuts.at[aggregator->next_cut];
		take_cut(aggregator, cut);
		if (cut->kind == CUT_BIN)
			return &aggregator->bin;
	}
	if (aggregator->is_in_block)
		cells_leave_block(&aggregator->cells);
	if (aggregator->is_in_block && aggregator->has_margins)
		stepper_leave_block(&aggregator->stepper);
	if (aggregator->is_in_block && aggregator->ledger)
		take_last_slices(aggregator);
	aggregator->is_in_block = false;
	return NULL;
}

bool aggregator_is_drained(const struct aggregator *aggregator)
{
	for (size_t cut = aggregator->next_cut; cut < aggregator->edges.cuts.count; cut++)
		if (aggregator->edges.cuts.at[cut].kind == CUT_BIN)
			return false;
	return true;
}

uint64_t aggregator_horizon(const struct aggregator *aggregator)
{
	uint64_t horizon = edges_horizon(&aggregator->edges);
	if (aggregator->has_margins && aggregator->edges.where == IN_WINDOW)
		return MIN(horizon, stepper_horizon(&aggregator->stepper));
	return horizon;
}

uint64_t aggregator_slices_horizon(const struct aggregator *aggregator)
{
	if (!aggregator->ledger)
		return TIME_NEVER;
	return aggregator->edges.where == IN_WINDOW ? 0 : edges_horizon(&aggregator->edges);
}

bool aggregator_needs_only_edges(const struct aggregator *aggregator)
{
	const struct scope *scope = aggregator->scope;
	return !aggregator->edges.every_tick && !aggregator->edges.widens_window &&
	       !aggregator->has_margins && !scope->by_region &&
	       (!scope->by_thread || aggregator->ledger);
}

bool aggregator_is_in_window(const struct aggregator *aggregator)
{
	return aggregator->edges.where == IN_WINDOW;
}

void aggregator_note_skip(struct aggregator *aggregator)
{
	if (aggregator->ledger && aggregator->edges.where == BEFORE_WINDOW)
		ledger_note_skip(aggregator->ledger);
	aggregator->stepper.has_skipped = true;
}

void aggregator_remember_gaps(struct aggregator *aggregator)
{
	const struct cut open = { .start = aggregator->edges.last_cut,
				  .end.time_ns = aggregator->scope->source->last_tick_ns };
	doubts_remember(&aggregator->doubts, &aggregator->cells, &open);
}

void aggregator_rest(struct aggregator *aggregator)
{
	if (!aggregator->is_total)
		aggregator_next(aggregator);
	vec_free(&aggregator->sums);
	vec_free(&aggregator->cells.gathered);
	vec_free(&aggregator->scaler.lanes);
	vec_free(&aggregator->bin.entry_of_slot);
	vec_free(&aggregator->piece.entry_of_slot);
}

void aggregator_cleanup(struct aggregator **aggregator_pointer)
{
	struct aggregator *aggregator = TAKE(*aggregator_pointer);
	if (!aggregator)
		return;
	edges_clear(&aggregator->edges);
	cells_clear(&aggregator->cells);
	scaler_clear(&aggregator->scaler);
	stepper_clear(&aggregator->stepper);
	parts_clear(&aggregator->parts);
	lineage_clear(&aggregator->lineage);
	ledger_cleanup(&aggregator->ledger);
	doubts_clear(&aggregator->doubts);
	arrears_clear(&aggregator->arrears);
	vec_free(&aggregator->slot_of_sum);
	vec_free(&aggregator->sums);
	vec_free(&aggregator->phases);
	bin_clear(&aggregator->bin);
	bin_clear(&aggregator->piece);
	free(aggregator);
}
