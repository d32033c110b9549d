/* The sentence that ends a comparison: which side won, and by how much. */
#pragma once

#include "report/output/labels.h"

/* NULL if no chosen row was tested. The text is not yet escaped. */
const char *conclusion_of(struct pool *pool, struct labels *labels, const struct rowset *rowset);
