#include "format/thinning.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { PIECE = 16 };
typedef uint8_t u8x16 __attribute__((vector_size(PIECE), aligned(1)));
typedef uint64_t u64x2 __attribute__((vector_size(PIECE)));

bool thinning_plan(struct codec *codec, const struct time_grid *grid, const uint64_t *times,
		   uint32_t count)
{
	enum { FEWEST_TICKS_PER_KEPT = 2 };
	u32_vec *kept = &codec->kept;
	kept->count = 0;
	vec_push(kept, 0);
	for (uint32_t tick = 1; tick + 1 < count; tick++) {
		const uint64_t from = grid_reach(grid, times[tick - 1], times[tick]);
		const uint64_t edge = grid_edge_after(grid, from);
		/* Of ticks at one time, the last counts. */
		if ((edge > from && edge <= grid_reach(grid, times[tick], times[tick + 1])) ||
		    times[tick] == times[kept->at[kept->count - 1]])
			vec_push(kept, tick);
	}
	vec_push(kept, count - 1);
	return kept->count * FEWEST_TICKS_PER_KEPT <= count;
}

/* Of each half. */
static inline u64x2 sum_bytes(u8x16 bytes)
{
#ifdef __SSE2__
	return (u64x2)_mm_sad_epu8((__m128i)bytes, _mm_setzero_si128());
#else
	const uint64_t even = UINT64_C(0x00ff00ff00ff00ff);
	const u64x2 pairs = ((u64x2)bytes & even) + ((u64x2)bytes >> 8 & even);
	return pairs * UINT64_C(0x0001000100010001) >> 48;
#endif
}

/*
 * An even residual r stands for r / 2, and an odd one for -(r + 1) / 2. That is half of what its
 * bytes make when they are inverted, less a one in the next plane. So each plane sums on its own.
 *
 * Pieces are taken from the end. The last may reach back before a plane, where there are at least
 * the descriptions of six columns.
 */
static inline __attribute__((always_inline)) uint64_t
sum_residuals(const uint8_t *const *planes, int plane_count, ptrdiff_t first, ptrdiff_t end)
{
	const u8x16 places = { 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0 };
	u64x2 twice = { 0 };
	for (; plane_count && end > first; end -= PIECE) {
		const u8x16 is_within = (u8x16)(places < (uint8_t)MIN(end - first, PIECE));
		const u8x16 odd = *(const u8x16 *)(planes[0] + end - PIECE) & 1 & is_within;
		twice -= sum_bytes(odd) << (8 * plane_count);
		for (int p = 0; p < plane_count; p++)
			twice += sum_bytes((*(const u8x16 *)(planes[p] + end - PIECE) & is_within) ^
					   -odd)
				 << (8 * p);
	}
	return (uint64_t)((int64_t)(twice[0] + twice[1]) / 2);
}

/* Inlined for each usual number of planes, so that the loop over them disappears. */
static inline __attribute__((always_inline)) void
add_up(const u32_vec *kept, const struct packed_column *column, const uint8_t *const *planes,
       int plane_count, const uint64_t *reference, uint64_t *restrict values)
{
	uint64_t own = column->first;
	values[0] = own + reference[0];
	for (size_t i = 1; i < kept->count; i++) {
		const uint32_t first = kept->at[i - 1], end = kept->at[i];
		own += column->bias * (end - first) +
		       sum_residuals(planes, plane_count, first, end);
		values[i] = own + reference[i];
	}
}

VECTORIZED void thinning_unpack(const struct codec *codec, const struct packed_column *column,
				const uint8_t *const *planes, const uint64_t *reference,
				uint64_t *restrict values)
{
	if (column_planes(column) == 1)
		add_up(&codec->kept, column, planes, 1, reference, values);
	else if (column_planes(column) == 2)
		add_up(&codec->kept, column, planes, 2, reference, values);
	else if (column_planes(column) == 3)
		add_up(&codec->kept, column, planes, 3, reference, values);
	else
		add_up(&codec->kept, column, planes, column_planes(column), reference, values);
}

void thinning_renumber(const struct codec *codec, struct ticks *ticks)
{
	const u32_vec *kept = &codec->kept;
	size_t size = 0;
	vec_each (track, &ticks->tracks)
		size += track->ticks ? track->count : 0;
	vec_reserve(&ticks->renumbered, size);
	uint64_t *room = ticks->renumbered.at;
	ticks->count = (uint32_t)kept->count;
	vec_each (track, &ticks->tracks) {
		if (!track->ticks) {
			track->count = ticks->count;
			continue;
		}
		for (uint32_t read = 0, tick = 0; read < track->count; read++) {
			while (kept->at[tick] < track->ticks[read])
				tick++;
			room[read] = tick;
		}
		track->ticks = room;
		room += track->count;
	}
}
