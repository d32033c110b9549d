#include "report/engine/claims.h"

#include <assert.h>

struct unrated_key {
	uint32_t slot, event;
};

static struct place place_of_cell(const struct claims *claims, uint32_t series, uint32_t member)
{
	const struct scope *scope = claims->scope;
	struct place place = scope_cell_place(scope, &scope->recording->series.at[series], member);
	place.id[KEY_REGION] = claims->phase;
	return place;
}

static uint32_t add_slot(struct claims *claims, uint32_t place, uint32_t measure)
{
	struct recent_slot *recent = &claims->recent[(place * 17 + measure) % RECENT_SLOTS];
	if (!recent->slot_plus_one || recent->key.place != place || recent->key.measure != measure)
		*recent = (struct recent_slot){
			{ place, measure },
			catalog_add_slot(claims->scope->catalog, place, measure) + 1
		};
	return recent->slot_plus_one - 1;
}

static void add_claim(struct claims *claims, const struct claim *claim, uint32_t place)
{
	uint32_t slot = add_slot(claims, place, claim->cell.measure);
	struct bin_entry *entry = bin_entry(claims->bin, slot);
	tally_add(&entry->tally, &claim->tally);
	if (claim->has_scatter)
		scatter_add(bin_scatter(claims->bin, entry), &claim->scatter);
	if (!claim->unrated_ns)
		return;
	const struct unrated_key key = { slot, claim->cell.event };
	uint32_t index = intern_add(&claims->unrated, &key, sizeof(key));
	vec_resize(&claims->unrated_ns, intern_count(&claims->unrated));
	claims->unrated_ns.at[index] += claim->unrated_ns;
}

/* A thread has no row for the events of a cgroup of rec -G that it was not in. */
static bool is_elsewhere(const struct scope *scope, const struct claim *claim)
{
	return !claim->tally.flags && !claim->unrated_ns &&
	       *scope->recording->events.at[claim->cell.event].cgroup;
}

static bool share_place(const struct scope *scope, const struct claim *a, const struct claim *b)
{
	const struct series *series = scope->recording->series.at;
	const struct event *events = scope->recording->events.at;
	if (a->cgroup != b->cgroup)
		return false;
	return !scope->by_cpu ||
	       (series[a->cell.series].cpu == series[b->cell.series].cpu &&
		!((events[a->cell.event].flags ^ events[b->cell.event].flags) & EVENT_PER_CORE));
}

/* Regions and margins come back to a row, and so need its slot. */
static bool can_shelve(const struct scope *scope, const claim_vec *list)
{
	bool can = (scope->view->keeps & (KEEP(PID) | KEEP(TID))) && !scope->by_region;
	vec_each (claim, list)
		can &= !claim->has_scatter && !(claim->unrated_ns && scope->view->has_margins);
	return can;
}

static void shelve_claim(struct claims *claims, const struct claim *claim,
			 const struct place *place, bool *has_unrated)
{
	shelf_add_tally(&claims->bin->shelf, claim->cell.measure, &claim->tally);
	if (!claim->unrated_ns)
		return;
	if (!*has_unrated)
		shelf_add_record(&claims->shelved_unrated, place);
	*has_unrated = true;
	shelf_add_tally(&claims->shelved_unrated, claim->cell.event,
			&(struct tally){ .ena = claim->unrated_ns });
}

void claims_add(struct claims *claims, struct owner owner, const claim_vec *list)
{
	const struct scope *scope = claims->scope;
	struct shelf *shelf = can_shelve(scope, list) ? &claims->bin->shelf : NULL;
	const struct claim *last = NULL;
	uint32_t id = NONE;
	struct place place;
	bool passes = false, has_unrated = false;
	vec_each (claim, list) {
		if (is_elsewhere(scope, claim))
			continue;
		/* Finding a place is the slow part. */
		if (!last || !share_place(scope, last, claim)) {
			has_unrated = false;
			place = place_of_cell(claims, claim->cell.series, claim->cell.member);
			owner.cgroup = claim->cgroup;
			passes = owner_set_keys(scope, &owner, &place);
			if (passes && shelf)
				shelf_add_record(shelf, &place);
			else if (passes)
				id = catalog_add_place(scope->catalog, &place);
		}
		last = claim;
		if (passes && shelf)
			shelve_claim(claims, claim, &place, &has_unrated);
		else if (passes)
			add_claim(claims, claim, id);
	}
}

static struct tally tally_at_rate(struct rate rate, uint64_t time_ns)
{
	struct tally tally = { .ena = time_ns, .flags = SAW_NO_ESTIMATE };
	rate_lend(rate, &tally);
	return tally;
}

/* A row's time on several CPUs and threads is added up first, so that it is rounded once. */
static void lend_to_shelved(struct claims *claims, const struct rate *rates)
{
	const struct scope *scope = claims->scope;
	struct shelf *unrated = &claims->shelved_unrated, *shelf = &claims->bin->shelf;
	AUTO_FREE uint64_t *times = xcalloc(scope->recording->events.count, sizeof(*times));
	shelf_sort(unrated, scope->catalog);
	for (size_t next = 0; next < unrated->records.count;) {
		const struct place place = shelf_place(unrated, next);
		for (struct shelf_reader reader; shelf_open(unrated, next, &place, &reader); next++)
			while (shelf_next(&reader))
				times[reader.measure] += reader.tally.ena;
		shelf_add_record(shelf, &place);
		for (uint32_t event = 0; event < scope->recording->events.count; event++) {
			if (!times[event])
				continue;
			const struct tally tally = tally_at_rate(rates[event], times[event]);
			shelf_add_tally(shelf, scope->measure_of.at[event], &tally);
			times[event] = 0;
		}
	}
}

/* A thread that never had a counter for an event takes the rate of those that did. */
static void lend_rates(struct claims *claims, const struct segment *segment)
{
	if (!claims->unrated_ns.count && !claims->shelved_unrated.records.count)
		return;
	AUTO_FREE struct rate *rates =
		xcalloc(claims->scope->recording->events.count, sizeof(*rates));
	vec_each (layout, &claims->layouts->all) {
		vec_each (cell, &layout->cells) {
			const struct deltas deltas = slice_cell_read(cell, layout->claimed);
			rates[cell->event].val += deltas.run ? deltas.val : 0;
			rates[cell->event].run += deltas.run;
		}
	}
	lend_to_shelved(claims, rates);
	for (uint32_t i = 0; i < claims->unrated_ns.count; i++) {
		const struct unrated_key *key = intern_key(&claims->unrated, i);
		const struct tally tally =
			tally_at_rate(rates[key->event], claims->unrated_ns.at[i]);
		struct bin_entry *entry = bin_entry(claims->bin, key->slot);
		tally_add(&entry->tally, &tally);
		if (segment->stepper)
			scatter_add_cell(bin_scatter(claims->bin, entry), NULL, &tally, NONE);
	}
}

static void add_tally(const struct segment *segment, const struct cell *cell, uint32_t place,
		      const struct tally *tally)
{
	const struct scope *scope = segment->scope;
	struct bin_entry *entry =
		bin_entry(segment->bin, catalog_add_slot(scope->catalog, place, cell->measure));
	tally_add(&entry->tally, tally);
	if (segment->stepper)
		scatter_add_cell(bin_scatter(segment->bin, entry),
				 stepper_variation(segment->stepper, cell), tally,
				 scope_group(scope, &scope->recording->series.at[cell->series]));
}

static struct deltas claimed_of(const struct slice_layout *layout, const struct cell *cell)
{
	vec_each (own, &layout->cells)
		if (own->series == cell->series && own->member == cell->member)
			return slice_cell_read(own, layout->claimed);
	return (struct deltas){ 0 };
}

/* What a cell has beyond its slices may be any thread's. */
static void add_remainder(const struct claims *claims, const struct segment *segment,
			  const struct cell *cell, bool is_in_doubt)
{
	const struct slice_layouts *layouts = claims->layouts;
	const struct tally *whole = &segment->cell_tallies[cell->sum];
	const struct deltas claimed =
		claimed_of(&layouts->all.at[layouts->of_series.at[cell->series]], cell);
	if (!is_in_doubt && !(whole->flags & (SAW_GAP_IN_ANY_THREAD | SAW_LOST_STEP | SAW_LAG)) &&
	    whole->val == claimed.val && whole->ena == claimed.ena && whole->run == claimed.run)
		return;
	struct place place = place_of_cell(claims, cell->series, cell->member);
	bin_doubt_threads(claims->bin, &place, cell->measure);
	if (!owner_set_keys(claims->scope, &(struct owner){ .cgroup = "" }, &place))
		return;
	const struct deltas rest = { whole->val - MIN(whole->val, claimed.val),
				     whole->ena - MIN(whole->ena, claimed.ena),
				     whole->run - MIN(whole->run, claimed.run) };
	const struct tally tally = scaler_tally(segment->scaler, segment->cells, cell, 0, rest);
	add_tally(segment, cell, catalog_add_place(claims->scope->catalog, &place), &tally);
}

void claims_finish(struct claims *claims, const struct segment *segment, bool is_in_doubt)
{
	/* So cell_tallies has one for each cell. */
	assert(segment->cells->cuts == 1 && segment->bin == claims->bin);
	const struct scope *scope = claims->scope;
	lend_rates(claims, segment);
	vec_each (cell, &segment->scaler->cells) {
		if (claims->layouts->of_series.at[cell->series] != NONE) {
			add_remainder(claims, segment, cell, is_in_doubt);
		} else if (!view_filters_threads(scope->view)) {
			const struct place own = place_of_cell(claims, cell->series, cell->member);
			add_tally(segment, cell, catalog_add_place(scope->catalog, &own),
				  &segment->cell_tallies[cell->sum]);
		}
	}
	claims_clear(claims);
}

void claims_clear(struct claims *claims)
{
	intern_clear(&claims->unrated);
	vec_free(&claims->unrated_ns);
	shelf_clear(&claims->shelved_unrated);
}
