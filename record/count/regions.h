/* The recorder's side of the region library: it opens each thread's counters, and copies its table.
 */
#pragma once

#include "record/count/tracker.h"
#include "record/library/protocol.h"

struct regions {
	const struct layout *layout;
	struct tracker *tracker;
	u32_vec series; /* For each group that threads count. */
	size_t width;
	bool is_on;
	VEC(struct region_client {
		int socket;
		struct tracked *thread;
		counter_vec counters;
		struct region_table *table; /* The thread can write anything here. */
		uint64_t session;
		u32_vec region_of_row;
		u64_vec stored; /* For each row, the entries and values that the file has. */
	}) clients;
	struct intern keys;
	string_vec paths;
	struct pool pool;
	uint64_t cost_ns;
	bool has_refused;
};

/* Adds the series that regions are parts of. */
MUST_CHECK struct error *regions_start(struct regions *regions, const struct layout *layout,
				       struct tracker *tracker, struct recording *recording);
/* Answers a thread's request. On success it has taken @socket over. */
MUST_CHECK struct error *regions_admit(struct regions *regions, int socket, uint32_t pid,
				       uint32_t tid);
void regions_enable(struct regions *regions, bool is_on);
/* Stores what has changed: for the thread on @socket, which has gone, or with -1 for all. */
void regions_read(struct regions *regions, int socket, uint64_t time_ns, struct buffer *parts,
		  struct buffer *notes);
void regions_clear(struct regions *regions);
