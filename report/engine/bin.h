/* The sums of one interval, or of a total, by slot. */
#pragma once

#include "common/intern.h"
#include "report/engine/margin.h"
#include "report/engine/shelf.h"

/* What is known of the entries into a row's region or phase. */
struct visits {
	uint64_t entries;
	/* The time in its region; for the rest of a phase, less the time in regions. */
	int64_t wall_ns;
	uint64_t largest; /* One more than the largest count of an entry that ended; or 0. */
	bool are_untimed; /* Some were made with a library that knows neither. */
};

static inline void visits_add(struct visits *sum, const struct visits *more)
{
	sum->entries += more->entries;
	sum->wall_ns = (int64_t)((uint64_t)sum->wall_ns + (uint64_t)more->wall_ns);
	sum->largest = MAX(sum->largest, more->largest);
	sum->are_untimed |= more->are_untimed;
}

/* Counts of this measure are missing from some thread's row at this place, but nobody knows whose.
 */
struct bin_doubt {
	struct place place; /* With only the keys of CPUs and regions. */
	uint32_t measure;
};

/* A slot is a place and a measure: see catalog.h. */
struct bin {
	bool is_total;
	uint64_t start_ns, end_ns, off_ns;
	uint64_t overhang_ns; /* In a sum of several files: time that belongs to its neighbours. */
	uint64_t edge; /* Which edge ended it, so that bins of several files can be matched. */
	VEC(struct bin_entry {
		uint32_t slot;
		uint32_t scatter; /* Its place in @scatters, from 1; 0 for none. */
		struct tally tally;
		struct visits visits;
	}) entries;
	VEC(struct scatter) scatters;
	struct shelf shelf; /* More tallies, which belong with any entry of the same place. */
	/* With --per-region, the ids of its phases, and for how long counting was on in each. */
	struct intern phases;
	u64_vec phase_ns;
	struct intern doubts; /* Of struct bin_doubt. */
	/* Only to be believed if that entry has this slot. If it is freed, it is made again. */
	u32_vec entry_of_slot;
};

/* Makes bin->entry_of_slot reach @slot. */
void bin_extend_index(struct bin *bin, uint32_t slot);

/* NULL if it has none. */
static inline struct bin_entry *bin_find_entry(struct bin *bin, uint32_t slot)
{
	if (slot >= bin->entry_of_slot.count)
		bin_extend_index(bin, slot);
	const uint32_t index = bin->entry_of_slot.at[slot];
	bool is_there = index < bin->entries.count && bin->entries.at[index].slot == slot;
	return is_there ? &bin->entries.at[index] : NULL;
}

/* The entry of @slot, which is added if it is new. Valid until the next is added. */
static inline struct bin_entry *bin_entry(struct bin *bin, uint32_t slot)
{
	struct bin_entry *entry = bin_find_entry(bin, slot);
	if (entry)
		return entry;
	bin->entry_of_slot.at[slot] = (uint32_t)bin->entries.count;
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
	shelf_reset(&bin->shelf);
	if (intern_count(&bin->doubts))
		intern_clear(&bin->doubts);
}

struct catalog;
void bin_doubt_threads(struct bin *bin, const struct place *place, uint32_t measure);
bool bin_doubts(const struct bin *bin, const struct place *place, uint32_t measure);
/* Flags the entries that its doubts touch. Call when all have been added, from any segment or file.
 */
void bin_spread_doubts(struct bin *bin, const struct catalog *catalog);

/* Takes the shelf of @more. */
static inline void bin_add(struct bin *sum, struct bin *more)
{
	shelf_move(&sum->shelf, &more->shelf);
	vec_each (entry, &more->entries) {
		struct bin_entry *total = bin_entry(sum, entry->slot);
		tally_add(&total->tally, &entry->tally);
		visits_add(&total->visits, &entry->visits);
		if (entry->scatter)
			scatter_add(bin_scatter(sum, total), bin_find_scatter(more, entry));
	}
	for (uint32_t i = 0; i < intern_count(&more->doubts); i++)
		intern_add(&sum->doubts, intern_key(&more->doubts, i), sizeof(struct bin_doubt));
}

/* Moves all out of @bin, but for its index, which is as large as the catalog. */
static inline struct bin bin_take(struct bin *bin)
{
	struct bin taken = *bin;
	*bin = (struct bin){ .entry_of_slot = taken.entry_of_slot };
	taken.entry_of_slot = (u32_vec){ 0 };
	return taken;
}

static inline void bin_drop_phases(struct bin *bin)
{
	if (bin->phase_ns.count)
		intern_clear(&bin->phases);
	bin->phase_ns.count = 0;
}

/* That of @phase, which is added if it is new. Valid until the next is added. */
static inline uint64_t *bin_phase_time(struct bin *bin, int32_t phase)
{
	uint32_t index = intern_add(&bin->phases, &phase, sizeof(phase));
	vec_resize(&bin->phase_ns, intern_count(&bin->phases));
	return &bin->phase_ns.at[index];
}

/* For how long counting was on: in the phase @region, or with ID_ABSENT in the whole bin. */
static inline uint64_t bin_duration(const struct bin *bin, int32_t region)
{
	uint64_t length = bin->end_ns - bin->start_ns;
	if (region == ID_ABSENT)
		return length - MIN(bin->off_ns + bin->overhang_ns, length);
	uint32_t index = intern_find(&bin->phases, &region, sizeof(region));
	return index == NONE ? 0 : bin->phase_ns.at[index];
}

static inline void bin_clear(struct bin *bin)
{
	bin_drop_entries(bin);
	vec_free(&bin->entries);
	vec_free(&bin->scatters);
	shelf_clear(&bin->shelf);
	intern_clear(&bin->phases);
	vec_free(&bin->phase_ns);
	vec_free(&bin->entry_of_slot);
}
