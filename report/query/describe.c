/* What a query tells its consumers about its rows. */
#include "report/query/query_internal.h"

const struct view *query_view(const struct query *query)
{
	return &query->view;
}

uint32_t query_keeps(const struct query *query)
{
	return query->catalog.keeps;
}

bool query_compares(const struct query *query)
{
	return query->modes.compare;
}

const struct criteria *query_criteria(const struct query *query)
{
	return &query->criteria;
}

bool query_averages_trials(const struct query *query)
{
	return query->averages_trials;
}

struct diagnostics *query_diagnostics(const struct query *query)
{
	return query->diagnostics;
}

const site_vec *query_sites(const struct query *query)
{
	return &query->catalog.sites;
}

uint64_t query_first_wall_time(const struct query *query)
{
	uint64_t earliest_ns = TIME_NEVER;
	vec_each (site, &query->catalog.sites)
		earliest_ns = MIN(earliest_ns, site->run.wall_ns ?: TIME_NEVER);
	return earliest_ns == TIME_NEVER ? 0 : earliest_ns;
}

const measure_vec *query_measures(const struct query *query)
{
	return &query->catalog.measures;
}

const formula_vec *query_formulas(const struct query *query)
{
	return query->formulas;
}

bool query_shows_measure(const struct query *query, const struct measure *measure)
{
	return catalog_shows_cgroup(&query->catalog, measure->cgroup);
}

const struct measure *query_measure(const struct query *query, const struct row *row)
{
	return row->measure == NONE ? NULL : &query->catalog.measures.at[row->measure];
}

const struct formula *query_formula(const struct query *query, const struct row *row)
{
	return row_is_metric(row) ? &query->formulas->at[row->formula] : NULL;
}

double query_size_at(const struct query *query, const struct place *place,
		     const struct formula *formula, const struct binding *binding)
{
	return row_builder_size_at(query->builder, place, formula, binding);
}

void query_list_metrics(struct query *query, metric_list *list)
{
	metrics_list(query->metrics, list);
}

const char *query_key_text(const struct query *query, enum key key, int32_t id)
{
	return catalog_key_text(&query->catalog, key, id);
}

const char *query_row_text(const struct query *query, const struct row *row, enum key key)
{
	return catalog_key_text(&query->catalog, key, row_key_id(row, key));
}

const char *query_row_args(const struct query *query, const struct row *row)
{
	const struct process *process = processes_find(&query->catalog.processes, row->place);
	/* Files that are added up may have given one pid to two programs. */
	if (!process || process->args == ID_ABSENT || process->comm != row->place->id[KEY_COMM])
		return NULL;
	return catalog_text(&query->catalog, process->args);
}

uint64_t query_row_birth(const struct query *query, const struct row *row)
{
	const struct process *process = processes_find(&query->catalog.processes, row->place);
	if (!process || process->comm != row->place->id[KEY_COMM] || row->spread ||
	    row->place->id[KEY_PID] == ID_ABSENT)
		return 0;
	return process->birth_ns;
}

bool query_passes_for_remainder(const struct query *query, enum key key, int32_t id)
{
	const char *remainder = key_table[key].remainder;
	if (!remainder || id == ID_REMAINDER || !keys_have(query->view.keeps, key) ||
	    (key == KEY_COMM && keys_have_task_id(query->catalog.keeps)))
		return false;
	return strcmp(query_key_text(query, key, id), remainder) == 0;
}

int32_t query_find_text(const struct query *query, const char *text, size_t length)
{
	uint32_t id = intern_find(&query->catalog.texts, text, length);
	return id == NONE ? ID_ABSENT : (int32_t)id;
}

bool query_has_cpu_at(const struct query *query, const struct place *place, int32_t number)
{
	struct place own = *place;
	place_set_cpu(&own, &query->catalog, &query->catalog.sites.at->machine, number);
	return memcmp(&own, place, sizeof(own)) == 0;
}

int query_compare_places(const struct query *query, const struct place *a, const struct place *b)
{
	return catalog_compare_places(&query->catalog, a, b);
}

const char *query_row_parameters(const struct query *query, const struct row *row)
{
	int32_t side = row->place->id[KEY_COMMAND];
	return side == ID_ABSENT ? "" : query->catalog.parameters_of_side.at[side];
}

const side_vec *query_sides(const struct query *query)
{
	return trials_sides(query->trials);
}

int32_t query_first_side(const struct query *query)
{
	return trials_first_side(query->trials);
}

const char *query_failure(const struct query *query)
{
	return query->criteria.ignores_failure ? NULL : trials_failure(query->trials);
}

uint32_t query_round(const struct query *query)
{
	return query->round;
}

bool query_is_at_end_of_block(const struct query *query)
{
	return merger_is_at_end_of_block(&query->merger);
}

uint64_t query_wall_time(const struct query *query, uint64_t time_ns)
{
	vec_each (replay, &query->replays)
		if (replay->is_playing && replay->scope.recording->run.wall_ns)
			return recording_wall_time(replay->scope.recording,
						   time_ns - replay->scope.offset_ns);
	return 0;
}

uint64_t query_monotonic_start(const struct query *query)
{
	vec_each (replay, &query->replays)
		if (replay->is_playing &&
		    replay->scope.recording->run.monotonic_ns > replay->scope.offset_ns)
			return replay->scope.recording->run.monotonic_ns - replay->scope.offset_ns;
	return 0;
}

const struct outcome *query_outcome(const struct query *query)
{
	return &query->outcome;
}
