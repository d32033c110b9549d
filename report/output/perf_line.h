/* One line of perf's -x or -j output. It owns the quoting and the separators of both. */
#pragma once

#include "report/output/labels.h"
#include "report/output/printer.h"

struct perf_line {
	const struct printer *printer;
	struct labels labels;
	const struct key_info *key; /* The one whose flag gives the kept keys; NULL for none. */
	bool is_json;
	size_t fields;
};

/* An error if perf has no columns for @keeps. Else *key is as in a struct perf_line. */
MUST_CHECK struct error *perf_find_key(uint32_t keeps, const struct key_info **key);
/* An error if perf has no columns for the kept keys. *line is ready for labels even then. */
MUST_CHECK struct error *perf_line_start(struct perf_line *line, const struct printer *printer);
/* Starts a field, whose value the caller then appends to the result. */
struct buffer *perf_line_field(struct perf_line *line, const char *json_key);
void perf_line_text(struct perf_line *line, const char *json_key, const char *value);
/* The end of an interval, as perf would give it. */
void perf_line_put_time(const struct perf_line *line, const struct rowset *rowset);
/* That of the row's place, borrowed until the next label. */
const char *perf_line_label(struct perf_line *line, const struct rowset *rowset,
			    const struct row *row);
/* The time and the keys. */
void perf_line_lead(struct perf_line *line, const struct rowset *rowset, const struct row *row);
/* With --wall-clock, the time of @rowset is the last field. NULL ends a heading. */
void perf_line_end(struct perf_line *line, const struct rowset *rowset);
