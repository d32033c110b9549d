/* The one result that every output format prints. Each number in it is computed once. */
#pragma once

#include <math.h>

#include "report/engine/tally.h"
#include "report/keys.h"
#include "report/metrics/formula.h"
#include "report/query/stats.h"

enum verdict { VERDICT_NONE, VERDICT_NO_CHANGE, VERDICT_HIGHER, VERDICT_LOWER, VERDICT_UNDEFINED };

/* What a test says of a row and its baseline. All but p are in percent of the baseline. */
struct finding {
	double change, ci_low, ci_high;
	double p; /* After Holm's correction. */
};

/* A row's value in one trial. */
struct sample {
	uint64_t turn; /* That of its trial. */
	double value;
};

/* Over trials, and against a baseline. A number that does not apply is NaN. */
struct spread {
	uint32_t n, outliers;
	const struct sample *samples; /* @n of them, in order of turn. */
	double stddev, min, median, max;

	double base;
	struct finding of_means, of_pairs;
	uint32_t pairs; /* 0 unless its trials took turns with the baseline's. */
	enum verdict verdict;
	double detectable; /* The least change, in percent, that would have had a verdict. */
	/* With no verdict, how many trials would bring that within a gate's limit; 0 if it is. */
	double trials_needed;
	bool is_chosen;	 /* A gate judges it. */
	uint32_t rivals; /* For a baseline, how many rows were tested against it. */
	bool higher_is_better;
};

#define NO_FINDING                                                                                 \
	{                                                                                          \
		NAN, NAN, NAN, NAN                                                                 \
	}
#define SPREAD_OF_NO_TRIALS                                                                        \
	{                                                                                          \
		.stddev = NAN, .min = NAN, .median = NAN, .max = NAN, .base = NAN,                 \
		.of_means = NO_FINDING, .of_pairs = NO_FINDING, .detectable = NAN                  \
	}

/* The one that gives the verdict. */
static inline const struct finding *spread_finding(const struct spread *spread)
{
	return spread->pairs ? &spread->of_pairs : &spread->of_means;
}

/* What a row knows of the entries into its region or phase. */
struct region_facts {
	uint64_t entries;
	double wall_ns;	   /* NaN if it is not known. */
	double entry_mean; /* A count; NaN for a metric, or with no entries. */
	bool has_entry_max;
	uint64_t entry_max;
};

/* Where a row hangs in a tree, and for an event its total with all that hangs below it. */
struct branch {
	uint32_t parent;    /* An earlier row of the same event, or NONE. */
	int32_t parent_pid; /* Or ID_ABSENT. */
	uint32_t depth, children;
	bool is_added; /* The row counted nothing, and is there for its descendants. */
	enum state state;
	bool is_count; /* As in a row. */
	uint64_t count;
	double value;
};

struct row {
	const struct place *place;
	int32_t cgroup, pmu;
	const char *name, *levels, *unit;
	/* An event's own; for a metric, the one that it stands beside, or NONE. */
	uint32_t measure;
	uint32_t formula; /* NONE for an event. */
	enum state state;
	bool is_count; /* The value is tally.count itself, which a double could not hold. */
	bool passes_threshold;
	double value;
	double margin;	    /* Half the width of its 95% interval; NaN if that is not known. */
	struct tally tally; /* With a spread, ena and run are the means. */
	const struct region_facts *region; /* NULL unless rows are kept apart by region. */
	const struct branch *branch;	   /* NULL unless the view has a tree. */
	const struct spread *spread;	   /* NULL unless trials are averaged. */
};

static inline bool row_is_metric(const struct row *row)
{
	return row->formula != NONE;
}

/* True if they have the same id for every key. */
static inline bool rows_share_keys(const struct row *a, const struct row *b)
{
	return a->place == b->place && a->cgroup == b->cgroup && a->pmu == b->pmu;
}

/* The row's id for any key, whether its place or its measure holds it. */
static inline int32_t row_key_id(const struct row *row, enum key key)
{
	if (key == KEY_CGROUP)
		return row->cgroup;
	if (key == KEY_PMU)
		return row->pmu;
	return row->place->id[key];
}

static inline bool spread_is_significant(const struct spread *spread)
{
	return spread_finding(spread)->p < ALPHA;
}

/* True if its pairs show no change, but the few that their test leaves out move the mean. */
static inline bool spread_has_heavy_tail(const struct spread *spread)
{
	return spread->pairs && spread->verdict == VERDICT_NO_CHANGE && spread->of_means.p < ALPHA;
}

/* 1 if its trials show that it is better than its baseline, -1 if worse, and else 0. */
static inline int row_gain(const struct row *row)
{
	const struct spread *spread = row->spread;
	if (!spread_is_significant(spread))
		return 0;
	/* A change from nothing has no percentage. */
	bool is_higher = spread->verdict == VERDICT_UNDEFINED ? row->value > 0
							      : spread->verdict == VERDICT_HIGHER;
	return is_higher == spread->higher_is_better ? 1 : -1;
}

/* True if it stands for what no thread, or no region, claims. */
static inline bool row_is_remainder(const struct row *row)
{
	return place_has_no_owner(row->place) || row->place->id[KEY_REGION] == ID_REMAINDER;
}

/* The rows of one bin, sorted by keys and then by event. */
struct rowset {
	bool is_total;
	uint64_t start_ns, end_ns;
	uint64_t edge_ns;    /* Of an interval: the time that -I asked it to end at. All files share
				it. */
	uint64_t counted_ns; /* For how much of that counting was on; 0 for a mean of trials. */
	uint64_t overhang_ns; /* Not in that: what a sum of files shares with its neighbours. */
	uint64_t wall_ns;     /* Of its end; 0 if there is none, as for a mean of trials. */
	VEC(struct row) rows;

	/* These hold even if a filter leaves no row. A mean of trials and a tree have none of them.
	 */
	const struct place *run; /* With only the keys of SIDE_RUN. The next round reuses it. */
	VEC(struct phase_time {
		int32_t region;
		uint64_t counted_ns;
	}) phases;
	u32_vec doubted; /* Measures of which any thread may lack counts. Some come more than once.
			  */
};

/* Steps to the rows of the next place, from *first up to *end. Both start as NULL. */
static inline bool rowset_next_place(const struct rowset *rowset, const struct row **first,
				     const struct row **end)
{
	size_t index = *end ? vec_index(&rowset->rows, *end) : 0;
	if (index == rowset->rows.count)
		return false;
	*first = &rowset->rows.at[index];
	while (index < rowset->rows.count && rowset->rows.at[index].place == (*first)->place)
		index++;
	*end = rowset->rows.at + index;
	return true;
}

/* The trials of one command. */
struct side {
	struct place place; /* With only the keys of SIDE_RUN. */
	VEC(struct side_trial {
		uint64_t turn; /* Equal for the trials of several sides that ran in one round. */
		uint64_t counted_ns;
	}) trials;
	struct summary counted_ns;
};
typedef VEC(struct side) side_vec;
