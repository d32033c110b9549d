#include "report/query/row_builder.h"

#include <assert.h>
#include <math.h>

#include "common/clock.h"
#include "report/query/tour.h"

enum { PLACES_PER_PAGE = 256 };

/* An event or a metric that a place may show. */
struct line {
	uint32_t cgroup_rank, pmu_rank, arrival;
	uint32_t measure, formula;
	uint32_t diagnosed; /* The states that the user has been told about. */
};

/* Cgroups and PMUs go in the order in which they were named. */
struct ranks {
	struct intern cgroups, pmus;
};

struct row_builder {
	struct catalog *catalog;
	const struct modes *modes;
	const formula_vec *formulas;
	struct diagnostics *diagnostics;
	VEC(struct line) lines; /* In order. */

	struct tour tour;
	bool has_more;
	VEC(struct place) page; /* The places of its rows that are not in the catalog. */
	VEC(struct expr_value) operands;
	VEC(struct margin_input) inputs;
	bool is_whole_machine; /* Every place is, so #num_cpus and its kin are the same in all. */
	struct intern sized_places;
	VEC(struct machine_size) sizes;
	struct rowset rowset;
	VEC(struct region_facts) regions; /* One for each row, with --per-region. */
	struct visits visits;		  /* Of the place whose rows are being made. */
	enum state place_state;		  /* How far those can be trusted. */
};

struct row_builder *row_builder_new(struct catalog *catalog, const struct modes *modes,
				    const formula_vec *formulas, struct diagnostics *diagnostics)
{
	struct row_builder *builder = xcalloc(1, sizeof(*builder));
	*builder = (struct row_builder){
		.catalog = catalog, .modes = modes, .formulas = formulas, .diagnostics = diagnostics
	};
	return builder;
}

static int compare_lines(const void *first, const void *second)
{
	const struct line *a = first, *b = second;
	if (a->cgroup_rank != b->cgroup_rank)
		return ORDER(a->cgroup_rank, b->cgroup_rank);
	return ORDER(a->pmu_rank, b->pmu_rank) ?: ORDER(a->arrival, b->arrival);
}

static void add_line(struct row_builder *builder, struct ranks *ranks, int32_t cgroup, int32_t pmu,
		     uint32_t measure, uint32_t formula)
{
	vec_push(&builder->lines,
		 { .cgroup_rank = intern_add(&ranks->cgroups, &cgroup, sizeof(cgroup)),
		   .pmu_rank = intern_add(&ranks->pmus, &pmu, sizeof(pmu)),
		   .arrival = (uint32_t)builder->lines.count,
		   .measure = measure,
		   .formula = formula });
}

void row_builder_plan(struct row_builder *builder)
{
	const struct catalog *catalog = builder->catalog;
	struct ranks ranks = { 0 };
	builder->is_whole_machine = !(catalog->keeps & keys_on_side(SIDE_CPU)) &&
				    !catalog->view->filter.cpus.count && catalog->sites.count == 1;
	builder->lines.count = 0;
	vec_each (measure, &catalog->measures)
		if (measure->is_shown && !catalog->view->metrics.hides_events &&
		    catalog_shows_cgroup(catalog, measure->cgroup) &&
		    (measure->is_supported || !builder->modes->is_cell_table))
			add_line(builder, &ranks, measure->cgroup, measure->pmu,
				 vec_index(&catalog->measures, measure), NONE);
	vec_each (formula, builder->formulas)
		if (formula->anchor == NONE || catalog_shows_cgroup(catalog, formula->cgroup))
			add_line(builder, &ranks, formula->cgroup, formula->pmu, formula->anchor,
				 vec_index(builder->formulas, formula));
	vec_sort(&builder->lines, compare_lines);
	intern_clear(&ranks.cgroups);
	intern_clear(&ranks.pmus);
}

/* The online CPUs of one machine that a row at @place stands for. */
static struct machine_size measure_site(const struct catalog *catalog,
					const struct machine *machine, const struct place *place,
					bool whole_packages)
{
	SCOPED(intern) packages = { 0 };
	VEC(int32_t) cpus = { 0 };
	vec_each (cpu, &machine->cpus) {
		struct place own = *place;
		place_set_cpu(&own, catalog, machine, cpu->number);
		if (memcmp(&own, place, sizeof(own)) != 0 ||
		    (catalog->view->filter.cpus.count &&
		     !cpus_has(catalog->view->filter.cpus, cpu->number)))
			continue;
		intern_add(&packages, &cpu->socket, sizeof(cpu->socket));
		if (!whole_packages)
			vec_push(&cpus, cpu->number);
	}
	vec_each (cpu, &machine->cpus)
		if (whole_packages &&
		    intern_find(&packages, &cpu->socket, sizeof(cpu->socket)) != NONE)
			vec_push(&cpus, cpu->number);
	struct machine_size size = machine_measure(machine, (struct cpus){ cpus.at, cpus.count });
	vec_free(&cpus);
	return size;
}

double row_builder_size_at(struct row_builder *builder, const struct place *place,
			   const struct formula *formula, const struct binding *binding)
{
	const struct catalog *catalog = builder->catalog;
	if (builder->is_whole_machine)
		return binding->number;
	int32_t identity[KEYS + 1] = { [KEYS] = formula->is_uncore };
	for (enum key key = 0; key < KEYS; key++)
		identity[key] = key_table[key].side <= SIDE_CPU ? place->id[key] : 0;
	uint32_t index = intern_add(&builder->sized_places, identity, sizeof(identity));
	if (index == builder->sizes.count) {
		struct machine_size *sum = vec_push(&builder->sizes, { 0 });
		vec_each (site, &catalog->sites) {
			bool is_apart =
				(place->id[KEY_HOST] != ID_ABSENT &&
				 place->id[KEY_HOST] != site->host) ||
				(builder->modes->compare && catalog->sites.count > 1 &&
				 site->side != place->id[KEY_COMMAND] && !site->run.has_sides);
			struct machine_size size =
				is_apart ? (struct machine_size){ 0 }
					 : measure_site(catalog, &site->machine, place,
							formula->is_uncore);
			*sum = (struct machine_size){ sum->cpus + size.cpus,
						      sum->cores + size.cores,
						      sum->dies + size.dies,
						      sum->packages + size.packages };
			if (!is_apart && !catalog->sums_sites && place->id[KEY_HOST] == ID_ABSENT)
				break;
		}
	}
	return constant_of_size(binding->size, builder->sizes.at[index]);
}

static enum state state_of(const struct measure *measure, const struct tally *tally)
{
	if (!measure->is_supported)
		return STATE_NOT_SUPPORTED;
	if (!tally || ((measure->event.flags & EVENT_CANNOT_FIRE) && !tally->val))
		return STATE_NOT_COUNTED;
	enum state state = tally_state(tally);
	return measure->has_failed_instance && state < STATE_PARTIAL ? STATE_PARTIAL : state;
}

static struct expr_value sum_measures(const struct row_builder *builder,
				      const struct binding *binding)
{
	struct tally sum = { 0 };
	for (uint32_t i = 0; i < binding->measure_count; i++)
		if (builder->tour.entry_of_measure.at[binding->measures[i]])
			tally_add(&sum,
				  &builder->tour.entry_of_measure.at[binding->measures[i]]->tally);
	const struct measure *first = &builder->catalog->measures.at[binding->measures[0]];
	enum state state = state_of(first, sum.cells || sum.flags ? &sum : NULL);
	return (struct expr_value){ state_has_value(state) ? (double)sum.count * binding->number
							   : NAN,
				    state };
}

/* Of a region, a phase or the whole bin. NaN if it is not known. */
static double wall_time(const struct row_builder *builder, const struct bin *bin,
			const struct place *place)
{
	if (builder->visits.are_untimed)
		return NAN;
	return fmax((double)bin_duration(bin, place->id[KEY_REGION]) +
			    (double)builder->visits.wall_ns,
		    0);
}

static struct expr_value duration_at(const struct row_builder *builder, const struct bin *bin,
				     const struct place *place)
{
	double wall_ns = wall_time(builder, bin, place);
	if (!isnan(wall_ns))
		return (struct expr_value){ wall_ns / 1e9, builder->place_state };
	diagnose(builder->diagnostics, DIAG_REGIONS_UNTIMED);
	return (struct expr_value){ NAN, STATE_NOT_COUNTED };
}

static struct expr_value evaluate(struct row_builder *builder, const struct bin *bin,
				  const struct place *place, const struct formula *formula,
				  struct bound_expr bound)
{
	vec_reserve(&builder->operands, bound.expr->operands.count);
	for (size_t i = 0; i < bound.expr->operands.count; i++) {
		const struct binding *binding = &bound.bindings[i];
		struct expr_value *value = &builder->operands.at[i];
		*value = (struct expr_value){ binding->number, STATE_IDLE };
		if (binding->from == FROM_MEASURES)
			*value = sum_measures(builder, binding);
		else if (binding->from == FROM_DURATION)
			*value = duration_at(builder, bin, place);
		else if (binding->from == FROM_ENTRIES)
			*value = (struct expr_value){ (double)builder->visits.entries,
						      builder->place_state };
		else if (binding->from == FROM_SIZE)
			value->number = row_builder_size_at(builder, place, formula, binding);
		else if (binding->from == FROM_NOWHERE)
			*value = (struct expr_value){ NAN, STATE_NOT_COUNTED };
	}
	return expr_eval(bound.expr, builder->operands.at, NULL);
}

/* By how much @expr, which gave @result, changes with the operand at @index. */
static double find_slope(struct row_builder *builder, struct expr *expr, size_t index,
			 double result)
{
	double *operand = &builder->operands.at[index].number, was = *operand;
	*operand += was != 0 ? was * 1e-6 : 1e-6;
	double slope =
		(expr_eval(expr, builder->operands.at, NULL).number - result) / (*operand - was);
	*operand = was;
	return slope;
}

/* Call right after evaluate() has given @result. */
static double propagate_margins(struct row_builder *builder, const struct bin *bin,
				struct bound_expr bound, double result)
{
	builder->inputs.count = 0;
	for (size_t i = 0; i < bound.expr->operands.count; i++) {
		const struct binding *binding = &bound.bindings[i];
		if (binding->from != FROM_MEASURES || builder->operands.at[i].grade != STATE_SCALED)
			continue;
		double slope = find_slope(builder, bound.expr, i, result) * binding->number;
		for (uint32_t m = 0; slope != 0 && m < binding->measure_count; m++) {
			const struct bin_entry *entry =
				builder->tour.entry_of_measure.at[binding->measures[m]];
			if (entry && (entry->tally.flags & SAW_SCALING))
				vec_push(&builder->inputs, { bin_find_scatter(bin, entry),
							     (double)entry->tally.count, slope });
		}
	}
	return builder->inputs.count ? margin_of(builder->inputs.at, builder->inputs.count) : 0;
}

/* The margin of a row that is not scaled. A missing or late count is no matter of chance. */
static double plain_margin(enum state state)
{
	return state <= STATE_EXACT ? 0 : NAN;
}

static bool needs_margin(const struct row_builder *builder, const struct row *row)
{
	return row->state == STATE_SCALED && builder->catalog->view->has_margins;
}

/* True if some inputs hold all of a tree that has forked, and others only some of its threads. */
static bool mixes_trees_and_threads(const struct row_builder *builder, struct bound_expr bound)
{
	const struct measure *measures = builder->catalog->measures.at;
	bool has_trees = false, has_threads = false;
	for (size_t i = 0; i < bound.expr->operands.count; i++) {
		const struct binding *binding = &bound.bindings[i];
		for (uint32_t m = 0; binding->from == FROM_MEASURES && m < binding->measure_count;
		     m++) {
			uint32_t measure = binding->measures[m];
			const struct bin_entry *entry = builder->tour.entry_of_measure.at[measure];
			assert(measures);
			has_trees |= measures[measure].event.flags & EVENT_NO_THREAD_READS;
			has_threads |= entry && (entry->tally.flags & SAW_PART_OF_TREE);
		}
	}
	return has_trees && has_threads;
}

static void fill_metric(struct row_builder *builder, const struct bin *bin, struct row *row)
{
	const struct formula *formula = &builder->formulas->at[row->formula];
	struct expr_value value = evaluate(builder, bin, row->place, formula, formula->value);
	row->cgroup = formula->cgroup;
	row->pmu = formula->pmu;
	row->name = formula->name;
	row->unit = formula->unit;
	row->value = value.number * formula->scale;
	row->state = formula->anchor == NONE ? MAX(value.grade, STATE_EXACT) : value.grade;
	if (!isfinite(row->value) && state_has_value(row->state))
		row->state = STATE_UNDEFINED;
	if (view_needs_threads(builder->catalog->view) &&
	    mixes_trees_and_threads(builder, formula->value))
		row->state = STATE_NOT_COUNTED;
	row->margin = plain_margin(row->state);
	if (needs_margin(builder, row))
		row->margin = propagate_margins(builder, bin, formula->value, value.number) *
			      fabs(formula->scale);
	if (formula->threshold.expr) {
		struct expr_value is_bad =
			evaluate(builder, bin, row->place, formula, formula->threshold);
		row->passes_threshold = state_has_value(is_bad.grade) && isfinite(is_bad.number) &&
					is_bad.number != 0;
	}
}

static void fill_event(const struct row_builder *builder, const struct bin *bin,
		       const struct bin_entry *entry, struct row *row)
{
	const struct measure *measure = &builder->catalog->measures.at[row->measure];
	row->cgroup = measure->cgroup;
	row->pmu = measure->pmu;
	row->name = measure->name;
	row->unit = measure->event.unit;
	row->state = state_of(measure, entry ? &entry->tally : NULL);
	if (builder->modes->may_stay_off && bin->is_total && row->state == STATE_IDLE)
		row->state = STATE_NOT_COUNTED;
	row->is_count = measure->event.scale == 1;
	row->value = (double)row->tally.count * measure->event.scale;
	if (!isfinite(row->value))
		row->state = STATE_UNDEFINED;
	row->margin = plain_margin(row->state);
	if (needs_margin(builder, row) && entry) {
		struct margin_input own = { bin_find_scatter(bin, entry), (double)row->tally.count,
					    measure->event.scale };
		row->margin = margin_of(&own, 1);
	}
}

static void diagnose_event(const struct row_builder *builder, const struct measure *measure,
			   const struct row *row)
{
	const struct event *event = &measure->event;
	if (event->flags & EVENT_FELL_BACK)
		diagnose(builder->diagnostics, DIAG_USER_MODE_ONLY);
	if (row->tally.flags & SAW_OVERFLOW)
		diagnose(builder->diagnostics, DIAG_OVERFLOW, .name = row->name);
	else if (row->state == STATE_NOT_COUNTED && (row->tally.flags & SAW_NO_ESTIMATE) &&
		 row->tally.ena)
		diagnose(builder->diagnostics,
			 event->group != NONE ? DIAG_GROUP_NEVER_RAN : DIAG_EVENT_NEVER_RAN,
			 .name = row->name);
	if (measure->has_failed_instance && row->state != STATE_NOT_SUPPORTED)
		diagnose(builder->diagnostics, DIAG_INSTANCE_MISSING, .name = row->name);
}

static void diagnose_metric(const struct row_builder *builder, const struct row *row)
{
	const struct formula *formula = &builder->formulas->at[row->formula];
	if (!formula->is_grouped && (row->state == STATE_SCALED || row->state == STATE_PARTIAL))
		diagnose(builder->diagnostics, DIAG_INPUTS_MULTIPLEXED, .name = row->name);
	if (formula->builtin && formula->builtin->is_per_cpu_time && strcmp(row->levels, "u") == 0)
		diagnose(builder->diagnostics, DIAG_RATE_OF_USER_MODE);
}

static bool is_new_state(struct line *line, enum state state)
{
	bool is_new = !(line->diagnosed >> state & 1);
	line->diagnosed |= 1U << state;
	return is_new;
}

static void add_region_facts(struct row_builder *builder, const struct bin *bin,
			     const struct bin_entry *entry, const struct row *row)
{
	const struct visits visits = entry ? entry->visits : builder->visits;
	struct region_facts facts = { .entries = visits.entries,
				      .wall_ns = wall_time(builder, bin, row->place),
				      .entry_mean = NAN };
	if (!row_is_metric(row) && state_has_value(row->state)) {
		if (visits.entries)
			facts.entry_mean = (double)row->tally.count / (double)visits.entries;
		/* An entry is too short to be scaled. */
		facts.has_entry_max = visits.largest && !visits.are_untimed &&
				      !(row->tally.flags & (SAW_SCALING | SAW_NO_ESTIMATE));
		facts.entry_max = visits.largest - 1;
	}
	vec_push(&builder->regions, facts);
}

/* Every event that a region's threads count tells of the same entries. */
static void survey_visits(struct row_builder *builder, const struct bin_entry *entry)
{
	struct visits *visits = &builder->visits;
	visits->entries = MAX(visits->entries, entry->visits.entries);
	visits->wall_ns = entry->visits.wall_ns ?: visits->wall_ns;
	visits->are_untimed |= entry->visits.are_untimed;
	if (entry->tally.flags & SAW_DOUBTFUL_REGION)
		builder->place_state = STATE_PARTIAL;
}

/* What duration_time would have counted at @place, had it been recorded. */
static struct bin_entry time_region(const struct row_builder *builder, const struct bin *bin,
				    const struct place *place)
{
	const struct expr_value seconds = duration_at(builder, bin, place);
	struct bin_entry entry = { .tally.flags = SAW_NO_ESTIMATE,
				   .visits.entries = builder->visits.entries };
	if (isnan(seconds.number))
		return entry;
	const uint64_t wall_ns = (uint64_t)fmin(wall_time(builder, bin, place), 1e19);
	entry.tally = tally_of_cell(wall_ns, wall_ns, wall_ns, false);
	entry.tally.flags |= seconds.grade == STATE_PARTIAL ? SAW_GAP : 0;
	return entry;
}

static void add_place(struct row_builder *builder, const struct bin *bin, const struct place *place)
{
	const struct catalog *catalog = builder->catalog;
	vec_reserve(&builder->rowset.rows, builder->rowset.rows.count + builder->lines.count);
	vec_each (line, &builder->lines) {
		const struct measure *measure =
			line->measure == NONE ? NULL : &catalog->measures.at[line->measure];
		const struct bin_entry *entry =
			measure ? builder->tour.entry_of_measure.at[line->measure] : NULL;
		struct bin_entry timed;
		if (measure && measure->times_regions && !entry) {
			timed = time_region(builder, bin, place);
			entry = &timed;
		}
		if (measure && measure->is_supported && !entry)
			continue;
		struct row *row = &builder->rowset.rows.at[builder->rowset.rows.count++];
		*row = (struct row){ .place = place,
				     .levels = measure ? measure->levels : "",
				     .measure = line->measure,
				     .formula = line->formula };
		if (entry)
			row->tally = entry->tally;
		if (row_is_metric(row)) {
			fill_metric(builder, bin, row);
			if (is_new_state(line, row->state))
				diagnose_metric(builder, row);
		} else if (measure) {
			fill_event(builder, bin, entry, row);
			if (is_new_state(line, row->state))
				diagnose_event(builder, measure, row);
		}
		if (view_keeps_cgroups(catalog->view))
			row->cgroup = place->id[KEY_CGROUP];
		if (catalog->keeps & KEEP(REGION))
			add_region_facts(builder, bin, entry, row);
	}
}

static void start_rowset(struct row_builder *builder, const struct bin *bin,
			 const struct place *run)
{
	struct rowset *rowset = &builder->rowset;
	rowset->is_total = bin->is_total;
	rowset->start_ns = bin->start_ns;
	rowset->end_ns = bin->end_ns;
	rowset->edge_ns = bin->edge;
	rowset->counted_ns = bin_duration(bin, ID_ABSENT);
	rowset->overhang_ns = bin->overhang_ns;
	rowset->run = run;
	rowset->phases.count = rowset->doubted.count = 0;
	for (uint32_t i = 0; i < bin->phase_ns.count; i++) {
		const int32_t *phase = intern_key(&bin->phases, i);
		vec_push(&rowset->phases, { *phase, bin->phase_ns.at[i] });
	}
	for (uint32_t i = 0; i < intern_count(&bin->doubts); i++) {
		const struct bin_doubt *doubt = intern_key(&bin->doubts, i);
		vec_push(&rowset->doubted, doubt->measure);
	}
}

/* Rows point to their place. */
static const struct place *keep_place(struct row_builder *builder, const struct place *place)
{
	if (builder->modes->takes_pages)
		return vec_push(&builder->page, *place);
	return catalog_place(builder->catalog, catalog_add_place(builder->catalog, place));
}

static struct rowset *fill_page(struct row_builder *builder, const struct place *lone_place)
{
	struct tour *tour = &builder->tour;
	builder->rowset.rows.count = builder->regions.count = builder->page.count = 0;
	vec_reserve(&builder->page, PLACES_PER_PAGE);
	if (lone_place)
		add_place(builder, tour->bin, keep_place(builder, lone_place));
	while (builder->page.count < PLACES_PER_PAGE && tour_next(tour)) {
		for (size_t i = 0;
		     i < tour->measures.count && (builder->catalog->keeps & KEEP(REGION)); i++)
			survey_visits(builder, tour->entry_of_measure.at[tour->measures.at[i]]);
		add_place(builder, tour->bin,
			  tour->place == &tour->shelved_place ? keep_place(builder, tour->place)
							      : tour->place);
		builder->visits = (struct visits){ 0 };
		builder->place_state = STATE_IDLE;
	}
	vec_each (facts, &builder->regions)
		builder->rowset.rows.at[vec_index(&builder->regions, facts)].region = facts;
	builder->has_more = !tour_is_over(tour);
	return &builder->rowset;
}

struct rowset *row_builder_fill(struct row_builder *builder, struct bin *bin,
				const struct place *place)
{
	start_rowset(builder, bin, place);
	tour_start(&builder->tour, builder->catalog, bin);
	const bool is_empty = !bin->entries.count && !view_needs_threads(builder->catalog->view);
	return fill_page(builder, is_empty ? place : NULL);
}

struct rowset *row_builder_turn_page(struct row_builder *builder)
{
	return builder->has_more ? fill_page(builder, NULL) : NULL;
}

void row_builder_cleanup(struct row_builder **builder_pointer)
{
	struct row_builder *builder = TAKE(*builder_pointer);
	if (!builder)
		return;
	vec_free(&builder->lines);
	tour_clear(&builder->tour);
	vec_free(&builder->page);
	vec_free(&builder->operands);
	vec_free(&builder->inputs);
	vec_free(&builder->sizes);
	vec_free(&builder->regions);
	vec_free(&builder->rowset.rows);
	vec_free(&builder->rowset.phases);
	vec_free(&builder->rowset.doubted);
	intern_clear(&builder->sized_places);
	free(builder);
}
