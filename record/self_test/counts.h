/* What a recording of the subject holds, summed as it was read, with nothing scaled. */
#pragma once

#include "record/self_test/subject.h"

enum share {
	SHARE_ALL,
	SHARE_MOVED,   /* On the route's second CPU. */
	SHARE_CHILD,   /* Of the child, at its exit. */
	SHARE_REGIONS, /* Inside the regions of both processes. */
	SHARES,
};

struct sum {
	uint64_t val, ena, run;
	bool is_kept; /* The recording tells this share apart. */
};

struct counts {
	/* Those that count on the route. */
	VEC(struct event_sums { struct sum of[SHARES]; }) events;
};

/*
 * Reads the recording in the file @fd, from its position. An event that could not be opened is an
 * ERROR_OS. *counts must start zeroed, and be cleared even after a failure.
 */
MUST_CHECK struct error *counts_read(struct counts *counts, int fd, const struct route *route);
void counts_clear(struct counts *counts);
