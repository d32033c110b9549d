#include "report/query/tour.h"

static int compare_placed(const void *first, const void *second, void *catalog)
{
	const struct placed *a = first, *b = second;
	return a->place == b->place
		       ? 0
		       : catalog_compare_places(catalog, catalog_place(catalog, a->place),
						catalog_place(catalog, b->place));
}

static void sort_entries(struct tour *tour)
{
	const struct bin *bin = tour->bin;
	bool is_same = tour->slots.count == bin->entries.count;
	for (size_t i = 0; is_same && i < bin->entries.count; i++)
		is_same = tour->slots.at[i] == bin->entries.at[i].slot;
	if (is_same)
		return;
	tour->slots.count = tour->order.count = 0;
	vec_each (entry, &bin->entries) {
		const struct slot *slot = catalog_slot(tour->catalog, entry->slot);
		vec_push(&tour->slots, entry->slot);
		vec_push(&tour->order,
			 { slot->place, slot->measure, vec_index(&bin->entries, entry) });
	}
	if (tour->order.count)
		qsort_r(tour->order.at, tour->order.count, sizeof(*tour->order.at), compare_placed,
			(void *)tour->catalog);
}

void tour_start(struct tour *tour, const struct catalog *catalog, struct bin *bin)
{
	tour->catalog = catalog;
	tour->bin = bin;
	tour->next_entry = tour->next_record = tour->measures.count = 0;
	vec_reset(&tour->entry_of_measure, catalog->measures.count);
	vec_reserve(&tour->sums, catalog->measures.count);
	sort_entries(tour);
	shelf_sort(&bin->shelf, catalog);
}

/* False if none is left. */
static bool find_next_place(struct tour *tour)
{
	const struct shelf *shelf = &tour->bin->shelf;
	tour->place = tour->next_entry < tour->order.count
			      ? catalog_place(tour->catalog, tour->order.at[tour->next_entry].place)
			      : NULL;
	if (tour->next_record == shelf->records.count)
		return tour->place;
	tour->shelved_place = shelf_place(shelf, tour->next_record);
	if (!tour->place ||
	    catalog_compare_places(tour->catalog, &tour->shelved_place, tour->place) < 0)
		tour->place = &tour->shelved_place;
	return true;
}

static void take_entries(struct tour *tour)
{
	const uint32_t place = tour->order.at[tour->next_entry].place;
	for (; tour->next_entry < tour->order.count; tour->next_entry++) {
		const struct placed *placed = &tour->order.at[tour->next_entry];
		if (placed->place != place)
			return;
		tour->entry_of_measure.at[placed->measure] = &tour->bin->entries.at[placed->entry];
		vec_push(&tour->measures, placed->measure);
	}
}

static void add_tally(struct tour *tour, uint32_t measure, const struct tally *tally)
{
	const struct bin_entry **entry = &tour->entry_of_measure.at[measure];
	struct bin_entry *sum = &tour->sums.at[measure];
	if (!*entry)
		vec_push(&tour->measures, measure);
	if (*entry != sum) {
		*sum = *entry ? **entry : (struct bin_entry){ .slot = NONE };
		sum->tally.flags |= bin_doubts(tour->bin, tour->place, measure) ? SAW_GAP : 0;
	}
	*entry = sum;
	tally_add(&sum->tally, tally);
}

static void take_records(struct tour *tour)
{
	for (struct shelf_reader reader;
	     shelf_open(&tour->bin->shelf, tour->next_record, tour->place, &reader);
	     tour->next_record++)
		while (shelf_next(&reader))
			add_tally(tour, reader.measure, &reader.tally);
}

bool tour_next(struct tour *tour)
{
	vec_each (measure, &tour->measures)
		tour->entry_of_measure.at[*measure] = NULL;
	tour->measures.count = 0;
	if (!find_next_place(tour))
		return false;
	if (tour->place != &tour->shelved_place)
		take_entries(tour);
	take_records(tour);
	return true;
}

bool tour_is_over(const struct tour *tour)
{
	return tour->next_entry == tour->order.count &&
	       tour->next_record == tour->bin->shelf.records.count;
}

void tour_clear(struct tour *tour)
{
	vec_free(&tour->slots);
	vec_free(&tour->order);
	vec_free(&tour->entry_of_measure);
	vec_free(&tour->measures);
	vec_free(&tour->sums);
}
