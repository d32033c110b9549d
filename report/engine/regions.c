/* Regions have counters of their own, so their counts are taken out of a thread's or a tree's. */
#include "report/engine/segment.h"

static int32_t region_name(const struct segment *segment, uint32_t region)
{
	struct catalog *catalog = segment->scope->catalog;
	const char *path = segment->scope->recording->regions.at[region].path;
	if (segment->phase == ID_REMAINDER)
		return catalog_add_text(catalog, path);
	AUTO_FREE char *name = xasprintf("%s/%s", catalog_text(catalog, segment->phase), path);
	return catalog_add_text(catalog, name);
}

static uint32_t slot_at(const struct segment *segment, struct place place, int32_t region,
			uint32_t measure)
{
	struct catalog *catalog = segment->scope->catalog;
	place.id[KEY_REGION] = region;
	return catalog_add_slot(catalog, catalog_add_place(catalog, &place), measure);
}

static struct bin_entry *entry_at(const struct segment *segment, struct place place, int32_t region,
				  uint32_t measure)
{
	return bin_entry(segment->bin, slot_at(segment, place, region, measure));
}

static struct place place_of_remainder(const struct segment *segment)
{
	struct place place = segment->scope->place;
	lineage_set_keys(segment->lineage, NONE, &place);
	return place;
}

/* Returns how much of the region's val the rest did not have. */
static uint64_t take_out(struct tally *rest, const struct tally *region)
{
	const bool is_scaled = (rest->flags | region->flags) & SAW_SCALING;
	const uint64_t shortfall = is_scaled ? 0 : region->val - MIN(rest->val, region->val);
	/* The two were read at different moments, or estimated apart. */
	if (rest->count < region->count)
		rest->flags |= is_scaled ? SAW_SCALING : SAW_LAG;
	rest->flags |= region->flags & SAW_SCALING;
	rest->flags |= region->flags & (SAW_NO_ESTIMATE | SAW_LOST_STEP) ? SAW_LOST_STEP : 0;
	rest->count -= MIN(rest->count, region->count);
	rest->val -= MIN(rest->val, region->val);
	rest->ena -= MIN(rest->ena, region->ena);
	rest->run -= MIN(rest->run, region->run);
	return shortfall;
}

static void add_debt(const struct segment *segment, struct place place, uint32_t measure,
		     uint64_t amount)
{
	struct arrears *arrears = segment->arrears;
	uint32_t slot = slot_at(segment, place, ID_ABSENT, measure);
	uint32_t debtor = intern_add(&arrears->debtors, &slot, sizeof(slot));
	vec_resize(&arrears->debts, intern_count(&arrears->debtors));
	if (!arrears->debts.at[debtor])
		vec_push(&arrears->unpaid, debtor);
	arrears->debts.at[debtor] += amount;
}

static void pay_from(const struct segment *segment, struct place place, uint32_t measure,
		     uint64_t *debt)
{
	struct bin_entry *entry =
		bin_find_entry(segment->bin, slot_at(segment, place, segment->phase, measure));
	if (!entry || !*debt)
		return;
	uint64_t amount = MIN(*debt, entry->tally.val);
	entry->tally.val -= amount;
	entry->tally.count -= MIN(amount, entry->tally.count);
	entry->tally.flags |= SAW_LAG;
	*debt -= amount;
}

/* A region is read at every tick, and its thread's reads may bring the same counts later or never.
 */
static void pay_debts(const struct segment *segment)
{
	struct arrears *arrears = segment->arrears;
	const struct catalog *catalog = segment->scope->catalog;
	size_t kept = 0;
	vec_each (debtor, &arrears->unpaid) {
		const uint32_t *index = intern_key(&arrears->debtors, *debtor);
		const struct slot *slot = catalog_slot(catalog, *index);
		uint64_t *debt = &arrears->debts.at[*debtor];
		pay_from(segment, *catalog_place(catalog, slot->place), slot->measure, debt);
		if (segment->cut->ends_recording && segment->scope->by_thread)
			pay_from(segment, place_of_remainder(segment), slot->measure, debt);
		if (*debt)
			arrears->unpaid.at[kept++] = *debtor;
	}
	arrears->unpaid.count = kept;
}

static bool is_childless(const struct segment *segment, uint32_t thread)
{
	const struct moment *end = &segment->cut->end;
	return lineage_is_childless(segment->lineage, segment->lineage->kin.at[thread].root,
				    end->time_ns + end->sweep_ns);
}

static bool is_only_thread(const struct segment *segment, uint32_t thread)
{
	const struct scope *scope = segment->scope;
	return scope->recording->run.follows_children && !scope->catalog->sums_sites &&
	       is_childless(segment, thread);
}

/* True if the rest of what the thread counted of @event has no row of its own. */
static bool is_in_remainder(const struct segment *segment, const struct part_state *state,
			    const struct event *event)
{
	return segment->scope->by_thread && !view_filters_threads(segment->scope->view) &&
	       (event->flags & EVENT_NO_THREAD_READS) && !is_childless(segment, state->key.thread);
}

static void add_scatter(const struct segment *segment, struct bin_entry *entry,
			const struct part_state *state, uint32_t member, const struct tally *tally)
{
	const struct series *series = &segment->scope->recording->series.at[state->key.series];
	if (segment->stepper)
		scatter_add_cell(bin_scatter(segment->bin, entry), parts_variation(state, member),
				 tally, scope_group(segment->scope, series));
}

/* @column is that of a member's val, or of wall time. */
static struct visits visits_of(const struct segment *segment, const struct part_state *state,
			       uint32_t column)
{
	const struct parts *parts = segment->parts;
	const uint32_t own = series_width(&segment->scope->recording->series.at[state->key.series]);
	uint64_t wall_ns = parts_delta(parts, state, own + PART_WALL);
	return (struct visits){ .entries = parts_delta(parts, state, own + PART_ENTRIES),
				.wall_ns = (int64_t)MIN(wall_ns, INT64_MAX),
				.largest = parts_largest(parts, state, column),
				.are_untimed = !state->is_timed };
}

/* Where core types are merged, each has a part of the same entries, and none has all of one. */
static struct visits visits_of_member(const struct segment *segment, const struct part_state *state,
				      uint32_t member)
{
	const struct scope *scope = segment->scope;
	const struct series *series = &scope->recording->series.at[state->key.series];
	const struct event *event = scope_event(scope, series, member);
	struct visits visits = visits_of(segment, state, COLUMN_VAL + member);
	if (!(event->flags & EVENT_CORE_TYPE) || !scope->view->hybrid_merge ||
	    (scope->view->keeps & KEEP(PMU)))
		return visits;
	visits.largest = 0;
	return event->family == series->members[member] ? visits : (struct visits){ 0 };
}

static void move_member(const struct segment *segment, const struct part_state *state,
			uint32_t member, struct place place, int32_t name)
{
	const struct scope *scope = segment->scope;
	const struct parts *parts = segment->parts;
	const struct series *series = &scope->recording->series.at[state->key.series];
	const struct event *event = scope_event(scope, series, member);
	const uint32_t measure = scope_measure(scope, series, member);
	uint64_t run = parts_delta(parts, state, COLUMN_RUN);
	/* Time on another core type is not multiplexing. */
	uint64_t ena = event->flags & EVENT_CORE_TYPE ? run : parts_delta(parts, state, COLUMN_ENA);
	struct tally tally = tally_of_cell(parts_delta(parts, state, COLUMN_VAL + member), ena, run,
					   !scope->view->no_scale);
	tally.flags |= state->lost_step ? SAW_LOST_STEP | SAW_DOUBTFUL_REGION : 0;
	const struct visits visits = visits_of_member(segment, state, member);

	const bool has_own_rest = !is_in_remainder(segment, state, event);
	const struct place whole = has_own_rest ? place : place_of_remainder(segment);
	struct bin_entry *rest = entry_at(segment, whole, segment->phase, measure);
	uint64_t shortfall = take_out(&rest->tally, &tally);
	add_scatter(segment, rest, state, member, &tally);
	/* Of several threads, another may be outside every region meanwhile. */
	if ((has_own_rest && (scope->view->keeps & KEEP(TID))) ||
	    is_only_thread(segment, state->key.thread))
		visits_add(&rest->visits, &(struct visits){ .wall_ns = -visits.wall_ns });
	if (shortfall)
		add_debt(segment, whole, measure, shortfall);

	struct bin_entry *entry = entry_at(segment, place, name, measure);
	tally_add(&entry->tally, &tally);
	add_scatter(segment, entry, state, member, &tally);
	visits_add(&entry->visits, &visits);
}

/* Gives the event duration_time, whose measure is @measure, a row for the region. */
static void move_wall_time(const struct segment *segment, const struct part_state *state,
			   uint32_t measure, struct place place, int32_t name)
{
	const struct scope *scope = segment->scope;
	const uint32_t own = series_width(&scope->recording->series.at[state->key.series]);
	const struct visits visits = visits_of(segment, state, own + PART_WALL);
	const uint64_t wall_ns = (uint64_t)visits.wall_ns;
	struct tally tally = tally_of_cell(wall_ns, wall_ns, wall_ns, false);
	tally.flags |= state->lost_step ? SAW_LOST_STEP | SAW_DOUBTFUL_REGION : 0;
	struct bin_entry *rest = bin_find_entry(
		segment->bin, slot_at(segment, scope->place, segment->phase, measure));
	if (rest && is_only_thread(segment, state->key.thread))
		take_out(&rest->tally, &tally);
	struct bin_entry *entry = entry_at(segment, place, name, measure);
	tally_add(&entry->tally, &tally);
	visits_add(&entry->visits, &visits);
}

/* @duration is the measure of duration_time, if this part is to give it. */
static void add_region(const struct segment *segment, const struct part_state *state,
		       uint32_t duration)
{
	const struct scope *scope = segment->scope;
	const struct series *series = &scope->recording->series.at[state->key.series];
	struct place place = scope->place;
	if (scope->by_thread && !lineage_set_keys(segment->lineage, state->key.thread, &place))
		return;
	int32_t name = region_name(segment, state->key.region);
	for (uint32_t member = 0; member < series->member_count; member++)
		if (scope_measure(scope, series, member) != NONE)
			move_member(segment, state, member, place, name);
	if (duration != NONE && state->is_timed)
		move_wall_time(segment, state, duration, place, name);
}

/* NONE unless it was recorded, and the view needs it. */
static uint32_t find_duration(const struct scope *scope)
{
	vec_each (event, &scope->recording->events) {
		uint32_t measure =
			scope->measure_of.at[vec_index(&scope->recording->events, event)];
		if (event_tool(event) == TOOL_EVENT_DURATION &&
		    scope->catalog->measures.at[measure].is_needed)
			return measure;
	}
	return NONE;
}

/* These are not counted by thread, so the rest holds what they counted in regions too. */
static void doubt_unsplit_events(const struct segment *segment, uint32_t duration)
{
	const struct catalog *catalog = segment->scope->catalog;
	vec_each (entry, &segment->bin->entries) {
		uint32_t measure = catalog_slot(catalog, entry->slot)->measure;
		if (measure != duration &&
		    (catalog->measures.at[measure].event.flags & (EVENT_TOOL | EVENT_UNCORE)))
			entry->tally.flags |= SAW_GAP;
	}
}

static void add_regions(const struct segment *segment)
{
	const struct parts *parts = segment->parts;
	const uint32_t duration = find_duration(segment->scope);
	/* A region has a part in each of its series, and all tell the same wall time. */
	uint32_t first_series = NONE;
	vec_each (index, &parts->changed)
		if (parts->states.at[*index].key.region < REGION_OF_SETTLED)
			first_series = MIN(first_series, parts->states.at[*index].key.series);
	if (first_series != NONE)
		doubt_unsplit_events(segment, duration);
	vec_each (index, &parts->changed) {
		const struct part_state *state = &parts->states.at[*index];
		if (state->key.region < REGION_OF_SETTLED)
			add_region(segment, state,
				   state->key.series == first_series ? duration : NONE);
	}
}

/* In a total, a segment from one mark to the next is one entry. */
static void add_entry_into_phase(const struct segment *segment)
{
	const struct catalog *catalog = segment->scope->catalog;
	const bool is_whole = segment->is_total &&
			      (segment->cut->kind == CUT_PHASE || segment->cut->ends_recording);
	vec_each (entry, &segment->bin->entries) {
		const struct place *place =
			catalog_place(catalog, catalog_slot(catalog, entry->slot)->place);
		if (place->id[KEY_REGION] == segment->phase)
			visits_add(&entry->visits,
				   &(struct visits){ .entries = 1,
						     .largest = is_whole ? entry->tally.count + 1
									 : 0 });
	}
}

void segment_split_by_region(const struct segment *segment)
{
	if (segment->parts->changed.count)
		add_regions(segment);
	pay_debts(segment);
	if (segment->begins_phase)
		add_entry_into_phase(segment);
}
