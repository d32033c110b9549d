/*
 * What the screen shows of the recordings. For each kind of answer, an ask_ function runs as a job,
 * and a _take function reads what that wrote. Texts are ready to be printed.
 */
#pragma once

#include "report/browse/files.h"
#include "report/browse/job.h"
#include "report/browse/question.h"
#include "report/window.h"

/* The context of every job. */
struct inquiry {
	const struct files *files;
	struct question question;
	struct range range;
	struct window typed; /* For ask_window(). */
};

/* How far the recordings go. */
struct survey {
	struct buffer bytes;
	struct range range;
	struct instant first, last;
	bool is_growing, has_trials;
	const char *files; /* As words of a command. */
};
MUST_CHECK job_fn ask_survey;
void survey_take(struct survey *survey, struct cursor answer);
void survey_clear(struct survey *survey);

/* Its ends in nanoseconds, as two varints. */
MUST_CHECK job_fn ask_window;

enum { MOST_TABLE_ROWS = 1000 };

/* The rows of one window. It has those that are among the first MOST_TABLE_ROWS in any column. */
struct table {
	struct buffer bytes;
	struct view_time asked;
	struct instant start, end; /* At the ticks that the window's ends moved to. */
	uint64_t all_rows;
	string_vec remarks;
	VEC(struct table_column { const char *name, *unit, *sum; }) columns;
	VEC(struct table_row {
		const char *label, *detail;
		const char *choice; /* What question_flag_of_rows() must say to choose it; or "". */
		size_t first_cell;
	}) rows;
	VEC(struct table_cell {
		double value; /* -INFINITY if it has none. */
		const char *text, *state;
	}) cells;
};
MUST_CHECK job_fn ask_table;
void table_take(struct table *table, struct cursor answer);
void table_clear(struct table *table);

/* Each column's total over the whole run, in a few hundred bins. Counts are per second. */
struct sparklines {
	struct buffer bytes;
	u64_vec starts_ns, ends_ns;
	VEC(struct sparkline { const char *name, *unit; }) lines;
	VEC(double) values; /* By bin, and then by line. NaN where there is none. */
};
MUST_CHECK job_fn ask_sparklines;
void sparklines_take(struct sparklines *sparklines, struct cursor answer);
/* The bin in which a line is highest, or SIZE_MAX if it has no value. */
size_t sparklines_peak(const struct sparklines *sparklines, uint32_t line);
void sparklines_clear(struct sparklines *sparklines);
