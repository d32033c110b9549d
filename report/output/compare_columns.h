/* The texts of a comparison's table, which the terminal and the page share. None is escaped yet. */
#pragma once

#include "report/output/labels.h"

enum compare_column {
	AT_NAME,
	AT_SIDE,
	AT_MEAN,
	AT_STDDEV,
	AT_MEDIAN,
	AT_N,
	AT_CHANGE,
	AT_INTERVAL,
	AT_P,
	AT_VERDICT,
	COMPARE_COLUMNS
};

extern const char *const compare_headings[COMPARE_COLUMNS];

typedef VEC(const struct row *) row_list;
/* Appends the rows to show, with the sides of each event together. */
void compare_list_rows(const struct query *query, const struct rowset *rowset, row_list *rows);
/* With @unit, unless it is a time or a size, which has its unit beside each number. */
const char *compare_name(struct pool *pool, struct labels *labels, const struct row *row,
			 const char *unit);
/* A text that does not apply is NULL. */
void compare_describe(struct pool *pool, struct labels *labels, const struct row *row,
		      const char *texts[COMPARE_COLUMNS]);
/* @value, which is in the unit of @row, in the readable one of its mean. NULL if it is NaN. */
const char *compare_amount(struct pool *pool, const struct row *row, double value);
/* How to read the table. */
const char *compare_footnote(const struct rowset *rowset);
