/*
 * Follows each series through the ticks, and gives its deltas between cuts.
 *
 * For each block: cells_enter_block(), then cells_advance() over its cuts in order, in batches of
 * any size, then cells_leave_block(). The cut that ends a recording is advanced over outside any
 * block. Steps may point into the block, and last until the next call.
 *
 * Steps never go backwards: a read in which a total fell counts for 0, and sets its flag in @flags.
 */
#pragma once

#include "report/engine/edges.h"
#include "report/engine/scope.h"

/* A column at each of some cuts: the delta at a cut is its value less the one before. */
struct steps {
	uint64_t before;
	const uint64_t *at;
};

static inline uint64_t steps_delta(struct steps steps, size_t cut)
{
	return steps.at[cut] - (cut ? steps.at[cut - 1] : steps.before);
}

/* A column that sums depend on. */
struct cell_column {
	uint32_t column;
	bool is_level;	     /* A snapshot event: its "delta" is its last read. */
	uint64_t base, last; /* At the last cut, and at the last read. */
	struct steps steps;  /* From cells_advance(). */
};

struct series_cells {
	uint32_t first, count; /* Its range in cells.columns. */
	bool has_reads, lost_step;
	/* Within the current block. */
	const struct track *track;
	uint32_t next_read;
	bool falls;
	bool has_flags; /* At some cut of the last cells_advance(). */
};

struct cells {
	const struct scope *scope;
	VEC(struct series_cells) series;
	VEC(struct cell_column) columns;
	size_t active; /* How many series have reads. */

	/* From cells_advance(). */
	uint32_t cuts;
	u64_vec gathered;     /* The steps that cannot point into the block. */
	VEC(uint16_t) flags;  /* For each series, @cuts sets of enum tally_flag. */
	u32_vec reads_before; /* Scratch: how many of a track's reads each cut covers. */
};

/* @ticks must stay as they are until cells_leave_block(). */
void cells_enter_block(struct cells *cells, const struct ticks *ticks);
void cells_advance(struct cells *cells, const struct cut *cuts, uint32_t count);
void cells_leave_block(struct cells *cells);
/* Gives a series its cells even before its first read. */
void cells_include(struct cells *cells, uint32_t series);
/* The index in cells.columns of a series' column, or NONE if it is not used. */
uint32_t cells_find(const struct cells *cells, uint32_t series, uint32_t column);
void cells_clear(struct cells *cells);

static inline uint32_t cells_flags(const struct cells *cells, uint32_t series, size_t cut)
{
	return cells->flags.at[(size_t)series * cells->cuts + cut];
}

static inline void cells_flag(struct cells *cells, uint32_t series, size_t cut, uint32_t flags)
{
	cells->flags.at[(size_t)series * cells->cuts + cut] |= (uint16_t)flags;
	cells->series.at[series].has_flags = true;
}

static inline struct steps cells_steps(const struct cells *cells, uint32_t index)
{
	return cells->columns.at[index].steps;
}

/* The running total of a column where the segment that ends at @cut begins. */
static inline uint64_t cells_value_before(const struct cells *cells, uint32_t index, size_t cut)
{
	const struct cell_column *column = &cells->columns.at[index];
	uint64_t before = cut ? column->steps.at[cut - 1] : column->steps.before;
	return column->last - MIN(column->last, column->steps.at[cells->cuts - 1] - before);
}
