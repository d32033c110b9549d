/* Warns of files that are probably not meant to go together. */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/catalog.h"

/* The sides of a comparison should differ only in what is being measured. */
void mismatch_find_in_sides(struct diagnostics *diagnostics, const struct source *first,
			    const struct source *other);
/* Files that are merged should be of different machines. Several of one are more often a slip. */
void mismatch_find_in_sites(struct diagnostics *diagnostics, const struct catalog *catalog,
			    bool averages_trials);
