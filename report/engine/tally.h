/* A sum of scaled cells, and how far it can be trusted. */
#pragma once

#include "common/memory.h"
#include "common/scale.h"

/* From best to worst. */
enum state {
	STATE_IDLE,
	STATE_EXACT,
	STATE_SCALED,
	STATE_LAGGED,
	STATE_PARTIAL,
	STATE_UNDEFINED,
	STATE_NOT_COUNTED,
	STATE_NOT_SUPPORTED,
};

static inline const char *state_name(enum state state)
{
	static const char *const names[] = {
		"idle",	   "exact",	"scaled",      "lagged",
		"partial", "undefined", "not-counted", "not-supported"
	};
	return names[state];
}

static inline bool state_has_value(enum state state)
{
	return state <= STATE_PARTIAL;
}

/* It has a value, which is off by more than chance. */
static inline bool state_is_doubtful(enum state state)
{
	return state == STATE_LAGGED || state == STATE_PARTIAL;
}

/* That of the sum of two tallies, of which only the states are known. */
static inline enum state state_of_sum(enum state a, enum state b)
{
	if (state_has_value(a) != state_has_value(b) && MIN(a, b) != STATE_IDLE)
		return STATE_PARTIAL;
	return MAX(a, b);
}

/* What was seen among the cells of a tally. */
enum tally_flag {
	SAW_ESTIMATE = 1 << 0,
	SAW_SCALING = 1 << 1,
	SAW_NO_ESTIMATE = 1 << 2,
	SAW_LOST_STEP = 1 << 3,
	SAW_LAG = 1 << 4,
	SAW_OVERFLOW = 1 << 5,
	SAW_PART_OF_TREE = 1 << 6, /* A thread's share of a tree that has forked, or the rest. */
	SAW_GAP = 1 << 7,
	SAW_GAP_IN_ANY_THREAD = 1 << 8, /* The gap is not known to lie in certain threads. */
	SAW_DOUBTFUL_REGION = 1 << 9,	/* So its entries and wall time may be off too. */
	SAW_MIXED_SLICE = 1 << 10,	/* The cause of a SAW_GAP. */
};

struct deltas {
	uint64_t val, ena, run;
};

struct tally {
	uint64_t count, val, ena, run;
	uint32_t flags, cells;
};

static inline void tally_add(struct tally *sum, const struct tally *more)
{
	bool overflows = __builtin_add_overflow(sum->count, more->count, &sum->count);
	overflows |= __builtin_add_overflow(sum->val, more->val, &sum->val);
	overflows |= __builtin_add_overflow(sum->ena, more->ena, &sum->ena);
	overflows |= __builtin_add_overflow(sum->run, more->run, &sum->run);
	sum->flags |= more->flags | (overflows ? SAW_OVERFLOW : 0);
	sum->cells += more->cells;
}

/* The tally of one cell's deltas. */
static inline struct tally tally_of_cell(uint64_t val, uint64_t ena, uint64_t run, bool scales)
{
	struct tally cell = { .count = val, .val = val, .ena = ena, .run = run, .cells = 1 };
	switch (scales ? scale_estimate(val, ena, run, &cell.count) : scale_kind(ena, run)) {
	case ESTIMATE_EXACT:
		cell.flags = run || val ? SAW_ESTIMATE : 0;
		break;
	case ESTIMATE_SCALED:
		cell.flags = SAW_ESTIMATE | SAW_SCALING;
		break;
	case ESTIMATE_NONE:
		cell.count = 0;
		cell.flags = SAW_NO_ESTIMATE;
		break;
	case ESTIMATE_TOO_LARGE:
		cell.flags = SAW_ESTIMATE | SAW_SCALING | SAW_OVERFLOW;
		break;
	}
	return cell;
}

static inline enum state tally_state(const struct tally *tally)
{
	if (tally->flags & SAW_OVERFLOW)
		return STATE_NOT_COUNTED;
	if (tally->flags & (SAW_NO_ESTIMATE | SAW_LOST_STEP))
		return tally->flags & SAW_ESTIMATE ? STATE_PARTIAL : STATE_NOT_COUNTED;
	if (tally->flags & SAW_GAP)
		return STATE_PARTIAL;
	if (tally->flags & SAW_LAG)
		return STATE_LAGGED;
	if (tally->flags & SAW_SCALING)
		return STATE_SCALED;
	return tally->flags & SAW_ESTIMATE ? STATE_EXACT : STATE_IDLE;
}
