#include "report/engine/doubts.h"

#include "report/engine/tally.h"

void doubts_reach(struct doubts *doubts, struct cells *cells, uint64_t time_ns)
{
	const struct gaps *gaps = cells->scope->gaps;
	for (; doubts->next_gap < gaps->all.count; doubts->next_gap++) {
		const struct known_gap *gap = &gaps->all.at[doubts->next_gap];
		/* Those that are met on the way come with their ticks, and so are never early. */
		if (gaps->are_all_known && gap->start_ns > time_ns)
			break;
		vec_push(&doubts->open_gaps, (uint32_t)doubts->next_gap);
		/* A CPU that has never been read must still have a row to say so. */
		vec_each (series, &gap->series)
			if (*series < cells->series.count &&
			    cells->scope->recording->series.at[*series].thread == NONE)
				cells_include(cells, *series);
	}
}

static bool touches(const struct known_gap *gap, const struct cut *cut)
{
	if (gap->is_late_read)
		return gap->start_ns == cut->start.time_ns || gap->start_ns == cut->end.time_ns;
	return gap->start_ns < cut->end.time_ns && gap->end_ns > cut->start.time_ns;
}

static uint32_t flags_of(const struct known_gap *gap)
{
	if (gap->is_late_read)
		return SAW_LAG;
	return gap->reach == GAP_ALL ? SAW_GAP | SAW_GAP_IN_ANY_THREAD : SAW_GAP;
}

static bool has_counters(const struct scope *scope, const struct series *series)
{
	return series->member_count && !(scope_event(scope, series, 0)->flags & EVENT_TOOL);
}

static void mark_all_series(struct cells *cells, size_t cut, uint32_t flags)
{
	for (uint32_t series = 0; series < cells->series.count; series++)
		if (has_counters(cells->scope, &cells->scope->recording->series.at[series]))
			cells_flag(cells, series, cut, flags);
}

static void mark_series(struct cells *cells, const struct known_gap *gap, size_t cut)
{
	vec_each (series, &gap->series)
		if (*series < cells->series.count)
			cells_flag(cells, *series, cut, flags_of(gap));
	if (!gap->series.count)
		mark_all_series(cells, cut, flags_of(gap));
}

void doubts_remember(struct doubts *doubts, struct cells *cells, const struct cut *open)
{
	doubts_reach(doubts, cells, open->end.time_ns);
	doubts->next_gap = doubts->open_gaps.count = 0;
	vec_resize(&doubts->owed_by_series, cells->scope->recording->series.count);
	vec_each (gap, &cells->scope->gaps->all) {
		if (gap->end_ns >= open->end.time_ns || !touches(gap, open))
			continue;
		if (gap->reach == GAP_REGIONS) {
			doubts->is_owed_by_regions = true;
			continue;
		}
		doubts->owed_by_all |= gap->series.count ? 0 : flags_of(gap);
		vec_each (series, &gap->series)
			if (*series < doubts->owed_by_series.count)
				doubts->owed_by_series.at[*series] |= (uint16_t)flags_of(gap);
	}
}

static void mark_what_is_owed(struct doubts *doubts, struct cells *cells)
{
	for (uint32_t series = 0; series < MIN(doubts->owed_by_series.count, cells->series.count);
	     series++)
		if (doubts->owed_by_series.at[series])
			cells_flag(cells, series, 0, doubts->owed_by_series.at[series]);
	if (doubts->owed_by_all)
		mark_all_series(cells, 0, doubts->owed_by_all);
	doubts->touch_regions = doubts->is_owed_by_regions;
	doubts->owed_by_series.count = doubts->owed_by_all = 0;
	doubts->is_owed_by_regions = false;
}

/* The first of the cuts that ends at @time_ns or later. */
static size_t find_cut(const struct cut *cuts, size_t count, uint64_t time_ns)
{
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (cuts[middle].end.time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void doubts_mark(struct doubts *doubts, struct cells *cells, const struct cut *cuts)
{
	size_t kept = 0;
	mark_what_is_owed(doubts, cells);
	vec_each (index, &doubts->open_gaps) {
		const struct known_gap *gap = &cells->scope->gaps->all.at[*index];
		for (size_t cut = find_cut(cuts, cells->cuts, gap->start_ns);
		     cut < cells->cuts && cuts[cut].start.time_ns <= gap->end_ns; cut++) {
			if (!touches(gap, &cuts[cut]))
				continue;
			if (gap->reach == GAP_REGIONS)
				doubts->touch_regions = true;
			else
				mark_series(cells, gap, cut);
		}
		if (gap->end_ns >= cuts[cells->cuts - 1].end.time_ns)
			doubts->open_gaps.at[kept++] = *index;
	}
	doubts->open_gaps.count = kept;
}

void doubts_clear(struct doubts *doubts)
{
	vec_free(&doubts->open_gaps);
	vec_free(&doubts->owed_by_series);
}
