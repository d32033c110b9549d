#include "format/codec.h"

#include <endian.h>

#include "common/bounds.h"
#include "format/definitions.h"
#include "format/thinning.h"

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

enum { DESCRIPTION_MOST_BYTES = 1 + 3 * VARINT_MOST_BYTES };

/* Describes @column, which has @count values, and returns where the next description begins. */
static inline const uint8_t *take_description(const uint8_t *at, struct packed_column *column,
					      uint32_t count)
{
	const uint8_t mode = *at++;
	const uint64_t distance = mode & COLUMN_HAS_REFERENCE ? varint_take(&at) : 0;
	column->count = count;
	column->mode = mode;
	column->distance = (uint32_t)MIN(distance, UINT32_MAX);
	column->first = unzigzag(varint_take(&at));
	column->bias = count > 1 ? unzigzag(varint_take(&at)) : 0;
	return at;
}

/* Describes @width columns of @count values. */
static inline void get_columns(struct cursor *in, struct packed_column *column, uint32_t width,
			       uint32_t count)
{
	const struct packed_column *end = column + width;
	if (cursor_left(in) >= (size_t)width * DESCRIPTION_MOST_BYTES) {
		const uint8_t *at = in->data + in->pos;
		for (; column < end; column++)
			at = take_description(at, column, count);
		in->pos = (size_t)(at - in->data);
		return;
	}
	for (; column < end; column++) {
		uint8_t padded[DESCRIPTION_MOST_BYTES] = { 0 };
		memcpy(padded, in->data + in->pos, MIN(cursor_left(in), sizeof(padded)));
		cursor_take(in, (size_t)(take_description(padded, column, count) - padded));
	}
}

static void get_descriptions(struct codec *codec, struct cursor *in,
			     const struct column_filter *filter, struct ticks *ticks)
{
	vec_reserve(&codec->columns, ticks->columns.count);
	codec->columns.count = ticks->columns.count;
	struct packed_column *next = codec->columns.at;
	get_columns(in, next, TICK_COLUMNS, ticks->count);
	for (int column = 0; column < TICK_COLUMNS; column++)
		next++->is_wanted = true;
	vec_each (track, &ticks->tracks) {
		const bool *wanted =
			track->series < filter->first_flag.count
				? filter->flags.at + filter->first_flag.at[track->series]
				: NULL;
		const uint32_t width = track->width, lists_ticks = track->count < ticks->count;
		get_columns(in, next, lists_ticks + width, track->count);
		if (lists_ticks)
			next++->is_wanted = true;
		uint8_t all_modes = COLUMN_RISES;
		for (uint32_t i = 0; i < width; i++, next++) {
			next->is_wanted = !wanted || wanted[i];
			if (next->is_wanted)
				all_modes &= next->mode;
		}
		track->rises = all_modes & COLUMN_RISES;
	}
}

/* Inlined for each usual number of planes, so that the loop over them disappears. */
static inline __attribute__((always_inline)) void add_up(const struct packed_column *column,
							 const uint8_t *const *planes,
							 int plane_count, const uint64_t *reference,
							 uint64_t *restrict values)
{
	const uint64_t bias = column->bias, keep = column_is_level(column) ? 0 : UINT64_MAX;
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
	if (column_is_level(column) || column_planes(column) > 3)
		add_up(column, planes, column_planes(column), reference, values);
	else if (column_planes(column) == 0)
		add_up_by_fours(column, planes, 0, reference, values);
	else if (column_planes(column) == 1)
		add_up_by_fours(column, planes, 1, reference, values);
	else if (column_planes(column) == 2)
		add_up_by_fours(column, planes, 2, reference, values);
	else
		add_up_by_fours(column, planes, 3, reference, values);
}

/* How far the columns have been unpacked. */
struct unpacking {
	const uint8_t *planes[PLANES];
	uint64_t *room;
	size_t next;
	bool can_sum;		/* As thinning_can_sum() says of every track's columns. */
	uint32_t thinned_count; /* Columns of this length are thinned; 0 for none. */
};

/* False if the descriptions make no sense. */
static bool find_planes(const struct codec *codec, struct cursor *in, struct unpacking *progress)
{
	size_t residuals[PLANES + 1] = { 0 }; /* By how many planes they have. */
	bool can_sum = true;
	/* Backwards, so that a wanted column's reference is wanted, and its reference too. */
	for (size_t index = codec->columns.count; index-- > 0;) {
		const struct packed_column *column = &codec->columns.at[index];
		if (column->distance > index || column_planes(column) > PLANES)
			return false;
		struct packed_column *reference = &codec->columns.at[index - column->distance];
		if (reference->count != column->count)
			return false;
		reference->is_wanted |= column->is_wanted;
		residuals[column_planes(column)] += column->count - 1;
		can_sum &= thinning_can_sum(column) || index < TICK_COLUMNS;
	}
	progress->can_sum = can_sum;
	for (int p = PLANES; p > 1; p--)
		residuals[p - 1] += residuals[p];
	for (int p = 0; p < PLANES; p++)
		progress->planes[p] = cursor_take(in, residuals[p + 1]);
	return !in->failed;
}

static void unpack_until(const struct codec *codec, struct unpacking *progress, size_t end,
			 const uint64_t **values)
{
	static uint64_t zeros[LIMIT_BLOCK_TICKS]; /* Not const, so that it takes no room on disk. */
	uint64_t *room = progress->room;
	for (size_t i = progress->next; i < end; i++) {
		const struct packed_column *column = &codec->columns.at[i];
		const uint64_t *reference = column->distance ? values[i - column->distance] : zeros;
		values[i] = column->is_wanted ? reference : NULL;
		/* A column that only repeats its reference shares its memory. */
		if (column->is_wanted && (column_planes(column) || column->first || column->bias)) {
			const bool is_thinned = column->count == progress->thinned_count;
			if (is_thinned)
				thinning_unpack(codec, column, progress->planes, reference, room);
			else
				unpack(column, progress->planes, reference, room);
			values[i] = room;
			room += is_thinned ? codec->kept.count : column->count;
		}
		const size_t residuals = column->count - 1;
		for (int p = 0, planes = column_planes(column); p < planes; p++)
			progress->planes[p] += residuals;
	}
	progress->room = room;
	progress->next = end;
}

/* A fall between two kept ticks would go unseen. */
static bool all_rise(const struct ticks *ticks)
{
	vec_each (track, &ticks->tracks)
		if (!track->rises)
			return false;
	return true;
}

/* They were unpacked whole, for their times. */
static void thin_tick_columns(const struct codec *codec, struct unpacking *progress,
			      const uint64_t **values)
{
	for (int column = 0; column < TICK_COLUMNS; column++) {
		const uint64_t *all = values[column];
		values[column] = progress->room;
		vec_each (tick, &codec->kept)
			*progress->room++ = all[*tick];
	}
}

static bool reads_are_in_order(const struct ticks *ticks)
{
	vec_each (track, &ticks->tracks)
		for (uint32_t i = 0; track->ticks && i < track->count; i++)
			if (track->ticks[i] >= ticks->count ||
			    (i && track->ticks[i] <= track->ticks[i - 1]))
				return false;
	return true;
}

struct error *codec_decode(struct codec *codec, struct cursor in, const struct recording *recording,
			   const struct column_filter *filter, struct ticks *ticks)
{
	struct unpacking progress = { 0 };
	TRY(get_tracks(&in, recording, ticks));
	ticks_reserve(ticks);
	get_descriptions(codec, &in, filter, ticks);
	if (!find_planes(codec, &in, &progress))
		return malformed();
	const uint64_t **values = ticks->columns.at;
	progress.room = ticks->storage.at;
	unpack_until(codec, &progress, TICK_COLUMNS, values);
	if (column_falls(values[TICK_TIME], ticks->count))
		return malformed();
	if (filter->has_grid && progress.can_sum &&
	    thinning_plan(codec, &filter->grid, values[TICK_TIME], ticks->count) &&
	    all_rise(ticks)) {
		progress.thinned_count = ticks->count;
		thin_tick_columns(codec, &progress, values);
	}
	unpack_until(codec, &progress, codec->columns.count, values);
	ticks_link(ticks);
	if (!reads_are_in_order(ticks))
		return malformed();
	if (progress.thinned_count)
		thinning_renumber(codec, ticks);
	return NULL;
}
