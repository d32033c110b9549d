/* The sums of one interval, or of a total, by slot. */
#pragma once

#include "report/engine/margin.h"

/* A slot is a place and a measure: see catalog.h. */
struct bin {
	bool is_total;
	uint64_t start_ns, end_ns, off_ns;
	uint64_t edge; /* Which edge ended it, so that bins of several files can be matched. */
	VEC(struct bin_entry {
		uint32_t slot;
		uint32_t scatter; /* Its place in @scatters, from 1; 0 for none. */
		uint64_t entries; /* Into its region. */
		struct tally tally;
	}) entries;
	VEC(struct scatter) scatters;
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

/* That of @entry, which is added if it is new. Valid until the next is added. */
static inline struct scatter *bin_scatter(struct bin *bin, struct bin_entry *entry)
{
	if (!entry->scatter) {
		vec_push(&bin->scatters, { 0 });
		entry->scatter = (uint32_t)bin->scatters.count;
	}
	return &bin->scatters.at[entry->scatter - 1];
}

/* NULL if it has none. */
static inline const struct scatter *bin_find_scatter(const struct bin *bin,
						     const struct bin_entry *entry)
{
	return entry->scatter ? &bin->scatters.at[entry->scatter - 1] : NULL;
}

static inline void bin_drop_entries(struct bin *bin)
{
	vec_each (scatter, &bin->scatters)
		scatter_clear(scatter);
	bin->entries.count = bin->scatters.count = 0;
}

static inline void bin_add(struct bin *sum, const struct bin *more)
{
	vec_each (entry, &more->entries) {
		struct bin_entry *total = bin_entry(sum, entry->slot);
		tally_add(&total->tally, &entry->tally);
		total->entries += entry->entries;
		if (entry->scatter)
			scatter_add(bin_scatter(sum, total), bin_find_scatter(more, entry));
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
	bin_drop_entries(bin);
	vec_free(&bin->entries);
	vec_free(&bin->scatters);
	vec_free(&bin->phases);
	vec_free(&bin->entry_of_slot);
}
