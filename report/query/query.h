/*
 * Answers a request from all the inputs, one rowset at a time: the intervals in order of time, then
 * the total. Every output is a consumer of this, and knows nothing of how rows are made.
 *
 * After query_open(), call query_next() until it gives NULL. The functions below it say what the
 * ids and indexes in a row mean. A later trial can bring new measures and formulas, so a pointer to
 * one lasts only until the next query_next(); texts last as long as the query, and so do
 * places unless the request takes pages.
 */
#pragma once

#include "report/inputs.h"
#include "report/query/row.h"
#include "report/request.h"

struct query;

/* Reads each input's definitions, and refuses a request that they cannot answer. */
MUST_CHECK struct error *query_open(struct inputs *inputs, const struct request *request,
				    struct query **ret);
/* *rowset is borrowed until the next call, and NULL at the end. */
MUST_CHECK struct error *query_next(struct query *query, const struct rowset **rowset);
void query_cleanup(struct query **query);

/* The request's, adjusted to the recordings. */
const struct view *query_view(const struct query *query);
/* The view's keys, and those that the recordings force apart. */
uint32_t query_keeps(const struct query *query);
bool query_compares(const struct query *query);
const struct criteria *query_criteria(const struct query *query);
/* True if every row has a spread. */
bool query_averages_trials(const struct query *query);
struct diagnostics *query_diagnostics(const struct query *query);

/* One for each input that holds a recording. */
const site_vec *query_sites(const struct query *query);
/* When the earliest of those began, by the wall clock; 0 if none says. */
uint64_t query_first_wall_time(const struct query *query);
const measure_vec *query_measures(const struct query *query);
const formula_vec *query_formulas(const struct query *query);
/* False if -G leaves out the cgroup that it was opened for. */
bool query_shows_measure(const struct query *query, const struct measure *measure);
/* The row's measure and formula, or NULL if it has none. */
const struct measure *query_measure(const struct query *query, const struct row *row);
const struct formula *query_formula(const struct query *query, const struct row *row);
/* The value at @place of an operand that is FROM_SIZE. The formula may be another query's. */
double query_size_at(const struct query *query, const struct place *place,
		     const struct formula *formula, const struct binding *binding);
/* Appends the metrics that the recordings have the events for, some more than once. */
void query_list_metrics(struct query *query, metric_list *list);

/* The value of a text key; "" if it is absent. */
const char *query_key_text(const struct query *query, enum key key, int32_t id);
const char *query_row_text(const struct query *query, const struct row *row, enum key key);
/* The arguments of a row's process, or NULL. Equal ones have equal addresses. */
const char *query_row_args(const struct query *query, const struct row *row);
/* When a row's process was forked, on the clock of rowsets; 0 if that was not recorded. */
uint64_t query_row_birth(const struct query *query, const struct row *row);
/* True for a real program, cgroup or region that has the remainder's name, and no id beside it. */
bool query_passes_for_remainder(const struct query *query, enum key key, int32_t id);
/* The id that a key of TYPE_TEXT has for the first @length bytes of @text, or ID_ABSENT. */
int32_t query_find_text(const struct query *query, const char *text, size_t length);
/* True if CPU @number of the first machine is one of those at @place. */
bool query_has_cpu_at(const struct query *query, const struct place *place, int32_t number);
/* The order in which rows come. */
int query_compare_places(const struct query *query, const struct place *a, const struct place *b);

/* NAME=VALUE, one to a line, for the side of rec -L that a row is from; else "". */
const char *query_row_parameters(const struct query *query, const struct row *row);

/* These speak of averaged trials, once their rowset has come. */
const side_vec *query_sides(const struct query *query);
/* The id of the command that is the baseline. */
int32_t query_first_side(const struct query *query);
/* Says which trial died or ended unlike the first, unless that is to be ignored; else NULL. */
const char *query_failure(const struct query *query);

/* These speak of the last rowset. Which recording of each input it is from, counting from 1. */
uint32_t query_round(const struct query *query);
/* True if the next needs another block, which under --follow may not have been written yet. */
bool query_is_at_end_of_block(const struct query *query);
/* The wall-clock time of one of its edges, or 0 if the recordings have none. */
uint64_t query_wall_time(const struct query *query, uint64_t time_ns);
/* Its time 0, on the monotonic clock of the first machine. */
uint64_t query_monotonic_start(const struct query *query);
/* That of the last recording that has ended. */
const struct outcome *query_outcome(const struct query *query);
