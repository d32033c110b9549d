/*
 * Averages the totals of trials, and compares commands or files with the first.
 *
 * Add the total of every trial, then call trials_finish(). Nothing may be added after that.
 */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/catalog.h"
#include "report/query/row.h"

struct trials;

struct trials *trials_new(struct catalog *catalog, bool compares, struct diagnostics *diagnostics);
void trials_add(struct trials *trials, const struct rowset *rowset);
/* The means, which last as long as @trials. NULL if no trial was added, and on a second call. */
const struct rowset *trials_finish(struct trials *trials);
void trials_cleanup(struct trials **trials);
