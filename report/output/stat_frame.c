#include "report/output/stat_frame.h"

enum { INTERVALS_PER_HEADING = 25, COMM_WIDTH = 16, TID_WIDTH = 8 };

static const struct {
	const char *heading;
	size_t width; /* Of the label. */
} columns[KEYS] = {
	[KEY_SOCKET] = { "socket cpus", 6 },
	[KEY_DIE] = { "die          cpus", 12 },
	[KEY_CLUSTER] = { "cluster              cpus", 20 },
	[KEY_CACHE] = { "cache                cpus", 20 },
	[KEY_CORE] = { "core            cpus", 15 },
	[KEY_NODE] = { "node   cpus", 6 },
	[KEY_CPU] = { "CPU       ", 10 },
	[KEY_TID] = { "            comm-pid     ", COMM_WIDTH + 1 + TID_WIDTH },
};

bool stat_frame_applies(const struct style *style, const struct query *query)
{
	if (!style->stat.is_on || style->format != FORMAT_TABLE)
		return false;
	const struct view *view = query_view(query);
	const struct key_info *key;
	OWNED(error) lacks_columns = perf_find_key(query_keeps(query), &key);
	return !lacks_columns && !view_keeps_cgroups(view) && !view->has_wall_clock;
}

void stat_frame_start(struct stat_frame *frame, struct perf_line *line)
{
	*frame = (struct stat_frame){ line, newlocale(LC_NUMERIC_MASK, "", NULL) };
}

static struct buffer *text_of(const struct stat_frame *frame)
{
	return &frame->line->printer->out->text;
}

void stat_frame_printf(const struct stat_frame *frame, const char *fmt, ...)
{
	locale_t before = uselocale(frame->numbers);
	AUTO_FREE char *words = FORMAT_ARGS(fmt);
	uselocale(before);
	buffer_text(text_of(frame), words);
}

/* NULL unless trials are averaged. */
static const struct side *side_of(const struct query *query)
{
	return query_sides(query)->count ? query_sides(query)->at : NULL;
}

static void put_title(const struct stat_frame *frame)
{
	const struct printer *printer = frame->line->printer;
	struct buffer *text = text_of(frame);
	const char *subject = printer->style->stat.subject;
	AUTO_FREE char *recorded =
		xasprintf("'%s'", query_sites(printer->query)->at[0].run.command);
	buffer_text(text, "\n Performance counter stats for ");
	put_printable(text, subject ?: recorded);
	if (side_of(printer->query))
		buffer_printf(text, " (%zu runs)", side_of(printer->query)->trials.count);
	buffer_text(text, ":\n\n");
}

bool stat_frame_begin(struct stat_frame *frame, const struct rowset *rowset)
{
	if (rowset->is_total) {
		put_title(frame);
		return false;
	}
	if (!frame->line->printer->style->stat.clears_screen)
		return frame->intervals++ % INTERVALS_PER_HEADING == 0;
	buffer_text(text_of(frame), "\033[H\033[2J");
	return true;
}

static void put_place(const struct stat_frame *frame, const struct rowset *rowset,
		      const struct row *row, enum key key)
{
	struct buffer *text = text_of(frame);
	const size_t start = text->count;
	const char *label = perf_line_label(frame->line, rowset, row);
	const char *dash = key == KEY_TID ? strrchr(label, '-') : NULL;
	/* Even if no row has a place, the fields after it must not shift. */
	put_printable(text, *label ? label : "all");
	if (key == KEY_TID)
		pad_left(text, start, COMM_WIDTH + (dash ? strlen(dash) : 0));
	pad_right(text, start, columns[key].width);
	if (key_table[key].in_perf == IN_PERF_WITH_CELLS)
		buffer_printf(text, " %4u", row->tally.cells);
}

void stat_frame_put_lead(struct stat_frame *frame, const struct rowset *rowset,
			 const struct row *row)
{
	struct buffer *text = text_of(frame);
	if (!rowset->is_total) {
		if (row)
			perf_line_put_time(frame->line, rowset);
		else
			buffer_text(text, "#           time");
		buffer_byte(text, ' ');
	}
	if (!frame->line->key)
		return;
	const enum key key = (enum key)(frame->line->key - key_table);
	if (row)
		put_place(frame, rowset, row, key);
	else
		buffer_printf(text, "%*s", (int)strlen(columns[key].heading),
			      rowset->is_total ? "" : columns[key].heading);
	buffer_byte(text, ' ');
}

/* Each run's time, how far that is from the mean, and a mark for each 5% of it. */
static void put_runs(const struct stat_frame *frame, const struct side *side, int decimals)
{
	enum { MOST_MARKS = 100 };
	const double mean = side->counted_ns.mean / 1e9;
	const int indent = MAX(15 - decimals - (int)log10(fmax(mean, 1)) - 1, 0);
	stat_frame_printf(frame, " %*s# Table of individual measurements:\n", indent + 1, "");
	vec_each (trial, &side->trials) {
		const double run = clock_seconds(trial->counted_ns);
		stat_frame_printf(frame, " %17.*f (%+.*f) ", decimals, run, decimals, run - mean);
		for (int marks = 0; marks <= (int)fmin(20 * fabs(run - mean) / run, MOST_MARKS);
		     marks++)
			buffer_byte(text_of(frame), '#');
		buffer_byte(text_of(frame), '\n');
	}
	stat_frame_printf(frame, "\n %*s# Final result:\n", indent + 1, "");
}

/* The mean gets the decimals that show three digits of its error. */
static void put_mean_elapsed(const struct stat_frame *frame, const struct side *side)
{
	const double mean = side->counted_ns.mean / 1e9,
		     error = fmax(summary_error(side->counted_ns), 0) / 1e9;
	const int decimals = error > 0 ? (int)fmin(fmax(ceil(-log10(error)), 0) + 2, 9) : 9;
	if (frame->line->printer->style->stat.lists_runs)
		put_runs(frame, side, decimals);
	stat_frame_printf(frame, " %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n", decimals,
			  mean, decimals, error, mean > 0 ? 100 * error / mean : 0);
}

void stat_frame_end(struct stat_frame *frame, const struct rowset *rowset)
{
	const struct query *query = frame->line->printer->query;
	const struct outcome *outcome = query_outcome(query);
	struct buffer *text = text_of(frame);
	if (!rowset->is_total)
		return;
	if (rowset->rows.count)
		buffer_byte(text, '\n');
	if (side_of(query)) {
		put_mean_elapsed(frame, side_of(query));
		buffer_byte(text, '\n');
		return;
	}
	stat_frame_printf(frame, " %17.9f seconds time elapsed\n\n",
			  clock_seconds(rowset->counted_ns));
	if (outcome->has_command && !query_sites(query)->at[0].run.is_timed_by_command)
		stat_frame_printf(frame, " %17.9f seconds user\n %17.9f seconds sys\n\n\n",
				  clock_seconds(outcome->user_ns),
				  clock_seconds(outcome->system_ns));
}

void stat_frame_clear(struct stat_frame *frame)
{
	if (frame->numbers)
		freelocale(frame->numbers);
}
