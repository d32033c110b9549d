#include "report/engine/parts.h"

struct part_steps {
	uint64_t start_ns, last_step_ns;
	uint32_t count;
	struct stepped_member {
		struct deltas open_step;
		struct variation variation;
	} members[];
};

static uint32_t width_of(const struct parts *parts, const struct part_state *state)
{
	return series_width(&parts->scope->recording->series.at[state->key.series]) +
	       PART_OWN_COLUMNS;
}

static uint32_t add_state(struct parts *parts, struct part_key key)
{
	uint32_t index = intern_add(&parts->keys, &key, sizeof(key));
	if (index == parts->states.count) {
		struct part_state *state =
			vec_push(&parts->states, { .key = key, .values = parts->values.count });
		vec_resize(&parts->values, state->values + 3 * (size_t)width_of(parts, state));
	}
	return index;
}

/* Returns where its values go. */
static uint64_t *queue_read(struct parts *parts, struct part_key key, uint64_t time_ns)
{
	uint32_t state = add_state(parts, key);
	uint64_t *values =
		xcalloc(2 * (size_t)width_of(parts, &parts->states.at[state]), sizeof(*values));
	vec_push(&parts->waiting, { time_ns, parts->arrivals++, state, values });
	parts->needs_sorting = true;
	return values;
}

void parts_receive_tree(struct parts *parts, const struct track *track, uint32_t read,
			uint64_t time_ns)
{
	uint32_t root = parts->scope->recording->series.at[track->series].thread;
	uint64_t *values =
		queue_read(parts, (struct part_key){ track->series, root, NONE }, time_ns);
	for (uint32_t column = 0; column < track->width; column++)
		if (scope_wants(parts->scope, track->series, column))
			values[column] = track->columns[column][read];
}

void parts_receive(struct parts *parts)
{
	const struct recording *recording = parts->scope->recording;
	vec_each (part, &parts->scope->source->parts) {
		bool is_wanted = part->kind == PART_REGION ? parts->scope->by_region
							   : parts->scope->by_thread;
		if (!is_wanted)
			continue;
		struct part_key key = { part->series,
					recording_find_thread(recording, part->thread), NONE };
		if (part->kind == PART_REGION)
			key.region = intern_find(&recording->region_ids, &part->region,
						 sizeof(part->region));
		else if (part->kind == PART_SETTLED)
			key.region = REGION_OF_SETTLED;
		uint64_t *values = queue_read(parts, key, part->time_ns);
		memcpy(values, part->values, part->value_count * sizeof(*values));
		values[part->value_count + PART_ENTRIES] = part->entries;
		values[part->value_count + PART_WALL] = part->wall_ns;
		if (!part->largest_count)
			continue;
		const uint32_t members = part->largest_count - 1;
		uint64_t *largest = values + part->value_count + PART_OWN_COLUMNS;
		memcpy(largest + COLUMN_VAL, part->largest, members * sizeof(*largest));
		largest[part->value_count + PART_WALL] = part->largest[members];
		parts->states.at[add_state(parts, key)].is_timed = true;
	}
}

/* Adds what a part has counted between its @last values and @read. */
static void add_to_step(const struct parts *parts, struct part_state *state, const uint64_t *last,
			const struct waiting_read *read)
{
	const struct recording *recording = parts->scope->recording;
	const struct series *series = &recording->series.at[state->key.series];
	if (!scope_may_multiplex(parts->scope, series))
		return;
	if (!state->steps) {
		state->steps =
			xcalloc(1, sizeof(struct part_steps) +
					   series->member_count * sizeof(struct stepped_member));
		state->steps->count = series->member_count;
		state->steps->start_ns = state->steps->last_step_ns = read->time_ns;
	}
	struct part_steps *steps = state->steps;
	bool ends_step = margin_step_is_due(steps->start_ns, steps->last_step_ns, read->time_ns);
	uint64_t run = read->values[COLUMN_RUN] - last[COLUMN_RUN];
	uint64_t tick = read->time_ns / (recording->run.interval_ns ?: TIME_NEVER);
	for (uint32_t member = 0; member < series->member_count; member++) {
		struct stepped_member *own = &steps->members[member];
		own->open_step.val += read->values[COLUMN_VAL + member] - last[COLUMN_VAL + member];
		own->open_step.run += run;
		if (!ends_step)
			continue;
		variation_add_step(&own->variation, own->open_step, tick,
				   1 + (uint64_t)read->state);
		own->open_step = (struct deltas){ 0 };
	}
	if (ends_step)
		steps->last_step_ns = read->time_ns;
}

static void drop_steps(struct part_state *state)
{
	for (uint32_t member = 0; state->steps && member < state->steps->count; member++)
		variation_clear(&state->steps->members[member].variation);
	free(TAKE(state->steps));
}

static void take_read(struct parts *parts, const struct waiting_read *read)
{
	const struct recording *recording = parts->scope->recording;
	struct part_state *state = &parts->states.at[read->state];
	uint32_t width = width_of(parts, state);
	uint64_t *last = parts->values.at + state->values, *base = last + width,
		 *largest = base + width;

	/* Without the earlier files of a set, an old thread has no point to start from. */
	bool is_lost = !state->has_reads &&
		       recording->threads.at[state->key.thread].birth_ns < recording->start_ns;
	for (uint32_t column = COLUMN_RUN; column < width; column++)
		is_lost |= read->values[column] < last[column];
	if (parts->has_margins && !is_lost)
		add_to_step(parts, state, last, read);
	for (uint32_t column = 0; column < width; column++) {
		base[column] += is_lost ? read->values[column] - last[column] : 0;
		last[column] = read->values[column];
		largest[column] = MAX(largest[column], read->values[width + column]);
	}
	state->lost_step |= is_lost;
	state->has_reads = true;
	if (!state->is_changed)
		vec_push(&parts->changed, read->state);
	state->is_changed = true;
}

static int compare_reads(const void *first, const void *second)
{
	const struct waiting_read *a = first, *b = second;
	return ORDER(a->time_ns, b->time_ns) ?: ORDER(a->order, b->order);
}

void parts_advance(struct parts *parts, uint64_t time_ns)
{
	if (parts->needs_sorting) {
		parts->waiting.count -= parts->taken;
		memmove(parts->waiting.at, parts->waiting.at + parts->taken,
			parts->waiting.count * sizeof(*parts->waiting.at));
		parts->taken = 0;
		vec_sort(&parts->waiting, compare_reads);
		parts->needs_sorting = false;
	}
	for (; parts->taken < parts->waiting.count; parts->taken++) {
		struct waiting_read *read = &parts->waiting.at[parts->taken];
		if (read->time_ns > time_ns)
			break;
		take_read(parts, read);
		free(read->values);
	}
}

void parts_cut(struct parts *parts)
{
	vec_each (index, &parts->changed) {
		struct part_state *state = &parts->states.at[*index];
		uint64_t *last = parts->values.at + state->values;
		const size_t width = width_of(parts, state);
		memcpy(last + width, last, width * sizeof(*last));
		memset(last + 2 * width, 0, width * sizeof(*last));
		state->is_changed = state->lost_step = false;
		drop_steps(state);
	}
	parts->changed.count = 0;
}

const struct part_state *parts_find(const struct parts *parts, struct part_key key)
{
	uint32_t index = intern_find(&parts->keys, &key, sizeof(key));
	return index != NONE && parts->states.at[index].has_reads ? &parts->states.at[index] : NULL;
}

void parts_set(struct parts *parts, struct part_key key, uint32_t column, uint64_t value)
{
	uint32_t index = add_state(parts, key);
	struct part_state *state = &parts->states.at[index];
	uint64_t *last = parts->values.at + state->values;
	last[column] = last[width_of(parts, state) + column] = value;
	state->has_reads = true;
}

uint64_t parts_delta(const struct parts *parts, const struct part_state *state, uint32_t column)
{
	if (!state)
		return 0;
	const uint64_t *last = parts->values.at + state->values;
	return last[column] - last[width_of(parts, state) + column];
}

uint64_t parts_total(const struct parts *parts, const struct part_state *state, uint32_t column)
{
	return state ? parts->values.at[state->values + column] : 0;
}

uint64_t parts_largest(const struct parts *parts, const struct part_state *state, uint32_t column)
{
	return parts->values.at[state->values + 2 * (size_t)width_of(parts, state) + column];
}

const struct variation *parts_variation(const struct part_state *state, uint32_t member)
{
	return state && state->steps ? &state->steps->members[member].variation : NULL;
}

void parts_clear(struct parts *parts)
{
	vec_each (state, &parts->states)
		drop_steps(state);
	for (size_t i = parts->taken; i < parts->waiting.count; i++)
		free(parts->waiting.at[i].values);
	intern_clear(&parts->keys);
	vec_free(&parts->states);
	vec_free(&parts->values);
	vec_free(&parts->changed);
	vec_free(&parts->waiting);
}
