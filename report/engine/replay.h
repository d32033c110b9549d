/*
 * Plays the recordings of one origin, and hands out their bins: intervals first, then the total.
 *
 * After replay_open(), for each recording: replay_load(), replay_start(), and replay_next() until
 * it gives no bin. Loading and starting are apart because the metrics must see every origin's
 * events before anyone knows which columns to decode.
 */
#pragma once

#include "report/engine/aggregator.h"
#include "report/inputs.h"

struct replay {
	struct scope scope;
	struct inputs *inputs;
	const struct origin *origin;
	struct source *source;
	struct source *prescan; /* A first pass over each recording, for its threads' fates. */
	gaps_vec gaps_ahead;	/* Of its first so many recordings. */
	struct gaps gaps;	/* Of the current one. */
	size_t recordings;	/* How many have been loaded. */
	struct aggregator *intervals, *totals; /* NULL if the view does not want them. */
	bool is_playing, has_ended, has_marks;
	u32_vec outcome_measures;
	struct bin *total;	     /* Held back until the intervals are out. */
	uint64_t total_zero_wall_ns; /* Time 0, by the wall clock as it stood at the total's end. */
};

MUST_CHECK struct error *replay_open(struct replay *replay, const struct origin *origin,
				     struct inputs *inputs, struct catalog *catalog,
				     const struct modes *modes);
/* Loads the next recording's events into the catalog, and sets is_playing if there is one. */
MUST_CHECK struct error *replay_load(struct replay *replay);
/* Call once the catalog knows which measures are needed, and scope.key and offset_ns are set. */
MUST_CHECK struct error *replay_start(struct replay *replay);
/* *bin is NULL at the end. The caller may take what it holds, until the next call. */
MUST_CHECK struct error *replay_next(struct replay *replay, struct bin **bin);
/* True if the next interval needs another block. */
bool replay_is_at_end_of_block(const struct replay *replay);
/* One of many origins lets go of its file, and between blocks of its buffers too. */
void replay_rest(struct replay *replay);
void replay_clear(struct replay *replay);
