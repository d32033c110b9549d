#include "report/engine/scaler.h"

#include <assert.h>

#include "common/clock.h"

/* A task's series with no clock, which counts only while the task is on its CPU or core type. */
static bool is_one_of_copies(const struct scope *scope, const struct series *series)
{
	if (series->thread == NONE || series->clock != NONE || !series->member_count)
		return false;
	uint32_t flags = scope_event(scope, series, 0)->flags;
	return (flags & EVENT_CORE_TYPE) || (series->cpu != CPU_ANY && !(flags & EVENT_OWN_TIMES));
}

static enum timing timing_of(const struct scope *scope, uint32_t index)
{
	const struct series *series = &scope->recording->series.at[index];
	if (series->clock == NONE)
		return is_one_of_copies(scope, series) ? TIMING_SHARED : TIMING_OWN;
	return series->clock != index && scope_may_multiplex(scope, series) ? TIMING_CLOCK
									    : TIMING_NONE;
}

static void plan_cell(struct scaler *scaler, const struct cells *cells, struct cell cell,
		      struct intern *packages)
{
	const struct scope *scope = cells->scope;
	const struct series *series = &scope->recording->series.at[cell.series];
	cell.val = cells_find(cells, cell.series, COLUMN_VAL + cell.member);
	cell.run = cells_find(cells, cell.series, COLUMN_RUN);
	if (cell.timing == TIMING_NONE)
		cell.ena = cell.run;
	else if (cell.timing == TIMING_CLOCK)
		cell.ena = cells_find(cells, series->clock, COLUMN_RUN);
	else
		cell.ena = cells_find(cells, cell.series, COLUMN_ENA);
	cell.copy_set = scaler->copy_set_of_series.at[cell.series];
	cell.is_unknown = scope->view->filter.cpus.count && scope_lacks_cpus(scope, series);
	cell.package = NONE;
	if (scope_event(scope, series, cell.member)->flags & EVENT_PER_PKG) {
		const struct cpu *cpu = machine_cpu(&scope->recording->machine, series->cpu);
		const int32_t package[] = { (int32_t)series->members[cell.member], cpu->socket,
					    cpu->die };
		cell.package = intern_add(packages, package, sizeof(package));
	}
	vec_push(&scaler->cells, cell);
}

/* Returns the rate that it lends to, or NONE. */
static uint32_t plan_lender(struct scaler *scaler, const struct cells *cells,
			    const struct cell *cell, struct intern *events)
{
	const struct series *series = &cells->scope->recording->series.at[cell->series];
	bool has_own_time = cell->timing == TIMING_OWN || cell->timing == TIMING_CLOCK;
	if (!has_own_time || !scope_lends_rate(cells->scope, series, cell->member))
		return NONE;
	uint32_t rate = intern_add(events, &series->members[cell->member], sizeof(uint32_t));
	vec_push(&scaler->lenders,
		 { rate, cells_find(cells, cell->series, COLUMN_VAL + cell->member),
		   cells_find(cells, cell->series, COLUMN_RUN),
		   series->has_slices ? cells_find(cells, cell->series, COLUMN_ENA) : NONE });
	return rate;
}

void scaler_plan(struct scaler *scaler, const struct cells *cells)
{
	const struct scope *scope = cells->scope;
	SCOPED(intern) copy_sets = { 0 };
	SCOPED(intern) packages = { 0 };
	SCOPED(intern) events = { 0 };
	scaler->cells.count = scaler->copy_set_of_series.count = scaler->lenders.count = 0;
	for (uint32_t index = 0; index < cells->series.count; index++) {
		const struct series *series = &scope->recording->series.at[index];
		uint32_t *copy_set = vec_push(&scaler->copy_set_of_series, NONE);
		if (!cells->series.at[index].has_reads)
			continue;
		if (is_one_of_copies(scope, series)) {
			const uint32_t copies[] = { scope_event(scope, series, 0)->family,
						    series->thread };
			*copy_set = intern_add(&copy_sets, copies, sizeof(copies));
		}
		const enum timing timing = timing_of(scope, index);
		for (uint32_t member = 0; member < series->member_count; member++) {
			struct cell cell = { .series = index,
					     .timing = timing,
					     .member = member,
					     .measure = scope_measure(scope, series, member) };
			cell.rate = plan_lender(scaler, cells, &cell, &events);
			if (cell.measure != NONE)
				plan_cell(scaler, cells, cell, &packages);
		}
	}
	scaler->copy_sets = intern_count(&copy_sets);
	scaler->packages = intern_count(&packages);
	scaler->rate_count = intern_count(&events);
}

static void find_shared_factors(struct scaler *scaler, const struct cells *cells)
{
	vec_reset(&scaler->most_ena, (size_t)scaler->copy_sets * cells->cuts);
	vec_reset(&scaler->total_run, (size_t)scaler->copy_sets * cells->cuts);
	if (!scaler->copy_sets)
		return;
	for (uint32_t series = 0; series < scaler->copy_set_of_series.count; series++) {
		if (scaler->copy_set_of_series.at[series] == NONE)
			continue;
		struct steps ena = cells_steps(cells, cells_find(cells, series, COLUMN_ENA));
		struct steps run = cells_steps(cells, cells_find(cells, series, COLUMN_RUN));
		size_t first = (size_t)scaler->copy_set_of_series.at[series] * cells->cuts;
		uint64_t *most_ena = scaler->most_ena.at + first,
			 *total_run = scaler->total_run.at + first;
		for (uint32_t cut = 0; cut < cells->cuts; cut++) {
			most_ena[cut] = MAX(most_ena[cut], steps_delta(ena, cut));
			total_run[cut] += steps_delta(run, cut);
		}
	}
}

static void find_rates(struct scaler *scaler, const struct cells *cells)
{
	vec_reset(&scaler->rates, (size_t)scaler->rate_count * cells->cuts);
	vec_each (lender, &scaler->lenders) {
		struct steps val = cells_steps(cells, lender->val),
			     run = cells_steps(cells, lender->run);
		struct rate *rates = scaler->rates.at + (size_t)lender->rate * cells->cuts;
		for (uint32_t cut = 0; cut < cells->cuts; cut++) {
			rates[cut].val += steps_delta(run, cut) ? steps_delta(val, cut) : 0;
			rates[cut].run += steps_delta(run, cut);
		}
		for (uint32_t cut = 0; lender->ena != NONE && cut < cells->cuts; cut++)
			rates[cut].ena += steps_delta(cells_steps(cells, lender->ena), cut);
	}
}

void rate_lend(struct rate rate, struct tally *tally)
{
	if (!rate.run)
		return;
	bool fits = scale_count(rate.val, tally->ena, rate.run, &tally->count);
	tally->flags = SAW_ESTIMATE | SAW_SCALING | (fits ? 0 : SAW_OVERFLOW);
}

void rate_mend_glimpse(struct rate rate, struct tally *tally)
{
	enum { USUAL_TURN_NS = 4 * NS_PER_MS };
	uint64_t fair_run, rest;
	if (tally->flags != (SAW_ESTIMATE | SAW_SCALING) || tally->run >= USUAL_TURN_NS ||
	    !rate.ena || !scale_count(tally->ena, rate.run, rate.ena, &fair_run) ||
	    tally->run >= fair_run / 2)
		return;
	if (!scale_count(rate.val, tally->ena - tally->run, rate.run, &rest) ||
	    __builtin_add_overflow(tally->val, rest, &tally->count))
		tally->flags |= SAW_OVERFLOW;
}

/* On which CPU a task happened to be says little of what it did, so others can speak for a cell. */
struct tally scaler_tally(const struct scaler *scaler, const struct cells *cells,
			  const struct cell *cell, size_t cut, struct deltas deltas)
{
	const bool scales = !cells->scope->view->no_scale;
	struct tally tally = tally_of_cell(deltas.val, deltas.ena, deltas.run, scales);
	if (cell->rate == NONE || !scales)
		return tally;
	struct rate rate = scaler->rates.at[cell->rate * (size_t)cells->cuts + cut];
	rate_mend_glimpse(rate, &tally);
	if (tally.flags == SAW_NO_ESTIMATE)
		rate_lend(rate, &tally);
	return tally;
}

/*
 * A cell is read just after its clock, and so can be ahead of it. That time was counted in the bin
 * before, and its clock shows it in this one. Nothing else is forgiven.
 */
static uint64_t head_start(const struct cells *cells, const struct cell *cell,
			   const struct cut *cuts, size_t cut)
{
	const struct recording *recording = cells->scope->recording;
	const struct series *series = &recording->series.at[cell->series];
	uint64_t run = cells_value_before(cells, cell->run, cut),
		 clock = cells_value_before(cells, cell->ena, cut),
		 sweep_ns = cuts[cut].start.sweep_ns;
	/* A read that stands from an earlier tick has the lead of that tick's sweep. */
	if (cells_flags(cells, cell->series, cut) & SAW_LAG)
		return run - MIN(run, clock);
	uint64_t lead = MIN(run - MIN(run, clock), sweep_ns);
	uint32_t flags = scope_event(cells->scope, series, cell->member)->flags;
	if (flags & (EVENT_FITTED | EVENT_MULTIPLEXED) || cell->series < series->clock ||
	    !steps_delta(cells_steps(cells, cell->run), cut))
		return lead;
	/* A recorder that made no test run switched its clocks on first, which hides the lead. */
	uint64_t reads = cell->series - series->clock + 1, share_ns = 0;
	scale_count(sweep_ns, reads, recording->series.count, &share_ns);
	return MAX(lead, share_ns);
}

static struct tally scale_shared(uint64_t val, uint64_t run, uint64_t most_ena, uint64_t total_run,
				 bool scales)
{
	if (total_run == 0)
		return tally_of_cell(val, most_ena, 0, scales);
	if (total_run >= most_ena || run == 0)
		return tally_of_cell(val, run, run, scales);
	struct tally tally = tally_of_cell(val, most_ena, total_run, scales);
	/* Its ena is its share of the task's time, so that the copies add up to that. */
	scale_estimate(run, most_ena, total_run, &tally.ena);
	tally.run = run;
	return tally;
}

static void sum_any_cell(struct scaler *scaler, const struct cells *cells, const struct cell *cell,
			 const struct cut *cuts, struct tally *sums)
{
	const bool scales = !cells->scope->view->no_scale;
	const uint32_t clock = cells->scope->recording->series.at[cell->series].clock;
	for (size_t cut = 0; cut < cells->cuts; cut++) {
		uint64_t val = steps_delta(cells_steps(cells, cell->val), cut),
			 run = steps_delta(cells_steps(cells, cell->run), cut);
		uint64_t ena = steps_delta(cells_steps(cells, cell->ena), cut);
		uint32_t flags = cells_flags(cells, cell->series, cut);
		if (cell->timing == TIMING_CLOCK) {
			if (ena <= run || ena - run <= head_start(cells, cell, cuts, cut))
				ena = run;
			flags |= cells_flags(cells, clock, cut);
		}
		if (cell->package != NONE && ena && run) {
			bool *counted = &scaler->package_counted
						 .at[cell->package * (size_t)cells->cuts + cut];
			if (*counted)
				val = ena = run = 0;
			*counted = true;
		}
		size_t shared = cell->copy_set * (size_t)cells->cuts + cut;
		struct tally tally = cell->timing == TIMING_SHARED
					     ? scale_shared(val, run, scaler->most_ena.at[shared],
							    scaler->total_run.at[shared], scales)
					     : scaler_tally(scaler, cells, cell, cut,
							    (struct deltas){ val, ena, run });
		if (cell->is_unknown)
			tally = (struct tally){ .flags = SAW_NO_ESTIMATE, .cells = 1 };
		tally.flags |= flags;
		tally_add(&sums[cut], &tally);
	}
}

/* The common case, with nothing to consult but the cell itself. */
static bool is_plain(const struct cells *cells, const struct cell *cell)
{
	return cell->timing <= TIMING_NONE && cell->package == NONE && cell->rate == NONE &&
	       !cell->is_unknown && !cells->series.at[cell->series].has_flags;
}

static void sum_plain_cell(const struct cells *cells, const struct cell *cell, size_t cut,
			   size_t end, struct tally *restrict sums)
{
	const struct steps val = cells_steps(cells, cell->val), ena = cells_steps(cells, cell->ena),
			   run = cells_steps(cells, cell->run);
	const bool scales = !cells->scope->view->no_scale;
	for (; cut < end; cut++) {
		struct tally tally = tally_of_cell(steps_delta(val, cut), steps_delta(ena, cut),
						   steps_delta(run, cut), scales);
		tally_add(&sums[cut], &tally);
	}
}

/* Fills in cuts 1 to LANES * @vectors of each sum for the cells that it marks. */
static bool sum_in_lanes(struct scaler *scaler, const struct cells *cells, size_t vectors,
			 struct tally *sums, size_t sum_count)
{
	vec_reset(&scaler->lanes, sum_count * vectors);
	vec_each (cell, &scaler->cells)
		cell->is_in_lanes =
			is_plain(cells, cell) && !cells->columns.at[cell->val].is_level &&
			lanes_add(scaler->lanes.at + cell->sum * vectors, vectors,
				  cells_steps(cells, cell->val), cells_steps(cells, cell->ena),
				  cells_steps(cells, cell->run));
	bool fits = true;
	for (size_t sum = 0; sum < sum_count; sum++)
		fits &= lanes_to_tallies(scaler->lanes.at + sum * vectors, vectors,
					 sums + sum * cells->cuts + 1);
	if (!fits)
		memset(sums, 0, sum_count * cells->cuts * sizeof(*sums));
	return fits;
}

void scaler_sum(struct scaler *scaler, const struct cells *cells, const struct cut *cuts,
		struct tally *sums, size_t sum_count)
{
	assert(cells->cuts); /* cells_advance() comes first. */
	size_t vectors = (cells->cuts - 1) / LANES;
	bool uses_lanes = vectors && !cells->scope->view->no_scale &&
			  sum_in_lanes(scaler, cells, vectors, sums, sum_count);
	find_shared_factors(scaler, cells);
	find_rates(scaler, cells);
	vec_reset(&scaler->package_counted, (size_t)scaler->packages * cells->cuts);
	vec_each (cell, &scaler->cells) {
		struct tally *own = sums + (size_t)cell->sum * cells->cuts;
		if (!is_plain(cells, cell)) {
			sum_any_cell(scaler, cells, cell, cuts, own);
			continue;
		}
		sum_plain_cell(cells, cell, 0, 1, own);
		sum_plain_cell(cells, cell,
			       1 + (uses_lanes && cell->is_in_lanes ? LANES * vectors : 0),
			       cells->cuts, own);
	}
}

void scaler_clear(struct scaler *scaler)
{
	vec_free(&scaler->cells);
	vec_free(&scaler->lanes);
	vec_free(&scaler->lenders);
	vec_free(&scaler->rates);
	vec_free(&scaler->copy_set_of_series);
	vec_free(&scaler->most_ena);
	vec_free(&scaler->total_run);
	vec_free(&scaler->package_counted);
}
