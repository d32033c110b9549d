#include "format/codec.h"

#include <endian.h>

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

/* Adds a column of @count values to those of @codec, which has room for it. */
static inline struct packed_column *get_description(struct codec *codec, struct cursor *in,
						    uint32_t count, bool is_wanted)
{
	size_t index = codec->columns.count++;
	struct packed_column *column = &codec->columns.at[index];
	uint8_t mode = cursor_byte(in);
	uint64_t distance = mode & COLUMN_HAS_REFERENCE ? cursor_varint(in) : 0;
	column->count = count;
	column->planes = mode & COLUMN_PLANES_MASK;
	column->is_level = mode & COLUMN_IS_LEVEL;
	column->rises = mode & COLUMN_RISES;
	column->is_wanted = is_wanted;
	column->distance = (uint32_t)distance;
	column->first = unzigzag(cursor_varint(in));
	column->bias = count > 1 ? unzigzag(cursor_varint(in)) : 0;
	if (column->planes > PLANES || distance > index || (column - distance)->count != count)
		in->failed = true;
	return column;
}

static bool get_descriptions(struct codec *codec, struct cursor *from,
			     const struct column_filter *filter, struct ticks *ticks)
{
	struct cursor in = *from; /* A copy can stay in registers. */
	codec->columns.count = 0;
	vec_reserve(&codec->columns, ticks->columns.count);
	for (int column = 0; column < TICK_COLUMNS; column++)
		get_description(codec, &in, ticks->count, true);
	vec_each (track, &ticks->tracks) {
		const bool *wanted =
			track->series < filter->first_flag.count
				? filter->flags.at + filter->first_flag.at[track->series]
				: NULL;
		if (track->count < ticks->count)
			get_description(codec, &in, track->count, true);
		bool rises = true;
		for (uint32_t i = 0; i < track->width; i++) {
			bool is_wanted = !wanted || wanted[i];
			rises &= get_description(codec, &in, track->count, is_wanted)->rises ||
				 !is_wanted;
		}
		track->rises = rises;
	}
	*from = in;
	return !in.failed;
}

/* Inlined for each usual number of planes, so that the loop over them disappears. */
static inline __attribute__((always_inline)) void add_up(const struct packed_column *column,
							 const uint8_t *const *planes,
							 int plane_count, const uint64_t *reference,
							 uint64_t *restrict values)
{
	const uint64_t bias = column->bias, keep = column->is_level ? 0 : UINT64_MAX;
	uint64_t own = column->first;
	for (size_t i = 0, steps = column->count - 1; i < steps; i++) {
		uint64_t residual = 0;
		for (int p = 0; p < plane_count; p++)
			residual |= (uint64_t)planes[p][i] << (8 * p);
		own = (own & keep) + (unzigzag(residual) + bias);
		values[i + 1] = own + reference[i + 1];
	}
	values[0] = column->first + reference[0];
}

/* The same for a column that is no level, with a prefix sum across each four steps. */
static inline __attribute__((always_inline)) void
add_up_by_fours(const struct packed_column *column, const uint8_t *const *planes, int plane_count,
		const uint64_t *reference, uint64_t *restrict values)
{
	const uint64_t bias = column->bias;
	const size_t steps = column->count - 1;
	u64x4 sums = (u64x4){ 0 } + column->first;
	size_t i = 0;
	for (; i + 4 <= steps; i += 4) {
		u64x4 residuals = { 0 };
		for (int p = 0; p < plane_count; p++) {
			uint32_t bytes;
			memcpy(&bytes, planes[p] + i, sizeof(bytes));
			residuals |=
				(((u64x4){ 0 } + le32toh(bytes)) >> (u64x4){ 0, 8, 16, 24 } & 0xff)
				<< (8 * p);
		}
		u64x4 own = (residuals >> 1 ^ (0 - (residuals & 1))) + bias;
		own += (u64x4){ 0, own[0], 0, own[2] };
		own += (u64x4){ 0, 0, own[1], own[1] };
		*(u64x4 *)(values + i + 1) = own + sums + *(const u64x4 *)(reference + i + 1);
		sums += own[3];
	}
	for (uint64_t own = sums[0]; i < steps; i++) {
		uint64_t residual = 0;
		for (int p = 0; p < plane_count; p++)
			residual |= (uint64_t)planes[p][i] << (8 * p);
		own += unzigzag(residual) + bias;
		values[i + 1] = own + reference[i + 1];
	}
	values[0] = column->first + reference[0];
}

VECTORIZED static void unpack(const struct packed_column *column, const uint8_t *const *planes,
			      const uint64_t *reference, uint64_t *restrict values)
{
	if (column->is_level || column->planes > 3)
		add_up(column, planes, column->planes, reference, values);
	else if (column->planes == 0)
		add_up_by_fours(column, planes, 0, reference, values);
	else if (column->planes == 1)
		add_up_by_fours(column, planes, 1, reference, values);
	else if (column->planes == 2)
		add_up_by_fours(column, planes, 2, reference, values);
	else
		add_up_by_fours(column, planes, 3, reference, values);
}

static bool find_planes(const struct codec *codec, struct cursor *in, const uint8_t **planes)
{
	size_t residuals[PLANES + 1] = { 0 }; /* By how many planes they have. */
	/* Backwards, so that a wanted column's reference is wanted, and its reference too. */
	for (size_t left = codec->columns.count; left > 0; left--) {
		struct packed_column *column = &codec->columns.at[left - 1];
		residuals[column->planes] += column->count - 1;
		(column - column->distance)->is_wanted |= column->is_wanted;
	}
	for (int p = PLANES; p > 1; p--)
		residuals[p - 1] += residuals[p];
	for (int p = 0; p < PLANES; p++)
		planes[p] = cursor_take(in, residuals[p + 1]);
	return !in->failed;
}

static void unpack_all(const struct codec *codec, const uint8_t **planes, struct ticks *ticks)
{
	static uint64_t zeros[LIMIT_BLOCK_TICKS]; /* Not const, so that it takes no room on disk. */
	uint64_t *room = ticks->storage.at;
	const uint64_t **values = ticks->columns.at;
	for (size_t i = 0, count = codec->columns.count; i < count; i++) {
		const struct packed_column *column = &codec->columns.at[i];
		const uint64_t *reference = column->distance ? values[i - column->distance] : zeros;
		values[i] = column->is_wanted ? reference : NULL;
		/* A column that only repeats its reference shares its memory. */
		if (column->is_wanted && (column->planes || column->first || column->bias)) {
			unpack(column, planes, reference, room);
			values[i] = room;
			room += column->count;
		}
		for (int p = 0; p < column->planes; p++)
			planes[p] += column->count - 1;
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
			   const struct column_filter *filter, struct ticks *ticks)
{
	const uint8_t *planes[PLANES];
	TRY(get_tracks(&in, recording, ticks));
	ticks_reserve(ticks);
	if (!get_descriptions(codec, &in, filter, ticks) || !find_planes(codec, &in, planes))
		return malformed();
	unpack_all(codec, planes, ticks);
	ticks_link(ticks);
	return ticks_are_in_order(ticks) ? NULL : malformed();
}
