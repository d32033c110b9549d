/*
 * Lays tables over one another. The entries of the top layer come first, so that where two still
 * fit one PMU, a search for the first finds the one that wins.
 */
#include "common/tables/folder.h"
#include "common/text.h"

/* A definition for one core type hides only that type's. Any other hides all of its name. */
static void note_definition(struct intern *defined, const char *name, const char *pmu)
{
	AUTO_FREE char *key = xasprintf("%s\n%s", name, text_starts_with(pmu, "cpu_") ? pmu : "");
	intern_name(defined, key);
}

static bool is_hidden(const struct intern *defined, const char *name, const char *pmu)
{
	AUTO_FREE char *for_all = xasprintf("%s\n", name);
	AUTO_FREE char *for_pmu = xasprintf("%s\n%s", name, pmu);
	return intern_find_name(defined, for_all) != NONE ||
	       intern_find_name(defined, for_pmu) != NONE;
}

static struct table_event event_copy(const struct table_event *event, struct pool *pool)
{
	struct table_event copy = *event;
	const char **texts[] = { &copy.description, &copy.pmu, &copy.terms, &copy.scale_unit,
				 &copy.compat };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = pool_strdup(pool, *texts[i]);
	return copy;
}

static struct error *add_events_below(struct tables *tables, const struct tables *lower)
{
	SCOPED(intern) defined = { 0 };
	/* One with a Compat may be for other hardware than this machine's. */
	vec_each (event, &tables->events)
		if (!*event->compat)
			note_definition(&defined, event->name, event->pmu);
	vec_each (event, &lower->events)
		if (!is_hidden(&defined, event->name, event->pmu))
			TRY(tables_add_event(tables, event_copy(event, &tables->pool)));
	return NULL;
}

static struct error *add_metrics_below(struct tables *tables, const struct tables *lower)
{
	SCOPED(intern) defined = { 0 };
	SCOPED(intern) names = { 0 };
	AUTO_FREE const char **spellings = xcalloc(tables->metrics.count, sizeof(*spellings));
	vec_each (metric, &tables->metrics) {
		note_definition(&defined, metric->name, metric->pmu);
		spellings[intern_name(&names, metric->name)] = metric->name;
	}
	vec_each (metric, &lower->metrics) {
		if (is_hidden(&defined, metric->name, metric->pmu))
			continue;
		/* It is left for the other core types, and must not pass for a second metric. */
		struct metric kept = *metric;
		uint32_t name = intern_find_name(&names, metric->name);
		if (name != NONE)
			kept.name = spellings[name];
		TRY(tables_add_metric(tables, kept));
	}
	return NULL;
}

static void inherit_note(struct tables *tables, const char **note, const char *lower)
{
	if (!*note && lower)
		*note = pool_strdup(&tables->pool, lower);
}

struct error *tables_add_below(struct tables *tables, const struct tables *lower)
{
	TRY(add_events_below(tables, lower));
	TRY(add_metrics_below(tables, lower));
	if (lower->paths && tables->paths)
		tables->paths = pool_printf(&tables->pool, "%s or %s", lower->paths, tables->paths);
	inherit_note(tables, &tables->paths, lower->paths);
	inherit_note(tables, &tables->fault, lower->fault);
	inherit_note(tables, &tables->absent_events, lower->absent_events);
	inherit_note(tables, &tables->absent_metrics, lower->absent_metrics);
	tables->has_event_folder |= lower->has_event_folder;
	tables->is_from_perf |= lower->is_from_perf;
	return NULL;
}

static struct error *add_above(struct tables *tables, const char *path, const char *cpuid,
			       json_t *standard)
{
	SCOPED(tables) upper = { 0 };
	TRY(table_load_path(&upper, path, cpuid, standard));
	TRY(error_wrap(tables_add_below(&upper, tables), "%s", path));
	tables_clear(tables);
	*tables = upper;
	upper = (struct tables){ 0 };
	return NULL;
}

static bool is_among(const string_vec *paths, const char *wanted)
{
	vec_each (path, paths)
		if (strcmp(*path, wanted) == 0)
			return true;
	return false;
}

/* The variable may be meant for another CPU, and not be needed, so a failure is only noted. */
static struct error *add_default_below(struct tables *tables, const char *path, const char *cpuid)
{
	SCOPED(tables) lower = { 0 };
	json_auto_t *standard = json_object();
	OWNED(error) failure = table_load_path(&lower, path, cpuid, standard);
	if (!failure)
		return error_wrap(tables_add_below(tables, &lower), "RECREP_TABLES");
	tables->fault = pool_printf(&tables->pool, "RECREP_TABLES: %s", failure->message);
	return NULL;
}

struct error *tables_load_layers(struct tables *tables, const string_vec *paths, const char *cpuid)
{
	json_auto_t *standard = json_object();
	vec_each (path, paths)
		TRY(add_above(tables, *path, cpuid, standard));
	const char *by_default = getenv("RECREP_TABLES") ?: "";
	if (!paths->count || tables->has_event_folder || !*by_default ||
	    is_among(paths, by_default))
		return NULL;
	return add_default_below(tables, by_default, cpuid);
}
