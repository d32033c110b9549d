/*
 * The fast path through a perf.data file: a row of rounds that each read every counter, in the
 * order of the first. Other cores turn those into columns, each taking some of the counters.
 */
#pragma once

#include "common/bytes.h"
#include "format/model.h"

enum { READ_WIDTH = COLUMN_VAL + 1 };

struct perfdata_counter {
	/* How a STAT record names it: an id, then a CPU and a place in the thread map. */
	struct counter_key {
		uint64_t id, cpu_and_thread;
	} key;
	/* READ_WIDTH columns, and once a round has left it out, the tick of each read. */
	uint64_t *values;
	uint32_t count;
	uint32_t next_tick; /* The one after that of its last read in this block. */
	bool rises;
};

struct rounds_request {
	int fd;
	uint64_t offset, end; /* Of the first round, and of the file's records. */
	struct perfdata_counter *counters;
	size_t counter_count, capacity; /* A column has room for @capacity reads. */
	uint64_t *times;
	uint64_t last_time;
};

struct rounds;

struct rounds *rounds_new(void);
/* Until rounds_finish(), the counters and times belong to other threads. */
void rounds_start(struct rounds *rounds, struct rounds_request request);
/*
 * Returns how many rounds are in the columns, and sets *end to where they end in the file. That is
 * none if any of them was unusual. It leaves the counters' counts to the caller.
 */
uint32_t rounds_finish(struct rounds *rounds, uint64_t *end);
void rounds_cleanup(struct rounds **rounds);
