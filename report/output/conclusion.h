/* The sentence that ends a comparison: which side won, and by how much. */
#pragma once

#include "report/output/labels.h"

/*
 * A row of what it speaks of, or NULL. That is the first event or metric, at the place with the
 * largest clear difference.
 */
const struct row *conclusion_subject(const struct query *query, const struct rowset *rowset);
/* NULL if no chosen row was tested. The text is not yet escaped. */
const char *conclusion_of(struct pool *pool, struct labels *labels, const struct rowset *rowset);
