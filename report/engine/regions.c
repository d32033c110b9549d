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

static struct bin_entry *entry_at(const struct segment *segment, struct place place, int32_t region,
				  uint32_t measure)
{
	struct catalog *catalog = segment->scope->catalog;
	place.id[KEY_REGION] = region;
	return bin_entry(segment->bin,
			 catalog_add_slot(catalog, catalog_add_place(catalog, &place), measure));
}

static void take_out(struct tally *rest, const struct tally *region)
{
	/* The two were read at different moments, or estimated apart. */
	if (rest->count < region->count)
		rest->flags |= (rest->flags | region->flags) & SAW_SCALING ? SAW_SCALING : SAW_LAG;
	rest->flags |= region->flags & SAW_SCALING;
	rest->flags |= region->flags & (SAW_NO_ESTIMATE | SAW_LOST_STEP) ? SAW_LOST_STEP : 0;
	rest->count -= MIN(rest->count, region->count);
	rest->val -= MIN(rest->val, region->val);
	rest->ena -= MIN(rest->ena, region->ena);
	rest->run -= MIN(rest->run, region->run);
}

/* True if the rest of what the thread counted of @event has no row of its own. */
static bool is_in_remainder(const struct segment *segment, const struct part_state *state,
			    const struct event *event)
{
	const struct moment *end = &segment->cut->end;
	return segment->scope->by_thread && !view_filters_threads(segment->scope->view) &&
	       (event->flags & EVENT_NO_THREAD_READS) &&
	       !lineage_is_childless(segment->lineage,
				     segment->lineage->kin.at[state->key.thread].root,
				     end->time_ns + end->sweep_ns);
}

static void add_scatter(const struct segment *segment, struct bin_entry *entry,
			const struct part_state *state, uint32_t member, const struct tally *tally)
{
	const struct series *series = &segment->scope->recording->series.at[state->key.series];
	if (segment->stepper)
		scatter_add_cell(bin_scatter(segment->bin, entry), parts_variation(state, member),
				 tally, scope_group(segment->scope, series));
}

static void add_region(const struct segment *segment, const struct part_state *state)
{
	const struct scope *scope = segment->scope;
	const struct parts *parts = segment->parts;
	const struct series *series = &scope->recording->series.at[state->key.series];
	struct place place = scope->place;
	if (scope->by_thread && !lineage_set_keys(segment->lineage, state->key.thread, &place))
		return;
	int32_t name = region_name(segment, state->key.region);
	for (uint32_t member = 0; member < series->member_count; member++) {
		uint32_t measure = scope_measure(scope, series, member);
		if (measure == NONE)
			continue;
		uint64_t run = parts_delta(parts, state, COLUMN_RUN);
		/* Time on another core type is not multiplexing. */
		bool is_core_type = scope_event(scope, series, member)->flags & EVENT_CORE_TYPE;
		struct tally tally =
			tally_of_cell(parts_delta(parts, state, COLUMN_VAL + member),
				      is_core_type ? run : parts_delta(parts, state, COLUMN_ENA),
				      run, !scope->view->no_scale);
		tally.flags |= state->lost_step ? SAW_LOST_STEP : 0;
		struct place whole = place;
		if (is_in_remainder(segment, state, scope_event(scope, series, member))) {
			whole = scope->place;
			lineage_set_keys(segment->lineage, NONE, &whole);
		}
		struct bin_entry *rest = entry_at(segment, whole, segment->phase, measure);
		take_out(&rest->tally, &tally);
		add_scatter(segment, rest, state, member, &tally);
		struct bin_entry *entry = entry_at(segment, place, name, measure);
		tally_add(&entry->tally, &tally);
		add_scatter(segment, entry, state, member, &tally);
		entry->entries += parts_delta(parts, state, series_width(series));
	}
}

void segment_split_by_region(const struct segment *segment)
{
	vec_each (index, &segment->parts->changed)
		if (segment->parts->states.at[*index].key.region < REGION_OF_SETTLED)
			add_region(segment, &segment->parts->states.at[*index]);
}
