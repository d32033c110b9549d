#include "record/plan/plan.h"

#include "common/bounds.h"
#include "record/plan/bundles.h"

/* Sets the filter and cgroup of the events that one typed event became. */
static void set_scope(const struct request *request, const char *filter, size_t position,
		      struct planned *events, size_t count)
{
	/* One name after -G is for every event. */
	const char *cgroup = request->for_each_cgroup || !request->cgroups.count ? ""
			     : request->cgroups.count == 1	 ? request->cgroups.at[0]
			     : position < request->cgroups.count ? request->cgroups.at[position]
								 : "";
	for (size_t i = 0; i < count; i++) {
		events[i].event.cgroup = cgroup;
		if (filter && events[i].event.attr.perf.type == PERF_TYPE_TRACEPOINT)
			events[i].event.filter = filter;
	}
}

static struct error *add_events(struct bundles *bundles, const char *text, const char *filter,
				size_t *position)
{
	struct host *host = bundles->host;
	item_vec items = { 0 };
	struct error *error = syntax_parse(&host->pool, text, &items);
	pool_keep(&host->pool, items.at);
	TRY(error);
	bool uses_filter = false;
	vec_each (item, &items) {
		planned_vec members = { 0 };
		for (size_t i = 0; i < item->count && !error; i++) {
			size_t first = members.count;
			error = resolve_event(host, &item->at[i], bundles->request->levels,
					      &members);
			if (!error)
				set_scope(bundles->request, filter, (*position)++,
					  members.at + first, members.count - first);
		}
		vec_each (member, &members)
			uses_filter |= *member->event.filter;
		bundles_add(bundles, &members, item->is_group);
		TRY(error);
		if (bundles->all.count > LIMIT_EVENTS)
			break;
	}
	return !filter || uses_filter
		       ? NULL
		       : error_new(ERROR_USAGE, "--filter must follow an -e that has a tracepoint");
}

static bool core_has(struct host *host, const char *name)
{
	struct alias alias;
	vec_each (pmu, &host->pmus)
		if (pmu->is_core && alias_find(host, pmu, name, &alias))
			return true;
	return false;
}

static const char *default_events(const struct request *request, struct host *host)
{
	return pool_printf(
		&host->pool,
		"%s,context-switches,cpu-migrations,page-faults,cycles,%s%sinstructions,branches,"
		"branch-misses",
		request->counts_cpus ? "cpu-clock" : "task-clock",
		core_has(host, "stalled-cycles-frontend") ? "stalled-cycles-frontend," : "",
		core_has(host, "stalled-cycles-backend") ? "stalled-cycles-backend," : "");
}

static struct error *add_standard_sets(struct bundles *bundles, size_t *position)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
		 "iTLB-loads,iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	const struct request *request = bundles->request;
	if (request->transactions) {
		if (!core_has(bundles->host, "cycles-t"))
			return error_new(ERROR_INPUT, "-T needs a CPU with transactional memory "
						      "(the event cycles-t), and this is none");
		TRY(add_events(bundles,
			       core_has(bundles->host, "el-start")
				       ? "task-clock,{instructions,cycles,cycles-t,tx-start,el-"
					 "start,cycles-ct}:W"
				       : "task-clock,{instructions,cycles,cycles-t,tx-start}:W",
			       NULL, position));
	} else if (!request->event_lists.count && !request->metrics.count && !request->topdown &&
		   !request->no_events) {
		TRY(add_events(bundles, default_events(request, bundles->host), NULL, position));
	}
	for (int level = 0; level < MIN(request->detail, (int)ARRAY_SIZE(details)); level++)
		TRY(add_events(bundles, details[level], NULL, position));
	return request->no_events && !bundles->all.count
		       ? add_events(bundles, "duration_time", NULL, position)
		       : NULL;
}

/* With @cgroup, adds a copy for that cgroup; events that know no cgroups go in the first copy only.
 */
static struct error *add_bundle(const struct bundles *bundles, const struct bundle *bundle,
				const char *cgroup, bool is_first_copy, struct plan *plan)
{
	const struct request *request = bundles->request;
	uint32_t leader = (uint32_t)plan->events.count;
	if (bundle->members.count > LIMIT_GROUP_MEMBERS ||
	    leader + bundle->members.count > LIMIT_EVENTS)
		return error_new(ERROR_USAGE, "the limit is %d events, and %d in a group",
				 LIMIT_EVENTS, LIMIT_GROUP_MEMBERS);
	vec_each (member, &bundle->members) {
		bool is_machine_wide = member->event.flags & (EVENT_UNCORE | EVENT_TOOL);
		if (is_machine_wide && !is_first_copy)
			continue;
		if (strcmp(member->event.cgroup, bundle->members.at[0].event.cgroup) != 0)
			return error_new(
				ERROR_USAGE,
				"the events of a group must be in one cgroup, and %s is not",
				member->event.name);
		struct planned *planned = vec_push(&plan->events, *member);
		planned->event.group =
			bundle->is_group && bundle->members.count > 1 ? leader : NONE;
		planned->event.cgroup = is_machine_wide ? "" : cgroup ?: member->event.cgroup;
		if (*planned->event.cgroup)
			planned->cgroup_folder =
				pool_printf(&bundles->host->pool, "%s/%s", request->cgroup_root,
					    planned->event.cgroup);
	}
	return NULL;
}

static struct error *check_core_type(const struct request *request, const struct host *host)
{
	vec_each (pmu, &host->pmus)
		if (pmu->is_core && host->core_pmus > 1 && strstr(pmu->name, request->core_type))
			return NULL;
	return error_new(ERROR_USAGE, "--cputype %s: this machine has no such core type",
			 request->core_type);
}

struct error *plan_make(const struct request *request, struct host *host, struct plan *plan)
{
	SCOPED(bundles) bundles = { .request = request, .host = host };
	size_t position = 0;
	if (request->core_type)
		TRY(check_core_type(request, host));
	vec_each (list, &request->event_lists)
		TRY(add_events(&bundles, list->text, list->filter, &position));
	TRY(add_standard_sets(&bundles, &position));
	if (!request->for_each_cgroup && request->cgroups.count > MAX(position, 1))
		return error_new(ERROR_USAGE,
				 "-G names %zu cgroups for %zu events; --for-each-cgroup counts "
				 "every event in each",
				 request->cgroups.count, position);
	size_t typed = bundles.all.count;
	TRY(bundles_add_metrics(&bundles, plan));
	for (size_t i = typed; i < bundles.all.count; i++)
		set_scope(request, NULL, SIZE_MAX, bundles.all.at[i].members.at,
			  bundles.all.at[i].members.count);
	bundles_lead_with_slots(&bundles);

	for (size_t copy = 0; copy < (request->for_each_cgroup ? request->cgroups.count : 1);
	     copy++)
		vec_each (bundle, &bundles.all)
			TRY(add_bundle(&bundles, bundle,
				       request->for_each_cgroup ? request->cgroups.at[copy] : NULL,
				       copy == 0, plan));
	return NULL;
}

void plan_clear(struct plan *plan)
{
	vec_free(&plan->events);
	vec_free(&plan->metrics);
	vec_free(&plan->warnings);
}

bool request_is_core_wide(const struct request *request, const struct machine *machine)
{
	if (!request->counts_cpus || request->cgroups.count)
		return false;
	SCOPED(pool) pool = { 0 };
	struct cpus online = machine_online(machine, &pool);
	VEC(int32_t) others = { 0 };
	vec_each (cpu, &online)
		if (request->cpus.count && !cpus_has(request->cpus, *cpu))
			vec_push(&others, *cpu);
	pool_keep(&pool, others.at);
	/* No core is split if the cores on each side add up to all of them. */
	return !others.count ||
	       machine_measure(machine, request->cpus).cores +
			       machine_measure(machine, (struct cpus){ others.at, others.count })
				       .cores ==
		       machine_measure(machine, online).cores;
}
