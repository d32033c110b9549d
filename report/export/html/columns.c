#include "report/export/html/columns.h"

#include "report/export/html/frame.h"

enum { MOST_INPUTS = 256, MOST_COLUMNS = 512, MOST_FORMULA_BYTES = 700000 };

/* What the measures of different queries have in common if they are one. The caller frees it. */
static char *identify(const struct query *query, const struct measure *measure)
{
	return xasprintf("%s\n%s\n%s\n%s\n%.12g", measure->name, measure->levels,
			 query_key_text(query, KEY_CGROUP, measure->cgroup),
			 query_key_text(query, KEY_PMU, measure->pmu), measure->event.scale);
}

const uint32_t *columns_map_measures(const struct columns *columns, const struct query *query,
				     struct pool *pool)
{
	const measure_vec *measures = query_measures(query);
	uint32_t *inputs = pool_calloc(pool, measures->count, sizeof(*inputs));
	vec_each (measure, measures) {
		AUTO_FREE char *id = identify(query, measure);
		inputs[vec_index(measures, measure)] =
			intern_find(&columns->input_ids, id, strlen(id));
	}
	return inputs;
}

/* What the timeline makes of an event. */
static const char *role_of(const struct event *event)
{
	if (!(event->flags & (EVENT_TOOL | EVENT_SCHEDULER)) &&
	    (event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
	     event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)))
		return "running";
	if (strcmp(event->name, "wait-clock") == 0)
		return "waiting";
	return strcmp(event->name, "blocked-clock") == 0 ? "blocked" : "";
}

static bool has_history(const struct measure *measure)
{
	return measure->is_supported && !measure->is_from_outcome &&
	       event_tool(&measure->event) != TOOL_EVENT_MAX_RSS;
}

/* NONE if there is no room. */
static uint32_t add_input(struct columns *columns, const struct query *query,
			  const struct measure *measure)
{
	AUTO_FREE char *id = identify(query, measure);
	const uint32_t known = intern_find(&columns->input_ids, id, strlen(id));
	if (known != NONE || columns->is_level.count == MOST_INPUTS)
		return known;
	const struct event *event = &measure->event;
	struct buffer *text = &columns->inputs_json;
	vec_push(&columns->is_level, event->flags & EVENT_SNAPSHOT);
	put_comma(text);
	buffer_text(text, "{\"scale\":");
	put_json_number(text, event->scale);
	buffer_printf(text, ",\"role\":\"%s\",\"isLevel\":%s,\"isOfTrees\":%s}", role_of(event),
		      event->flags & EVENT_SNAPSHOT ? "true" : "false",
		      event->flags & EVENT_NO_THREAD_READS ? "true" : "false");
	return intern_text(&columns->input_ids, id);
}

static uint32_t add_size(struct columns *columns, const struct formula *formula,
			 const struct binding *binding)
{
	vec_each (size, &columns->sizes)
		if (size->binding->size == binding->size &&
		    size->formula->is_uncore == formula->is_uncore)
			return vec_index(&columns->sizes, size);
	vec_push(&columns->sizes, { formula, binding });
	return (uint32_t)columns->sizes.count - 1;
}

/* False if an event of it has no room among the inputs. */
static bool put_events(struct buffer *text, struct columns *columns, const struct query *query,
		       const struct binding *binding)
{
	buffer_text(text, "{\"from\":\"inputs\",\"inputs\":[");
	for (uint32_t i = 0; i < binding->measure_count; i++) {
		const struct measure *measure = &query_measures(query)->at[binding->measures[i]];
		if (!has_history(measure))
			continue;
		const uint32_t input = add_input(columns, query, measure);
		if (input == NONE)
			return false;
		put_comma(text);
		put_u64(text, input);
	}
	buffer_byte(text, ']');
	return true;
}

static bool put_operand(struct buffer *text, struct columns *columns, const struct query *query,
			const struct formula *formula, const struct binding *binding)
{
	static const char *const sources[] = { [FROM_NUMBER] = "number",
					       [FROM_DURATION] = "duration",
					       [FROM_ENTRIES] = "entries",
					       [FROM_SIZE] = "size",
					       [FROM_NOWHERE] = "nowhere" };
	put_comma(text);
	if (binding->from != FROM_MEASURES)
		buffer_printf(text, "{\"from\":\"%s\",\"inputs\":[]", sources[binding->from]);
	else if (!put_events(text, columns, query, binding))
		return false;
	buffer_text(text, ",\"number\":");
	put_json_number(text, binding->from == FROM_SIZE ? add_size(columns, formula, binding)
							 : binding->number);
	buffer_byte(text, '}');
	return true;
}

static void put_node(struct buffer *text, const struct expr_node *node)
{
	static const char *const names[] = {
		[OP_NUMBER] = "n", [OP_OPERAND] = "o",	[OP_METRIC] = "m",   [OP_NEGATE] = "neg",
		[OP_IF] = "if",	   [OP_OR] = "|",	[OP_XOR] = "^",	     [OP_AND] = "&",
		[OP_LESS] = "lt",  [OP_GREATER] = "gt", [OP_AT_MOST] = "le", [OP_AT_LEAST] = "ge",
		[OP_ADD] = "+",	   [OP_SUBTRACT] = "-", [OP_MULTIPLY] = "*", [OP_DIVIDE] = "/",
		[OP_MODULO] = "%", [OP_MIN] = "min",	[OP_MAX] = "max",    [OP_RATIO] = "ratio",
	};
	put_comma(text);
	buffer_printf(text, "[\"%s\",", names[node->op]);
	if (node->op == OP_NUMBER)
		put_json_number(text, node->value.number);
	else
		put_u64(text, node->left);
	if (node->op >= OP_IF)
		buffer_printf(text, ",%u", node->right);
	if (node->op == OP_IF)
		buffer_printf(text, ",%u", node->condition);
	buffer_byte(text, ']');
}

static bool put_expr(struct buffer *text, struct columns *columns, const struct query *query,
		     const struct formula *formula, const char *member, struct bound_expr bound)
{
	buffer_printf(text, ",\"%s\":{\"root\":%u,\"nodes\":[", member, bound.expr->root);
	vec_each (node, &bound.expr->nodes)
		put_node(text, node);
	buffer_text(text, "],\"operands\":[");
	for (size_t i = 0; i < bound.expr->operands.count; i++)
		if (!put_operand(text, columns, query, formula, &bound.bindings[i]))
			return false;
	buffer_text(text, "]}");
	return true;
}

static void put_heading(struct buffer *text, const char *name, const char *unit)
{
	buffer_text(text, "\"name\":");
	put_json_name(text, name, LONGEST_NAME);
	buffer_text(text, ",\"unit\":");
	put_json_name(text, unit, LONGEST_NAME);
}

/* The label of the rows of a measure, or with @formula of its rows. */
static const char *name_of(struct labels *labels, uint32_t index, const struct formula *formula)
{
	struct row row = { .measure = index, .formula = formula ? 0 : NONE };
	if (formula) {
		row.name = formula->name;
		row.cgroup = formula->cgroup;
		row.pmu = formula->pmu;
	} else {
		const struct measure *measure = &query_measures(labels->query)->at[index];
		row.name = measure->name;
		row.cgroup = measure->cgroup;
		row.pmu = measure->pmu;
	}
	return label_in_full(labels, "", &row);
}

/* The next two give its index, or NONE if it is left out. */
static uint32_t add_event(struct columns *columns, struct labels *labels,
			  const struct measure *measure)
{
	const struct query *query = labels->query;
	const uint32_t input = add_input(columns, query, measure);
	if (input == NONE)
		return NONE;
	struct buffer *text = &vec_push(&columns->all, { 0 })->json;
	put_heading(text, name_of(labels, vec_index(query_measures(query), measure), NULL),
		    measure->event.unit);
	buffer_printf(text, ",\"input\":%u", input);
	return (uint32_t)columns->all.count - 1;
}

static uint32_t add_metric(struct columns *columns, struct labels *labels,
			   const struct formula *formula)
{
	const struct query *query = labels->query;
	if (columns->all.count == MOST_COLUMNS)
		return NONE;
	SCOPED(buffer) text = { 0 };
	put_heading(&text, name_of(labels, formula->anchor, formula),
		    label_unit(formula, formula->unit));
	buffer_text(&text, ",\"scale\":");
	put_json_number(&text, formula->scale);
	buffer_printf(&text, ",\"usesEvents\":%s", formula->anchor == NONE ? "false" : "true");
	bool fits = put_expr(&text, columns, query, formula, "formula", formula->value);
	if (fits && formula->threshold.expr)
		fits = put_expr(&text, columns, query, formula, "threshold", formula->threshold);
	if (!fits || columns->formula_bytes + text.count > MOST_FORMULA_BYTES)
		return NONE;
	columns->formula_bytes += text.count;
	vec_push(&columns->all, { text });
	text = (struct buffer){ 0 };
	return (uint32_t)columns->all.count - 1;
}

/* Each cgroup and kind of core has a tree of its own. */
static void add_to_tree(struct columns *columns, const struct formula *formula, uint32_t column)
{
	put_comma(&columns->trees_json);
	buffer_printf(&columns->trees_json, "{\"column\":%u,\"depth\":%d,\"tree\":\"%d %d\"}",
		      column, formula->depth, formula->cgroup, formula->pmu);
}

static bool is_shown_cgroup(const struct query *query, uint32_t measure)
{
	return measure == NONE || query_shows_measure(query, &query_measures(query)->at[measure]);
}

/* Returns how many were left out. */
static size_t add_events(struct columns *columns, const struct query *query)
{
	size_t left_out = 0;
	SCOPED(labels) labels = { 0 };
	labels_start(&labels, query);
	vec_each (measure, query_measures(query)) {
		columns->has_cgroups |= measure->cgroup != ID_ABSENT;
		if (!has_history(measure) || !query_shows_measure(query, measure))
			continue;
		if (measure->is_shown)
			left_out += add_event(columns, &labels, measure) == NONE;
		else if (*role_of(&measure->event))
			add_input(columns, query, measure);
	}
	return left_out;
}

/* Both sets may have a metric. @known has the column of each name in columns->names. */
static size_t add_metrics(struct columns *columns, struct metric_set *set, u32_vec *known)
{
	size_t left_out = 0;
	const bool is_tree = set != columns->sets;
	SCOPED(labels) labels = { 0 };
	labels_start(&labels, set->query);
	vec_each (formula, query_formulas(set->query)) {
		uint32_t *column = vec_push(&set->column_of_formula, NONE);
		if ((is_tree && !formula->depth) || !is_shown_cgroup(set->query, formula->anchor))
			continue;
		const uint32_t name =
			intern_text(&columns->names, name_of(&labels, formula->anchor, formula));
		const bool is_new = name == known->count;
		vec_resize(known, intern_count(&columns->names));
		if (is_new) {
			known->at[name] = *column = add_metric(columns, &labels, formula);
			left_out += *column == NONE;
		}
		if (is_tree && known->at[name] != NONE)
			add_to_tree(columns, formula, known->at[name]);
		/* Under -a the clock is the same for every CPU and bin, idle or not. */
		if (*column != NONE && formula->builtin && formula->builtin->leaves_out_idle &&
		    !columns->first)
			columns->first = *column;
	}
	return left_out;
}

struct error *columns_find(struct columns *columns, struct html_page *page)
{
	struct metric_set *own = &columns->sets[0], *tree = &columns->sets[1];
	columns->aside = aside_of(page->inputs);
	own->request = tree->request = html_request(page, page->request->view.keeps & KEEP(PMU));
	tree->request.view.metrics.topdown = true;
	TRY(query_open(&columns->aside.inputs, &own->request, &own->query));
	error_free(query_open(&columns->aside.inputs, &tree->request, &tree->query));

	u32_vec known = { 0 };
	size_t left_out = add_events(columns, own->query);
	left_out += add_metrics(columns, own, &known);
	if (tree->query)
		left_out += add_metrics(columns, tree, &known);
	vec_free(&known);
	if (left_out)
		html_add_limit(page,
			       "%zu events or metrics are not in the charts and rankings, which "
			       "have %zu; -e, -M and -G choose others.",
			       left_out, columns->all.count);
	return NULL;
}

static struct error *find_margins(struct columns *columns, const struct metric_set *set,
				  const struct frame *frame)
{
	struct request request = set->request;
	request.view.time.interval_ns = frame->interval_ns;
	OWNED(query) query = NULL;
	TRY(query_open(&columns->aside.inputs, &request, &query));
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset || query_round(query) > 1)
			return NULL;
		const uint32_t bin = frame_bin_of(frame, rowset);
		vec_each (row, &rowset->rows) {
			if (row->formula >= set->column_of_formula.count ||
			    row->state != STATE_SCALED || !isfinite(row->margin) ||
			    set->column_of_formula.at[row->formula] == NONE)
				continue;
			struct buffer *text =
				&columns->all.at[set->column_of_formula.at[row->formula]].margins;
			put_comma(text);
			buffer_printf(text, "\"%u\":%.3g", bin, row->margin);
		}
	}
}

struct error *columns_find_margins(struct columns *columns, const struct frame *frame)
{
	for (struct metric_set *set = columns->sets; set < columns->sets + METRIC_SETS; set++)
		if (set->column_of_formula.count)
			TRY(find_margins(columns, set, frame));
	return NULL;
}

void columns_put(struct columns *columns, struct buffer *text)
{
	buffer_printf(text, "\"firstColumn\":%u,\"inputs\":[%s],\"topdown\":[%s],\"columns\":[",
		      columns->first, buffer_string(&columns->inputs_json),
		      buffer_string(&columns->trees_json));
	vec_each (column, &columns->all) {
		put_comma(text);
		buffer_printf(text, "\n{%s,\"margins\":{%s}}", buffer_string(&column->json),
			      buffer_string(&column->margins));
	}
	buffer_byte(text, ']');
}

void columns_clear(struct columns *columns)
{
	for (struct metric_set *set = columns->sets; set < columns->sets + METRIC_SETS; set++) {
		query_cleanup(&set->query);
		vec_free(&set->column_of_formula);
	}
	if (columns->aside.owner)
		aside_clear(&columns->aside);
	vec_each (column, &columns->all) {
		buffer_clear(&column->json);
		buffer_clear(&column->margins);
	}
	vec_free(&columns->all);
	vec_free(&columns->is_level);
	vec_free(&columns->sizes);
	intern_clear(&columns->input_ids);
	intern_clear(&columns->names);
	buffer_clear(&columns->inputs_json);
	buffer_clear(&columns->trees_json);
}
