#include "common/tables/tables.h"

#include "common/bounds.h"

struct error *tables_add_event(struct tables *tables, struct table_event event)
{
	if (tables->events.count == LIMIT_EVENTS)
		return error_new(ERROR_INPUT, "more than the limit of %d events", LIMIT_EVENTS);
	uint32_t index = (uint32_t)tables->events.count,
		 name = intern_name(&tables->names, event.name);
	event.name = intern_key(&tables->names, name);
	event.next = NONE;
	vec_push(&tables->events, event);
	if (name == tables->first_of_name.count) {
		vec_push(&tables->first_of_name, index);
		vec_push(&tables->last_of_name, index);
	} else {
		tables->events.at[tables->last_of_name.at[name]].next = index;
		tables->last_of_name.at[name] = index;
	}
	return NULL;
}

struct error *tables_add_metric(struct tables *tables, struct metric metric)
{
	if (tables->metrics.count == LIMIT_METRICS)
		return error_new(ERROR_INPUT, "more than the limit of %d metrics", LIMIT_METRICS);
	vec_push(&tables->metrics, metric_copy(&metric, &tables->pool));
	return NULL;
}

const struct table_event *tables_find(const struct tables *tables, const char *name)
{
	uint32_t index = intern_find_name(&tables->names, name);
	return index == NONE ? NULL : &tables->events.at[tables->first_of_name.at[index]];
}

const struct table_event *tables_find_next(const struct tables *tables,
					   const struct table_event *event)
{
	return event->next == NONE ? NULL : &tables->events.at[event->next];
}

static struct error *explain(const struct tables *tables, const char *absent, struct error *error)
{
	if (absent)
		error = error_hint(error, "%s is listed in mapfile.csv, but missing from this copy",
				   absent);
	return tables->fault ? error_hint(error, "%s", tables->fault) : error;
}

struct error *tables_explain(const struct tables *tables, struct error *error)
{
	if (tables->paths && !tables->has_event_folder) {
		const char *asked = tables->is_from_perf ? "the installed perf does not list it"
							 : "no perf could be asked";
		error = error_hint(error,
				   "it is not in %s, and %s: add perf's pmu-events/arch or Intel's "
				   "perfmon with another --tables",
				   tables->paths, asked);
	}
	return explain(tables, tables->absent_events, error);
}

struct error *tables_explain_metric(const struct tables *tables, struct error *error)
{
	return explain(tables, tables->absent_metrics, error);
}

void tables_clear(struct tables *tables)
{
	vec_free(&tables->events);
	vec_free(&tables->metrics);
	vec_free(&tables->first_of_name);
	vec_free(&tables->last_of_name);
	intern_clear(&tables->names);
	pool_clear(&tables->pool);
}
