/* SQL over recordings: in place, or written out as a database. */
#pragma once

#include "report/inputs.h"
#include "report/output/sheet.h"
#include "report/request.h"

/* Runs each statement of @sql, and prints the rows of those that have any columns. */
MUST_CHECK struct error *sql_print(struct inputs *inputs, const struct request *request,
				   const char *sql, struct out *out, enum format format);
/* Fills the empty file at @path. */
MUST_CHECK struct error *sql_export(struct inputs *inputs, const struct request *request,
				    const char *path);
