#include "format/codec.h"

#include "common/bounds.h"
#include "format/definitions.h"

static struct error *malformed(void)
{
	return error_new(ERROR_CORRUPT, "a block of ticks is malformed");
}

static struct error *get_tracks(struct cursor *in, const struct recording *recording,
				struct ticks *ticks)
{
	uint64_t count = cursor_varint(in), track_count = cursor_varint(in);
	if (count > LIMIT_BLOCK_TICKS)
		return error_over_limit("ticks in a block", LIMIT_BLOCK_TICKS);
	if (!count || track_count > recording->series.count)
		return malformed();
	ticks->count = (uint32_t)count;
	ticks->tracks.count = 0;
	for (uint64_t i = 0, series = 0; i < track_count; i++, series++) {
		uint64_t gap = cursor_varint(in), absent = cursor_varint(in);
		if (in->failed || gap >= recording->series.count - series || absent >= count)
			return malformed();
		series += gap;
		vec_push(&ticks->tracks, { .series = (uint32_t)series,
					   .width = series_width(&recording->series.at[series]),
					   .count = (uint32_t)(count - absent) });
	}
	if (ticks_size(ticks) > LIMIT_BLOCK_VALUES)
		return error_over_limit("values in a block", LIMIT_BLOCK_VALUES);
	return NULL;
}

static bool get_description(struct cursor *in, struct packed_column *column, size_t index)
{
	const uint8_t *mode = cursor_take(in, 1);
	if (!mode)
		return false;
	uint64_t distance = *mode & COLUMN_HAS_REFERENCE ? cursor_varint(in) : 0;
	column->planes = *mode & COLUMN_PLANES_MASK;
	column->is_level = *mode & COLUMN_IS_LEVEL;
	column->rises = *mode & COLUMN_RISES;
	column->distance = (uint32_t)distance;
	column->first = unzigzag(cursor_varint(in));
	column->bias = column->count > 1 ? unzigzag(cursor_varint(in)) : 0;
	return !in->failed && column->planes <= PLANES && distance <= index &&
	       (column - distance)->count == column->count;
}

/* Inlined for each small number of planes, so that the loop over them disappears. */
static inline __attribute__((always_inline)) void
gather(uint64_t *restrict out, const uint8_t *const *plane, int planes, size_t count, uint64_t bias)
{
	const uint8_t *restrict low = plane[0], *restrict middle = plane[1];
	const uint8_t *restrict high = plane[2];
	for (size_t i = 0; i < count; i++) {
		uint32_t residual = low[i];
		residual |= planes > 1 ? (uint32_t)middle[i] << 8 : 0;
		residual |= planes > 2 ? (uint32_t)high[i] << 16 : 0;
		out[i] = (uint64_t)(int64_t)(int32_t)(residual >> 1 ^ (0 - (residual & 1))) + bias;
	}
}

static void gather_wide(uint64_t *out, const uint8_t *const *plane, int planes, size_t count,
			uint64_t bias)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t residual = 0;
		for (int p = 0; p < planes; p++)
			residual |= (uint64_t)plane[p][i] << (8 * p);
		out[i] = unzigzag(residual) + bias;
	}
}

VECTORIZED static void unpack(const struct packed_column *column, const uint8_t *const *plane)
{
	uint64_t *restrict values = column->values;
	const uint64_t bias = column->bias;
	const size_t count = column->count;
	const uint64_t *restrict reference =
		column->distance ? (column - column->distance)->values : NULL;
	uint64_t sum = values[0] = column->first;

	if (column->planes == 0 && reference && !column->is_level) {
		for (size_t i = 0; i < count; i++, sum += bias)
			values[i] = sum + reference[i];
		return;
	}
	if (column->planes == 0) {
		for (size_t i = 1; i < count; i++)
			values[i] = bias;
	} else if (column->planes == 1) {
		gather(values + 1, plane, 1, count - 1, bias);
	} else if (column->planes == 2) {
		gather(values + 1, plane, 2, count - 1, bias);
	} else if (column->planes == 3) {
		gather(values + 1, plane, 3, count - 1, bias);
	} else {
		gather_wide(values + 1, plane, column->planes, count - 1, bias);
	}
	if (!column->is_level)
		for (size_t i = 1; i < count; i++)
			values[i] = sum += values[i];
	for (size_t i = 0; reference && i < count; i++)
		values[i] += reference[i];
}

static void note_rising_tracks(const struct codec *codec, struct ticks *ticks)
{
	const struct packed_column *column = codec->columns.at + TICK_COLUMNS;
	vec_each (track, &ticks->tracks) {
		column += track->ticks != NULL;
		track->rises = true;
		for (uint32_t i = 0; i < track->width; i++, column++)
			track->rises &= column->rises || !column->is_wanted;
	}
}

static bool ticks_are_in_order(const struct ticks *ticks)
{
	vec_each (track, &ticks->tracks)
		for (uint32_t i = 0; track->ticks && i < track->count; i++)
			if (track->ticks[i] >= ticks->count ||
			    (i && track->ticks[i] <= track->ticks[i - 1]))
				return false;
	return !column_falls(ticks->column[TICK_TIME], ticks->count);
}

struct error *codec_decode(struct codec *codec, struct cursor in, const struct recording *recording,
			   struct column_filter filter, struct ticks *ticks)
{
	TRY(get_tracks(&in, recording, ticks));
	ticks_allocate(ticks);
	codec_list_columns(codec, ticks, filter);

	size_t plane_size[PLANES] = { 0 };
	vec_each (column, &codec->columns) {
		if (!get_description(&in, column, vec_index(&codec->columns, column)))
			return malformed();
		for (int p = 0; p < column->planes; p++)
			plane_size[p] += column->count - 1;
	}
	const uint8_t *plane[PLANES];
	for (int p = 0; p < PLANES; p++)
		plane[p] = cursor_take(&in, plane_size[p]);
	if (in.failed)
		return malformed();

	for (size_t i = codec->columns.count; i-- > 0;) {
		struct packed_column *column = &codec->columns.at[i];
		(column - column->distance)->is_wanted |= column->is_wanted;
	}
	vec_each (column, &codec->columns) {
		if (column->is_wanted)
			unpack(column, plane);
		for (int p = 0; p < column->planes; p++)
			plane[p] += column->count - 1;
	}
	note_rising_tracks(codec, ticks);
	return ticks_are_in_order(ticks) ? NULL : malformed();
}
