#include "report/query/trials.h"

#include <assert.h>
#include <math.h>

#include "report/query/comparison.h"

struct trials {
	struct catalog *catalog;
	struct comparison comparison; /* Its criteria are NULL if there is none. */
	struct intern ids;
	average_vec averages;
	struct intern side_places;
	side_vec sides;
	int32_t first_side;
	/* The events that each side counted, and the worst state of their rows. */
	struct intern counted;
	VEC(enum state) worst_of_counted;

	struct pool pool;
	const char *first_ending, *first_trial, *failure;
	double total_ns;
	size_t count;
	bool is_finished;
	struct rowset rowset;
};

struct trials *trials_new(struct catalog *catalog, const formula_vec *formulas,
			  const struct criteria *criteria, struct diagnostics *diagnostics)
{
	struct trials *trials = xcalloc(1, sizeof(*trials));
	*trials = (struct trials){ .catalog = catalog,
				   .first_side = INT32_MAX,
				   .comparison = { catalog, formulas, criteria, diagnostics } };
	return trials;
}

/* Levels are left out, so that sides which counted different ones still meet, with a warning. */
struct row_id {
	const struct place *place;
	const char *name;
	int32_t cgroup, pmu;
	uint64_t is_metric;
};

static struct row_id id_of(const struct row *row)
{
	return (struct row_id){ row->place, row->name, row->cgroup, row->pmu, row_is_metric(row) };
}

struct counted_id {
	uint64_t side;
	const char *name;
};

static enum state *add_counted(struct trials *trials, uint32_t side, const char *name)
{
	const struct counted_id id = { side, name };
	uint32_t index = intern_add(&trials->counted, &id, sizeof(id));
	vec_resize(&trials->worst_of_counted, intern_count(&trials->counted));
	return &trials->worst_of_counted.at[index];
}

static uint32_t add_side(struct trials *trials, const struct scope *scope)
{
	uint32_t side = intern_add(&trials->side_places, &scope->place, sizeof(scope->place));
	if (side == trials->sides.count)
		vec_push(&trials->sides, { .place = scope->place });
	trials->first_side = MIN(trials->first_side, scope->place.id[KEY_COMMAND]);
	vec_each (event, &scope->recording->events) {
		uint32_t measure =
			scope->measure_of.at[vec_index(&scope->recording->events, event)];
		if (!*event->failure)
			add_counted(trials, side, trials->catalog->measures.at[measure].name);
	}
	return side;
}

/* A crash, an error or a time limit cuts the work short, which would pass for a gain. */
static void review_ending(struct trials *trials, const struct scope *scope)
{
	const struct outcome *outcome = &scope->recording->outcome;
	if (trials->failure || !(outcome->has_command || outcome->outlived_counting))
		return;
	SCOPED(pool) pool = { 0 };
	const char *failure = outcome_failure(outcome, &pool);
	const char *ending = outcome->outlived_counting ? "was still running at the end"
							: failure ?: "ended with status 0";
	const char *trial = pool_printf(
		&pool, "trial %u of '%s'", scope->recording->run.trial,
		catalog_key_text(trials->catalog, KEY_COMMAND, scope->place.id[KEY_COMMAND]));
	if (failure && outcome->signal) {
		trials->failure = pool_printf(&trials->pool, "%s %s", trial, ending);
	} else if (!trials->first_ending) {
		trials->first_ending = pool_strdup(&trials->pool, ending);
		trials->first_trial = pool_strdup(&trials->pool, trial);
	} else if (strcmp(ending, trials->first_ending) != 0) {
		trials->failure = pool_printf(&trials->pool, "%s %s, but %s %s", trial, ending,
					      trials->first_trial, trials->first_ending);
	}
}

static void add_region(struct average *average, const struct row *row)
{
	struct region_facts *sum = &average->region;
	const struct region_facts *more = row->region;
	sum->entries += more->entries;
	sum->wall_ns += more->wall_ns;
	if (more->entries)
		average->count_in_entries += more->entry_mean * (double)more->entries;
	if (more->has_entry_max)
		sum->entry_max = MAX(sum->entry_max, more->entry_max);
	sum->has_entry_max |= more->has_entry_max;
}

/* The entries and the wall time are means for a trial. The other two are over all entries. */
static void summarize_region(struct average *average)
{
	struct region_facts *region = &average->region;
	const uint64_t trials = MAX(average->samples.count, 1);
	region->entry_mean =
		region->entries ? average->count_in_entries / (double)region->entries : NAN;
	region->entries = (region->entries + trials / 2) / trials;
	region->wall_ns /= (double)trials;
	average->row.region = region;
}

/* Finds or adds that of @row. It lasts until the next is added. */
static struct average *average_of(struct trials *trials, const struct row *row, uint32_t side)
{
	struct row_id id = id_of(row);
	uint32_t index = intern_add(&trials->ids, &id, sizeof(id));
	if (index == trials->averages.count)
		vec_push(&trials->averages, { .side = side });
	return &trials->averages.at[index];
}

static void add_row(struct trials *trials, const struct row *row, uint32_t side, uint64_t turn)
{
	struct average *average = average_of(trials, row, side);
	struct tally earlier = average->row.tally;
	average->row = *row;
	average->row.tally.ena += earlier.ena;
	average->row.tally.run += earlier.run;
	if (!state_has_value(row->state)) {
		average->has_gaps = true;
		return;
	}
	if (row->region)
		add_region(average, row);
	vec_push(&average->samples, { turn, row->value });
	average->squared_margins += row->margin * row->margin;
	average->worst = MAX(average->worst, row->state);
	if (state_is_doubtful(row->state) && !row_is_metric(row)) {
		enum state *worst = add_counted(trials, side, row->name);
		*worst = MAX(*worst, row->state);
	}
}

void trials_add(struct trials *trials, const struct rowset *rowset, const struct scope *scope,
		uint32_t origin)
{
	assert(!trials->is_finished);
	const uint64_t turn = (uint64_t)origin << 32 | scope->recording->run.trial;
	const uint32_t side = add_side(trials, scope);
	vec_push(&trials->sides.at[side].trials, { turn, rowset->counted_ns });
	review_ending(trials, scope);
	trials->count++;
	trials->total_ns += (double)(rowset->end_ns - rowset->start_ns);
	trials->rowset.start_ns = rowset->start_ns;
	vec_each (row, &rowset->rows)
		add_row(trials, row, side, turn);
}

/* A program, region or CPU that had no row in some trial counted nothing in it. */
static bool absence_means_zero(const struct trials *trials, const struct average *average)
{
	const struct view *view = trials->catalog->view;
	const struct row *row = &average->row;
	if (row_is_metric(row) || average->has_gaps || keys_have_task_id(trials->catalog->keeps) ||
	    view->filter.pids.count || view->filter.tids.count ||
	    trials->catalog->measures.at[row->measure].is_from_outcome)
		return false;
	uint32_t within =
		keys_on_side(SIDE_CPU) | keys_on_side(SIDE_THREAD) | keys_on_side(SIDE_REGION);
	return (view->keeps & within) || view_filters_threads(view);
}

/* @row as the command @command would have it. */
static struct row move_to_side(const struct trials *trials, struct row row, int32_t command)
{
	struct place place = *row.place;
	place.id[KEY_COMMAND] = command;
	row.place = catalog_place(trials->catalog, catalog_add_place(trials->catalog, &place));
	return row;
}

/* What ran on one side only gets a row on the others too, if they counted its event. */
static void add_counterparts(struct trials *trials, uint32_t index)
{
	const struct row model = trials->averages.at[index].row;
	vec_each (side, &trials->sides) {
		const struct counted_id id = { vec_index(&trials->sides, side), model.name };
		uint32_t counted = intern_find(&trials->counted, &id, sizeof(id));
		if (counted == NONE || side->place.id[KEY_HOST] != model.place->id[KEY_HOST])
			continue;
		struct row row = move_to_side(trials, model, side->place.id[KEY_COMMAND]);
		struct average *average = average_of(trials, &row, (uint32_t)id.side);
		average->has_counterparts = true;
		if (average->row.place)
			continue;
		row.tally = (struct tally){ 0 };
		average->row = row;
		/* Its counts may be among those that are late or missing. */
		average->worst = trials->worst_of_counted.at[counted];
	}
}

static int compare_samples(const void *a, const void *b)
{
	return ORDER(((const struct sample *)a)->turn, ((const struct sample *)b)->turn);
}

/* The samples came in the order of the side's trials. */
static void fill_absences(struct average *average, const struct side *side)
{
	size_t present = average->samples.count, next = 0;
	vec_each (trial, &side->trials) {
		if (next < present && average->samples.at[next].turn == trial->turn)
			next++;
		else
			vec_push(&average->samples, { trial->turn, 0 });
	}
}

static void summarize(struct average *average)
{
	struct spread *spread = &average->spread;
	*spread = (struct spread)SPREAD_OF_NO_TRIALS;
	average->row.spread = spread;
	average->row.is_count = false;
	average->row.margin = NAN;
	if (!average->samples.count)
		return;
	vec_sort(&average->samples, compare_samples);
	AUTO_FREE double *values = xcalloc(average->samples.count, sizeof(*values));
	vec_each (sample, &average->samples)
		values[vec_index(&average->samples, sample)] = sample->value;
	average->summary = stats_summarize(values, average->samples.count);
	spread->n = (uint32_t)average->summary.n;
	spread->samples = average->samples.at;
	spread->stddev = average->summary.stddev;
	spread->min = average->summary.min;
	spread->median = average->summary.median;
	spread->max = average->summary.max;
	spread->outliers = average->summary.outliers;
	average->row.value = average->summary.mean;
	if (!average->has_gaps)
		average->row.margin = sqrt(average->squared_margins) / spread->n;
	average->row.tally.ena /= spread->n;
	average->row.tally.run /= spread->n;
	if (!isfinite(average->row.value))
		average->row.state = STATE_UNDEFINED;
	else
		average->row.state = average->has_gaps ? STATE_PARTIAL : average->worst;
}

static void summarize_side(struct side *side)
{
	AUTO_FREE double *values = xcalloc(side->trials.count, sizeof(*values));
	vec_each (trial, &side->trials)
		values[vec_index(&side->trials, trial)] = (double)trial->counted_ns;
	side->counted_ns = stats_summarize(values, side->trials.count);
}

static void find_baselines(struct trials *trials)
{
	vec_each (average, &trials->averages) {
		const struct row baseline = move_to_side(trials, average->row, trials->first_side);
		const struct row_id id = id_of(&baseline);
		average->baseline = intern_find(&trials->ids, &id, sizeof(id));
	}
}

static int compare_rows(const void *first, const void *second, void *catalog)
{
	const struct row *a = first, *b = second;
	/* The spreads lie in order of arrival, which within a place is the order of its events. */
	return catalog_compare_places(catalog, a->place, b->place) ?: ORDER(a->spread, b->spread);
}

const struct rowset *trials_finish(struct trials *trials)
{
	if (!trials->count || trials->is_finished)
		return NULL;
	trials->is_finished = true;
	const bool compares = trials->comparison.criteria;
	for (uint32_t i = 0, seen = (uint32_t)trials->averages.count; compares && i < seen; i++)
		if (!trials->averages.at[i].has_counterparts &&
		    absence_means_zero(trials, &trials->averages.at[i]))
			add_counterparts(trials, i);
	vec_each (average, &trials->averages) {
		if (absence_means_zero(trials, average))
			fill_absences(average, &trials->sides.at[average->side]);
		summarize(average);
		if (average->row.region)
			summarize_region(average);
	}
	vec_each (side, &trials->sides)
		summarize_side(side);
	if (compares) {
		find_baselines(trials);
		comparison_judge(&trials->comparison, &trials->averages);
	}
	struct rowset *rowset = &trials->rowset;
	rowset->is_total = true;
	rowset->end_ns =
		rowset->start_ns + (uint64_t)fmin(trials->total_ns / (double)trials->count, 9e18);
	vec_each (average, &trials->averages)
		vec_push(&rowset->rows, average->row);
	if (rowset->rows.count)
		qsort_r(rowset->rows.at, rowset->rows.count, sizeof(*rowset->rows.at), compare_rows,
			trials->catalog);
	return rowset;
}

const side_vec *trials_sides(const struct trials *trials)
{
	return &trials->sides;
}

int32_t trials_first_side(const struct trials *trials)
{
	return trials->first_side;
}

const char *trials_failure(const struct trials *trials)
{
	return trials->failure;
}

void trials_cleanup(struct trials **trials_pointer)
{
	struct trials *trials = TAKE(*trials_pointer);
	if (!trials)
		return;
	vec_each (average, &trials->averages)
		vec_free(&average->samples);
	vec_each (side, &trials->sides)
		vec_free(&side->trials);
	vec_free(&trials->averages);
	vec_free(&trials->sides);
	vec_free(&trials->worst_of_counted);
	vec_free(&trials->rowset.rows);
	intern_clear(&trials->ids);
	intern_clear(&trials->side_places);
	intern_clear(&trials->counted);
	pool_clear(&trials->pool);
	free(trials);
}
