/* What the jobs of answers.h have in common: an open query, and its rows as columns. */
#pragma once

#include "report/browse/answers.h"
#include "report/output/labels.h"

/* All zeros is one that has not been opened. */
struct reading {
	struct pool pool;
	struct inputs inputs;
	struct query *query;
	struct labels labels;
	/* The events and metrics that have been met with a value. */
	struct intern column_ids;
	VEC(struct reading_column {
		const char *name, *unit;
		bool is_rate; /* It adds up, over rows and over time. */
		bool leaves_out_idle;
	}) columns;
};

MUST_CHECK struct error *reading_find_files(struct reading *reading, const struct inquiry *inquiry);
MUST_CHECK struct error *reading_open(struct reading *reading, struct request request);
/* Finds or adds that of a row. NONE if it is new and the row has no value. */
uint32_t reading_column_of(struct reading *reading, const struct row *row);
/* The text with all that a terminal would act on escaped. */
void answer_put_printable(struct buffer *answer, const char *text);
/* Makes @answer refer to a copy in @bytes, which outlasts the job's. */
void answer_keep(struct cursor *answer, struct buffer *bytes);
void reading_clear(struct reading *reading);
