/* What rows count, and on which machines. The catalog makes these; anyone may read them. */
#pragma once

#include "format/model.h"

/* What a row counts: an event, after merging. */
struct measure {
	const char *name; /* With " #2" if another would print alike. */
	const char *levels;
	int32_t cgroup, pmu;
	struct event event; /* The first of those merged. */
	bool is_shown, is_needed;
	bool is_supported;	  /* Any of those merged could be opened. */
	bool has_failed_instance; /* Its sum lacks a PMU or a host. */
	bool is_from_outcome;	  /* Some recording has no such event: see outcomes.h. */
	bool times_regions;	  /* It is then duration_time, with a row for each region. */
	uint32_t recordings;	  /* How many have counted it. */
	uint32_t instances;	  /* How many were merged. */
};
typedef VEC(struct measure) measure_vec;

/* The first recording of an origin, less its threads and series. */
struct site {
	const char *name;
	int32_t host, side; /* Its ids for KEY_HOST and KEY_COMMAND. */
	struct machine machine;
	struct run run;
};
typedef VEC(struct site) site_vec;

/* True if a -e pattern selects the measure or metric of this name. */
bool pattern_matches(const char *pattern, const char *name);
bool measure_matches(const struct measure *measure, const char *pattern);
