/*
 * What the user must be told besides the rows. Whoever finds something says what kind of thing it
 * is, and gives the facts. diagnostics.c alone words it, drops repeats and prints it, so a finding
 * may be reported as often as it is met, by any number of passes.
 *
 * A diagnostic never stops the work. What does is a struct error.
 */
#pragma once

#include "format/source.h"
#include "report/engine/tally.h"

/* Each comment lists the fields of struct diagnostic that the kind sets. */
enum diagnostic_kind {
	/* The files. */
	DIAG_RECORDER_WARNING, /* note */
	DIAG_THROTTLED,
	DIAG_CPU_HOTPLUG,    /* note */
	DIAG_SPLIT_COST,     /* outcome */
	DIAG_STARTS_LATE,    /* file, time_ns */
	DIAG_ENDS_EARLY,     /* file */
	DIAG_TRIAL_FAILED,   /* name of the command, outcome */
	DIAG_COMMAND_FAILED, /* the same; the name is NULL if it only timed the run */
	DIAG_TIME_UNCOUNTED, /* name of the command, uncounted */
	DIAG_RECORDS_LOST,   /* outcome */
	DIAG_LOSING_RECORDS,
	DIAG_DAMAGE,	       /* file, damage */
	DIAG_DAMAGE_SOMEWHERE, /* file */

	/* Summing. */
	DIAG_WENT_BACKWARDS, /* file, time_ns */
	DIAG_THREADS_ALIVE,  /* outcome */
	DIAG_THREADS_LAG,
	DIAG_MIXED_SLICES,
	DIAG_NOT_BY_CPU,
	DIAG_NOT_BY_THREAD,
	DIAG_NO_REGION_ENTERED,
	DIAG_NO_REGION_IN_TRIAL,
	DIAG_REGIONS_UNTIMED,
	DIAG_REGION_COST, /* note, event */

	/* Events and metrics. */
	DIAG_USER_MODE_ONLY,
	DIAG_RSS_OF_RECORDER,
	DIAG_OVERFLOW,	      /* name */
	DIAG_EVENT_NEVER_RAN, /* name */
	DIAG_GROUP_NEVER_RAN,
	DIAG_INSTANCE_MISSING,	 /* name */
	DIAG_INPUTS_MULTIPLEXED, /* name */
	DIAG_RATE_OF_USER_MODE,
	DIAG_METRIC_REDEFINED,	/* name, and the metric that stands */
	DIAG_METRIC_LEFT_OUT,	/* cause */
	DIAG_METRICS_LEFT_OUT,	/* name that -M gave, cause */
	DIAG_TABLES_UNUSABLE,	/* cause */
	DIAG_THRESHOLD_IGNORED, /* cause */

	/* Several files, trials or sides. */
	DIAG_SAME_RUN,
	DIAG_RUNS_ADDED,    /* name of the host */
	DIAG_RUNS_AVERAGED, /* name of the host */
	DIAG_IDS_DIFFER,
	DIAG_TRIAL_CUT_SHORT,
	DIAG_MACHINES_DIFFER,  /* sides' files and machines */
	DIAG_LEVELS_DIFFER,    /* name, sides' events */
	DIAG_ENCODINGS_DIFFER, /* name */
	DIAG_ONE_TRIAL,
	DIAG_NO_BASELINE,	    /* name */
	DIAG_NOT_JUDGED,	    /* name */
	DIAG_NONE_IS_BETTER_HIGHER, /* name that matches no row */
	DIAG_HEAVY_TAIL,	    /* name, regression */
	DIAG_INCONCLUSIVE,	    /* limit_percent */
	DIAG_REGRESSION,	    /* name, regression */

	/* What a format cannot hold. */
	DIAG_PERF_LACKS_STATE,	   /* state */
	DIAG_PROMETHEUS_ROUNDS,	   /* name */
	DIAG_OPENMETRICS_ESTIMATE, /* name */
	DIAG_OPENMETRICS_PARTIAL,  /* name */
	DIAG_TOO_MANY_SERIES,
	DIAG_PERF_DATA_LOSSES, /* losses */
};

/* What perf.data has no place for. */
enum loss {
	LOSS_TIME_OF_DAY,
	LOSS_THREADS,
	LOSS_UNKNOWN_CPUS,
	LOSS_REGIONS,
	LOSS_NOTES,
	LOSS_GAPS,
	LOSS_METRICS,
	LOSS_CGROUPS,
	LOSS_EVENT_FLAGS,
	LOSS_TRIALS,
	LOSSES,
};

/* Its pointers need only last for the call. */
struct diagnostic {
	enum diagnostic_kind kind;
	const char *file;
	const char *name; /* Of an event or a metric, unless the kind says otherwise. */
	const struct note *note;
	union {
		uint64_t time_ns;
		double limit_percent;
		enum state state;
		const struct outcome *outcome;
		const struct damage *damage;
		const struct event *event;
		const struct metric *metric;
		const struct error *cause;
		const bool *losses; /* One for each enum loss. */
		const struct compared_sides {
			struct compared_side {
				const char *file;
				const struct machine *machine;
				const struct event *event;
			} first, other;
		} * sides;
		const struct uncounted_time {
			const struct outcome *outcome;
			uint64_t counted_ns;
		} * uncounted;
		const struct regression {
			const char *side, *unit;
			double base, value, limit_percent;
		} * regression;
	};
};

/* All zeros is an empty list. */
struct diagnostics {
	struct intern lines;
	bool prints_at_once; /* As a run that may never end needs. */
	/* For a report that follows the recorder at once, and is read by programs made for perf. */
	enum { SAY_ALL, SAY_UNEXPECTED, SAY_ONLY_VITAL } filter;
	uint32_t printed;
};

void diagnostics_add(struct diagnostics *diagnostics, const struct diagnostic *diagnostic);
/* As in diagnose(diagnostics, DIAG_OVERFLOW, .name = name). */
#define diagnose(diagnostics, ...) diagnostics_add(diagnostics, &(struct diagnostic){ __VA_ARGS__ })

/* The distinct ones so far, in the order in which they were found. Each is one printable line. */
uint32_t diagnostics_count(const struct diagnostics *diagnostics);
const char *diagnostics_line(const struct diagnostics *diagnostics, uint32_t index);
/* Prints on stderr those that have not been yet. */
void diagnostics_print(struct diagnostics *diagnostics);
void diagnostics_clear(struct diagnostics *diagnostics);
