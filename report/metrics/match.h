/* Which recorded event does a name in an expression mean? */
#pragma once

#include "report/engine/measure.h"

/* "pmu/base/modifiers" or "base:modifiers", taken apart. Absent pieces are "". */
struct event_name {
	const char *whole, *pmu, *base, *modifiers;
	bool is_generic;
	uint32_t type;
	uint64_t config;
	const struct event_name *next; /* Another name of the same event, or NULL. */
};

enum match {
	MATCH_NONE,
	MATCH_LOOSE, /* The same event under another spelling, or with other modifiers. */
	MATCH_EXACT,
};

struct event_name event_name_parse(struct pool *pool, const char *text);
/* The event's name, followed by those in its metric_id, which has one on each line. */
struct event_name event_names_parse(struct pool *pool, const struct event *event);
/* @own is the measure's names, parsed. */
enum match event_name_match(const struct event_name *name, const struct measure *measure,
			    const struct event_name *own);
/* True if name= has given a generic @name to an event that is known to count something else. */
bool event_only_bears_name(const struct event *event, const struct event_name *name);
bool measure_is_clock(const struct measure *measure);
