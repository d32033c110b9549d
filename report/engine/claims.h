/*
 * Puts what threads claim of a segment into the rows of a bin, and then what they leave of its
 * cells.
 *
 * For each segment: set the phase, call claims_add() for each thread, and then claims_finish().
 */
#pragma once

#include "report/engine/account.h"
#include "report/engine/owner.h"
#include "report/engine/segment.h"

enum { RECENT_SLOTS = 1 << 12 };

/* Set the first fields; the rest start as zeros. */
struct claims {
	const struct scope *scope;
	const struct slice_layouts *layouts;
	struct bin *bin;
	int32_t phase;

	/* The time that waits for the rate of all threads, by slot and event. */
	struct intern unrated;
	u64_vec unrated_ns;
	struct shelf shelved_unrated; /* The same by place, with events for measures. */
	/* Many threads can share a row, and the catalog is slow to find it. */
	struct recent_slot {
		struct slot key;
		uint32_t slot_plus_one;
	} recent[RECENT_SLOTS];
};

/* @owner's cgroup is ignored: each claim has its own. */
void claims_add(struct claims *claims, struct owner owner, const claim_vec *list);
/* With @is_in_doubt, threads' records or slices may have been lost although the sums agree. */
void claims_finish(struct claims *claims, const struct segment *segment, bool is_in_doubt);
void claims_clear(struct claims *claims);
