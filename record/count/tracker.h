/* Follows the births, names and exits of threads through the rings, and stores their reads. */
#pragma once

#include "format/records.h"
#include "record/count/root.h"

struct tracked;

struct tracker {
	root_vec *roots;
	uint64_t start_ns; /* Time 0, on the monotonic clock. */
	uint64_t forks, lost, alive;
	bool was_throttled;

	uint64_t last_id;
	struct tracked *by_tid;
	VEC(struct tracked *) changed;
	VEC(struct lineage_count {
		uint32_t exit_rings; /* How many exit records each descendant makes, if any. */
		uint64_t descendants, unfinished;
	}) families; /* For each root. */
	VEC(struct ring_record {
		uint64_t time_ns;
		size_t words, size; /* In tracker.words. */
		uint32_t root, member;
		const struct counter *counter;
	}) records;
	u64_vec words;
	struct buffer reads;
};

/* Root number n gets the thread id n + 1. */
void tracker_start(struct tracker *tracker, root_vec *roots, uint64_t start_ns);
/* Empties the rings, and appends records of threads and their parts. */
void tracker_drain(struct tracker *tracker, struct buffer *parts);
/* Call once counting has stopped. It waits a moment for threads that are half way through exiting.
 */
void tracker_finish(struct tracker *tracker, struct buffer *parts, uint64_t end_ns);
/* Keeps a thread's entry until it is released, even if it exits. It is added if it is unknown. */
struct tracked *tracker_hold(struct tracker *tracker, uint32_t pid, uint32_t tid);
void tracker_release(struct tracked *tracked);
const struct thread *tracked_thread(const struct tracked *tracked);
/* 0 the first time for each thread, then 1, and so on. */
uint32_t tracked_next_session(struct tracked *tracked);
/* How many threads are alive, as of the last drain. */
size_t tracker_count(const struct tracker *tracker);
void tracker_clear(struct tracker *tracker);

/* For threads that have no rings to speak for them. Times are from time 0. */

/* A child of the first root, which the caller holds. @parent may be NULL. */
struct tracked *tracker_add_child(struct tracker *tracker, const struct tracked *parent,
				  uint32_t pid, uint32_t tid, const char *comm, uint64_t time_ns);
void tracker_rename(struct tracker *tracker, struct tracked *tracked, const char *comm);
void tracker_move(struct tracker *tracker, struct tracked *tracked, uint32_t tid);
void tracker_put_part(struct tracker *tracker, enum part_kind kind, struct tracked *tracked,
		      const struct counter *counter, uint64_t time_ns, const uint64_t *values);
void tracker_end(struct tracker *tracker, struct tracked *tracked, uint64_t time_ns);
void tracker_promise_ticks(struct tracker *tracker, struct tracked *tracked);
/* Says that its parts are final. */
void tracker_complete(struct tracker *tracker, struct tracked *tracked);
