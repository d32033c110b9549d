/* Visits the places of a bin in the order of rows, with their entries and shelved tallies. */
#pragma once

#include "report/engine/bin.h"
#include "report/engine/catalog.h"

/* All zeros is a new one. */
struct tour {
	const struct catalog *catalog;
	const struct bin *bin;
	u32_vec slots; /* Those of the last bin, which the next usually repeats. */
	VEC(struct placed { uint32_t place, measure, entry; }) order;
	size_t next_entry, next_record;

	/* From tour_next(). */
	const struct place *place; /* The catalog's, or else @shelved_place. */
	VEC(const struct bin_entry *) entry_of_measure;
	u32_vec measures; /* Those that have one. */
	struct place shelved_place;
	VEC(struct bin_entry) sums;
};

/* Sorts @bin's shelf. */
void tour_start(struct tour *tour, const struct catalog *catalog, struct bin *bin);
/* Moves to the next place. After the last it is false, and no measure has an entry. */
bool tour_next(struct tour *tour);
bool tour_is_over(const struct tour *tour);
void tour_clear(struct tour *tour);
