/*
 * Decodes only those ticks of a block at which a grid can cut: its first, its last, and the nearest
 * to each edge. Reads are cumulative, so the steps between those are added up as they lie in their
 * planes, and never become values. What crosses to the core that sums them is then small too.
 */
#pragma once

#include "format/codec.h"

/* Lists in codec->kept the ticks to keep. False if so many are that it would not pay. */
bool thinning_plan(struct codec *codec, const struct time_grid *grid, const uint64_t *times,
		   uint32_t count);
/* False if a column has to be unpacked whole. */
static inline bool thinning_can_sum(const struct packed_column *column)
{
	enum { MOST_PLANES = 6 }; /* So that a block's residuals add up in 63 bits. */
	return !column_is_level(column) && column_planes(column) <= MOST_PLANES;
}
/* Gives a column that has every tick its values at the kept ones. So must @reference have them. */
void thinning_unpack(const struct codec *codec, const struct packed_column *column,
		     const uint8_t *const *planes, const uint64_t *reference,
		     uint64_t *restrict values);
/* Renumbers the ticks of a linked block. A track that misses some keeps all of its reads. */
void thinning_renumber(const struct codec *codec, struct ticks *ticks);
