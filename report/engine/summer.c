#include "report/engine/summer.h"

#include "common/clock.h"

void summer_start(struct summer *summer, const struct scope *scope, bool is_total)
{
	const struct view *view = scope->view;
	*summer = (struct summer){
		.scope = scope,
		.is_total = is_total,
		.edges = { .window_start_ns = view->window_start_ns,
			   .window_end_ns = view->window_end_ns,
			   .widens_window = view->widens_window,
			   .offset_ns = scope->offset_ns,
			   .interval_ns = is_total ? 0 : view->interval_ns,
			   .every_tick = !is_total && view->every_tick,
			   .cuts_early = view->follow || !view_needs_threads(view) },
		.cells.scope = scope,
		.parts.scope = scope,
		.lineage.scope = scope,
		.phase = view->keeps & KEEP(REGION) ? catalog_add_text(scope->catalog, NO_REGION)
						    : KEY_ABSENT,
	};
	edges_start(&summer->edges, scope->recording->start_ns);
}

static bool is_shared_out(const struct summer *summer)
{
	return view_needs_threads(summer->scope->view) ||
	       (summer->scope->view->keeps & KEEP(REGION));
}

/* Gives each cell its sum: its own if it is to be split by thread, else that of its slot. */
static void plan_sums(struct summer *summer)
{
	const struct scope *scope = summer->scope;
	SCOPED(intern) slots = { 0 };
	scaler_plan(&summer->scaler, &summer->cells);
	summer->planned_series = summer->cells.active;
	summer->slot_of_sum.count = 0;
	vec_each (cell, &summer->scaler.cells) {
		uint32_t slot = vec_index(&summer->scaler.cells, cell);
		if (!view_needs_threads(scope->view)) {
			struct key key = scope_cell_key(
				scope, &scope->recording->series.at[cell->series], cell->member);
			key.id[DIM_REGION] = summer->phase;
			slot = catalog_add_slot(scope->catalog,
						catalog_add_place(scope->catalog, &key),
						cell->measure);
		}
		cell->sum = intern_add(&slots, &slot, sizeof(slot));
		if (cell->sum == summer->slot_of_sum.count)
			vec_push(&summer->slot_of_sum, slot);
	}
}

static void add_marks(struct summer *summer)
{
	const struct scope *scope = summer->scope;
	vec_each (note, &scope->source->notes) {
		if (note->kind != NOTE_MARK || !(scope->view->keeps & KEEP(REGION)))
			continue;
		vec_push(&summer->edges.marks, note->time_ns);
		vec_push(&summer->phases, catalog_add_text(scope->catalog, note->text));
	}
}

/* A bin that holds a root's first fork still gets what the root had counted before it. */
static void keep_last_childless_reads(struct summer *summer, const struct ticks *ticks)
{
	const struct scope *scope = summer->scope;
	const uint64_t *times = ticks->column[TICK_TIME], *sweeps = ticks->column[TICK_SWEEP];
	lineage_update(&summer->lineage);
	vec_each (track, &ticks->tracks) {
		uint32_t root = scope->recording->series.at[track->series].thread;
		if (root == NONE || (summer->lineage.kin.at[root].first_fork_ns == TIME_NEVER &&
				     !scope->view->follow))
			continue;
		uint32_t reads = 0;
		for (uint32_t tick; reads < track->count; reads++) {
			tick = track_tick(track, reads);
			if (!lineage_is_childless(&summer->lineage, root,
						  times[tick] + sweeps[tick]))
				break;
		}
		if (reads)
			parts_receive_tree(&summer->parts, track, reads - 1,
					   times[track_tick(track, reads - 1)]);
	}
}

void summer_feed(struct summer *summer, enum item item)
{
	if (item == ITEM_NOTES) {
		add_marks(summer);
		if (view_needs_threads(summer->scope->view))
			lineage_take_notes(&summer->lineage);
		return;
	}
	if (item == ITEM_PARTS) {
		if (summer->edges.where != AFTER_WINDOW)
			parts_receive(&summer->parts);
		return;
	}
	summer->is_in_block = item == ITEM_TICKS && summer->edges.where != AFTER_WINDOW;
	if (summer->is_in_block)
		cells_enter_block(&summer->cells, &summer->scope->source->ticks);
	if (summer->is_in_block && view_needs_threads(summer->scope->view) &&
	    summer->scope->recording->run.follows_children)
		keep_last_childless_reads(summer, &summer->scope->source->ticks);
	/* Reads up to the last tick belong to the open stretch, whether or not it ends there. */
	parts_advance(&summer->parts, summer->edges.last_tick.time_ns);
	if (item == ITEM_TICKS)
		edges_add_ticks(&summer->edges, &summer->scope->source->ticks);
	else
		edges_finish(&summer->edges);
	summer->batch_start = summer->batch_end = summer->next_cut = 0;
}

/* Moves on to the phase that was last marked by @time_ns. True if one has begun just then. */
static bool enter_phase(struct summer *summer, uint64_t time_ns)
{
	size_t before = summer->marks_passed;
	while (summer->marks_passed < summer->phases.count &&
	       summer->edges.marks.at[summer->marks_passed] <= time_ns)
		summer->phase = summer->phases.at[summer->marks_passed++];
	if (summer->marks_passed == before)
		return false;
	summer->planned_series = SIZE_MAX;
	return summer->edges.marks.at[summer->marks_passed - 1] == time_ns;
}

/* Sums as many cuts at once as stay in the cache. */
static void sum_batch(struct summer *summer)
{
	enum { BATCH_BYTES = 2 << 20 };
	if (summer->planned_series != summer->cells.active)
		plan_sums(summer);
	size_t bytes_per_cut = summer->cells.columns.count * sizeof(uint64_t) +
			       summer->slot_of_sum.count *
				       (sizeof(struct tally) + sizeof(struct lane_sums) / LANES);
	size_t count = is_shared_out(summer) ? 1 : MAX(BATCH_BYTES / (bytes_per_cut + 1), 1);
	count = MIN(count, summer->edges.cuts.count - summer->next_cut);
	summer->batch_start = summer->next_cut;
	summer->batch_end = summer->next_cut + count;

	const struct cut *cuts = &summer->edges.cuts.at[summer->batch_start];
	cells_advance(&summer->cells, cuts, (uint32_t)count);
	vec_reset(&summer->sums, summer->slot_of_sum.count * count);
	scaler_sum(&summer->scaler, &summer->cells, cuts, summer->sums.at,
		   summer->slot_of_sum.count);
}

static void copy_sums(const struct summer *summer, struct bin *bin)
{
	const struct tally *sum = summer->sums.at + (summer->next_cut - summer->batch_start);
	for (size_t i = 0; i < summer->slot_of_sum.count; i++)
		bin_entry(bin, summer->slot_of_sum.at[i])->tally = sum[i * summer->cells.cuts];
}

static void share_out(struct summer *summer, const struct cut *cut, bool begins_phase)
{
	const struct scope *scope = summer->scope;
	const struct stretch stretch = {
		.scope = scope,
		.cut = cut,
		.is_total = summer->is_total && cut->kind != CUT_WINDOW_START,
		.is_whole_run = summer->is_total && cut->ends_recording &&
				cut->start.time_ns == scope->recording->start_ns,
		.cells = &summer->cells,
		.scaler = &summer->scaler,
		.cell_tallies = summer->sums.at,
		.parts = &summer->parts,
		.lineage = &summer->lineage,
		.phase = summer->phase,
		.bin = &summer->piece,
	};
	summer->piece.entries.count = 0;
	lineage_update(&summer->lineage);
	lineage_find_living(&summer->lineage, cut->start.time_ns, cut->end.time_ns);
	parts_advance(&summer->parts, cut->ends_recording ? TIME_NEVER : cut->end.time_ns);
	if (view_needs_threads(scope->view))
		stretch_split_by_thread(&stretch);
	else
		copy_sums(summer, &summer->piece);
	vec_each (entry, &summer->piece.entries)
		entry->entries = begins_phase;
	stretch_split_by_region(&stretch);
	parts_cut(&summer->parts);
	bin_add(&summer->bin, &summer->piece);
}

/* Adds the next cut's stretch to the open bin. */
static void take_cut(struct summer *summer, const struct cut *cut)
{
	struct bin *bin = &summer->bin;
	bool begins_phase = enter_phase(summer, cut->start.time_ns);
	if (summer->next_cut == summer->batch_end)
		sum_batch(summer);
	if (!summer->bin_is_open) {
		bin->entries.count = bin->phases.count = bin->off_ns = 0;
		bin->start_ns = cut->start.time_ns + summer->scope->offset_ns;
	}
	if (is_shared_out(summer))
		share_out(summer, cut, begins_phase);
	else
		copy_sums(summer, bin);
	bin->is_total = summer->is_total;
	bin->end_ns = cut->end.time_ns + summer->scope->offset_ns;
	uint64_t off_ns = cut->end.off_ns - cut->start.off_ns;
	bin->off_ns += off_ns;
	if (summer->phase != KEY_ABSENT)
		vec_push(&bin->phases,
			 { summer->phase, cut->end.time_ns - cut->start.time_ns - off_ns });
	bin->edge = summer->is_total ? TIME_NEVER : cut->edge;
	summer->bin_is_open = cut->kind == CUT_PHASE;
	summer->next_cut++;
}

const struct bin *summer_next(struct summer *summer)
{
	while (summer->next_cut < summer->edges.cuts.count) {
		const struct cut *cut = &summer->edges.cuts.at[summer->next_cut];
		take_cut(summer, cut);
		if (cut->kind == CUT_BIN)
			return &summer->bin;
	}
	if (summer->is_in_block)
		cells_leave_block(&summer->cells);
	summer->is_in_block = false;
	return NULL;
}

void summer_clear(struct summer *summer)
{
	edges_clear(&summer->edges);
	cells_clear(&summer->cells);
	scaler_clear(&summer->scaler);
	parts_clear(&summer->parts);
	lineage_clear(&summer->lineage);
	vec_free(&summer->slot_of_sum);
	vec_free(&summer->sums);
	vec_free(&summer->phases);
	bin_clear(&summer->bin);
	bin_clear(&summer->piece);
	*summer = (struct summer){ 0 };
}
