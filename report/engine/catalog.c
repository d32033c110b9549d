#include "report/engine/catalog.h"

#include <fnmatch.h>

#include "common/generic.h"
#include "common/text.h"

struct place place_absent(void)
{
	struct place place = { 0 };
	for (int key = 0; key < KEYS; key++)
		place.id[key] = ID_ABSENT;
	return place;
}

int catalog_compare_places(const struct catalog *catalog, const struct place *a,
			   const struct place *b)
{
	for (int key = 0; key < KEYS; key++) {
		int32_t x = a->id[key], y = b->id[key];
		if (key == KEY_COMM && a->incarnation != b->incarnation)
			return ORDER(a->incarnation, b->incarnation);
		if (x == y)
			continue;
		if (x == ID_ABSENT || y == ID_ABSENT)
			return x == ID_ABSENT ? 1 : -1;
		/* Commands stay in the order in which they were given: the first is the baseline.
		 */
		if ((TEXT_DIMS >> key & 1) && key != KEY_COMMAND)
			return strcmp(catalog_text(catalog, x), catalog_text(catalog, y));
		return ORDER(x, y);
	}
	return 0;
}

void place_set_cpu(struct place *place, const struct catalog *catalog,
		   const struct machine *machine, int32_t cpu)
{
	const struct cpu *known = machine_cpu(machine, cpu);
	int level = catalog->keeps & KEEP(CACHE)
			    ? catalog->view->cache_level ?: machine_last_cache(machine)
			    : 0;
	const int32_t ids[KEYS] = {
		[KEY_SOCKET] = known->socket,
		[KEY_DIE] = known->die,
		[KEY_CLUSTER] = known->cluster,
		[KEY_CACHE] = level ? known->cache[level - 1] : -1,
		[KEY_CORE] = known->core,
		[KEY_NODE] = known->node,
		[KEY_CPU] = cpu,
	};
	for (int key = KEY_SOCKET; key <= KEY_CPU; key++)
		place->id[key] =
			(catalog->keeps >> key & 1) && ids[key] >= 0 ? ids[key] : ID_ABSENT;
}

int32_t catalog_add_text(struct catalog *catalog, const char *text)
{
	AUTO_FREE char *valid = text_escape(text, ESCAPE_INVALID);
	return (int32_t)intern_text(&catalog->texts, valid);
}

int32_t catalog_add_side(struct catalog *catalog, const char *command)
{
	return (int32_t)intern_text(&catalog->sides,
				    catalog_text(catalog, catalog_add_text(catalog, command)));
}

static const char *keep(struct catalog *catalog, const char *text)
{
	return catalog_text(catalog, catalog_add_text(catalog, text));
}

uint32_t catalog_add_place(struct catalog *catalog, const struct place *place)
{
	return intern_add(&catalog->places, place, sizeof(*place));
}

uint32_t catalog_add_slot(struct catalog *catalog, uint32_t place, uint32_t measure)
{
	return intern_add(&catalog->slots, &(struct slot){ place, measure }, sizeof(struct slot));
}

void catalog_add_site(struct catalog *catalog, const char *name, const struct recording *recording)
{
	struct site site = { name, catalog_add_text(catalog, recording->machine.host), ID_ABSENT,
			     recording->machine, recording->run };
	const char **texts[] = {
		&site.machine.host,	&site.machine.kernel, &site.machine.arch,
		&site.machine.cpuid,	&site.machine.model,  &site.run.command,
		&site.run.command_line, &site.run.build_id,   &site.run.read_method
	};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = pool_strdup(&catalog->pool, *texts[i]);
	site.machine.cpus.at =
		pool_calloc(&catalog->pool, site.machine.cpus.count, sizeof(struct cpu));
	vec_each (cpu, &recording->machine.cpus)
		site.machine.cpus.at[cpu->number] = *cpu;
	vec_push(&catalog->sites, site);
}

bool pattern_matches(const char *pattern, const char *name)
{
	return strcasecmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

bool measure_matches(const struct measure *measure, const char *pattern)
{
	/* After a fallback the table shows "cycles:u", so that is what people will type. */
	AUTO_FREE char *with_levels = xasprintf("%s:%s", measure->name, measure->levels);
	uint32_t type;
	uint64_t config;
	return (generic_event_find(pattern, &type, &config) &&
		event_is(&measure->event, type, config) &&
		generic_event_find(measure->name, &type, &config)) ||
	       pattern_matches(pattern, measure->name) ||
	       pattern_matches(pattern, measure->event.name) ||
	       ((measure->event.flags & EVENT_FELL_BACK) && pattern_matches(pattern, with_levels));
}

static bool is_selected(const struct view *view, const struct measure *measure)
{
	if (view->only_name && strcmp(view->only_name, measure->name) != 0)
		return false;
	vec_each (pattern, &view->event_patterns)
		if (measure_matches(measure, *pattern))
			return true;
	return !view->event_patterns.count && !view_names_metrics(view);
}

static uint32_t add_measure(struct catalog *catalog, const struct event *event, const char *name,
			    const char *shown_name)
{
	const struct view *view = catalog->view;
	bool keeps_pmu = (view->keeps & KEEP(PMU)) ||
			 ((event->flags & EVENT_CORE_TYPE) && !view->hybrid_merge);
	/* Counts of another size, from another machine, cannot be added to these. */
	AUTO_FREE char *scale = xasprintf("%.12g", event->scale);
	const int32_t identity[] = {
		catalog_add_text(catalog, shown_name),
		catalog_add_text(catalog, event_levels(event)),
		*event->cgroup ? catalog_add_text(catalog, event->cgroup) : ID_ABSENT,
		keeps_pmu && *event->pmu ? catalog_add_text(catalog, event->pmu) : ID_ABSENT,
		catalog_add_text(catalog, scale),
	};
	uint32_t index = intern_add(&catalog->measure_ids, identity, sizeof(identity));
	if (index < catalog->measures.count)
		return index;

	struct measure measure = { .name = catalog_text(catalog, identity[0]),
				   .levels = event_levels(event),
				   .cgroup = identity[2],
				   .pmu = identity[3],
				   .event = *event };
	measure.event.name = name;
	const char **texts[] = { &measure.event.name,	   &measure.event.pmu,
				 &measure.event.cgroup,	   &measure.event.unit,
				 &measure.event.metric_id, &measure.event.filter,
				 &measure.event.failure };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = keep(catalog, *texts[i]);
	measure.is_shown = measure.is_needed = is_selected(view, &measure);
	catalog->keeps |= (keeps_pmu ? KEEP(PMU) : 0) | (*event->cgroup ? KEEP(CGROUP) : 0);
	vec_push(&catalog->measures, measure);
	return index;
}

void catalog_add_events(struct catalog *catalog, const struct recording *recording,
			u32_vec *measure_of)
{
	SCOPED(pool) pool = { 0 };
	SCOPED(intern) spellings = { 0 };
	u32_vec uses = { 0 }, instances = { 0 }, failures = { 0 };
	measure_of->count = 0;
	vec_each (event, &recording->events) {
		const char *name =
			catalog->view->hybrid_merge ? event_plain_name(event, &pool) : event->name;
		/* The same name on another instance of a PMU is the same event, not a repeat. */
		const char *instance =
			event->flags & (EVENT_UNCORE | EVENT_CORE_TYPE) ? event->pmu : "";
		uint32_t spelling = intern_text(&spellings, pool_printf(&pool, "%s\n%s\n%s", name,
									event->cgroup, instance));
		vec_resize(&uses, intern_count(&spellings));
		uint32_t nth = ++uses.at[spelling];
		uint32_t index =
			add_measure(catalog, event, name,
				    nth > 1 ? pool_printf(&pool, "%s #%u", name, nth) : name);

		struct measure *measure = &catalog->measures.at[index];
		vec_resize(&instances, catalog->measures.count);
		vec_resize(&failures, catalog->measures.count);
		(*event->failure ? &failures : &instances)->at[index]++;
		measure->recordings += !*event->failure && instances.at[index] == 1;
		measure->instances = MAX(measure->instances, instances.at[index]);
		measure->is_supported |= !*event->failure;
		measure->has_failed_instance |= instances.at[index] && failures.at[index];
		vec_push(measure_of, index);
	}
	vec_free(&uses);
	vec_free(&instances);
	vec_free(&failures);
}

void catalog_clear(struct catalog *catalog)
{
	intern_clear(&catalog->texts);
	intern_clear(&catalog->sides);
	intern_clear(&catalog->places);
	intern_clear(&catalog->slots);
	intern_clear(&catalog->measure_ids);
	vec_free(&catalog->measures);
	vec_free(&catalog->sites);
	pool_clear(&catalog->pool);
}
