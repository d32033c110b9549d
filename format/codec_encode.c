#include "format/codec.h"

enum { STEPS_TRIED = 15, TWIN_SLOTS = 4096 };

struct prediction {
	uint32_t distance, cost;
	uint64_t bias;
};

static uint64_t step_at(const struct packed_column *column, const uint64_t *reference, size_t i)
{
	if (column_is_level(column))
		return column->values[i];
	uint64_t step = column->values[i] - column->values[i - 1];
	return reference ? step - (reference[i] - reference[i - 1]) : step;
}

static const uint64_t *reference_of(const struct packed_column *column, uint32_t distance)
{
	return distance ? (column - distance)->values : NULL;
}

/* Judges a reference by a few steps: their median is the bias, and the bits left are the cost. */
static struct prediction try_reference(const struct packed_column *column, uint32_t distance)
{
	const uint64_t *reference = reference_of(column, distance);
	size_t steps = column->count - 1, count = MIN(steps, STEPS_TRIED);
	if (!count)
		return (struct prediction){ .distance = distance };
	int64_t sorted[STEPS_TRIED];
	for (size_t i = 0; i < count; i++) {
		int64_t step = (int64_t)step_at(column, reference, 1 + i * (steps / count));
		size_t place = i;
		for (; place > 0 && sorted[place - 1] > step; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = step;
	}
	struct prediction prediction = { .distance = distance,
					 .bias = (uint64_t)sorted[count / 2] };
	for (size_t i = 0; i < count; i++) {
		uint64_t left = zigzag((uint64_t)sorted[i] - prediction.bias);
		prediction.cost += left ? 64 - (uint32_t)__builtin_clzll(left) : 0;
	}
	return prediction;
}

/* An earlier column with the same ends is most likely a copy: a group's times, a repeated event. */
static uint32_t find_twin(struct codec *codec, uint32_t index, uint32_t *slots)
{
	const struct packed_column *column = &codec->columns.at[index];
	uint64_t first = column->values[0], last = column->values[column->count - 1];
	uint32_t *slot =
		&slots[((first ^ last << 1) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % TWIN_SLOTS];
	const struct packed_column *twin = &codec->columns.at[*slot];
	*slot = index;
	bool same = twin < column && twin->count == column->count && first != last &&
		    memcmp(twin->values, column->values, column->count * sizeof(first)) == 0;
	return same ? (uint32_t)(column - twin) : 0;
}

/* @candidates are distances back; those that lead nowhere useful are passed over. */
static void choose_reference(struct codec *codec, uint32_t index, const uint32_t *candidates,
			     size_t count, uint32_t *twin_slots)
{
	struct packed_column *column = &codec->columns.at[index];
	struct prediction best = { .distance = find_twin(codec, index, twin_slots) };
	if (!best.distance)
		best = try_reference(column, 0);
	for (size_t i = 0; i < count && best.cost > 0; i++) {
		if (candidates[i] > index || (column - candidates[i])->count != column->count)
			continue;
		struct prediction other = try_reference(column, candidates[i]);
		if (other.cost < best.cost)
			best = other;
	}
	column->distance = best.distance;
	column->bias = best.bias;
}

static void choose_references(struct codec *codec, const struct ticks *ticks)
{
	uint32_t twin_slots[TWIN_SLOTS] = { 0 };
	uint32_t index = 0, previous_start = 0;
	codec->columns.at[TICK_SWEEP].mode = COLUMN_IS_LEVEL;
	for (; index < TICK_COLUMNS; index++)
		codec->columns.at[index].bias = try_reference(&codec->columns.at[index], 0).bias;
	vec_each (track, &ticks->tracks) {
		if (track->ticks)
			choose_reference(codec, index++, NULL, 0, twin_slots);
		uint32_t start = index;
		for (uint32_t column = 0; column < track->width; column++, index++) {
			const uint32_t like_previous_track = start - previous_start;
			const uint32_t own_run = column > COLUMN_RUN ? column - COLUMN_RUN : 1;
			const uint32_t candidates[] = { 1, own_run, like_previous_track,
							index - TICK_TIME };
			choose_reference(codec, index, candidates, ARRAY_SIZE(candidates),
					 twin_slots);
		}
		previous_start = start;
	}
}

VECTORIZED static void put_planes(struct codec *codec, struct packed_column *column)
{
	const struct packed_column own = *column;
	const uint64_t *reference = reference_of(column, column->distance);
	size_t count = column->count - 1;
	vec_reserve(&codec->residuals, count);
	uint64_t *restrict residuals = codec->residuals.at, all_bits = 0;
	for (size_t i = 0; i < count; i++) {
		residuals[i] = zigzag(step_at(&own, reference, i + 1) - own.bias);
		all_bits |= residuals[i];
	}
	for (; all_bits; all_bits >>= 8, column->mode++) {
		struct buffer *plane = &codec->sections[1 + column_planes(column)];
		uint8_t *restrict bytes = buffer_room(plane, count);
		const int shift = 8 * column_planes(column);
		for (size_t i = 0; i < count; i++)
			bytes[i] = (uint8_t)(residuals[i] >> shift);
		plane->count += count;
	}
}

static void put_description(struct buffer *out, const struct packed_column *column)
{
	const uint64_t *reference = reference_of(column, column->distance);
	buffer_byte(out,
		    (uint8_t)(column->mode | (reference ? COLUMN_HAS_REFERENCE : 0) |
			      (column_falls(column->values, column->count) ? 0 : COLUMN_RISES)));
	if (reference)
		buffer_varint(out, column->distance);
	buffer_varint(out, zigzag(column->values[0] - (reference ? reference[0] : 0)));
	if (column->count > 1)
		buffer_varint(out, zigzag(column->bias));
}

static void list_columns(struct codec *codec, const struct ticks *ticks)
{
	codec->columns.count = 0;
	for (int column = 0; column < TICK_COLUMNS; column++)
		vec_push(&codec->columns, { ticks->column[column], ticks->count });
	vec_each (track, &ticks->tracks) {
		if (track->ticks)
			vec_push(&codec->columns, { track->ticks, track->count });
		for (uint32_t column = 0; column < track->width; column++)
			vec_push(&codec->columns, { track->columns[column], track->count });
	}
}

void codec_encode(struct codec *codec, const struct ticks *ticks)
{
	for (size_t i = 0; i < ARRAY_SIZE(codec->sections); i++)
		codec->sections[i].count = 0;
	struct buffer *layout = &codec->sections[0];
	buffer_varint(layout, ticks->count);
	buffer_varint(layout, ticks->tracks.count);
	uint32_t next_series = 0;
	vec_each (track, &ticks->tracks) {
		buffer_varint(layout, track->series - next_series);
		buffer_varint(layout, ticks->count - track->count);
		next_series = track->series + 1;
	}
	list_columns(codec, ticks);
	choose_references(codec, ticks);
	vec_each (column, &codec->columns) {
		put_planes(codec, column);
		put_description(layout, column);
	}
}

void codec_clear(struct codec *codec)
{
	vec_free(&codec->columns);
	vec_free(&codec->residuals);
	vec_free(&codec->kept);
	for (size_t i = 0; i < ARRAY_SIZE(codec->sections); i++)
		buffer_clear(&codec->sections[i]);
}
