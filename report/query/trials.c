#include "report/query/trials.h"

#include <math.h>

/* Levels are left out, so that sides which counted different ones still meet, with a warning. */
struct sample_id {
	const struct key *key;
	const char *name;
	int32_t cgroup, pmu;
	uint64_t is_metric;
};

static struct sample_id id_of(const struct row *row)
{
	return (struct sample_id){ row->key, row->name, row->cgroup, row->pmu, row_is_metric(row) };
}

static uint32_t *trials_of_side(struct trials *trials, const struct key *key)
{
	const int32_t side[] = { key->id[DIM_HOST], key->id[DIM_COMMAND] };
	uint32_t index = intern_add(&trials->sides, side, sizeof(side));
	vec_resize(&trials->trials_of_side, intern_count(&trials->sides));
	return &trials->trials_of_side.at[index];
}

void trials_add(struct trials *trials, const struct page *page)
{
	trials->pages++;
	trials->total_ns += (double)(page->end_ns - page->start_ns);
	trials->page.start_ns = page->start_ns;
	if (page->rows.count)
		++*trials_of_side(trials, page->rows.at[0].key);
	vec_each (row, &page->rows) {
		struct sample_id id = id_of(row);
		uint32_t index = intern_add(&trials->ids, &id, sizeof(id));
		vec_resize(&trials->samples, intern_count(&trials->ids));
		struct sample *sample = &trials->samples.at[index];
		struct tally earlier = sample->row.tally;
		sample->row = *row;
		sample->row.tally.ena += earlier.ena;
		sample->row.tally.run += earlier.run;
		if (state_has_value(row->state)) {
			vec_push(&sample->values, row->value);
			sample->worst = MAX(sample->worst, row->state);
		} else {
			sample->has_gaps = true;
		}
	}
}

/* A program, region or CPU that had no row in some trial counted nothing in it. */
static void fill_absences(struct trials *trials, struct sample *sample)
{
	const struct row *row = &sample->row;
	uint32_t within = KEEP(COMM) | KEEP(REGION) | KEEP_CPU_SIDE;
	if (row_is_metric(row) || sample->has_gaps || !(trials->catalog->keeps & within) ||
	    (trials->catalog->keeps & KEEP(PID)))
		return;
	while (sample->values.count < *trials_of_side(trials, row->key))
		vec_push(&sample->values, 0);
}

static void summarize(struct sample *sample)
{
	struct spread *spread = &sample->spread;
	*spread = (struct spread){ .stddev = NAN,
				   .min = NAN,
				   .max = NAN,
				   .base = NAN,
				   .change = NAN,
				   .ci_low = NAN,
				   .ci_high = NAN,
				   .p = NAN };
	sample->row.spread = spread;
	sample->row.is_count = false;
	if (!sample->values.count)
		return;
	sample->summary = stats_summarize(sample->values.at, sample->values.count);
	spread->n = (uint32_t)sample->summary.n;
	spread->stddev = sample->summary.stddev;
	spread->min = sample->summary.min;
	spread->max = sample->summary.max;
	spread->outliers = sample->summary.outliers;
	sample->row.value = sample->summary.mean;
	sample->row.tally.ena /= spread->n;
	sample->row.tally.run /= spread->n;
	sample->row.state = !isfinite(sample->row.value) ? STATE_UNDEFINED
			    : sample->has_gaps		 ? STATE_PARTIAL
							 : sample->worst;
}

static const struct sample *find_baseline(const struct trials *trials, const struct sample *sample,
					  int32_t first_side)
{
	struct key key = *sample->row.key;
	key.id[DIM_COMMAND] = first_side;
	struct sample_id id = id_of(&sample->row);
	id.key = catalog_place(trials->catalog, catalog_add_place(trials->catalog, &key));
	uint32_t index = intern_find(&trials->ids, &id, sizeof(id));
	return index == NONE ? NULL : &trials->samples.at[index];
}

static void compare_with(struct trials *trials, struct sample *sample,
			 const struct sample *baseline)
{
	struct spread *spread = &sample->spread;
	double base = baseline->summary.mean, difference = sample->summary.mean - base,
	       percent = 100 / fabs(base);
	spread->base = base;
	spread->change = base == 0 ? NAN : difference * percent;
	spread->verdict = base == 0 ? VERDICT_UNDEFINED : VERDICT_NONE;
	if (sample->summary.n < 2 || baseline->summary.n < 2) {
		inputs_remark(trials->inputs, "one trial says nothing about noise, so there is no "
					      "verdict; record each side with rec -r 10");
		return;
	}
	struct welch welch = stats_welch(baseline->summary, sample->summary);
	spread->p = welch.p;
	if (base != 0) {
		spread->ci_low = (difference - welch.margin) * percent;
		spread->ci_high = (difference + welch.margin) * percent;
	}
}

static void compare_sides(struct trials *trials)
{
	int32_t first_side = INT32_MAX;
	VEC(double *) chances = { 0 };
	vec_each (sample, &trials->samples)
		first_side = MIN(first_side, sample->row.key->id[DIM_COMMAND]);
	vec_each (sample, &trials->samples) {
		const struct sample *baseline = find_baseline(trials, sample, first_side);
		if (!baseline && sample->values.count)
			inputs_remark(trials->inputs,
				      "some rows of %s have no counterpart in the baseline",
				      sample->row.name);
		if (baseline && baseline != sample && baseline->values.count &&
		    sample->values.count)
			compare_with(trials, sample, baseline);
		if (!isnan(sample->spread.p))
			vec_push(&chances, &sample->spread.p);
	}
	stats_holm(chances.at, chances.count);
	vec_free(&chances);
	vec_each (sample, &trials->samples) {
		struct spread *spread = &sample->spread;
		if (!isnan(spread->p) && spread->verdict != VERDICT_UNDEFINED)
			spread->verdict = spread->p >= 0.05    ? VERDICT_NO_CHANGE
					  : spread->change > 0 ? VERDICT_HIGHER
							       : VERDICT_LOWER;
	}
}

static int compare_samples(const void *first, const void *second, void *catalog)
{
	const struct row *a = first, *b = second;
	/* The spreads lie in order of arrival, which within a place is the order of its events. */
	return key_compare(catalog, a->key, b->key) ?: ORDER(a->spread, b->spread);
}

void trials_finish(struct trials *trials)
{
	struct page *page = &trials->page;
	vec_each (sample, &trials->samples) {
		fill_absences(trials, sample);
		summarize(sample);
	}
	if (trials->catalog->view->compare)
		compare_sides(trials);
	page->is_total = true;
	page->end_ns = page->start_ns +
		       (uint64_t)fmin(trials->total_ns / (double)MAX(trials->pages, 1), 9e18);
	vec_each (sample, &trials->samples)
		vec_push(&page->rows, sample->row);
	if (page->rows.count)
		qsort_r(page->rows.at, page->rows.count, sizeof(*page->rows.at), compare_samples,
			trials->catalog);
}

void trials_clear(struct trials *trials)
{
	vec_each (sample, &trials->samples)
		vec_free(&sample->values);
	vec_free(&trials->samples);
	vec_free(&trials->page.rows);
	intern_clear(&trials->ids);
	intern_clear(&trials->sides);
	vec_free(&trials->trials_of_side);
}
