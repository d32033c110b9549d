/*
 * Averages the totals of trials, and has commands or files compared with the first.
 *
 * Add the total of every trial, then call trials_finish(). Nothing may be added after that.
 */
#pragma once

#include "report/engine/scope.h"
#include "report/query/row.h"

struct trials;

/* All are borrowed. @criteria is NULL unless the sides are compared. */
struct trials *trials_new(struct catalog *catalog, const formula_vec *formulas,
			  const struct criteria *criteria, struct diagnostics *diagnostics);
/* @rowset is the total of the recording in @scope, which has ended, from input number @origin. */
void trials_add(struct trials *trials, const struct rowset *rowset, const struct scope *scope,
		uint32_t origin);
/* The means, which last as long as @trials. NULL if no trial was added, and on a second call. */
const struct rowset *trials_finish(struct trials *trials);

/* After that. */
const side_vec *trials_sides(const struct trials *trials);
/* The id of the command that is the baseline. */
int32_t trials_first_side(const struct trials *trials);
/* Says which trial died, or ended unlike the first; NULL if none did. */
const char *trials_failure(const struct trials *trials);

void trials_cleanup(struct trials **trials);
