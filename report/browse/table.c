#include <ctype.h>

#include "report/browse/reading.h"
#include "report/engine/cgroups.h"
#include "report/output/synopsis.h"

/* A rowset laid out with a line for each place. */
struct grid {
	struct reading reading;
	const struct rowset *rowset;
	VEC(struct line {
		const struct row *first, *end;
		bool is_sent;
	}) lines;
	u32_vec column_of_row;
	u32_vec columns; /* In the order in which they are shown. */
};

static void grid_clear(struct grid *grid)
{
	vec_free(&grid->lines);
	vec_free(&grid->column_of_row);
	vec_free(&grid->columns);
	reading_clear(&grid->reading);
}

static uint32_t column_of(const struct grid *grid, const struct row *row)
{
	return grid->column_of_row.at[vec_index(&grid->rowset->rows, row)];
}

static void lay_out(struct grid *grid)
{
	const struct rowset *rowset = grid->rowset;
	vec_each (row, &rowset->rows)
		reading_column_of(&grid->reading, row);
	vec_each (row, &rowset->rows)
		vec_push(&grid->column_of_row, reading_column_of(&grid->reading, row));
	for (const struct row *first = NULL, *end = NULL; rowset_next_place(rowset, &first, &end);)
		vec_push(&grid->lines, { first, end });
	/* Under -a the clock is the same for every CPU, idle or not, so it makes a poor first
	 * column. */
	vec_each (column, &grid->reading.columns)
		if (column->leaves_out_idle)
			vec_push(&grid->columns, vec_index(&grid->reading.columns, column));
	vec_each (column, &grid->reading.columns)
		if (!column->leaves_out_idle)
			vec_push(&grid->columns, vec_index(&grid->reading.columns, column));
}

struct candidate {
	uint32_t column, line;
	double value;
};

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	return ORDER(a->column, b->column) ?: ORDER(b->value, a->value) ?: ORDER(a->line, b->line);
}

/* So that sorting by another column needs no new reading. */
static void choose_lines(struct grid *grid)
{
	VEC(struct candidate) all = { 0 };
	vec_each (line, &grid->lines) {
		line->is_sent = vec_index(&grid->lines, line) < MOST_TABLE_ROWS;
		for (const struct row *row = line->first; row < line->end; row++)
			if (state_has_value(row->state) && grid->lines.count > MOST_TABLE_ROWS)
				vec_push(&all, { column_of(grid, row),
						 vec_index(&grid->lines, line), row->value });
	}
	vec_sort(&all, compare_candidates);
	size_t rank = 0;
	vec_each (candidate, &all) {
		rank = candidate > all.at && candidate[-1].column == candidate->column ? rank + 1
										       : 0;
		if (rank < MOST_TABLE_ROWS)
			grid->lines.at[candidate->line].is_sent = true;
	}
	vec_free(&all);
}

static void put_figure(struct buffer *answer, const struct row *row)
{
	SCOPED(buffer) text = { 0 };
	if (!row || !state_has_value(row->state)) {
		answer_put_text(answer, "-");
		return;
	}
	if (row->state > STATE_EXACT)
		buffer_byte(&text, row->state == STATE_SCALED ? '~' : '!');
	const size_t start = text.count;
	put_event_value(&text, row, decimals_for_size(row->value, 2));
	separate_thousands(&text, start);
	answer_put_text(answer, buffer_string(&text));
}

/* Commands do not, and nor do the tasks of several trials. */
static bool rows_make_a_whole(const struct query *query)
{
	const uint32_t keys = query_keeps(query);
	return !(keys & KEEP(COMMAND)) &&
	       !(query_averages_trials(query) && keys_have_task_id(keys));
}

static void put_sums(struct buffer *answer, const struct grid *grid)
{
	const struct reading *reading = &grid->reading;
	AUTO_FREE struct row *sums = xcalloc(reading->columns.count, sizeof(*sums));
	vec_each (row, &grid->rowset->rows) {
		if (column_of(grid, row) == NONE || row_is_metric(row))
			continue;
		struct row *sum = &sums[column_of(grid, row)];
		sum->state = state_of_sum(sum->state, row->state);
		if (!state_has_value(row->state))
			continue;
		sum->is_count = row->is_count;
		sum->value += row->value;
		tally_add(&sum->tally, &row->tally);
		if (sum->tally.flags & SAW_OVERFLOW)
			sum->is_count = false;
	}
	buffer_varint(answer, grid->columns.count);
	vec_each (index, &grid->columns) {
		const struct reading_column *column = &reading->columns.at[*index];
		answer_put_printable(answer, column->name);
		answer_put_printable(answer, column->unit);
		if (column->is_rate && rows_make_a_whole(reading->query))
			put_figure(answer, &sums[*index]);
		else
			answer_put_text(answer, "");
	}
}

/* A pattern that matches this name and as little else as can be: a comma would end it. */
static const char *pattern_of(struct pool *pool, const char *name)
{
	struct buffer pattern = { 0 };
	for (const char *c = name; *c; c++) {
		/* Rows spell a byte that is not UTF-8 so. */
		if (c[0] == '\\' && c[1] == 'x' && isxdigit((uint8_t)c[2]) &&
		    isxdigit((uint8_t)c[3])) {
			buffer_byte(&pattern, '*');
			c += strlen("xff");
		} else if (strchr("*?[", *c) || (*c == ' ' && (c == name || !c[1]))) {
			buffer_printf(&pattern, "[%c]", *c);
		} else {
			buffer_byte(&pattern, *c == ',' || *c == '\n' ? '?' : (uint8_t)*c);
		}
	}
	return pool_keep(pool, buffer_take_string(&pattern));
}

/* The CPUs of the first machine that are at @place and pass the filter. */
static const char *cpus_at(struct pool *pool, const struct query *query, const struct place *place)
{
	const struct cpus wanted = query_view(query)->filter.cpus;
	VEC(int32_t) numbers = { 0 };
	if (place->id[KEY_CPU] != ID_ABSENT)
		return pool_printf(pool, "%d", place->id[KEY_CPU]);
	vec_each (cpu, &query_sites(query)->at->machine.cpus)
		if (query_has_cpu_at(query, place, cpu->number) &&
		    (!wanted.count || cpus_has(wanted, cpu->number)))
			vec_push(&numbers, cpu->number);
	pool_keep(pool, numbers.at);
	return cpus_format(pool, (struct cpus){ numbers.at, numbers.count });
}

static const char *choice_of(struct pool *pool, const struct query *query, enum key key,
			     const struct row *row)
{
	const int32_t id = key == KEYS ? ID_ABSENT : row_key_id(row, key);
	if (!question_flag_of_rows(key) || id == ID_ABSENT || id == ID_REMAINDER)
		return "";
	if (key_table[key].side == SIDE_CPU)
		return cpus_at(pool, query, row->place);
	if (key_table[key].type == TYPE_NUMBER)
		return id ? pool_printf(pool, "%d", id) : "";
	const char *name = query_key_text(query, key, id);
	return key == KEY_CGROUP && strcmp(name, CGROUP_OF_IDLE) == 0 ? "" : pattern_of(pool, name);
}

static void put_cell(struct buffer *answer, const struct row *row)
{
	SCOPED(buffer) state = { 0 };
	if (row) {
		buffer_text(&state, state_name(row->state));
		put_margin(&state, row);
	}
	answer_put_number(answer, row && state_has_value(row->state) ? row->value : -INFINITY);
	put_figure(answer, row);
	answer_put_text(answer, buffer_string(&state));
}

static void put_line(struct buffer *answer, struct grid *grid, const struct line *line,
		     struct synopses *synopses, enum key key)
{
	struct reading *reading = &grid->reading;
	const struct query *query = reading->query;
	SCOPED(pool) pool = { 0 };
	SCOPED(buffer) label = { 0 };
	put_printable(&label, label_row(&reading->labels, line->first));
	if (view_keeps_cgroups(query_view(query)))
		put_word(&label, label_cgroup(&reading->labels, line->first));
	put_word(&label, synopsis_of(synopses, line->first));
	const char *text = buffer_string(&label);
	text += *text == ' ' && view_keeps_cgroups(query_view(query));
	answer_put_text(answer, *text ? text : "(not split)");
	answer_put_printable(answer, query_row_args(query, line->first) ?: "");
	answer_put_text(answer, choice_of(&pool, query, key, line->first));

	const struct row **rows = pool_calloc(&pool, grid->columns.count, sizeof(*rows));
	for (const struct row *row = line->first; row < line->end; row++)
		if (column_of(grid, row) != NONE)
			rows[column_of(grid, row)] = row;
	vec_each (column, &grid->columns)
		put_cell(answer, rows[*column]);
}

static void put_lines(struct buffer *answer, struct grid *grid, enum key key)
{
	SCOPED(synopses) synopses = { .query = grid->reading.query };
	size_t count = 0;
	synopses_meet(&synopses, grid->rowset);
	vec_each (line, &grid->lines)
		count += line->is_sent;
	buffer_varint(answer, count);
	vec_each (line, &grid->lines)
		if (line->is_sent)
			put_line(answer, grid, line, &synopses, key);
}

static void put_remarks(struct buffer *answer, const struct diagnostics *diagnostics)
{
	for (uint32_t i = 0; i < diagnostics_count(diagnostics); i++)
		if (!strstr(diagnostics_line(diagnostics, i), DAMAGE_STILL_RECORDING))
			answer_put_text(answer, diagnostics_line(diagnostics, i));
}

struct error *ask_table(const void *context, struct buffer *answer)
{
	const struct inquiry *inquiry = context;
	const struct request request = question_request(&inquiry->question, inquiry->range);
	SCOPED(grid) grid = { 0 };
	TRY(reading_find_files(&grid.reading, inquiry));
	TRY(reading_open(&grid.reading, request));
	struct query *query = grid.reading.query;
	struct rowset *all = pool_calloc(&grid.reading.pool, 1, sizeof(*all));
	all->start_ns = TIME_NEVER;
	/* Each host or trial that is kept apart has a rowset of its own. */
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset)
			break;
		all->start_ns = MIN(all->start_ns, rowset->start_ns);
		all->wall_ns = rowset->end_ns >= all->end_ns ? rowset->wall_ns : all->wall_ns;
		all->end_ns = MAX(all->end_ns, rowset->end_ns);
		vec_each (row, &rowset->rows)
			vec_push(&all->rows, *row);
	}
	pool_keep(&grid.reading.pool, all->rows.at);
	grid.rowset = all;
	lay_out(&grid);
	choose_lines(&grid);

	const uint64_t facts[] = { request.view.time.window_start_ns,
				   request.view.time.window_end_ns,
				   MIN(all->start_ns, all->end_ns),
				   all->end_ns,
				   all->wall_ns,
				   grid.lines.count };
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		buffer_varint(answer, facts[i]);
	put_sums(answer, &grid);
	put_lines(answer, &grid, question_grouping(&inquiry->question));
	/* Damage is reported as the files are closed. */
	query_cleanup(&grid.reading.query);
	put_remarks(answer, &grid.reading.inputs.diagnostics);
	return NULL;
}

void table_take(struct table *table, struct cursor answer)
{
	table_clear(table);
	answer_keep(&answer, &table->bytes);
	table->asked.window_start_ns = cursor_varint(&answer);
	table->asked.window_end_ns = cursor_varint(&answer);
	table->start.time_ns = cursor_varint(&answer);
	table->end.time_ns = cursor_varint(&answer);
	table->end.wall_ns = cursor_varint(&answer);
	table->start.wall_ns =
		table->end.wall_ns
			? table->end.wall_ns - (table->end.time_ns - table->start.time_ns)
			: 0;
	table->all_rows = cursor_varint(&answer);
	vec_resize(&table->columns, cursor_varint(&answer));
	vec_each (column, &table->columns) {
		column->name = answer_take_text(&answer);
		column->unit = answer_take_text(&answer);
		column->sum = answer_take_text(&answer);
	}
	vec_resize(&table->rows, cursor_varint(&answer));
	vec_each (row, &table->rows) {
		row->first_cell = table->cells.count;
		row->label = answer_take_text(&answer);
		row->detail = answer_take_text(&answer);
		row->choice = answer_take_text(&answer);
		vec_each (column, &table->columns) {
			struct table_cell *cell =
				vec_push(&table->cells, { answer_take_number(&answer) });
			cell->text = answer_take_text(&answer);
			cell->state = answer_take_text(&answer);
		}
	}
	while (cursor_left(&answer))
		vec_push(&table->remarks, answer_take_text(&answer));
}

void table_clear(struct table *table)
{
	buffer_clear(&table->bytes);
	vec_free(&table->remarks);
	vec_free(&table->columns);
	vec_free(&table->rows);
	vec_free(&table->cells);
}
