/*
 * What perf stat's text has around its counts: the title, the columns of the time and the place,
 * and the footer. The widths are perf 6.1's, since scripts cut its lines by position too.
 */
#pragma once

#include <locale.h>

#include "report/output/perf_line.h"

struct stat_frame {
	struct perf_line *line;
	locale_t numbers; /* The user's; 0 if it is not installed. */
	uint64_t intervals;
};

/* True if @style wants perf's text, and perf has a layout for the question. */
bool stat_frame_applies(const struct style *style, const struct query *query);
/* @line is borrowed, and must have been started before the next call. */
void stat_frame_start(struct stat_frame *frame, struct perf_line *line);
/* Call before the rows of each rowset. True if a heading is due. */
bool stat_frame_begin(struct stat_frame *frame, const struct rowset *rowset);
/* Starts the line of @row, or with NULL the heading. */
void stat_frame_put_lead(struct stat_frame *frame, const struct rowset *rowset,
			 const struct row *row);
/* As buffer_printf(), with the user's decimal point, and thousands separator for %'. */
PRINTF(2, 3) void stat_frame_printf(const struct stat_frame *frame, const char *fmt, ...);
void stat_frame_end(struct stat_frame *frame, const struct rowset *rowset);
void stat_frame_clear(struct stat_frame *frame);
