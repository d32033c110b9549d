#include "report/engine/cells.h"

#include <assert.h>

#include "report/engine/tally.h"

static void add_new_series(struct cells *cells)
{
	const struct scope *scope = cells->scope;
	for (uint32_t index = (uint32_t)cells->series.count; index < scope->recording->series.count;
	     index++) {
		const struct series *series = &scope->recording->series.at[index];
		uint32_t first = (uint32_t)cells->columns.count;
		for (uint32_t column = 0; column < series_width(series); column++) {
			bool is_level = column >= COLUMN_VAL &&
					(scope_event(scope, series, column - COLUMN_VAL)->flags &
					 EVENT_SNAPSHOT);
			if (scope_wants(scope, index, column))
				vec_push(&cells->columns,
					 { .column = column, .is_level = is_level });
		}
		vec_push(&cells->series,
			 { .first = first, .count = (uint32_t)cells->columns.count - first });
	}
}

enum { PER_LINE = 8 };

/* Another core may have written the block, and a column is too short for the CPU to get ahead. */
static void prefetch(const struct track *track)
{
	enum { LINES = 6 };
	const uint32_t count = MIN(track->count, LINES * PER_LINE);
	for (uint32_t column = 0; column < track->width; column++) {
		if (!track->columns[column])
			continue;
		for (uint32_t i = 0; i < count; i += PER_LINE)
			__builtin_prefetch(track->columns[column] + i);
	}
}

void cells_include(struct cells *cells, uint32_t series)
{
	cells->active += !cells->series.at[series].has_reads;
	cells->series.at[series].has_reads = true;
}

void cells_enter_block(struct cells *cells, const struct ticks *ticks)
{
	add_new_series(cells);
	vec_each (track, &ticks->tracks) {
		if (ticks->count > PER_LINE &&
		    vec_index(&ticks->tracks, track) + 4 < ticks->tracks.count)
			prefetch(track + 4);
		struct series_cells *series = &cells->series.at[track->series];
		assert(!series->track); /* The last block has been left. */
		cells_include(cells, track->series);
		series->track = track;
		series->next_read = 0;
		series->falls = false;
		for (uint32_t i = 0; i < series->count; i++) {
			const struct cell_column *column = &cells->columns.at[series->first + i];
			const uint64_t *values = track->columns[column->column];
			series->falls |= !column->is_level &&
					 (values[0] < column->last ||
					  (!track->rises && column_falls(values, track->count)));
		}
	}
}

/* Takes one read. If anything in it went backwards, the base moves too: the step counts for 0. */
static void take_doubtful_read(struct cells *cells, struct series_cells *series)
{
	struct cell_column *columns = &cells->columns.at[series->first];
	uint32_t read = series->next_read++;
	bool falls = false;
	for (uint32_t i = 0; i < series->count; i++)
		falls |= !columns[i].is_level &&
			 series->track->columns[columns[i].column][read] < columns[i].last;
	for (uint32_t i = 0; i < series->count; i++) {
		uint64_t value = series->track->columns[columns[i].column][read];
		if (falls && !columns[i].is_level)
			columns[i].base += value - columns[i].last;
		columns[i].last = value;
	}
	series->lost_step |= falls;
}

static void advance_with_care(struct cells *cells, uint32_t index, const struct cut *cuts)
{
	struct series_cells *series = &cells->series.at[index];
	for (uint32_t cut = 0; cut < cells->cuts; cut++) {
		while (series->track && series->next_read < cells->reads_before.at[cut])
			take_doubtful_read(cells, series);
		for (uint32_t i = series->first; i < series->first + series->count; i++) {
			struct cell_column *column = &cells->columns.at[i];
			uint64_t *sums = cells->gathered.at + (size_t)i * cells->cuts;
			sums[cut] = (cut ? sums[cut - 1] : 0) + column->last - column->base;
			column->steps = (struct steps){ 0, sums };
			column->base = column->is_level ? 0 : column->last;
		}
		if (series->lost_step)
			cells_flag(cells, index, cut, SAW_LOST_STEP);
		if (series->lost_step && cuts[cut].kind != CUT_WINDOW_START)
			diagnose(cells->scope->diagnostics, DIAG_WENT_BACKWARDS,
				 .file = cells->scope->source->origin->name,
				 .time_ns = cuts[cut].end.time_ns);
		series->lost_step = false;
	}
}

static void gather_column(struct cell_column *column, const uint64_t *values,
			  const uint32_t *reads_before, uint32_t count, uint64_t *restrict gathered)
{
	const uint64_t keep = column->is_level ? UINT64_MAX : 0;
	uint64_t last = column->last, sum = 0;
	for (uint32_t cut = 0; cut < count; cut++) {
		last = reads_before[cut] ? values[reads_before[cut] - 1] : last;
		gathered[cut] = sum = last + (sum & keep);
	}
	column->steps = (struct steps){ column->base, gathered };
	column->base = last & ~keep;
	column->last = last;
}

/* The same for cuts at reads in a row, the first of which is values[0]. */
static void point_column(struct cell_column *column, const uint64_t *values, uint32_t count)
{
	column->steps = (struct steps){ column->base, values };
	column->base = column->last = values[count - 1];
}

static void count_reads(struct cells *cells, const struct series_cells *series,
			const struct cut *cuts)
{
	const struct track *track = series->track;
	uint32_t *reads_before = cells->reads_before.at;
	if (!track || !track->ticks) {
		for (uint32_t cut = 0; cut < cells->cuts; cut++)
			reads_before[cut] = track ? cuts[cut].ticks : 0;
		return;
	}
	uint32_t read = series->next_read;
	for (uint32_t cut = 0; cut < cells->cuts; cut++) {
		while (read < track->count && track->ticks[read] < cuts[cut].ticks)
			read++;
		reads_before[cut] = read;
	}
}

void cells_advance(struct cells *cells, const struct cut *cuts, uint32_t count)
{
	assert(count);
	cells->cuts = count;
	vec_reserve(&cells->gathered, cells->columns.count * count);
	vec_reset(&cells->flags, cells->series.count * count);
	vec_reserve(&cells->reads_before, count);
	bool counted_dense = false; /* Every track with no absent reads has the same answer. */
	bool is_every_tick = cuts[0].ticks;
	for (uint32_t cut = 1; cut < count; cut++)
		is_every_tick &= cuts[cut].ticks == cuts[0].ticks + cut;
	vec_each (series, &cells->series) {
		bool is_dense = series->track && !series->track->ticks;
		if (!is_dense || !counted_dense)
			count_reads(cells, series, cuts);
		counted_dense = is_dense;
		series->has_flags = false;
		if (series->falls || series->lost_step || !series->track) {
			advance_with_care(cells, vec_index(&cells->series, series), cuts);
			continue;
		}
		for (uint32_t i = series->first; i < series->first + series->count; i++) {
			struct cell_column *column = &cells->columns.at[i];
			const uint64_t *values = series->track->columns[column->column];
			if (is_dense && is_every_tick && !column->is_level)
				point_column(column, values + cuts[0].ticks - 1, count);
			else
				gather_column(column, values, cells->reads_before.at, count,
					      cells->gathered.at + (size_t)i * count);
		}
		series->next_read = cells->reads_before.at[count - 1];
	}
}

void cells_leave_block(struct cells *cells)
{
	vec_each (series, &cells->series) {
		const struct track *track = series->track;
		if (!track)
			continue;
		while (series->falls && series->next_read < track->count)
			take_doubtful_read(cells, series);
		series->track = NULL;
		if (series->next_read == track->count)
			continue;
		for (uint32_t i = series->first; i < series->first + series->count; i++) {
			struct cell_column *column = &cells->columns.at[i];
			column->last = track->columns[column->column][track->count - 1];
		}
	}
}

static int compare_columns(const void *a, const void *b)
{
	return ORDER(((const struct cell_column *)a)->column,
		     ((const struct cell_column *)b)->column);
}

uint32_t cells_find(const struct cells *cells, uint32_t series, uint32_t column)
{
	const struct series_cells *own = &cells->series.at[series];
	const struct cell_column *found =
		!own->count ? NULL
			    : bsearch(&(struct cell_column){ .column = column },
				      cells->columns.at + own->first, own->count, sizeof(*found),
				      compare_columns);
	return found ? vec_index(&cells->columns, found) : NONE;
}

void cells_clear(struct cells *cells)
{
	vec_free(&cells->series);
	vec_free(&cells->columns);
	vec_free(&cells->gathered);
	vec_free(&cells->flags);
	vec_free(&cells->reads_before);
}
