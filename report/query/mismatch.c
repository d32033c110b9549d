#include "report/query/mismatch.h"

static bool machines_differ(const struct machine *a, const struct machine *b)
{
	return strcmp(a->cpuid, b->cpuid) != 0 || strcmp(a->host, b->host) != 0 ||
	       strcmp(a->kernel, b->kernel) != 0 || a->cpus.count != b->cpus.count;
}

static bool encodings_differ(const struct event *first, const struct event *other)
{
	const struct perf_event_attr *a = &first->attr.perf, *b = &other->attr.perf;
	/* The numbers of tracepoints and probes change from boot to boot and build to build. */
	if (a->type == PERF_TYPE_TRACEPOINT || strcmp(other->pmu, "uprobe") == 0)
		return false;
	return a->config != b->config || a->config1 != b->config1 || a->config2 != b->config2 ||
	       (a->type != b->type && MIN(a->type, b->type) < PERF_TYPE_MAX);
}

void mismatch_find_in_sides(struct diagnostics *diagnostics, const struct source *first,
			    const struct source *other)
{
	const struct recording *a = &first->recording, *b = &other->recording;
	struct compared_sides sides = { { first->origin->name, &a->machine },
					{ other->origin->name, &b->machine } };
	if (machines_differ(&a->machine, &b->machine))
		diagnose(diagnostics, DIAG_MACHINES_DIFFER, .sides = &sides);
	SCOPED(intern) names = { 0 };
	VEC(const struct event *) event_of_name = { 0 };
	vec_each (event, &a->events)
		if (intern_text(&names, event->name) == event_of_name.count)
			vec_push(&event_of_name, event);
	vec_each (event, &b->events) {
		uint32_t name = intern_find(&names, event->name, strlen(event->name));
		const struct event *twin =
			name < event_of_name.count ? event_of_name.at[name] : NULL;
		if (!twin || strcmp(twin->pmu, event->pmu) != 0)
			continue;
		sides.first.event = twin;
		sides.other.event = event;
		if (strcmp(event_levels(twin), event_levels(event)) != 0)
			diagnose(diagnostics, DIAG_LEVELS_DIFFER, .name = event->name,
				 .sides = &sides);
		if (encodings_differ(twin, event))
			diagnose(diagnostics, DIAG_ENCODINGS_DIFFER, .name = event->name);
	}
	vec_free(&event_of_name);
}

void mismatch_find_in_sites(struct diagnostics *diagnostics, const struct catalog *catalog,
			    bool averages_trials)
{
	SCOPED(intern) hosts = { 0 };
	SCOPED(intern) runs = { 0 };
	vec_each (site, &catalog->sites) {
		uint32_t hosts_before = intern_count(&hosts), runs_before = intern_count(&runs);
		bool is_same_host = intern_text(&hosts, site->machine.host) < hosts_before;
		bool is_same_run =
			intern_add(&runs, &site->run.id, sizeof(site->run.id)) < runs_before;
		if (is_same_run && site->run.id)
			diagnose(diagnostics, DIAG_SAME_RUN);
		else if (is_same_host)
			diagnose(diagnostics,
				 averages_trials ? DIAG_RUNS_AVERAGED : DIAG_RUNS_ADDED,
				 .name = site->machine.host);
	}
}
