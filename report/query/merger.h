/*
 * Plays one recording of each origin, and hands out their bins in order: intervals by their edges,
 * and then totals. Those that no key tells apart are added up.
 *
 * The replay that is furthest behind takes a turn: it adds all the bins that one block ends to the
 * sums that are waiting. So sums wait for about a block, however long the recordings are, and a
 * replay that is one of many needs its file and its buffers only during its turn.
 */
#pragma once

#include "common/heap.h"
#include "report/engine/replay.h"

/* A bin, and whose it is. */
struct merged {
	struct bin *bin;	     /* NULL when none is left. */
	const struct replay *replay; /* The first of those that it adds up. */
	uint64_t zero_wall_ns;	     /* Time 0 of that one, by the wall clock at the bin's end. */
};

/* All zeros is a new one. */
struct merger {
	bool keeps_apart; /* Each recording is a trial, and trials are never summed. */
	VEC(struct player) players;
	bool has_begun;
	struct heap behind, waiting; /* Of players that have bins left, and of sums. */
	struct bin_sum *sums;	     /* The same sums, by rank. */
	struct bin_sum *given;
};

/* After merger_clear(), for each replay that has been started. */
void merger_add(struct merger *merger, struct replay *replay);
/* The bin is borrowed until the next call. */
MUST_CHECK struct error *merger_next(struct merger *merger, struct merged *merged);
/* True if the next interval needs another block. */
bool merger_is_at_end_of_block(const struct merger *merger);
void merger_clear(struct merger *merger);
