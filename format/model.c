#include "format/model.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/text.h"

void recording_clear(struct recording *recording)
{
	vec_free(&recording->machine.cpus);
	vec_free(&recording->events);
	vec_free(&recording->metrics);
	vec_free(&recording->series);
	vec_free(&recording->threads);
	vec_free(&recording->regions);
	intern_clear(&recording->thread_ids);
	intern_clear(&recording->region_ids);
	intern_clear(&recording->names);
	pool_clear(&recording->pool);
}

void recording_reset(struct recording *recording)
{
	recording_clear(recording);
	*recording = (struct recording){
		.machine = { .host = "", .kernel = "", .arch = "", .cpuid = "", .model = "" },
		.run = { .command = "",
			 .command_line = "",
			 .build_id = "",
			 .read_method = "",
			 .collector = "",
			 .collector_reason = "",
			 .parameters = "" },
	};
}

static const char *share_name(struct recording *recording, const char *name)
{
	return intern_key(&recording->names, intern_text(&recording->names, name));
}

uint32_t recording_put_thread(struct recording *recording, const struct thread *thread)
{
	uint32_t lender =
		thread->args_from ? recording_find_thread(recording, thread->args_from) : NONE;
	const char *args = lender == NONE ? share_name(recording, thread->args ?: "")
					  : recording->threads.at[lender].args;
	uint32_t index = intern_add(&recording->thread_ids, &thread->id, sizeof(thread->id));
	vec_resize(&recording->threads, intern_count(&recording->thread_ids));
	struct thread *kept = &recording->threads.at[index];
	*kept = *thread;
	kept->comm = share_name(recording, thread->comm);
	kept->first_comm = share_name(recording, thread->first_comm);
	kept->args = args;
	kept->args_from = 0;
	kept->cgroup = share_name(recording, thread->cgroup ?: "");
	return index;
}

uint32_t recording_find_thread(const struct recording *recording, uint64_t id)
{
	return intern_find(&recording->thread_ids, &id, sizeof(id));
}

uint64_t recording_wall_time(const struct recording *recording, uint64_t time_ns)
{
	if (!recording->anchor.wall_ns)
		return recording->run.wall_ns + time_ns;
	return recording->anchor.wall_ns + (time_ns - recording->anchor.time_ns);
}

struct event event_named(const char *name)
{
	return (struct event){ .name = name,
			       .pmu = "",
			       .cgroup = "",
			       .unit = "",
			       .metric_id = "",
			       .filter = "",
			       .failure = "",
			       .scale = 1,
			       .group = NONE };
}

const char *event_levels(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.perf;
	if (!attr->exclude_user)
		return attr->exclude_kernel ? "u" : "uk";
	if (!attr->exclude_kernel)
		return "k";
	return attr->exclude_hv ? "" : "h";
}

const char *event_plain_name(const struct event *event, struct pool *pool)
{
	size_t prefix = strlen(event->pmu);
	if (!(event->flags & EVENT_CORE_TYPE) || !text_starts_with(event->name, event->pmu) ||
	    event->name[prefix] != '/')
		return event->name;
	const char *inner = event->name + prefix + 1;
	int length = (int)strcspn(inner, "/");
	const char *modifiers = inner + length + (inner[length] == '/');
	return pool_printf(pool, "%.*s%s%s", length, inner, *modifiers ? ":" : "", modifiers);
}

bool event_is(const struct event *event, uint32_t type, uint64_t config)
{
	const struct perf_event_attr *attr = &event->attr.perf;
	/* On a hybrid machine the top half of a generic event's config names its PMU. */
	return !(event->flags & (EVENT_TOOL | EVENT_SCHEDULER)) && attr->type == type &&
	       (attr->config & UINT32_MAX) == config;
}

static bool is_one_of(const char *name, const char *const *names)
{
	for (; *names; names++)
		if (strcmp(name, *names) == 0)
			return true;
	return false;
}

const char *tool_event_name(enum tool_event tool)
{
	static const char *const names[TOOL_EVENTS] = {
		[TOOL_EVENT_DURATION] = "duration_time",
		[TOOL_EVENT_USER_TIME] = "user_time",
		[TOOL_EVENT_SYSTEM_TIME] = "system_time",
		[TOOL_EVENT_MAX_RSS] = "max_rss",
	};
	return names[tool];
}

enum tool_event tool_event_named(const char *name)
{
	for (enum tool_event tool = TOOL_EVENT_DURATION; tool < TOOL_EVENTS; tool++)
		if (strcmp(name, tool_event_name(tool)) == 0)
			return tool;
	return TOOL_EVENT_NONE;
}

enum tool_event event_tool(const struct event *event)
{
	return event->flags & EVENT_TOOL ? tool_event_named(event->name) : TOOL_EVENT_NONE;
}

/* name= can give any event a tool's name. A real tool has no PMU, its own, or the dummy's attr. */
static bool has_own_counter(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.perf;
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
	return *event->pmu && strcmp(event->pmu, "tool") != 0 && !is_dummy;
}

void event_classify(struct event *event)
{
	static const char *const unlimited_pmus[] = { "msr", "uprobe", "kprobe", NULL };
	const struct perf_event_attr *attr = &event->attr.perf;

	if (tool_event_named(event->name) != TOOL_EVENT_NONE && !has_own_counter(event)) {
		event->flags |= EVENT_TOOL | EVENT_NEVER_MULTIPLEXED;
		event->unit = event_tool(event) == TOOL_EVENT_MAX_RSS ? "KiB" : "ns";
	}
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	    attr->type == PERF_TYPE_BREAKPOINT || is_one_of(event->pmu, unlimited_pmus))
		event->flags |= EVENT_NEVER_MULTIPLEXED;
	if (event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
	    event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)) {
		event->unit = "msec";
		event->scale = 1e-6;
	}
	if (attr->exclude_kernel &&
	    (event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	     event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	     event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES)))
		event->flags |= EVENT_CANNOT_FIRE;
}

void recording_find_families(struct recording *recording)
{
	SCOPED(pool) pool = { 0 };
	SCOPED(intern) keys = { 0 };
	u32_vec value = { 0 }; /* For a name on a PMU, its uses; for an nth use, its family + 1. */
	vec_each (event, &recording->events) {
		event->family = vec_index(&recording->events, event);
		if (!(event->flags & (EVENT_UNCORE | EVENT_CORE_TYPE)))
			continue;
		const char *name =
			pool_printf(&pool, "%s %s", event_plain_name(event, &pool), event->cgroup);
		uint32_t uses =
			intern_name(&keys, pool_printf(&pool, "on %s %s", event->pmu, name));
		vec_resize(&value, intern_count(&keys) + 1);
		uint32_t nth =
			intern_name(&keys, pool_printf(&pool, "use %u %s", value.at[uses]++, name));
		value.at[nth] = value.at[nth] ?: event->family + 1;
		event->family = value.at[nth] - 1;
	}
	vec_free(&value);
}

const char *note_kind_name(uint32_t kind)
{
	static const char *const names[NOTE_KINDS] = {
		"mark",	       "enabled",    "disabled",  "lost",	  "throttled",
		"cpu-offline", "cpu-online", "warning",	  "region-cost",  "had-forked",
		"gap",	       "gap-end",    "late-read", "threads-lost",
	};
	return kind < NOTE_KINDS ? names[kind] : "unknown";
}

const char *outcome_failure(const struct outcome *outcome, struct pool *pool)
{
	/* One that we ended ourselves has not failed. */
	if (!outcome->status || outcome->outlived_counting)
		return NULL;
	if (!outcome->signal)
		return pool_printf(pool, "ended with status %u", outcome->status);
	return pool_printf(pool, "was killed by signal %u (%s)", outcome->signal,
			   strsignal((int)outcome->signal));
}

/* Under 10 ms, a share of the run says more about the run's length than about us. */
static bool is_worth_saying(double cost_ns, double cpu_time_ns)
{
	return cost_ns >= 1e7 && cost_ns * 100 > cpu_time_ns && cpu_time_ns > 0;
}

static const char *switch_cost(const struct outcome *outcome, struct pool *pool)
{
	double cost = (double)outcome->switches * (double)outcome->switch_cost_ns;
	if (!is_worth_saying(cost, (double)outcome->sliced_ns))
		return NULL;
	return pool_printf(
		pool,
		"telling threads apart cost about %.0f ms, %.1f%% of the CPU time counted (%" PRIu64
		" context switches x %.1f us); fewer events and rec --split=cpu are cheaper",
		cost / 1e6, 100 * cost / (double)outcome->sliced_ns, outcome->switches,
		(double)outcome->switch_cost_ns / 1e3);
}

const char *outcome_split_cost(const struct outcome *outcome, struct pool *pool)
{
	if (outcome->switches)
		return switch_cost(outcome, pool);
	const double ns_per_cell = 4000; /* To copy a counter at a fork and free it at the exit. */
	double cost = ns_per_cell * (double)outcome->forks * (double)outcome->cells_per_fork;
	double cpu_time = (double)outcome->user_ns + (double)outcome->system_ns;
	if (!outcome->has_command || !is_worth_saying(cost, cpu_time))
		return NULL;
	return pool_printf(
		pool,
		"the split by CPU and thread cost about %.0f ms, %.1f%% of the command's "
		"CPU time (%" PRIu64 " forks x %" PRIu64 " counters); "
		"rec --split=none and rec --own-cgroup are cheaper",
		cost / 1e6, 100 * cost / cpu_time, outcome->forks, outcome->cells_per_fork);
}
