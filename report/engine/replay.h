/* Plays the recordings of one origin, and hands out their bins: intervals first, then the total. */
#pragma once

#include "report/engine/aggregator.h"
#include "report/inputs.h"

struct replay {
	struct scope scope;
	struct inputs *inputs;
	const struct origin *origin;
	struct source *source;
	struct source *prescan;		       /* Reads each recording's threads ahead of us. */
	struct aggregator *intervals, *totals; /* NULL if the view does not want them. */
	bool is_playing, has_ended, has_marks;
	const struct bin *total; /* Held back until the intervals are out. */
	const struct bin *bin;	 /* After replay_advance(); NULL at the end of the recording. */
};

MUST_CHECK struct error *replay_open(struct replay *replay, const struct origin *origin,
				     struct inputs *inputs, struct catalog *catalog,
				     const struct modes *modes);
/* Loads the next recording's events into the catalog, and sets is_playing if there is one. */
MUST_CHECK struct error *replay_load(struct replay *replay);
/* Call once the catalog knows which measures are needed, and scope.key and offset_ns are set. */
MUST_CHECK struct error *replay_start(struct replay *replay);
MUST_CHECK struct error *replay_advance(struct replay *replay);
void replay_clear(struct replay *replay);
