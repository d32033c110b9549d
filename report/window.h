/* Turns --time into nanoseconds from the start of the recordings, which is all that a query knows.
 */
#pragma once

#include "format/source.h"
#include "report/request.h"
#include "report/when.h"

struct window {
	struct when start, end;
};

/* A time of one recording, or of all, with what the wall clock showed then. */
struct instant {
	uint64_t time_ns, wall_ns;
};

/* Of the first recording of every origin. Time 0 is that of the earliest. */
struct extent {
	const struct origin *earliest;
	uint64_t zero_wall_ns;
	struct instant first, last; /* With no recording, the first is at TIME_NEVER. */
	const char *undated;	    /* The name of one with no wall clock, if any. */
	uint64_t longest_interval_ns;
	bool has_trials;
};

/* It goes by the files' indexes, so @origins must be rereadable. */
MUST_CHECK struct error *extent_find(const origin_vec *origins, struct extent *extent);

static inline bool window_needs_files(const struct window *window)
{
	return when_needs_files(&window->start) || when_needs_files(&window->end);
}

/* Sets the ends of the request's window that depend on the files, with extent_find(). */
MUST_CHECK struct error *window_resolve(const struct window *window, const origin_vec *origins,
					struct request *request);
