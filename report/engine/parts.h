/*
 * Follows the reads of threads and regions, which come with times of their own.
 *
 * They arrive ahead of the ticks and in no order, so parts_receive() only queues them. For each
 * segment, parts_advance() takes in those up to its end, parts_delta() says what they added, and
 * parts_cut() starts the next.
 */
#pragma once

#include "report/engine/edges.h"
#include "report/engine/margin.h"
#include "report/engine/scope.h"

enum { REGION_OF_SETTLED = NONE - 1 };

/* A part has the columns of its series, and then these. */
enum { PART_ENTRIES, PART_WALL, PART_OWN_COLUMNS };

/* @thread and @region are indexes in the recording. @region is NONE for the thread as a whole. */
struct part_key {
	uint32_t series, thread, region;
};

struct part_state {
	struct part_key key;
	/* In parts.values: its columns at the last read and the last cut, then its largest. */
	size_t values;
	bool is_changed, has_reads, lost_step;
	bool is_timed;		  /* A region's, with wall time and largest entries. */
	struct part_steps *steps; /* Since the last cut, for margins; or NULL. */
};

struct parts {
	const struct scope *scope;
	bool has_margins;
	struct intern keys;
	VEC(struct part_state) states;
	u64_vec values;
	u32_vec changed; /* The states that have been read since the last cut. */
	VEC(struct waiting_read {
		uint64_t time_ns;
		size_t order;
		uint32_t state;
		uint64_t *values; /* Its columns, then its largest. */
	}) waiting;
	size_t taken, arrivals;
	bool needs_sorting;
};

/* Queues the parts of the source's current item. */
void parts_receive(struct parts *parts);
/* Queues a read of a whole tree as one of its root, which had not yet forked. */
void parts_receive_tree(struct parts *parts, const struct track *track, uint32_t read,
			uint64_t time_ns);
/* Takes in the queued reads up to @time_ns. */
void parts_advance(struct parts *parts, uint64_t time_ns);
/* Starts a new segment: deltas become 0. */
void parts_cut(struct parts *parts);
/* NULL if there has been no such read. */
const struct part_state *parts_find(const struct parts *parts, struct part_key key);
/* Declares that a part stood at @value at the last cut. */
void parts_set(struct parts *parts, struct part_key key, uint32_t column, uint64_t value);
/* Since the last cut; 0 for a NULL @state. */
uint64_t parts_delta(const struct parts *parts, const struct part_state *state, uint32_t column);
/* The same since the thread began. */
uint64_t parts_total(const struct parts *parts, const struct part_state *state, uint32_t column);
/* As part.largest, for a member's column or that of wall time, since the last cut. */
uint64_t parts_largest(const struct parts *parts, const struct part_state *state, uint32_t column);
/* Of a member since the last cut, or NULL. */
const struct variation *parts_variation(const struct part_state *state, uint32_t member);
void parts_clear(struct parts *parts);
