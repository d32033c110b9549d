#include "report/engine/edges.h"

#include "common/clock.h"

void edges_start(struct edges *edges, uint64_t start_ns)
{
	edges->last_cut = edges->last_tick = (struct moment){ .time_ns = start_ns };
	edges->next_edge_ns = edges->grid.start_ns;
}

static void cut_at_last_tick(struct edges *edges, enum cut_kind kind, uint32_t ticks)
{
	uint64_t edge = edges->every_tick ? edges->last_tick.time_ns + edges->grid.offset_ns
					  : edges->next_edge_ns;
	vec_push(&edges->cuts, { .kind = kind,
				 .ticks = ticks,
				 .start = edges->last_cut,
				 .end = edges->last_tick,
				 .edge = edge });
	edges->last_cut = edges->last_tick;
	edges->last_tick_is_cut = true;
}

static bool passes_mark(struct edges *edges)
{
	size_t before = edges->next_mark;
	while (edges->next_mark < edges->marks.count &&
	       edges->marks.at[edges->next_mark] <= edges->last_tick.time_ns)
		edges->next_mark++;
	return edges->next_mark > before;
}

/* Decides what the last tick is, now that the next is known to come at @next_ns. */
static void judge_last_tick(struct edges *edges, uint64_t next_ns, uint32_t ticks)
{
	uint64_t last = edges->last_tick.time_ns + edges->grid.offset_ns,
		 next = next_ns + edges->grid.offset_ns;
	uint64_t reach = grid_reach(&edges->grid, edges->last_tick.time_ns, next_ns);
	bool is_marked = passes_mark(edges);

	if (edges->where == BEFORE_WINDOW) {
		bool starts_window = edges->grid.start_ns <= (edges->widens_window ? next : reach);
		bool is_baseline = edges->last_tick.time_ns == edges->last_cut.time_ns;
		if (starts_window || (edges->cuts_before_window && (is_marked || is_baseline)))
			cut_at_last_tick(edges, CUT_WINDOW_START, ticks);
		if (!starts_window)
			return;
		edges->where = IN_WINDOW;
	}
	bool is_edge = edges->every_tick || edges->next_edge_ns <= reach;
	if (!edges->last_tick_is_cut && (is_edge || is_marked))
		cut_at_last_tick(edges, is_edge ? CUT_BIN : CUT_PHASE, ticks);
	if (edges->widens_window ? edges->grid.end_ns < last : edges->grid.end_ns <= reach)
		edges->where = AFTER_WINDOW;
	else if (is_edge)
		edges->next_edge_ns = grid_edge_after(&edges->grid, reach);
}

void edges_add_ticks(struct edges *edges, const struct ticks *ticks)
{
	edges->cuts.count = 0;
	for (uint32_t i = 0; i < ticks->count && edges->where != AFTER_WINDOW; i++) {
		struct moment tick = { ticks->column[TICK_TIME][i], ticks->column[TICK_SWEEP][i],
				       ticks->column[TICK_OFF][i] };
		/* Of ticks at one time the last counts, so a read at the start is a baseline. */
		if (tick.time_ns > edges->last_tick.time_ns)
			judge_last_tick(edges, tick.time_ns, i);
		edges->last_tick = tick;
		edges->last_tick_is_cut = false;
		edges->has_ticks = true;
	}
	if (edges->every_tick && edges->cuts_early && edges->where == IN_WINDOW)
		cut_at_last_tick(edges, CUT_BIN, ticks->count);
}

void edges_finish(struct edges *edges)
{
	edges->cuts.count = 0;
	bool took_no_time =
		edges->has_ticks && edges->last_tick.time_ns == 0 && edges->grid.start_ns == 0;
	if ((edges->where == IN_WINDOW && !edges->last_tick_is_cut) || took_no_time) {
		cut_at_last_tick(edges, CUT_BIN, 0);
		edges->cuts.at[0].ends_recording = true;
	}
	edges->where = AFTER_WINDOW;
}

uint64_t edges_horizon(const struct edges *edges)
{
	if (edges->where == AFTER_WINDOW)
		return TIME_NEVER;
	if (edges->where == IN_WINDOW && edges->every_tick)
		return 0;
	/* One less, because a widened window starts at the tick before its start. */
	return edges->next_edge_ns - MIN(edges->next_edge_ns, edges->grid.offset_ns + 1);
}

void edges_clear(struct edges *edges)
{
	vec_free(&edges->marks);
	vec_free(&edges->cuts);
}
