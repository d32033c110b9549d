#include "report/query/query.h"

#include "common/clock.h"
#include "common/text.h"
#include "report/engine/cgroups.h"
#include "report/query/mismatch.h"
#include "report/query/query_internal.h"

/* As in perf, the default events of rec -a have one of these clocks, and a command's the other. */
static const char *suggest_other_clock(struct pool *pool, const char *typed,
				       const string_vec *names)
{
	static const char *const clocks[] = { "task-clock", "cpu-clock" };
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		vec_each (name, names)
			if (strcasecmp(typed, clocks[i]) == 0 && strcmp(*name, clocks[1 - i]) == 0)
				return pool_printf(pool, "CPU time was recorded as %s", *name);
	return NULL;
}

static struct error *check_patterns(const struct query *query)
{
	SCOPED(pool) pool = { 0 };
	string_vec names = { 0 };
	vec_each (measure, &query->catalog.measures)
		vec_push(&names, measure->name);
	vec_each (formula, query->formulas)
		vec_push(&names, formula->name);
	pool_keep(&pool, names.at);
	vec_each (pattern, &query->view.filter.event_patterns) {
		bool matches = false;
		vec_each (measure, &query->catalog.measures)
			matches |= measure_matches(measure, *pattern);
		vec_each (formula, query->formulas)
			matches |= pattern_matches(*pattern, formula->name);
		if (matches)
			continue;
		const char *advice = suggest_other_clock(&pool, *pattern, &names)
					     ?: text_suggest(&pool, *pattern, &names);
		return error_new(ERROR_INPUT, "no recorded event matches '%s'; %s", *pattern,
				 advice ?: "rep --info lists them, and rec -e records others");
	}
	return NULL;
}

/* The first pattern of -G that matches no cgroup that events were opened for, or NULL. */
static const char *find_unopened_cgroup(const struct query *query)
{
	vec_each (pattern, &query->view.filter.cgroups) {
		bool matches = false;
		vec_each (measure, &query->catalog.measures)
			matches |= measure->cgroup != ID_ABSENT &&
				   cgroup_matches(*pattern, measure->event.cgroup);
		if (!matches)
			return *pattern;
	}
	return NULL;
}

/* Decides whether --per-cgroup and -G speak of the cgroups of threads, or those of rec -G. */
static struct error *fit_cgroups(struct query *query)
{
	struct view *view = &query->view;
	bool has_threads = false, has_opened = false;
	vec_each (site, &query->catalog.sites)
		has_threads |= site->run.keeps_threads;
	vec_each (measure, &query->catalog.measures)
		has_opened |= measure->cgroup != ID_ABSENT;
	const char *unopened = find_unopened_cgroup(query);
	if (has_opened && !has_threads) {
		view->keeps &= ~KEEP(CGROUP);
		if (unopened)
			return error_new(
				ERROR_INPUT,
				"no recorded cgroup matches '%s'; rep --info lists them, and "
				"rec -G records others",
				unopened);
	}
	if (!unopened && !view_keeps_cgroups(view))
		SWAP(view->filter.cgroups, view->filter.event_cgroups);
	/* Like -p, a filter of threads does not apply to SQL's deltas. */
	if (query->modes.is_cell_table && !(view->keeps & keys_on_side(SIDE_THREAD)))
		view->filter.cgroups = (string_vec){ 0 };
	vec_each (replay, &query->replays)
		replay->scope.by_thread = view_needs_threads(view);
	return NULL;
}

/* Trials cannot share bins of time, and neither can the ticks of different machines. */
static struct error *fit_view(struct query *query)
{
	struct view *view = &query->view;
	bool has_trials = false, has_sides = false;
	uint64_t longest_interval = 0;
	vec_each (site, &query->catalog.sites) {
		has_trials |= site->run.has_trials && !query->modes.lists_trials;
		has_sides |= site->run.has_sides;
		longest_interval = MAX(longest_interval, site->run.interval_ns);
	}
	if (query->modes.compare && !has_sides && query->replays.count < 2)
		return error_new(
			ERROR_USAGE,
			"--compare needs two files, or one from: rec -r N COMMAND ::: COMMAND");
	view->keeps |= has_sides || query->modes.compare ? KEEP(COMMAND) : 0;
	view->keeps |= has_trials && view_has_intervals(view) ? KEEP(TRIAL) : 0;
	query->averages_trials =
		(has_trials || query->modes.compare) && !(view->keeps & KEEP(TRIAL));
	if (view->time.every_tick && query->catalog.sites.count > 1 &&
	    !(view->keeps & KEEP(HOST))) {
		view->time.every_tick = false;
		view->time.interval_ns = longest_interval ?: TIME_NEVER;
	}
	query->modes.takes_pages &= !query->averages_trials && !view_has_tree(view);
	query->catalog.keeps |= view->keeps;
	query->catalog.sums_sites = query->catalog.sites.count > 1 && !query->averages_trials &&
				    !(view->keeps & KEEP(HOST));
	vec_each (measure, &query->catalog.measures)
		measure->has_failed_instance |= query->catalog.sums_sites &&
						measure->recordings < query->catalog.sites.count;
	return NULL;
}

static struct error *meet_recordings(struct query *query)
{
	VEC(const struct recording *) recordings = { 0 };
	const struct replay *first = NULL;
	vec_each (replay, &query->replays) {
		if (!replay->is_playing)
			continue;
		catalog_add_site(&query->catalog, replay->origin->name, replay->scope.recording);
		vec_push(&recordings, replay->scope.recording);
		if (first && query->modes.compare)
			mismatch_find_in_sides(query->diagnostics, first->source, replay->source);
		first = first ?: replay;
	}
	pool_keep(&query->catalog.pool, recordings.at);
	if (!first)
		return NULL;
	TRY(fit_cgroups(query));
	TRY(fit_view(query));
	if (!query->modes.compare)
		mismatch_find_in_sites(query->diagnostics, &query->catalog, query->averages_trials);
	if (query->averages_trials && keys_have_task_id(query->view.keeps))
		diagnose(query->diagnostics, DIAG_IDS_DIFFER);
	return query->view.metrics.are_off
		       ? NULL
		       : metrics_load(query->metrics, recordings.at, recordings.count);
}

static int32_t side_of(struct query *query, const struct replay *replay)
{
	const struct run *run = &replay->scope.recording->run;
	const char *file = replay->origin->name;
	if (!query->modes.compare || query->replays.count == 1)
		return catalog_add_key_text(&query->catalog, KEY_COMMAND, run->command);
	/* A file may be compared with itself. */
	SCOPED(pool) pool = { 0 };
	for (const struct replay *earlier = query->replays.at; earlier < replay; earlier++)
		if (strcmp(earlier->origin->name, replay->origin->name) == 0)
			file = pool_printf(&pool, "%s #%u", replay->origin->name,
					   vec_index(&query->replays, replay) + 1);
	return catalog_add_key_text(
		&query->catalog, KEY_COMMAND,
		run->has_sides ? pool_printf(&pool, "%s: %s", file, run->command) : file);
}

static void place_recording(struct query *query, struct replay *replay, uint64_t earliest_wall_ns)
{
	const struct recording *recording = replay->scope.recording;
	struct place *place = &replay->scope.place;
	*place = place_absent();
	if (query->view.keeps & KEEP(HOST))
		place->id[KEY_HOST] = catalog_add_text(&query->catalog, recording->machine.host);
	if (query->view.keeps & KEEP(COMMAND)) {
		struct catalog *catalog = &query->catalog;
		place->id[KEY_COMMAND] = side_of(query, replay);
		if ((size_t)place->id[KEY_COMMAND] == catalog->parameters_of_side.count)
			vec_push(&catalog->parameters_of_side,
				 pool_strdup(&catalog->pool, recording->run.parameters));
	}
	if (query->view.keeps & KEEP(TRIAL))
		place->id[KEY_TRIAL] = (int32_t)recording->run.trial;
	bool is_aligned = recording->run.wall_ns && !query->modes.compare;
	replay->scope.offset_ns = is_aligned ? recording->run.wall_ns - earliest_wall_ns : 0;
}

/* Starts the next recording of each origin. Sets is_done if there is none. */
static struct error *start_round(struct query *query)
{
	uint64_t earliest_wall_ns = UINT64_MAX;
	query->is_done = true;
	merger_clear(&query->merger);
	vec_each (replay, &query->replays) {
		if (replay->is_playing)
			query->last_time_ns =
				MAX(query->last_time_ns,
				    replay->source->last_tick_ns + replay->scope.offset_ns);
		if (query->round == 0 || replay->is_playing)
			TRY(replay_load(replay));
		query->is_done &= !replay->is_playing;
		if (replay->is_playing)
			earliest_wall_ns = MIN(earliest_wall_ns,
					       replay->scope.recording->run.wall_ns ?: UINT64_MAX);
	}
	if (query->round++ == 0)
		TRY(meet_recordings(query));
	if (query->is_done)
		return NULL;
	if (query->planned_measures != query->catalog.measures.count) {
		query->planned_measures = query->catalog.measures.count;
		if (!query->view.metrics.are_off)
			TRY(metrics_bind(query->metrics));
		row_builder_plan(query->builder);
	}
	query->merger.keeps_apart = query->averages_trials;
	size_t site = 0; /* meet_recordings() added one for each that plays in the first round. */
	vec_each (replay, &query->replays) {
		if (!replay->is_playing)
			continue;
		place_recording(query, replay, earliest_wall_ns);
		if (query->round == 1)
			query->catalog.sites.at[site++].side = replay->scope.place.id[KEY_COMMAND];
		TRY(replay_start(replay));
		merger_add(&query->merger, replay);
		query->last_playing = replay;
	}
	return NULL;
}

struct error *query_open(struct inputs *inputs, const struct request *request, struct query **ret)
{
	OWNED(query) query = xcalloc(1, sizeof(*query));
	query->view = request->view;
	query->modes = request->modes;
	query->criteria = request->criteria;
	query->hints = request->hints;
	query->diagnostics = &inputs->diagnostics;
	query->catalog = (struct catalog){ .view = &query->view,
					   .hints = &query->hints,
					   .keeps = query->view.keeps };
	query->metrics = metrics_new(&query->catalog, &query->view.metrics,
				     &query->view.filter.event_patterns, query->diagnostics);
	query->formulas = metrics_formulas(query->metrics);
	query->builder = row_builder_new(&query->catalog, &query->modes, query->formulas,
					 query->diagnostics);
	query->trials =
		trials_new(&query->catalog, query->formulas,
			   query->modes.compare ? &query->criteria : NULL, query->diagnostics);
	vec_reserve(&query->replays, inputs->origins.count);
	vec_each (origin, &inputs->origins)
		TRY(replay_open(vec_push(&query->replays, { 0 }), origin, inputs, &query->catalog,
				&query->modes));
	TRY(start_round(query));
	if (!query->is_done && !query->modes.is_cell_table)
		TRY(check_patterns(query));
	*ret = TAKE(query);
	return NULL;
}

/* A trial that was stopped half way would pull the mean down. The first is better than nothing. */
static bool is_cut_trial(const struct replay *replay)
{
	const struct recording *recording = replay->scope.recording;
	return recording->run.trial > 1 && recording->outcome.was_interrupted;
}

/* Makes rows of the earliest bin of this round. *rowset is NULL if none is left. */
static struct error *build_next_rowset(struct query *query, const struct rowset **rowset)
{
	*rowset = row_builder_turn_page(query->builder);
	query->has_rows |= *rowset && (*rowset)->rows.count > 0;
	if (*rowset)
		return NULL;
	struct merged merged;
	TRY(merger_next(&query->merger, &merged));
	query->outcome = query->last_playing->scope.recording->outcome;
	if (!merged.bin)
		return NULL;
	const struct scope *scope = &merged.replay->scope;
	struct rowset *rows = row_builder_fill(query->builder, merged.bin, &scope->place);
	rows->wall_ns = scope->recording->run.wall_ns
				? merged.zero_wall_ns + rows->end_ns - scope->offset_ns
				: 0;
	*rowset = rows;
	query->has_bins = true;
	query->has_rows |= rows->rows.count > 0;
	query->last_replay = merged.replay;
	return NULL;
}

static const char *narrowest_flag(const struct view *view)
{
	if (view->filter.cgroups.count && view->filter.comms.count)
		return "-G and --comm; --per-cgroup --per-comm shows the paths and names";
	if (view->filter.cgroups.count)
		return "-G; --per-cgroup shows the paths";
	if (view->filter.comms.count)
		return "--comm; --per-comm shows the names";
	if (view_filters_threads(view))
		return "-p and -t; --per-thread shows the ids";
	if (view->filter.cpus.count)
		return "-C; --per-cpu shows where each event was counted";
	return "--metric-only; rep --list shows the metrics that the file can answer";
}

static struct error *check_window(const struct query *query)
{
	const struct view *view = &query->view;
	bool is_damaged = false;
	vec_each (replay, &query->replays)
		is_damaged |= replay->source->damage_count > 0;
	bool is_narrowed =
		view_filters_threads(view) || view->filter.cpus.count || view->metrics.hides_events;
	if (query->has_rows || (query->has_bins && !is_narrowed) || query->modes.is_cell_table ||
	    is_damaged)
		return NULL;
	if (query->has_bins)
		return error_new(ERROR_INPUT, "no row is left after %s", narrowest_flag(view));
	if (!view_has_window(view))
		return error_new(ERROR_INPUT, "the recording holds no reads");
	return error_new(ERROR_INPUT,
			 "no recorded interval falls within --time; the recording is %.6f s long, "
			 "and rec -I sets how finely it can be cut",
			 clock_seconds(query->last_time_ns));
}

static struct error *next_flat_rowset(struct query *query, const struct rowset **rowset)
{
	*rowset = NULL;
	while (!query->is_done) {
		TRY(build_next_rowset(query, rowset));
		if (!*rowset)
			TRY(start_round(query));
		else if (!query->averages_trials)
			return NULL;
		else if (is_cut_trial(query->last_replay))
			diagnose(query->diagnostics, DIAG_TRIAL_CUT_SHORT);
		else
			trials_add(query->trials, *rowset, &query->last_replay->scope,
				   vec_index(&query->replays, query->last_replay));
	}
	*rowset = trials_finish(query->trials);
	return check_window(query);
}

struct error *query_next(struct query *query, const struct rowset **rowset)
{
	TRY(next_flat_rowset(query, rowset));
	if (*rowset && view_has_tree(&query->view))
		*rowset = tree_build(&query->tree, &query->catalog, *rowset);
	return NULL;
}

void query_cleanup(struct query **query_pointer)
{
	struct query *query = TAKE(*query_pointer);
	if (!query)
		return;
	vec_each (replay, &query->replays)
		replay_clear(replay);
	vec_free(&query->replays);
	trials_cleanup(&query->trials);
	row_builder_cleanup(&query->builder);
	merger_clear(&query->merger);
	tree_clear(&query->tree);
	metrics_cleanup(&query->metrics);
	catalog_clear(&query->catalog);
	free(query);
}
