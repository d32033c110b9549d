/* A vendor's events and metrics for one CPU. They are loaded at run time, and never bundled. */
#pragma once

#include "common/error.h"
#include "common/metric.h"

struct table_event {
	const char *name, *description;
	const char *pmu;   /* The name of its PMU without any instance number; "" is the core's. */
	const char *terms; /* Such as "event=0x3c,umask=0x1". */
	const char *scale_unit;
	const char *compat; /* A pattern for its PMU's identifier, or "". */
	bool per_pkg, deprecated;
	bool may_lack_bits; /* perf 6.1 lists only the low 32 bits of a term. */
	uint32_t next;	    /* The next of the same name, or NONE. */
};

struct tables {
	struct pool pool;
	VEC(struct table_event) events;
	VEC(struct metric) metrics;
	struct intern names;
	u32_vec last_of_name, first_of_name;
	const char *paths;     /* Of the layers, for messages. NULL if there are none. */
	bool has_event_folder; /* A layer is a folder with events, so no others are looked for. */
	size_t listed_metrics; /* How many of the metrics, at their end, an installed perf gave. */
	bool is_from_perf;     /* It has answered. */
	const char *fault;     /* Why something that is looked for may be missing, or NULL. */
	/* A file of each kind that a mapfile lists for the CPU but that is not there, or NULL. */
	const char *absent_events, *absent_metrics;
};

/*
 * Each path is perf's pmu-events/arch or a folder in it, a copy of Intel's perfmon, or one JSON
 * file. A later one wins for a name in both. Unless one is a folder with events, RECREP_TABLES lies
 * under them all. *tables must start zeroed, and be cleared even after a failure.
 */
MUST_CHECK struct error *tables_load_layers(struct tables *tables, const string_vec *paths,
					    const char *cpuid);
/* Appends copies of the events and metrics of @lower that @tables does not define. */
MUST_CHECK struct error *tables_add_below(struct tables *tables, const struct tables *lower);
/* Takes what `perf list -j` or `perf list --details` printed, and reads past messages in it. */
MUST_CHECK struct error *tables_add_perf_list(struct tables *tables, const char *text);
/* The first event of this name in any letter case, or NULL. */
const struct table_event *tables_find(const struct tables *tables, const char *name);
const struct table_event *tables_find_next(const struct tables *tables,
					   const struct table_event *event);
/* These add what is known of the cause to an error about an event, or a metric, that is missing. */
MUST_CHECK struct error *tables_explain(const struct tables *tables, struct error *error);
MUST_CHECK struct error *tables_explain_metric(const struct tables *tables, struct error *error);
void tables_clear(struct tables *tables);

MUST_CHECK struct error *tables_add_event(struct tables *tables, struct table_event event);
MUST_CHECK struct error *tables_add_metric(struct tables *tables, struct metric metric);
