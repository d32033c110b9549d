/* The records that say what a recording's reads mean. Each copy in a file is complete. */
#pragma once

#include "format/records.h"

void definitions_put(struct buffer *out, const struct recording *recording);
/*
 * Loads the first copy into an empty @recording; a later copy adds the series and CPUs that are
 * new. Whatever is kept has been checked, so that indexes in it can be followed.
 */
MUST_CHECK struct error *definitions_get(struct cursor in, struct recording *recording, bool first);
/* True if a later copy has more series than @recording. */
bool definitions_add_series(struct cursor in, const struct recording *recording);
/* A RECORD_THREAD or RECORD_REGION, wherever it stands. */
MUST_CHECK struct error *definitions_get_thread(struct cursor body, struct recording *recording,
						uint32_t *index);
MUST_CHECK struct error *definitions_get_region(struct cursor body, struct recording *recording,
						uint32_t *index);
/* The refusal for a file that has more of something than we allow. */
MUST_CHECK struct error *error_over_limit(const char *what, size_t limit);
