/* A PMU, as its folder in sysfs describes it. The files are read when they are asked about. */
#pragma once

#include "common/file.h"
#include "format/model.h"

struct pmu {
	const char *name, *path;
	const char *alias; /* Another name, or NULL. */
	uint32_t type;
	struct cpus cpus; /* Empty if it covers every CPU. */
	bool is_core, is_uncore;
};

/* What a name stands for on one PMU. */
struct alias {
	const struct table_event *event; /* Where the terms are to be had, or NULL. */
	const char *terms, *unit;
	double scale;
	uint32_t flags;
};

/* True if @pattern, as typed before a '/' or as a table's Unit, means this PMU. */
bool pmu_matches(const struct pmu *pmu, const char *pattern);
/* Appends the names of its events. */
void pmu_list_aliases(const struct pmu *pmu, struct pool *pool, string_vec *names);
/* One of those, in any letter case. */
bool pmu_find_alias(const struct pmu *pmu, struct pool *pool, const char *name, struct alias *ret);
/* The one that is the generic event @name under any spelling: x86 calls cycles cpu-cycles. */
bool pmu_find_generic(const struct pmu *pmu, struct pool *pool, const char *name,
		      struct alias *ret);
struct listing pmu_list_terms(const struct pmu *pmu, struct pool *pool);
/* Where a term's value goes, such as "config:0-7,32-35"; NULL if it has no such term. */
char *pmu_term_format(const struct pmu *pmu, struct pool *pool, const char *term);
/* What vendor tables match their Compat against, or "". */
const char *pmu_identifier(const struct pmu *pmu, struct pool *pool);
