/* results, deltas and thread_deltas: each is the rows of a query. */
#include "common/clock.h"
#include "report/sql/relation.h"

struct results_cursor {
	struct relation_cursor cursor;
	enum field fields[FIELDS];
	int32_t cpu;
	struct query *query;
	const struct rowset *rowset;
	size_t row;
};

#define OF_KEY(key) ((enum field)(FIELD_KEYS + KEY_##key))

/* Programs count on the places of released columns, so a new key or field goes at the end. */
static const enum field column_order[] = {
	FIELD_BIN,
	FIELD_START,
	FIELD_END,
	OF_KEY(HOST),
	OF_KEY(COMMAND),
	OF_KEY(TRIAL),
	OF_KEY(SOCKET),
	OF_KEY(DIE),
	OF_KEY(CLUSTER),
	OF_KEY(CACHE),
	OF_KEY(CORE),
	OF_KEY(NODE),
	OF_KEY(CPU),
	OF_KEY(PID),
	OF_KEY(TID),
	OF_KEY(COMM),
	OF_KEY(CGROUP),
	OF_KEY(PMU),
	OF_KEY(REGION),
	FIELD_KIND,
	FIELD_NAME,
	FIELD_LEVELS,
	FIELD_COUNT,
	FIELD_VALUE,
	FIELD_UNIT,
	FIELD_VAL,
	FIELD_ENA,
	FIELD_RUN,
	FIELD_STATE,
	FIELD_N,
	FIELD_STDDEV,
	FIELD_ENTRIES,
	FIELD_BASE,
	FIELD_CHANGE,
	FIELD_CI_LOW,
	FIELD_CI_HIGH,
	FIELD_P,
	FIELD_VERDICT,
	FIELD_MARGIN,
	FIELD_ENTRY_MEAN,
	FIELD_ENTRY_MAX,
	FIELD_REMAINDER,
	FIELD_ARGS,
	FIELD_PARENT_PID,
	FIELD_DEPTH,
	FIELD_INCLUSIVE,
	FIELD_INCLUSIVE_STATE,
	FIELD_WALL,
	FIELD_MEDIAN,
	FIELD_PAIRED_CHANGE,
	FIELD_PAIRED_P,
	FIELD_DETECTABLE,
};
_Static_assert(ARRAY_SIZE(column_order) == FIELDS, "every key and field needs a place in SQL");

static uint32_t keys_of(const struct relation *relation)
{
	uint32_t keys = keys_on_side(SIDE_RUN) | keys_on_side(SIDE_CPU) | KEYS_BESIDE_EVENT;
	if (relation == &thread_deltas_relation)
		keys |= keys_on_side(SIDE_THREAD);
	return keys;
}

static size_t list_fields(const struct relation *relation, const struct view *view,
			  enum field *fields)
{
	size_t count = 0;
	const uint32_t keys = keys_of(relation);
	for (size_t i = 0; i < FIELDS; i++) {
		enum field field = column_order[i];
		bool is_of_cells = field_is_key(field) ? keys_have(keys, field_key(field))
						       : field <= FIELD_STATE;
		is_of_cells |= field == FIELD_REMAINDER && keys_have(keys, KEY_COMM);
		bool is_listed = relation == &results_relation || is_of_cells;
		if (field == FIELD_MARGIN)
			is_listed = view->has_margins;
		else if (field == FIELD_WALL)
			is_listed = view->has_wall_clock;
		if (is_listed)
			fields[count++] = field;
	}
	return count;
}

static size_t describe(const struct relation *relation, const struct view *view,
		       struct relation_column *columns)
{
	enum field fields[FIELDS];
	size_t count = list_fields(relation, view, fields);
	for (size_t i = 0; i < count; i++)
		columns[i] = (struct relation_column){ field_name(fields[i]),
						       field_sql_type(fields[i]) };
	return count;
}

/* Every tick of every cell. Of the user's flags, only the filters and --no-scale apply. */
static struct request cell_request(struct results_cursor *own)
{
	const struct relation_context *context = own->cursor.context;
	const struct view *asked = &context->request->view;
	const struct narrowing *narrowing = &own->cursor.narrowing;
	struct request request = {
		.view = { .keeps = keys_of(own->cursor.relation),
			  .cache_level = asked->cache_level,
			  .no_scale = asked->no_scale,
			  .filter = asked->filter,
			  .time = { .every_tick = true,
				    .window_start_ns = asked->time.window_start_ns,
				    .window_end_ns = asked->time.window_end_ns },
			  .metrics.are_off = true },
		.modes = { .is_cell_table = true, .skips_unanswerable = context->is_export },
		.hints.only_name = narrowing->name,
	};
	const bool is_by_thread = own->cursor.relation == &thread_deltas_relation;
	if (!is_by_thread) {
		request.view.filter.pids = request.view.filter.tids = (u32_vec){ 0 };
		request.view.filter.comms = (string_vec){ 0 };
	}
	/* The column then has the cgroups of rec -G. */
	if (!is_by_thread || !view_keeps_cgroups(asked))
		request.view.keeps &= ~KEEP(CGROUP);
	if (!asked->filter.cpus.count && narrowing->cpu >= 0 && narrowing->cpu <= INT32_MAX) {
		own->cpu = (int32_t)narrowing->cpu;
		request.hints.only_cpus = (struct cpus){ &own->cpu, 1 };
	}
	if (!view_has_window(asked)) {
		request.view.time.window_start_ns = narrowing->from_ns;
		request.view.time.window_end_ns = narrowing->to_ns;
		request.hints.widens_window = true;
	}
	return request;
}

static struct error *start(struct results_cursor *own)
{
	const struct relation_context *context = own->cursor.context;
	list_fields(own->cursor.relation, &context->request->view, own->fields);
	struct request request =
		own->cursor.relation == &results_relation ? *context->request : cell_request(own);
	request.modes.takes_pages = true;
	return query_open(context->inputs, &request, &own->query);
}

static struct error *step(struct relation_cursor *cursor)
{
	struct results_cursor *own = (struct results_cursor *)cursor;
	if (!own->query)
		TRY(start(own));
	own->row++;
	while (!cursor->is_done && (!own->rowset || own->row >= own->rowset->rows.count)) {
		own->row = 0;
		TRY(query_next(own->query, &own->rowset));
		cursor->is_done = !own->rowset;
	}
	return NULL;
}

static struct datum value(const struct relation_cursor *cursor, size_t column)
{
	const struct results_cursor *own = (const struct results_cursor *)cursor;
	return field_value(own->query, own->rowset, &own->rowset->rows.at[own->row],
			   own->fields[column]);
}

static void clear(struct relation_cursor *cursor)
{
	query_cleanup(&((struct results_cursor *)cursor)->query);
}

#define QUERY_RELATION(name)                                                                       \
	{                                                                                          \
		name, sizeof(struct results_cursor), describe, step, value, clear, NULL            \
	}
const struct relation results_relation = QUERY_RELATION("results");
const struct relation deltas_relation = QUERY_RELATION("deltas");
const struct relation thread_deltas_relation = QUERY_RELATION("thread_deltas");
