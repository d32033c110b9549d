/* One recording as a query sees it: what every stage of summing needs to know. */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/catalog.h"
#include "report/engine/gaps.h"

struct scope {
	struct diagnostics *diagnostics;
	struct catalog *catalog;
	const struct view *view;
	const struct modes *modes;
	const struct hints *hints;
	bool by_cpu, by_thread, by_region; /* What the view makes us tell apart. */
	const struct source *source;
	const struct recording *recording;
	/* The same recording read to its end, for threads' last names; else @recording. */
	const struct recording *finished;
	const struct gaps *gaps;
	bool has_later_damage; /* Found by reading ahead. */
	struct place place;    /* Its host, command and trial. */
	uint64_t offset_ns;    /* How long after the earliest of the files it started. */
	u32_vec measure_of;    /* For each event. */
};

/* True if it was counted for a task on any CPU, in a recording that otherwise keeps CPUs. */
static inline bool scope_lacks_cpus(const struct scope *scope, const struct series *series)
{
	return scope->recording->run.keeps_cpus && series->cpu == CPU_ANY &&
	       series->thread != NONE && series->member_count &&
	       !(scope->recording->events.at[series->members[0]].flags & EVENT_TOOL);
}

/* The measure of a series' member, or NONE if the view has no use for that cell. */
static inline uint32_t scope_measure(const struct scope *scope, const struct series *series,
				     uint32_t member)
{
	uint32_t measure = scope->measure_of.at[series->members[member]];
	bool is_chosen = !scope->view->filter.cpus.count || series->cpu == CPU_ANY ||
			 cpus_has(scope->view->filter.cpus, series->cpu);
	/* The cells of a package are counted once between them, so all must be seen. */
	is_chosen &= !scope->hints->only_cpus.count ||
		     cpus_has(scope->hints->only_cpus, series->cpu) ||
		     (scope->catalog->measures.at[measure].event.flags & EVENT_PER_PKG);
	return is_chosen && scope->catalog->measures.at[measure].is_needed ? measure : NONE;
}

static inline const struct event *scope_event(const struct scope *scope,
					      const struct series *series, uint32_t member)
{
	return &scope->recording->events.at[series->members[member]];
}

/* Names the group that a series counts, even in perf.data, where each member has its own series. */
static inline uint32_t scope_group(const struct scope *scope, const struct series *series)
{
	uint32_t leader = scope_event(scope, series, 0)->group;
	return leader != NONE ? leader : series->members[0];
}

/* Where the view's intervals end, or its total. */
static inline struct time_grid scope_grid(const struct scope *scope, bool is_total)
{
	const struct view_time *time = &scope->view->time;
	return (struct time_grid){ .start_ns = time->window_start_ns,
				   .end_ns = time->window_end_ns,
				   .interval_ns = is_total ? 0 : time->interval_ns,
				   .offset_ns = scope->offset_ns };
}

/* True if damage may have taken threads or their reads. */
static inline bool scope_is_damaged(const struct scope *scope)
{
	return scope->source->damage_count || scope->finished->outcome.was_damaged ||
	       scope->has_later_damage;
}

/* group_sched_in() (Linux 6.1) runs all of a group or none, so even a software event can wait. */
bool scope_may_multiplex(const struct scope *scope, const struct series *series);
/* True if a task's cell lends its rate to those that had no counter, whatever the view keeps. */
bool scope_lends_rate(const struct scope *scope, const struct series *series, uint32_t member);
/* True if sums depend on this column. */
bool scope_wants(const struct scope *scope, uint32_t series, uint32_t column);
void scope_fill_filter(const struct scope *scope, struct column_filter *filter);
/* The place of a cell, with the thread's keys and the region left absent. */
struct place scope_cell_place(const struct scope *scope, const struct series *series,
			      uint32_t member);
/* Refuses a view that this recording cannot answer, naming the flag that would have kept it. */
MUST_CHECK struct error *scope_check(const struct scope *scope);
