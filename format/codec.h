/*
 * Packs the columns of a block of ticks, ready for zstd.
 *
 * Each step of a column is predicted as the step of an earlier column plus a constant. What is left
 * is small, and is split into byte planes: all the lowest bytes, then all the second ones. A column
 * that is predicted perfectly takes no room in any plane.
 */
#pragma once

#include "common/bytes.h"
#include "format/grid.h"
#include "format/ticks.h"

enum { PLANES = 8 };

/* The mode byte of a column. */
enum {
	COLUMN_IS_LEVEL = 0x10,
	COLUMN_HAS_REFERENCE = 0x20,
	COLUMN_RISES = 0x40,
	COLUMN_PLANES_MASK = 0x0f
};

/* How a column is predicted. A level is compared with the constant itself, not by steps. */
struct packed_column {
	const uint64_t *values; /* For the encoder. */
	uint32_t count;
	uint32_t distance; /* How many columns back its reference is; 0 for none. */
	uint8_t mode;
	bool is_wanted;
	uint64_t first, bias;
};

static inline int column_planes(const struct packed_column *column)
{
	return column->mode & COLUMN_PLANES_MASK;
}

static inline bool column_is_level(const struct packed_column *column)
{
	return column->mode & COLUMN_IS_LEVEL;
}

struct codec {
	VEC(struct packed_column) columns;
	struct buffer sections[1 + PLANES]; /* After codec_encode(): the layout, then the planes. */
	u64_vec residuals;
	u32_vec kept; /* For thinning.c. */
};

/* Which columns and ticks a reader will look at. Others may be left undecoded. */
struct column_filter {
	u32_vec first_flag; /* For each series. All of a series past the end is wanted. */
	VEC(bool) flags;
	bool has_grid; /* Only the ticks at its edges matter, and any at which a column falls. */
	struct time_grid grid;
};

void codec_encode(struct codec *codec, const struct ticks *ticks);
/* @in holds the sections one after another. On failure @ticks holds nothing of use. */
MUST_CHECK struct error *codec_decode(struct codec *codec, struct cursor in,
				      const struct recording *recording,
				      const struct column_filter *filter, struct ticks *ticks);
void codec_clear(struct codec *codec);
