/*
 * Decides which ticks end a bin. An edge moves to the nearest tick, so whether a tick is one is
 * known only once the next has been seen: a cut may fall on the last tick of the block before.
 *
 * Fill in the first fields and call edges_start(); then edges_add_ticks() for each block, and
 * edges_finish() at the end of the recording. A mark must be listed before the ticks that cover it.
 */
#pragma once

#include "format/grid.h"
#include "format/ticks.h"

enum cut_kind {
	CUT_WINDOW_START, /* What came before is thrown away. */
	CUT_PHASE,	  /* A mark: the bin goes on, under another name. */
	CUT_BIN,
};

struct moment {
	uint64_t time_ns, sweep_ns, off_ns;
};

/* Closes the segment from the last cut. */
struct cut {
	enum cut_kind kind;
	uint32_t ticks; /* How many ticks of the current block it covers. */
	struct moment start, end;
	uint64_t edge;
	bool ends_recording;
};

struct edges {
	/* Set by the caller. */
	struct time_grid grid;
	bool every_tick, widens_window;
	bool cuts_early; /* At a block's last tick, without waiting to learn if it ends the
			    recording. */
	/* Before the window too, at marks and the baseline, for what one segment leaves the next.
	 */
	bool cuts_before_window;
	u64_vec marks; /* Times at which to cut for a phase, ascending. */

	enum { BEFORE_WINDOW, IN_WINDOW, AFTER_WINDOW } where;
	uint64_t next_edge_ns;
	size_t next_mark;
	struct moment last_cut, last_tick;
	bool last_tick_is_cut, has_ticks;
	VEC(struct cut) cuts;
};

void edges_start(struct edges *edges, uint64_t start_ns);
/* Each of these replaces edges->cuts. */
void edges_add_ticks(struct edges *edges, const struct ticks *ticks);
void edges_finish(struct edges *edges);
/* No tick before this time of the recording will be a cut, marks apart. */
uint64_t edges_horizon(const struct edges *edges);
void edges_clear(struct edges *edges);
