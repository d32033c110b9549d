/* How rows are named and valued for people, in perf's manner. The text is not yet escaped. */
#pragma once

#include "report/output/schema.h"

#define LABEL_UNATTRIBUTED "unattributed"

struct labels {
	const struct query *query;
	/* The keys that a place's label shows, in order. */
	enum key keys[KEYS];
	size_t key_count;
	int cache_level;
	bool repeats_names; /* As perf does: a repeated event gets no " #2". */
	struct buffer scratch;
};

void labels_start(struct labels *labels, const struct query *query);
/* Each of these is borrowed until the next. Such as "S0-D0-C3", or "N1 cc1-4711". */
const char *label_place(struct labels *labels, const struct place *place);
/* That of its place, after LABEL_UNATTRIBUTED if CPUs are kept and its own is not known. */
const char *label_row(struct labels *labels, const struct row *row);
/* "" unless rows are kept apart by cgroup. */
const char *label_cgroup(struct labels *labels, const struct row *row);
/* Such as "cycles:u", "cpu_core/cycles/" or "cas_count_read [uncore_imc_0]". */
const char *label_event(struct labels *labels, const struct row *row);
/* @place, which may be the last label, and then the event and the cgroup. */
const char *label_in_full(struct labels *labels, const char *place, const struct row *row);
/* The same for its place without the command: what the sides of a comparison share. */
const char *label_across_sides(struct labels *labels, const struct row *row);
/* A metric's value in the unit that suits its size, and what it is: 1.5 "K/sec". */
const char *label_metric(struct labels *labels, const struct row *row, double *value,
			 int *decimals);
/* @unit, unless it would pass for a rate over elapsed time and is not. @formula may be NULL. */
const char *label_unit(const struct formula *formula, const char *unit);
void labels_clear(struct labels *labels);

/* An event's value, or why there is none. A count is exact; any other gets @decimals. */
void put_event_value(struct buffer *text, const struct row *row, int decimals);
/* Such as " ±4.1%" for an estimate that has a margin; else nothing. */
void put_margin(struct buffer *text, const struct row *row);
/* Three for a small value, none for a large one, and @usual between. */
int decimals_for_size(double value, int usual);
double running_percent(const struct row *row);
/* The standard error of the mean in percent of it, which is what perf's "+-" is. */
double noise_percent(const struct row *row);
