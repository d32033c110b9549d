#include "report/engine/catalog.h"

#include <assert.h>

#include "common/text.h"
#include "report/engine/cgroups.h"

static int compare_ids(const struct catalog *catalog, enum key key, int32_t a, int32_t b)
{
	if (a == ID_ABSENT || b == ID_ABSENT)
		return a == ID_ABSENT ? 1 : -1;
	if (key_table[key].type != TYPE_TEXT)
		return ORDER(a, b);
	/* Only the remainder can print like another id, and it goes second. */
	return strcmp(catalog_key_text(catalog, key, a), catalog_key_text(catalog, key, b))
		       ?: ORDER(b, a);
}

int catalog_compare_places(const struct catalog *catalog, const struct place *a,
			   const struct place *b)
{
	const bool is_same_incarnation = a->incarnation == b->incarnation;
	for (enum key key = 0; key < KEYS; key++) {
		if (a->id[key] != b->id[key])
			return compare_ids(catalog, key, a->id[key], b->id[key]);
		if (!is_same_incarnation && key_table[key].is_reused)
			return ORDER(a->incarnation, b->incarnation);
	}
	return 0;
}

static int32_t id_of_cpu(const struct catalog *catalog, const struct machine *machine,
			 const struct cpu *cpu, const struct key_info *info)
{
	const int32_t *ids = (const int32_t *)((const char *)cpu + info->cpu_field);
	if (!info->has_levels)
		return *ids;
	int level = catalog->view->cache_level ?: machine_last_cache(machine);
	return level ? ids[level - 1] : -1;
}

void place_set_cpu(struct place *place, const struct catalog *catalog,
		   const struct machine *machine, int32_t number)
{
	struct cpu cpu = *machine_cpu(machine, number);
	cpu.number = number; /* It is known even where the topology is not. */
	for (uint32_t left = catalog->keeps; left; left &= left - 1) {
		enum key key = (enum key)__builtin_ctz(left);
		if (key_table[key].side != SIDE_CPU)
			continue;
		int32_t id = id_of_cpu(catalog, machine, &cpu, &key_table[key]);
		place->id[key] = id >= 0 ? id : ID_ABSENT;
	}
}

int32_t catalog_add_text(struct catalog *catalog, const char *text)
{
	uint32_t known = intern_find(&catalog->texts, text, strlen(text));
	if (known != NONE)
		return (int32_t)known;
	AUTO_FREE char *valid = text_escape(text, ESCAPE_INVALID);
	return (int32_t)intern_text(&catalog->texts, valid);
}

int32_t catalog_add_key_text(struct catalog *catalog, enum key key, const char *text)
{
	assert(key_table[key].type != TYPE_NUMBER);
	int32_t id = catalog_add_text(catalog, text);
	if (key_table[key].type == TYPE_TEXT_AS_GIVEN)
		return (int32_t)intern_text(&catalog->texts_as_given, catalog_text(catalog, id));
	return id;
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
	const char **texts[] = { &site.machine.host,	 &site.machine.kernel,
				 &site.machine.arch,	 &site.machine.cpuid,
				 &site.machine.model,	 &site.run.command,
				 &site.run.command_line, &site.run.build_id,
				 &site.run.read_method,	 &site.run.parameters };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = pool_strdup(&catalog->pool, *texts[i]);
	site.machine.cpus.at =
		pool_calloc(&catalog->pool, site.machine.cpus.count, sizeof(struct cpu));
	vec_each (cpu, &recording->machine.cpus)
		site.machine.cpus.at[cpu->number] = *cpu;
	vec_push(&catalog->sites, site);
}

static bool is_selected(const struct catalog *catalog, const struct measure *measure)
{
	const struct view *view = catalog->view;
	if (catalog->hints->only_name && strcmp(catalog->hints->only_name, measure->name) != 0)
		return false;
	vec_each (pattern, &view->filter.event_patterns)
		if (measure_matches(measure, *pattern))
			return true;
	return !view->filter.event_patterns.count && !metrics_are_chosen(&view->metrics) &&
	       !(measure->event.flags & EVENT_FOR_METRICS);
}

static uint32_t add_measure(struct catalog *catalog, const struct event *event, const char *name,
			    const char *shown_name, const char *cgroup)
{
	const struct view *view = catalog->view;
	bool keeps_pmu = (view->keeps & KEEP(PMU)) ||
			 ((event->flags & EVENT_CORE_TYPE) && !view->hybrid_merge);
	/* Counts of another size, from another machine, cannot be added to these. */
	AUTO_FREE char *scale = xasprintf("%.12g", event->scale);
	const struct {
		int32_t name, levels, cgroup, pmu, scale;
	} identity = {
		.name = catalog_add_text(catalog, shown_name),
		.levels = catalog_add_text(catalog, event_levels(event)),
		.cgroup = *cgroup ? catalog_add_text(catalog, cgroup) : ID_ABSENT,
		.pmu = keeps_pmu && *event->pmu ? catalog_add_text(catalog, event->pmu) : ID_ABSENT,
		.scale = catalog_add_text(catalog, scale),
	};
	uint32_t index = intern_add(&catalog->measure_ids, &identity, sizeof(identity));
	if (index < catalog->measures.count)
		return index;

	struct measure measure = { .name = catalog_text(catalog, identity.name),
				   .levels = event_levels(event),
				   .cgroup = identity.cgroup,
				   .pmu = identity.pmu,
				   .event = *event };
	measure.event.name = name;
	const char **texts[] = { &measure.event.name,	   &measure.event.pmu,
				 &measure.event.cgroup,	   &measure.event.unit,
				 &measure.event.metric_id, &measure.event.filter,
				 &measure.event.failure };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = keep(catalog, *texts[i]);
	measure.is_shown = measure.is_needed = is_selected(catalog, &measure);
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
	/*
	 * By threads' cgroups, an event's outermost cgroups make one measure. The others repeat its
	 * counts, so they stay apart, and catalog_shows_cgroup() hides them.
	 */
	const bool merges_cgroups =
		view_keeps_cgroups(catalog->view) && recording->run.keeps_threads;
	bool_vec is_nested = { 0 };
	string_vec first_cgroup = { 0 };
	if (merges_cgroups)
		find_nested_cgroups(recording, &is_nested);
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
		const char *cgroup = event->cgroup;
		if (merges_cgroups)
			cgroup = is_nested.at[measure_of->count] ? "nested" : "";
		uint32_t index = add_measure(
			catalog, event, name,
			nth > 1 ? pool_printf(&pool, "%s #%u", name, nth) : name, cgroup);

		struct measure *measure = &catalog->measures.at[index];
		vec_resize(&instances, catalog->measures.count);
		vec_resize(&failures, catalog->measures.count);
		vec_resize(&first_cgroup, catalog->measures.count);
		if (!*event->failure && !first_cgroup.at[index]) {
			first_cgroup.at[index] = event->cgroup;
			measure->recordings++;
		}
		if (*event->failure)
			failures.at[index]++;
		else if (strcmp(first_cgroup.at[index], event->cgroup) == 0)
			instances.at[index]++;
		measure->instances = MAX(measure->instances, instances.at[index]);
		measure->is_supported |= !*event->failure;
		measure->has_failed_instance |= instances.at[index] && failures.at[index];
		vec_push(measure_of, index);
	}
	vec_free(&uses);
	vec_free(&instances);
	vec_free(&failures);
	vec_free(&is_nested);
	vec_free(&first_cgroup);
}

uint32_t catalog_add_outcome(struct catalog *catalog, enum tool_event tool)
{
	struct event event = event_named(tool_event_name(tool));
	event.pmu = "tool";
	event_classify(&event);
	uint32_t index = add_measure(catalog, &event, event.name, event.name, "");
	struct measure *measure = &catalog->measures.at[index];
	measure->is_supported = measure->is_from_outcome = true;
	measure->instances = 1;
	measure->recordings++;
	return index;
}

bool catalog_shows_cgroup(const struct catalog *catalog, int32_t cgroup)
{
	const string_vec *patterns = &catalog->view->filter.event_cgroups;
	if (view_keeps_cgroups(catalog->view))
		return cgroup == ID_ABSENT;
	return !patterns->count || cgroup_matches_any(patterns, catalog_text(catalog, cgroup));
}

static void verdicts_clear(struct verdicts *verdicts)
{
	intern_clear(&verdicts->texts);
	vec_free(&verdicts->passes);
}

void catalog_clear(struct catalog *catalog)
{
	intern_clear(&catalog->texts);
	intern_clear(&catalog->texts_as_given);
	intern_clear(&catalog->places);
	intern_clear(&catalog->slots);
	intern_clear(&catalog->measure_ids);
	vec_free(&catalog->measures);
	vec_free(&catalog->sites);
	vec_free(&catalog->parameters_of_side);
	processes_clear(&catalog->processes);
	verdicts_clear(&catalog->comm_verdicts);
	verdicts_clear(&catalog->cgroup_verdicts);
	pool_clear(&catalog->pool);
}
