/* Which recorded event does a name in an expression mean? */
#pragma once

#include "report/engine/measure.h"

/* "pmu/base/modifiers" or "base:modifiers", taken apart. Absent pieces are "". */
struct event_name {
	const char *whole, *pmu, *base, *modifiers;
	bool is_generic;
	uint32_t type;
	uint64_t config;
};

enum match {
	MATCH_NONE,
	MATCH_LOOSE, /* The same event under another spelling, or with other modifiers. */
	MATCH_EXACT,
};

struct event_name event_name_parse(struct pool *pool, const char *text);
/* @own is the measure's name, parsed. */
enum match event_name_match(const struct event_name *name, const struct measure *measure,
			    const struct event_name *own);
bool measure_is_clock(const struct measure *measure);
