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

/* What was seen among the cells of a tally. */
enum tally_flag {
	SAW_ESTIMATE = 1 << 0,
	SAW_SCALING = 1 << 1,
	SAW_NO_ESTIMATE = 1 << 2,
	SAW_LOST_STEP = 1 << 3,
	SAW_LAG = 1 << 4,
	SAW_OVERFLOW = 1 << 5,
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
	if (run >= ena) {
		cell.flags = run || val ? SAW_ESTIMATE : 0;
	} else if (run == 0) {
		cell.count = 0;
		cell.flags = SAW_NO_ESTIMATE;
	} else {
		bool fits = !scales || scale_count(val, ena, run, &cell.count);
		cell.flags = SAW_ESTIMATE | SAW_SCALING | (fits ? 0 : SAW_OVERFLOW);
	}
	return cell;
}

static inline enum state tally_state(const struct tally *tally)
{
	if (tally->flags & SAW_OVERFLOW)
		return STATE_NOT_COUNTED;
	if (tally->flags & (SAW_NO_ESTIMATE | SAW_LOST_STEP))
		return tally->flags & SAW_ESTIMATE ? STATE_PARTIAL : STATE_NOT_COUNTED;
	if (tally->flags & SAW_LAG)
		return STATE_LAGGED;
	if (tally->flags & SAW_SCALING)
		return STATE_SCALED;
	return tally->flags & SAW_ESTIMATE ? STATE_EXACT : STATE_IDLE;
}

/* The sums of one interval, or of a total. A slot is a place and a measure: see catalog.h. */
struct bin {
	bool is_total;
	uint64_t start_ns, end_ns, off_ns;
	uint64_t edge; /* Which edge ended it, so that bins of several files can be matched. */
	VEC(struct bin_entry {
		uint32_t slot;
		uint64_t entries; /* Into its region. */
		struct tally tally;
	}) entries;
	VEC(struct phase_time {
		int32_t region;
		uint64_t counted_ns;
	}) phases;	       /* How the time is shared among marked phases, with --per-region. */
	u32_vec entry_of_slot; /* Only to be believed if that entry has this slot. */
};

/* The entry of @slot, which is added if it is new. Valid until the next is added. */
static inline struct bin_entry *bin_entry(struct bin *bin, uint32_t slot)
{
	if (slot >= bin->entry_of_slot.count)
		vec_resize(&bin->entry_of_slot, slot + 1);
	uint32_t *index = &bin->entry_of_slot.at[slot];
	if (*index < bin->entries.count && bin->entries.at[*index].slot == slot)
		return &bin->entries.at[*index];
	*index = (uint32_t)bin->entries.count;
	return vec_push(&bin->entries, { .slot = slot });
}

static inline void bin_add(struct bin *sum, const struct bin *more)
{
	vec_each (entry, &more->entries) {
		struct bin_entry *total = bin_entry(sum, entry->slot);
		tally_add(&total->tally, &entry->tally);
		total->entries += entry->entries;
	}
}

/* For how long counting was on: in the phase @region if that is one, else in the whole bin. */
static inline uint64_t bin_duration(const struct bin *bin, int32_t region)
{
	uint64_t length = bin->end_ns - bin->start_ns, in_phase = 0;
	vec_each (phase, &bin->phases)
		in_phase += phase->region == region ? phase->counted_ns : 0;
	return in_phase ?: length - MIN(bin->off_ns, length);
}

static inline void bin_clear(struct bin *bin)
{
	vec_free(&bin->entries);
	vec_free(&bin->phases);
	vec_free(&bin->entry_of_slot);
}
