#include "report/metrics/binder.h"

#include <math.h>

#include "common/cpuid.h"

/* An expression whose events are yet to be chosen. */
struct draft {
	const struct metric *metric;
	struct expr *expr;
	struct binding *bindings; /* Final for all but events. */
	struct event_name *names;
	u32_vec *candidates;
	bool *is_live; /* Not in a branch that this machine never takes. */
	bool is_builtin;
};

/* What the other events must go with. */
struct context {
	const struct measure *anchor;
	uint32_t operand; /* The one that the anchor is bound to, or NONE. */
	bool is_exact;
};

static const char *generic_spelling(struct binder *binder, uint32_t type, uint64_t config)
{
	return pool_printf(&binder->pool, "\n%u %u", type, (uint32_t)config);
}

static void add_spelling(struct binder *binder, const char *text, uint32_t measure)
{
	uint32_t spelling = intern_name(&binder->spellings, text);
	vec_resize(&binder->measures_of_spelling, intern_count(&binder->spellings));
	u32_vec *measures = &binder->measures_of_spelling.at[spelling];
	if (!measures->count || measures->at[measures->count - 1] != measure)
		vec_push(measures, measure);
}

void binder_update(struct binder *binder)
{
	for (uint32_t index = (uint32_t)binder->names.count;
	     index < binder->catalog->measures.count; index++) {
		const struct measure *measure = &binder->catalog->measures.at[index];
		const struct perf_event_attr *attr = &measure->event.attr.perf;
		add_spelling(binder, measure->name, index);
		add_spelling(binder, generic_spelling(binder, attr->type, attr->config), index);
		const struct event_name *own =
			vec_push(&binder->names, event_names_parse(&binder->pool, &measure->event));
		for (; own; own = own->next) {
			add_spelling(binder, own->whole, index);
			add_spelling(binder, own->base, index);
			if (own->is_generic)
				add_spelling(binder,
					     generic_spelling(binder, own->type, own->config),
					     index);
		}
	}
}

static enum match match_of(const struct binder *binder, const struct event_name *name,
			   uint32_t measure)
{
	return event_name_match(name, &binder->catalog->measures.at[measure],
				&binder->names.at[measure]);
}

u32_vec binder_find(struct binder *binder, const struct event_name *name)
{
	const char *spellings[] = { name->whole, name->base,
				    name->is_generic
					    ? generic_spelling(binder, name->type, name->config)
					    : name->base };
	u32_vec found = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		uint32_t spelling = intern_find_name(&binder->spellings, spellings[i]);
		if (spelling != NONE)
			vec_each (measure, &binder->measures_of_spelling.at[spelling])
				if (match_of(binder, name, *measure) != MATCH_NONE)
					vec_push(&found, *measure);
	}
	vec_sort(&found, compare_u32);
	size_t distinct = 0;
	vec_each (measure, &found)
		if (!distinct || *measure != found.at[distinct - 1])
			found.at[distinct++] = *measure;
	found.count = distinct;
	pool_keep(&binder->pool, found.at);
	return found;
}

static struct error *bind_constant(struct binder *binder, const char *name, struct binding *binding)
{
	const struct site *site = &binder->catalog->sites.at[0];
	vec_each (constant, &binder->asked->constants) {
		if (strcasecmp(constant->name, name) == 0) {
			binding->number = constant->value;
			return NULL;
		}
	}
	enum constant_id id = constant_find(name);
	if (id == CONSTANT_UNKNOWN)
		return error_new(ERROR_INPUT, "#%s is not known; give it with --const %s=VALUE",
				 name, name);
	binding->from = constant_is_size(id) ? FROM_SIZE : FROM_NUMBER;
	binding->size = id;
	binding->number =
		constant_value(id, (struct constant_context){ &site->machine, site->run.counts_cpus,
							      site->run.core_wide });
	/* 0 stands for "not recorded" here, and would make a wrong number. */
	if (binding->number == 0 &&
	    (constant_is_size(id) || id == CONSTANT_SYSTEM_TSC_FREQ || id == CONSTANT_SLOTS))
		binding->from = FROM_NOWHERE;
	return NULL;
}

static bool names_constant(const struct binder *binder, const char *name)
{
	vec_each (constant, &binder->asked->constants)
		if (strcasecmp(constant->name, name) == 0)
			return true;
	return false;
}

static struct error *draft_operand(struct binder *binder, struct draft *draft, uint32_t index)
{
	const struct operand *operand = &draft->expr->operands.at[index];
	struct binding *binding = &draft->bindings[index];
	if (operand->kind == OPERAND_CONSTANT ||
	    (operand->kind == OPERAND_EVENT && names_constant(binder, operand->text)))
		return bind_constant(binder, operand->text, binding);
	if (operand->kind == OPERAND_CPUID) {
		binding->number =
			cpuid_matches(operand->text, binder->catalog->sites.at[0].machine.cpuid);
		return NULL;
	}
	draft->names[index] = event_name_parse(&binder->pool, operand->text);
	draft->candidates[index] = binder_find(binder, &draft->names[index]);
	if (operand->kind == OPERAND_HAS_EVENT) {
		vec_each (measure, &draft->candidates[index])
			binding->number = binding->number != 0 ||
					  binder->catalog->measures.at[*measure].is_supported;
	} else if (strcasecmp(operand->text, "duration_time") == 0) {
		binding->from = FROM_DURATION;
	} else if (strcasecmp(operand->text, "entries") == 0 && !draft->candidates[index].count) {
		if (!(binder->catalog->keeps & KEEP(REGION)))
			return error_new(ERROR_INPUT,
					 "entries are those of a region; add --per-region");
		binding->from = FROM_ENTRIES;
	} else {
		binding->from = FROM_MEASURES;
	}
	return NULL;
}

static struct error *draft_start(struct binder *binder, const char *text, struct draft *draft)
{
	struct pool *pool = &binder->pool;
	struct expr *expr = draft->expr =
		*vec_push(&binder->exprs, pool_calloc(pool, 1, sizeof(*expr)));
	/* A built-in's names are always events. */
	TRY(library_parse(draft->is_builtin ? &(struct library){ 0 } : binder->library,
			  draft->metric, text, expr));
	size_t count = expr->operands.count;
	draft->bindings = pool_calloc(pool, count, sizeof(*draft->bindings));
	draft->names = pool_calloc(pool, count, sizeof(*draft->names));
	draft->candidates = pool_calloc(pool, count, sizeof(*draft->candidates));
	draft->is_live = pool_calloc(pool, count, sizeof(*draft->is_live));
	AUTO_FREE struct expr_value *values = xcalloc(count, sizeof(*values));
	for (uint32_t i = 0; i < count; i++) {
		TRY(error_wrap(draft_operand(binder, draft, i), "metric %s", draft->metric->name));
		bool is_known = draft->bindings[i].from == FROM_NUMBER;
		values[i] = (struct expr_value){ draft->bindings[i].number,
						 is_known ? 0 : EXPR_UNKNOWN };
	}
	expr_eval(expr, values, draft->is_live);
	return NULL;
}

/* How well a measure goes with the context; 0 if not at all. */
static int fit(const struct binder *binder, const struct draft *draft, uint32_t operand,
	       uint32_t index, struct context context)
{
	const struct measure *measure = &binder->catalog->measures.at[index],
			     *anchor = context.anchor;
	const struct event *event = &measure->event;
	bool is_exact = match_of(binder, &draft->names[operand], index) == MATCH_EXACT;
	bool is_machine_wide = event->flags & (EVENT_UNCORE | EVENT_TOOL);
	bool same_levels = strcmp(measure->levels, anchor->levels) == 0;
	bool ignores_levels = is_machine_wide || (anchor->event.flags & EVENT_UNCORE) ||
			      measure_is_clock(measure) || measure_is_clock(anchor) ||
			      *draft->names[operand].modifiers ||
			      (is_exact && context.is_exact && !draft->is_builtin);
	bool other_core_type = (event->flags & anchor->event.flags & EVENT_CORE_TYPE) &&
			       measure->pmu != anchor->pmu;
	bool other_cgroup = measure->cgroup != anchor->cgroup &&
			    !(is_machine_wide && measure->cgroup == ID_ABSENT);
	if (other_cgroup || other_core_type || (!same_levels && !ignores_levels) ||
	    (draft->is_builtin &&
	     (!measure->is_supported || event_only_bears_name(event, &draft->names[operand]))))
		return 0;
	bool same_group = event->group != NONE && event->group == anchor->event.group;
	return 1 + is_exact + 2 * same_group + 4 * measure->is_supported + 8 * same_levels +
	       16 * (measure->pmu == anchor->pmu);
}

/* Returns the fit of the measure that it chose, or 0 if there is none. */
static int bind_event(struct binder *binder, const struct draft *draft, uint32_t operand,
		      struct context context, struct binding *binding)
{
	const struct measure *measures = binder->catalog->measures.at, *best = NULL;
	int best_fit = 0;
	vec_each (index, &draft->candidates[operand]) {
		int own_fit = operand == context.operand && &measures[*index] != context.anchor
				      ? 0
				      : fit(binder, draft, operand, *index, context);
		best = own_fit > best_fit ? &measures[*index] : best;
		best_fit = MAX(best_fit, own_fit);
	}
	binding->from = FROM_NOWHERE;
	if (!best)
		return 0;

	u32_vec chosen = { 0 };
	uint32_t sources = 0;
	vec_each (index, &draft->candidates[operand]) {
		const struct measure *other = &measures[*index];
		bool is_twin = best->pmu != context.anchor->pmu && other->name == best->name &&
			       other->cgroup == best->cgroup;
		if (other == best || is_twin) {
			vec_push(&chosen, *index);
			sources += other->instances;
		}
	}
	const bool is_time =
		(best->event.flags & EVENT_TOOL) && event_tool(&best->event) != TOOL_EVENT_MAX_RSS;
	*binding = (struct binding){ .from = FROM_MEASURES,
				     .number = is_time ? 1e-9 : 1,
				     .measures = pool_keep(&binder->pool, chosen.at),
				     .measure_count = (uint32_t)chosen.count };
	if (draft->expr->operands.at[operand].kind == OPERAND_SOURCE_COUNT)
		*binding = (struct binding){ .from = FROM_NUMBER, .number = sources };
	return best_fit;
}

/* Returns the total fit, or 0 after adding to @missing what could not be bound. */
static int bind_events(struct binder *binder, const struct draft *draft, struct context context,
		       struct bound_expr *bound, string_vec *missing)
{
	size_t count = draft->expr->operands.count;
	int total = 1;
	bool is_whole = true;
	*bound = (struct bound_expr){ draft->expr,
				      pool_calloc(&binder->pool, count, sizeof(*bound->bindings)) };
	for (uint32_t i = 0; i < count; i++) {
		const struct operand *operand = &draft->expr->operands.at[i];
		struct binding *binding = &bound->bindings[i];
		*binding = draft->bindings[i];
		if (binding->from == FROM_MEASURES && draft->is_live[i] && context.anchor)
			total += bind_event(binder, draft, i, context, binding);
		else if (binding->from == FROM_MEASURES)
			binding->from = FROM_NOWHERE;
		if (binding->from != FROM_NOWHERE || !draft->is_live[i])
			continue;
		is_whole = false;
		if (missing && (context.anchor || !draft->candidates[i].count))
			vec_push(missing, pool_printf(&binder->pool, "%s%s",
						      operand->kind == OPERAND_CONSTANT ? "#" : "",
						      operand->text));
	}
	return is_whole ? total : 0;
}

static void describe_inputs(const struct binder *binder, struct formula *formula)
{
	const struct measure *first = NULL;
	formula->is_grouped = true;
	for (size_t i = 0; i < formula->value.expr->operands.count; i++) {
		const struct binding *binding = &formula->value.bindings[i];
		const struct measure *measure =
			binding->measure_count ? &binder->catalog->measures.at[binding->measures[0]]
					       : NULL;
		if (!measure || (measure->event.flags & EVENT_NEVER_MULTIPLEXED))
			continue;
		formula->is_uncore |= measure->event.flags & EVENT_UNCORE;
		formula->is_grouped &= !first || (first->event.group != NONE &&
						  first->event.group == measure->event.group);
		first = first ?: measure;
	}
}

static struct formula make_formula(const struct binder *binder, const struct metric *metric,
				   const struct measure *anchor, struct bound_expr value)
{
	struct formula formula = {
		.metric = metric,
		.name = metric->name,
		.value = value,
		.anchor = anchor ? vec_index(&binder->catalog->measures, anchor) : NONE,
		.cgroup = anchor ? anchor->cgroup : ID_ABSENT,
		.pmu = anchor ? anchor->pmu : ID_ABSENT,
	};
	formula.scale = scale_unit_parse(metric->scale_unit, &formula.unit);
	describe_inputs(binder, &formula);
	return formula;
}

/* The event that tells instances and modifiers apart best, or NONE if there is none. */
static uint32_t choose_anchor_operand(const struct binder *binder, const struct draft *draft)
{
	uint32_t best = NONE;
	int best_rank = -1;
	for (uint32_t i = 0; i < draft->expr->operands.count; i++) {
		if (!draft->is_live[i] || !draft->candidates[i].count ||
		    draft->bindings[i].from != FROM_MEASURES)
			continue;
		const struct measure *measure =
			&binder->catalog->measures.at[draft->candidates[i].at[0]];
		int rank = 16 * (draft->expr->operands.at[i].kind == OPERAND_EVENT) +
			   8 * !!(measure->event.flags & EVENT_UNCORE) +
			   4 * !!(measure->event.flags & EVENT_CORE_TYPE) +
			   2 * !(measure_is_clock(measure) || (measure->event.flags & EVENT_TOOL)) +
			   !*draft->names[i].modifiers;
		best = rank > best_rank ? i : best;
		best_rank = MAX(best_rank, rank);
	}
	return best;
}

/* Keeps, for each cgroup and PMU, the anchor that the other events go with best. */
static void bind_instances(struct binder *binder, const struct draft *draft, uint32_t operand,
			   formula_vec *formulas, string_vec *missing)
{
	SCOPED(intern) instances = { 0 };
	VEC(int) fits = { 0 };
	size_t first = formulas->count;
	vec_each (index, &draft->candidates[operand]) {
		const struct measure *anchor = &binder->catalog->measures.at[*index];
		if (*draft->metric->pmu && anchor->pmu != ID_ABSENT &&
		    (anchor->event.flags & EVENT_CORE_TYPE) &&
		    strcmp(anchor->event.pmu, draft->metric->pmu) != 0)
			continue;
		struct context context = { anchor, operand,
					   match_of(binder, &draft->names[operand], *index) ==
						   MATCH_EXACT };
		struct bound_expr value;
		int own_fit = bind_events(binder, draft, context, &value,
					  missing->count ? NULL : missing);
		if (!own_fit)
			continue;
		uint32_t instance =
			intern_add(&instances, (int32_t[]){ anchor->cgroup, anchor->pmu },
				   2 * sizeof(int32_t));
		vec_resize(&fits, intern_count(&instances));
		vec_resize(formulas, first + fits.count);
		if (own_fit > fits.at[instance])
			formulas->at[first + instance] =
				make_formula(binder, draft->metric, anchor, value);
		fits.at[instance] = MAX(fits.at[instance], own_fit);
	}
	if (!fits.count && !missing->count)
		vec_push(missing, draft->names[operand].whole);
	vec_free(&fits);
}

/* A threshold only adds a warning, so a metric does without one that cannot be had. */
static void bind_thresholds(struct binder *binder, const struct metric *metric,
			    struct formula *formulas, size_t count)
{
	struct draft draft = { .metric = metric };
	struct error *fault = draft_start(binder, metric->threshold, &draft);
	if (fault)
		vec_push(&binder->threshold_faults, fault);
	for (struct formula *formula = formulas; formula < formulas + count; formula++) {
		struct context context = { .operand = NONE, .is_exact = true };
		if (formula->anchor != NONE)
			context.anchor = &binder->catalog->measures.at[formula->anchor];
		formula->threshold_fault = fault;
		if (!fault && !bind_events(binder, &draft, context, &formula->threshold, NULL))
			formula->threshold.expr = NULL;
	}
}

struct error *binder_bind(struct binder *binder, const struct metric *metric, formula_vec *formulas,
			  string_vec *missing)
{
	struct draft draft = { .metric = metric };
	struct bound_expr value;
	size_t first = formulas->count;
	TRY(draft_start(binder, metric->expr, &draft));
	uint32_t operand = choose_anchor_operand(binder, &draft);
	if (operand != NONE)
		bind_instances(binder, &draft, operand, formulas, missing);
	else if (bind_events(binder, &draft, (struct context){ .operand = NONE }, &value, missing))
		vec_push(formulas, make_formula(binder, metric, NULL, value));
	if (formulas->count == first)
		return NULL;
	missing->count = 0;

	if (*metric->threshold)
		bind_thresholds(binder, metric, formulas->at + first, formulas->count - first);
	return NULL;
}

struct error *binder_bind_builtin(struct binder *binder, const struct builtin *builtin,
				  uint32_t anchor, formula_vec *formulas)
{
	struct draft draft = { .metric = &builtin->metric, .is_builtin = true };
	struct context context = { .anchor = &binder->catalog->measures.at[anchor],
				   .operand = NONE };
	struct bound_expr value;
	TRY(draft_start(binder, builtin->metric.expr, &draft));
	for (uint32_t i = (uint32_t)draft.expr->operands.count; i-- > 0;)
		if (draft.bindings[i].from == FROM_MEASURES &&
		    match_of(binder, &draft.names[i], anchor) != MATCH_NONE)
			context.operand = i;
	if (bind_events(binder, &draft, context, &value, NULL))
		vec_push(formulas, make_formula(binder, &builtin->metric, context.anchor, value))
			->builtin = builtin;
	return NULL;
}

void binder_clear(struct binder *binder)
{
	vec_each (expr, &binder->exprs)
		expr_clear(*expr);
	vec_each (measures, &binder->measures_of_spelling)
		vec_free(measures);
	vec_each (fault, &binder->threshold_faults)
		error_free(*fault);
	vec_free(&binder->threshold_faults);
	vec_free(&binder->exprs);
	vec_free(&binder->names);
	vec_free(&binder->measures_of_spelling);
	intern_clear(&binder->spellings);
	pool_clear(&binder->pool);
}
