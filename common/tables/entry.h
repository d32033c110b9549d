/* The JSON files of a table, in perf's layout or Intel's. */
#pragma once

#include <jansson.h>

#include "common/tables/tables.h"

struct table_loader {
	struct tables *tables;
	const char *cpuid;
	json_t *standard;     /* The architecture's shared entries by lower-case name, or NULL. */
	const char *core_pmu; /* For entries with no Unit, where a file is for one core type. */
	bool metrics_only;
	bool is_vendors; /* Found through a mapfile, so a slip in it is not the user's to mend. */
	bool is_listing; /* From perf list, where an event with no Encoding is of no use. */
};

/* The text of a file that a user hands us, without any byte order mark. */
MUST_CHECK struct error *table_read_text(struct pool *pool, const char *path, const char **ret);
MUST_CHECK struct error *table_parse_json(const char *text, size_t flags, json_t **ret);
/* The member of this name in any letter case, or NULL. */
const json_t *table_member(const json_t *object, const char *name);
/* Any value as trimmed text; "" for NULL, and for the ways in which tables say "none". */
const char *table_text(struct pool *pool, const json_t *value);
/* Adds the events and metrics of one file. One of another shape adds nothing. */
MUST_CHECK struct error *table_add_json(const struct table_loader *loader, const json_t *root);
/* Notes a file's entries in loader->standard, for others to name with ArchStdEvent. */
void table_add_standard(const struct table_loader *loader, const json_t *root);
