/* Chooses the events that metrics need, shares them between metrics, and groups them. */
#include "common/constants.h"
#include "common/cpuid.h"
#include "common/expr.h"
#include "common/text.h"
#include "record/host/vendor.h"
#include "record/plan/draft.h"

/* The events of one metric. */
struct need {
	planned_event_vec events;
	bool wants_group;
	size_t order;
};

struct chooser {
	struct draft *draft;
	struct host *host;
	struct plan *plan;
	/* The metrics of the user's tables; and those with an installed perf's, for what they lack.
	 */
	struct library first, all;
	bool has_all;
	VEC(struct need) needs;
	struct intern stored;  /* The definitions that are in the plan. */
	struct intern singles; /* The events that have been added outside any group. */
};

static void chooser_clear(struct chooser *chooser)
{
	vec_each (need, &chooser->needs)
		vec_free(&need->events);
	vec_free(&chooser->needs);
	library_clear(&chooser->first);
	library_clear(&chooser->all);
	intern_clear(&chooser->stored);
	intern_clear(&chooser->singles);
}

/* The library gets copies, since the tables' own move when an installed perf's are added. */
static void fill_library(struct host *host, struct library *library, size_t from, size_t to)
{
	struct metric *copies = pool_calloc(&host->pool, to - from, sizeof(*copies));
	for (size_t i = from; i < to; i++) {
		copies[i - from] = host->tables.metrics.at[i];
		library_add(library, &copies[i - from]);
	}
}

static size_t count_first_metrics(const struct tables *tables)
{
	return tables->metrics.count - (tables->paths ? tables->listed_metrics : 0);
}

static struct error *need_all_metrics(struct chooser *chooser)
{
	const struct tables *tables = &chooser->host->tables;
	if (chooser->has_all)
		return NULL;
	chooser->has_all = true;
	TRY(host_need_tables(chooser->host));
	vec_each (metric, &chooser->first.metrics)
		library_add(&chooser->all, *metric);
	fill_library(chooser->host, &chooser->all, count_first_metrics(tables),
		     tables->metrics.count);
	return NULL;
}

/* Appends what @name means for @metric: on a hybrid machine, only its own core type. */
static struct error *resolve_operand(struct chooser *chooser, const struct metric *metric,
				     const char *name, planned_event_vec *events)
{
	struct host *host = chooser->host;
	item_vec items = { 0 };
	name = pool_strdup(&host->pool, name);
	struct error *error = syntax_parse(&host->pool, name, &items);
	pool_keep(&host->pool, items.at);
	TRY(error);
	/* Counting the event instead would give a number that looks right. */
	if (strchr(items.at[0].at->modifiers, 'R'))
		return error_new(
			ERROR_INPUT,
			"'%s' is a retirement latency, which takes sampling; rec only counts",
			name);
	bool names_pmu = strchr(name, '/') && !text_starts_with(name, "cpu/");
	size_t first = events->count, kept = first;
	TRY(resolve_event(host, items.at[0].at, chooser->draft->request->levels, events));
	for (size_t i = first; i < events->count; i++) {
		struct planned_event *planned = &events->at[i];
		planned->event.metric_id = name;
		planned->is_weak = true;
		if (!*metric->pmu || !(planned->event.flags & EVENT_CORE_TYPE) ||
		    strcmp(planned->event.pmu, metric->pmu) == 0 || names_pmu)
			events->at[kept++] = *planned;
	}
	events->count = kept;
	return kept > first ? NULL
			    : error_new(ERROR_INPUT, "%s has no event '%s'", metric->pmu, name);
}

/* What is known before anything has been counted. */
static struct expr_value value_now(struct chooser *chooser, const struct metric *metric,
				   const struct operand *operand)
{
	const struct request *request = chooser->draft->request;
	const struct machine *machine = &chooser->host->machine;
	enum constant_id constant = constant_find(operand->text);
	if (operand->kind == OPERAND_CPUID)
		return (struct expr_value){ .number =
						    cpuid_matches(operand->text, machine->cpuid) };
	if (operand->kind == OPERAND_CONSTANT && constant != CONSTANT_UNKNOWN &&
	    !constant_is_size(constant))
		return (struct expr_value){
			.number = constant_value(
				constant,
				(struct constant_context){ machine, request->target.counts_cpus,
							   request_is_core_wide(request, machine) })
		};
	if (operand->kind != OPERAND_HAS_EVENT)
		return (struct expr_value){ .grade = EXPR_UNKNOWN };
	planned_event_vec events = { 0 };
	OWNED(error) error = resolve_operand(chooser, metric, operand->text, &events);
	vec_free(&events);
	return (struct expr_value){ .number = !error };
}

static const struct planned_event *find_event(const planned_event_vec *events,
					      const struct planned_event *wanted)
{
	vec_each (planned, events)
		if (strcasecmp(*planned->event.metric_id ? planned->event.metric_id
							 : planned->event.name,
			       wanted->event.metric_id) == 0 &&
		    strcmp(planned->event.pmu, wanted->event.pmu) == 0)
			return planned;
	return NULL;
}

/* @error says that @name is no event, which misleads if it is a metric of each core type. */
static struct error *explain_operand(const struct chooser *chooser, const struct metric *metric,
				     const char *name, struct error *error)
{
	if (!error || *metric->pmu)
		return error;
	vec_each (other, &chooser->host->tables.metrics)
		if (*other->pmu && strcasecmp(other->name, name) == 0)
			return error_first(
				error_new(ERROR_INPUT,
					  "%s is defined for each core type, so a metric that "
					  "names it needs one too, such as \"Unit\": \"%s\"",
					  name, other->pmu),
				error);
	return error;
}

static struct error *add_live_events(struct chooser *chooser, const struct metric *metric,
				     struct expr *expr, planned_event_vec *events)
{
	size_t count = expr->operands.count;
	AUTO_FREE struct expr_value *values = xcalloc(count, sizeof(*values));
	AUTO_FREE bool *is_live = xcalloc(count, sizeof(*is_live));
	for (size_t i = 0; i < count; i++)
		values[i] = value_now(chooser, metric, &expr->operands.at[i]);
	expr_eval(expr, values, is_live);
	for (size_t i = 0; i < count; i++) {
		const struct operand *operand = &expr->operands.at[i];
		/* rep answers has_event() from the file, so an event that exists must be in it. */
		bool is_needed = operand->kind == OPERAND_EVENT ||
				 operand->kind == OPERAND_SOURCE_COUNT ||
				 (operand->kind == OPERAND_HAS_EVENT && values[i].number != 0);
		if (!is_live[i] || !is_needed || strcasecmp(operand->text, "duration_time") == 0)
			continue;
		planned_event_vec found = { 0 };
		struct error *error = resolve_operand(chooser, metric, operand->text, &found);
		vec_each (planned, &found)
			if (!error && !find_event(events, planned))
				vec_push(events, *planned);
		vec_free(&found);
		error = explain_operand(chooser, metric, operand->text, error);
		TRY(error_wrap(error, "metric %s", metric->name));
	}
	return NULL;
}

static struct error *find_events_in(struct chooser *chooser, const struct library *scope,
				    const struct metric *metric, const char *text,
				    struct expr *expr, planned_event_vec *events)
{
	TRY(library_parse(scope, metric, text, expr));
	return add_live_events(chooser, metric, expr, events);
}

/*
 * Parses @text, which is @metric's formula or threshold, and appends its events. An installed
 * perf's metrics are the last resort for the user's, since old ones have such names as
 * Instructions.
 */
static struct error *find_events(struct chooser *chooser, const struct metric *metric,
				 const char *text, struct expr *expr, planned_event_vec *events)
{
	if (library_find(&chooser->first, metric->name, metric->pmu) == metric) {
		OWNED(error) error =
			find_events_in(chooser, &chooser->first, metric, text, expr, events);
		if (!error)
			return NULL;
		TRY(need_all_metrics(chooser));
		if (chooser->all.metrics.count == chooser->first.metrics.count)
			return TAKE(error);
		expr_clear(expr);
		*expr = (struct expr){ 0 };
		events->count = 0;
	}
	return find_events_in(chooser, &chooser->all, metric, text, expr, events);
}

static void store(struct chooser *chooser, const struct metric *metric, bool is_requested)
{
	uint32_t index = intern_add(&chooser->stored, &metric, sizeof(const struct metric *));
	if (index == chooser->plan->metrics.count)
		vec_push(&chooser->plan->metrics, *metric);
	chooser->plan->metrics.at[index].requested |= is_requested;
}

static bool may_group(const struct chooser *chooser, const struct metric *metric,
		      const char *asked_as)
{
	const char *constraint = metric->constraint;
	bool has_watchdog = host_has_nmi_watchdog(chooser->host);
	return !chooser->draft->request->metric_no_group &&
	       !groups_contain(metric->ungrouped_in, asked_as) &&
	       strcasecmp(constraint, "NO_GROUP_EVENTS") != 0 &&
	       !(strcasestr(constraint, "NMI") && has_watchdog &&
		 !strcasestr(constraint, "THRESHOLD")) &&
	       !(strcasecmp(constraint, "NO_GROUP_EVENTS_SMT") == 0 &&
		 chooser->host->machine.smt_on);
}

/* A threshold's extra events stay out of the metric's group, and it is dropped if it lacks any. */
static void add_threshold(struct chooser *chooser, const struct metric *metric)
{
	SCOPED(expr) expr = { 0 };
	struct need need = { .order = chooser->needs.count };
	OWNED(error) error = find_events(chooser, metric, metric->threshold, &expr, &need.events);
	if (error) {
		vec_free(&need.events);
		return;
	}
	vec_push(&chooser->needs, need);
	vec_each (named, &expr.metrics)
		store(chooser, *named, false);
}

static struct error *add_metric(struct chooser *chooser, const struct metric *metric,
				const char *asked_as)
{
	SCOPED(expr) expr = { 0 };
	struct need need = { .wants_group = may_group(chooser, metric, asked_as),
			     .order = chooser->needs.count };
	struct error *error = find_events(chooser, metric, metric->expr, &expr, &need.events);
	if (error) {
		vec_free(&need.events);
		return error;
	}
	vec_push(&chooser->needs, need);
	store(chooser, metric, true);
	vec_each (named, &expr.metrics)
		store(chooser, *named, false);
	if (*metric->threshold && !chooser->draft->request->metric_no_threshold)
		add_threshold(chooser, metric);
	return NULL;
}

/* Of several metrics, those that this machine cannot count are left out, unless that is all. */
static struct error *add_selection(struct chooser *chooser, const topdown_vec *selection,
				   const char *asked_as)
{
	const char *core_type = chooser->draft->request->core_type;
	OWNED(error) first_error = NULL;
	size_t added = 0, failed = 0;
	vec_each (node, selection) {
		if (core_type && *node->metric->pmu && !strstr(node->metric->pmu, core_type))
			continue;
		struct error *error = add_metric(chooser, node->metric, asked_as);
		if (error)
			failed++;
		else
			added++;
		first_error = error_first(first_error, error);
	}
	if (added && first_error)
		vec_push(&chooser->plan->warnings,
			 pool_printf(&chooser->host->pool,
				     "%zu metrics of %s are left out; the first: %s", failed,
				     asked_as, first_error->message));
	return added ? NULL : TAKE(first_error);
}

static struct error *say_where_metrics_are(const struct tables *tables, struct error *error)
{
	if (tables->metrics.count)
		return error_hint(error, "see rec --list");
	if (tables->paths)
		return error_hint(error,
				  "there are only events in %s: add a file of metrics with "
				  "another --tables",
				  tables->paths);
	if (tables->fault)
		return error_hint(error, "metrics come from vendor tables: give --tables DIR");
	if (tables->is_from_perf)
		return error_hint(
			error, "the installed perf has no metrics for this CPU: give --tables DIR");
	return error_hint(error,
			  "metrics come from vendor tables: give --tables DIR, or install perf");
}

static struct error *unknown_metric(const struct chooser *chooser, const char *name)
{
	const struct tables *tables = &chooser->host->tables;
	AUTO_FREE char *suggestion = library_suggest(&chooser->all, name);
	struct error *error = error_new(ERROR_USAGE, "no metric or group is named '%s'", name);
	if (suggestion)
		error = error_hint(error, "%s", suggestion);
	else
		error = say_where_metrics_are(tables, error);
	return tables_explain_metric(tables, error);
}

static topdown_vec select_named(struct host *host, const struct library *library, const char *name)
{
	topdown_vec selection = { 0 };
	vec_each (metric, &library->metrics)
		if (metric_is_selected(*metric, name))
			vec_push(&selection, { .metric = *metric });
	pool_keep(&host->pool, selection.at);
	return selection;
}

static struct error *add_named(struct chooser *chooser, const char *name)
{
	topdown_vec selection = select_named(chooser->host, &chooser->first, name);
	if (!selection.count) {
		TRY(need_all_metrics(chooser));
		selection = select_named(chooser->host, &chooser->all, name);
	}
	return selection.count ? add_selection(chooser, &selection, name)
			       : unknown_metric(chooser, name);
}

static struct error *no_topdown(const struct host *host)
{
	const struct tables *tables = &host->tables;
	struct error *error;
	if (!tables->paths)
		error = error_new(ERROR_INPUT,
				  "there are no top-down metrics for CPU %s; give --tables DIR",
				  host->machine.cpuid);
	else
		error = error_new(ERROR_INPUT, "there are no top-down metrics for CPU %s in %s",
				  host->machine.cpuid, tables->paths);
	if (tables->absent_metrics)
		return error_hint(
			error,
			"Intel keeps them in %s, which is missing from this copy: download "
			"it, or add perf's pmu-events/arch with another --tables",
			tables->absent_metrics);
	if (tables->paths)
		error = error_hint(error, "they are those of the group TopdownL1 or PipelineL1");
	return tables_explain_metric(tables, error);
}

static topdown_vec select_topdown(struct host *host, const struct library *library, int depth)
{
	topdown_vec selection = { 0 };
	library_topdown(library, depth, &selection);
	pool_keep(&host->pool, selection.at);
	return selection;
}

static struct error *add_topdown(struct chooser *chooser, int depth)
{
	topdown_vec selection = select_topdown(chooser->host, &chooser->first, depth);
	if (!selection.count) {
		TRY(need_all_metrics(chooser));
		selection = select_topdown(chooser->host, &chooser->all, depth);
	}
	if (!selection.count)
		return no_topdown(chooser->host);
	return add_selection(chooser, &selection,
			     pool_printf(&chooser->host->pool, "TopdownL%d", depth));
}

/* Nobody asked for these, so a machine that cannot count them does without. */
static void add_default_topdown(struct chooser *chooser)
{
	topdown_vec selection = select_topdown(chooser->host, &chooser->first, 1);
	if (selection.count && groups_contain(selection.at[0].metric->groups, "Default"))
		error_free(add_selection(chooser, &selection, "TopdownL1"));
}

static bool is_covered(const struct need *need, const planned_event_vec *by)
{
	vec_each (planned, &need->events)
		if (!(planned->event.flags & EVENT_NEVER_MULTIPLEXED) && !find_event(by, planned))
			return false;
	return true;
}

static bool is_new_single(struct chooser *chooser, const struct planned_event *planned)
{
	const struct event *event = &planned->event;
	AUTO_FREE char *key =
		xasprintf("%s\n%s", *event->metric_id ? event->metric_id : event->name, event->pmu);
	uint32_t before = intern_count(&chooser->singles);
	return intern_name(&chooser->singles, key) == before;
}

/* Groups first, the largest first, so that smaller ones and lone events can share counters. */
static int compare_needs(const void *first, const void *second)
{
	const struct need *a = first, *b = second;
	if (a->wants_group != b->wants_group)
		return ORDER(b->wants_group, a->wants_group);
	if (a->wants_group && a->events.count != b->events.count)
		return ORDER(b->events.count, a->events.count);
	return ORDER(a->order, b->order);
}

static void add_needs(struct chooser *chooser)
{
	bool shares = !chooser->draft->request->metric_no_merge;
	vec_each (typed, &chooser->draft->groups)
		vec_each (planned, &typed->members)
			is_new_single(chooser, planned);
	vec_sort(&chooser->needs, compare_needs);
	vec_each (need, &chooser->needs) {
		bool needs_own_group = need->wants_group;
		for (const struct need *larger = chooser->needs.at;
		     shares && needs_own_group && larger < need; larger++)
			needs_own_group = !is_covered(need, &larger->events);
		size_t multiplexed = 0;
		vec_each (planned, &need->events)
			multiplexed += !(planned->event.flags & EVENT_NEVER_MULTIPLEXED);
		planned_event_vec group = { 0 }, singles = { 0 };
		vec_each (planned, &need->events) {
			bool is_new = is_new_single(chooser, planned);
			if (needs_own_group && (multiplexed > 1 || !shares) &&
			    !(planned->event.flags & EVENT_NEVER_MULTIPLEXED))
				vec_push(&group, *planned);
			else if (is_new)
				vec_push(&singles, *planned);
		}
		draft_add(chooser->draft, &group, true);
		draft_add(chooser->draft, &singles, false);
	}
}

struct error *draft_add_metrics(struct draft *draft, struct plan *plan)
{
	const struct request *request = draft->request;
	SCOPED(chooser) chooser = { .draft = draft, .host = draft->host, .plan = plan };
	if (!request->metrics.count && !request->topdown && !request->adds_default_metrics)
		return NULL;
	TRY(host_need_first_tables(chooser.host));
	fill_library(chooser.host, &chooser.first, 0, count_first_metrics(&chooser.host->tables));
	vec_each (name, &request->metrics)
		TRY(add_named(&chooser, *name));
	if (request->topdown)
		TRY(add_topdown(&chooser, request->topdown_depth));
	if (request->adds_default_metrics)
		add_default_topdown(&chooser);
	add_needs(&chooser);
	return NULL;
}
