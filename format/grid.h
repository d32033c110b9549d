/* The times at which a question cuts a recording: the ends of its window, and each interval. */
#pragma once

#include "common/memory.h"

/* Its times are @offset_ns later than the recording's own. */
struct time_grid {
	uint64_t start_ns, end_ns;
	uint64_t interval_ns; /* 0 if there is no edge between the two. */
	uint64_t offset_ns;
};

/* The first edge after @time_ns; the last if there is none. */
static inline uint64_t grid_edge_after(const struct time_grid *grid, uint64_t time_ns)
{
	if (time_ns < grid->start_ns)
		return grid->start_ns;
	if (!grid->interval_ns)
		return grid->end_ns;
	uint64_t edge, passed = (time_ns - grid->start_ns) / grid->interval_ns + 1;
	if (__builtin_mul_overflow(passed, grid->interval_ns, &edge) ||
	    __builtin_add_overflow(edge, grid->start_ns, &edge))
		return grid->end_ns;
	return MIN(edge, grid->end_ns);
}

/* Of two ticks in a row, the first is nearest to the edges up to this time. */
static inline uint64_t grid_reach(const struct time_grid *grid, uint64_t tick_ns, uint64_t next_ns)
{
	return grid->offset_ns + tick_ns + (next_ns - tick_ns) / 2;
}
