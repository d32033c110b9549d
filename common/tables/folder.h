/* Finds the files of a table that are for one CPU. */
#pragma once

#include <jansson.h>

#include "common/tables/tables.h"

/*
 * Loads one layer into *tables, which must start zeroed. @standard is an object in which an
 * architecture's shared entries are kept, for this layer and later ones to name.
 */
MUST_CHECK struct error *table_load_path(struct tables *tables, const char *path, const char *cpuid,
					 json_t *standard);
