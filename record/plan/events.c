/* The first step of a plan: from the request to a list of events. */
#include "common/bounds.h"
#include "record/plan/draft.h"
#include "record/plan/steps.h"

/* The cgroup that -G gives the typed event at @position. One name is for every event. */
static const char *cgroup_at(const struct request *request, size_t position)
{
	if (request->for_each_cgroup)
		return "";
	if (request->cgroups.count == 1)
		return request->cgroups.at[0];
	return position < request->cgroups.count ? request->cgroups.at[position] : "";
}

/* Sets the filter and cgroup of the events that one typed event became. */
static void set_scope(const struct request *request, const char *filter, size_t position,
		      struct planned_event *events, size_t count)
{
	const char *cgroup = cgroup_at(request, position);
	for (size_t i = 0; i < count; i++) {
		events[i].event.cgroup = cgroup;
		if (filter && events[i].event.attr.perf.type == PERF_TYPE_TRACEPOINT)
			events[i].event.filter = filter;
	}
}

static struct error *add_events(struct draft *draft, const char *text, const char *filter,
				size_t *position)
{
	struct host *host = draft->host;
	item_vec items = { 0 };
	struct error *error = syntax_parse(&host->pool, text, &items);
	pool_keep(&host->pool, items.at);
	TRY(error);
	bool uses_filter = false;
	vec_each (item, &items) {
		planned_event_vec members = { 0 };
		for (size_t i = 0; i < item->count && !error; i++) {
			size_t first = members.count;
			error = resolve_event(host, &item->at[i], draft->request->levels, &members);
			if (!error)
				set_scope(draft->request, filter, (*position)++, members.at + first,
					  members.count - first);
		}
		vec_each (member, &members)
			uses_filter |= *member->event.filter;
		draft_add(draft, &members, item->is_group);
		TRY(error);
		if (draft->groups.count > LIMIT_EVENTS)
			break;
	}
	if (filter && !uses_filter)
		return error_new(ERROR_USAGE, "--filter must follow an -e that has a tracepoint");
	return NULL;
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
		request->target.counts_cpus ? "cpu-clock" : "task-clock",
		core_has(host, "stalled-cycles-frontend") ? "stalled-cycles-frontend," : "",
		core_has(host, "stalled-cycles-backend") ? "stalled-cycles-backend," : "");
}

static struct error *add_standard_sets(struct draft *draft, size_t *position)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
		 "iTLB-loads,iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	const struct request *request = draft->request;
	if (request->transactions) {
		if (!core_has(draft->host, "cycles-t"))
			return error_new(ERROR_INPUT, "-T needs a CPU with transactional memory "
						      "(the event cycles-t), and this is none");
		TRY(add_events(draft,
			       core_has(draft->host, "el-start")
				       ? "task-clock,{instructions,cycles,cycles-t,tx-start,el-"
					 "start,cycles-ct}:W"
				       : "task-clock,{instructions,cycles,cycles-t,tx-start}:W",
			       NULL, position));
	} else if (request_names_no_events(request)) {
		TRY(add_events(draft, default_events(request, draft->host), NULL, position));
	}
	for (int level = 0; level < MIN(request->detail, (int)ARRAY_SIZE(details)); level++)
		TRY(add_events(draft, details[level], NULL, position));
	if (request->no_events && !draft->groups.count)
		return add_events(draft, "duration_time", NULL, position);
	return NULL;
}

/* With @cgroup, adds a copy for that. Events that know no cgroups go in the first copy only. */
static struct error *add_draft_group(const struct draft *draft, const struct draft_group *group,
				     const char *cgroup, bool is_first_copy, struct plan *plan)
{
	const struct request *request = draft->request;
	uint32_t leader = (uint32_t)plan->events.count;
	if (group->members.count > LIMIT_GROUP_MEMBERS ||
	    leader + group->members.count > LIMIT_EVENTS)
		return error_new(ERROR_USAGE, "the limit is %d events, and %d in a group",
				 LIMIT_EVENTS, LIMIT_GROUP_MEMBERS);
	vec_each (member, &group->members) {
		bool is_machine_wide = member->event.flags & (EVENT_UNCORE | EVENT_TOOL);
		if (is_machine_wide && !is_first_copy)
			continue;
		if (strcmp(member->event.cgroup, group->members.at[0].event.cgroup) != 0)
			return error_new(
				ERROR_USAGE,
				"the events of a group must be in one cgroup, and %s is not",
				member->event.name);
		struct planned_event *planned = vec_push(&plan->events, *member);
		planned->is_typed = vec_index(&draft->groups, group) < draft->typed;
		planned->event.group = group->is_group && group->members.count > 1 ? leader : NONE;
		if (is_machine_wide)
			planned->event.cgroup = "";
		else if (cgroup)
			planned->event.cgroup = cgroup;
		if (*planned->event.cgroup)
			planned->cgroup_folder =
				pool_printf(&draft->host->pool, "%s/%s", request->cgroup_root,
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

struct error *plan_resolve(struct plan *plan, const struct request *request, struct host *host)
{
	*plan = (struct plan){ .request = request, .host = host };
	SCOPED(draft) draft = { .request = request, .host = host };
	size_t position = 0;
	if (request->core_type)
		TRY(check_core_type(request, host));
	vec_each (list, &request->event_lists)
		TRY(add_events(&draft, list->text, list->filter, &position));
	TRY(add_standard_sets(&draft, &position));
	if (!request->for_each_cgroup && request->cgroups.count > MAX(position, 1))
		return error_new(ERROR_USAGE,
				 "-G names %zu cgroups for %zu events; --for-each-cgroup counts "
				 "every event in each",
				 request->cgroups.count, position);
	draft.typed = draft.groups.count;
	TRY(draft_add_metrics(&draft, plan));
	for (size_t i = draft.typed; i < draft.groups.count; i++)
		set_scope(request, NULL, SIZE_MAX, draft.groups.at[i].members.at,
			  draft.groups.at[i].members.count);
	draft_lead_with_slots(&draft);

	size_t copies = request->for_each_cgroup ? request->cgroups.count : 1;
	for (size_t copy = 0; copy < copies; copy++) {
		const char *cgroup = request->for_each_cgroup ? request->cgroups.at[copy] : NULL;
		vec_each (group, &draft.groups)
			TRY(add_draft_group(&draft, group, cgroup, copy == 0, plan));
	}
	plan_place_uncore(plan);
	return NULL;
}
