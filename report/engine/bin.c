#include "report/engine/bin.h"

#include "report/engine/catalog.h"

void bin_extend_index(struct bin *bin, uint32_t slot)
{
	for (size_t i = 0, count = bin->entry_of_slot.count ? 0 : bin->entries.count; i < count;
	     i++) {
		const uint32_t own = bin->entries.at[i].slot;
		vec_resize(&bin->entry_of_slot, MAX(bin->entry_of_slot.count, own + 1));
		bin->entry_of_slot.at[own] = (uint32_t)i;
	}
	vec_resize(&bin->entry_of_slot, MAX(bin->entry_of_slot.count, slot + 1));
}

static struct bin_doubt doubt_at(const struct place *place, uint32_t measure)
{
	struct bin_doubt doubt = { place_absent(), measure };
	for (enum key key = 0; key < KEYS; key++)
		if (key_table[key].side == SIDE_CPU || key_table[key].side == SIDE_REGION)
			doubt.place.id[key] = place->id[key];
	return doubt;
}

void bin_doubt_threads(struct bin *bin, const struct place *place, uint32_t measure)
{
	const struct bin_doubt doubt = doubt_at(place, measure);
	intern_add(&bin->doubts, &doubt, sizeof(doubt));
}

bool bin_doubts(const struct bin *bin, const struct place *place, uint32_t measure)
{
	if (!intern_count(&bin->doubts))
		return false;
	const struct bin_doubt doubt = doubt_at(place, measure);
	return intern_find(&bin->doubts, &doubt, sizeof(doubt)) != NONE;
}

void bin_spread_doubts(struct bin *bin, const struct catalog *catalog)
{
	if (!intern_count(&bin->doubts))
		return;
	vec_each (entry, &bin->entries) {
		const struct slot *slot = catalog_slot(catalog, entry->slot);
		if (bin_doubts(bin, catalog_place(catalog, slot->place), slot->measure))
			entry->tally.flags |= SAW_GAP;
	}
}
