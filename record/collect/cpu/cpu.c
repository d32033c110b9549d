/* The collector of the groups that belong to CPUs. It keeps them open on whichever are online. */
#include "common/clock.h"
#include "common/file.h"
#include "record/collect/cpu/cgroups.h"
#include "record/collect/cpu/readers.h"
#include "record/collect/kinds.h"

/* How often CPUs and cgroups that come and go are looked for, at most. */
#define LOOK_PERIOD_NS (50 * NS_PER_MS)

struct cpu_wide {
	struct collector base;
	group_vec groups;	 /* In order of CPU. */
	struct readers *readers; /* NULL if the tick loop takes the reads itself. */
	bool is_on, has_dead;
	u64_vec ena_before;
	struct cgroup_watch cgroups;

	uint64_t last_look_ns;
	int online_fd;
	char online_text[256]; /* The start of the list of online CPUs, as last seen. */
	struct pool pool;
	struct cpus online;
};

static struct error *open_on_cpu(struct cpu_wide *self, int32_t cpu, bool with_uncore)
{
	const struct plan *plan = self->base.plan;
	vec_each (planned, &plan->groups) {
		if (!planned_group_counts_cpu(planned, &plan->request->target, cpu) ||
		    (planned->is_uncore && !with_uncore))
			continue;
		struct group group;
		TRY(error_wrap(group_open(&group, plan, planned, USE_CPU, PID_ANY, cpu), "CPU %d",
			       cpu));
		group_define(&group, self->base.sink, NONE, NONE);
		if (self->is_on)
			group_switch_on_cpu(&group);
		vec_push(&self->groups, group);
	}
	return NULL;
}

/* False if the list has not changed. Reading it through a kept descriptor is one system call. */
static bool online_may_have_changed(struct cpu_wide *self)
{
	char now[sizeof(self->online_text)] = { 0 };
	bool may_differ_later = pread(self->online_fd, now, sizeof(now), 0) == sizeof(now);
	bool differs = memcmp(now, self->online_text, sizeof(now)) != 0;
	memcpy(self->online_text, now, sizeof(now));
	return differs || may_differ_later;
}

static struct error *cpu_open(struct collector *collector)
{
	struct cpu_wide *self = (struct cpu_wide *)collector;
	const struct host *host = collector->plan->host;
	self->online_fd = host_open_online_list(host);
	online_may_have_changed(self);
	self->online = host_online_cpus(host, &self->pool);
	cgroup_watch_start(&self->cgroups, collector->plan);
	vec_each (cpu, &collector->plan->request->target.cpus)
		if (!cpus_has(self->online, *cpu))
			return error_new(ERROR_USAGE, "CPU %d is not online; those that are: %s",
					 *cpu, cpus_format(&self->pool, self->online));
	vec_each (cpu, &self->online)
		TRY(open_on_cpu(self, *cpu, true));
	return NULL;
}

/* A remote read is an interrupt, which costs about as much as waking a reader does. */
static bool readers_pay(const struct cpu_wide *self)
{
	enum { MANY_GROUPS = 16 };
	bool has_hardware = false;
	vec_each (group, &self->groups)
		has_hardware |= !group->planned->is_software && !group->planned->is_uncore;
	return self->base.plan->request->interval_ns &&
	       (has_hardware || self->groups.count >= MANY_GROUPS);
}

static void start_readers(struct cpu_wide *self)
{
	enum read_method method = self->base.plan->request->read_method;
	bool are_wanted = method == READ_USER || (method == READ_AUTO && readers_pay(self));
	if (self->groups.count && are_wanted)
		self->readers = readers_start(&self->groups, method);
}

static const char *read_method_name(const struct cpu_wide *self)
{
	if (!self->readers)
		return "syscall";
	return readers_use_pages(self->readers) ? "pinned user" : "pinned syscall";
}

static void cpu_enable(struct collector *collector, struct enabling enabling)
{
	struct cpu_wide *self = (struct cpu_wide *)collector;
	self->is_on = enabling.is_on;
	if (enabling.is_on) {
		vec_each (group, &self->groups)
			group_switch_on_cpu(group);
	} else if (!enabling.begins) {
		groups_enable(&self->groups, false);
	}
	if (enabling.begins) {
		start_readers(self);
		sink_set_read_method(collector->sink, read_method_name(self));
	}
}

static void cpu_tick(struct collector *collector, const struct tick *tick UNUSED)
{
	struct cpu_wide *self = (struct cpu_wide *)collector;
	self->ena_before.count = 0;
	vec_each (group, &self->groups)
		vec_push(&self->ena_before, group_values(group)[COLUMN_ENA]);
	if (self->readers) {
		readers_read(self->readers, collector->sink);
	} else {
		vec_each (group, &self->groups)
			if (group_read(group, TRY_BRIEFLY))
				group_store(group, collector->sink);
	}
	/* A CPU can go and come back between two looks at the list, but its clocks stay stopped. */
	vec_each (group, &self->groups) {
		bool should_run = self->is_on && !group->planned->is_held &&
				  !group->planned->cgroup_folder && !group->planned->is_uncore &&
				  !group->has_failed;
		uint64_t ena_before = self->ena_before.at[vec_index(&self->groups, group)];
		if (should_run && group_values(group)[COLUMN_ENA] == ena_before)
			group->is_dead = true;
		self->has_dead |= group->is_dead;
		group_note_failure(group, collector->plan, collector->sink);
	}
}

static bool has_dead_group(const struct cpu_wide *self, int32_t cpu)
{
	vec_each (group, &self->groups)
		if (group->cpu == cpu && group->is_dead)
			return true;
	return false;
}

/* perf_pmu_migrate_context() (Linux 6.12) moves uncore events to another CPU, so they stay open. */
static void take_down(struct cpu_wide *self, int32_t cpu, uint64_t time_ns)
{
	sink_put_note(self->base.sink,
		      &(struct note){ NOTE_CPU_OFFLINE, time_ns, (uint64_t)cpu, "" });
	size_t kept = 0;
	vec_each (group, &self->groups) {
		if (group->cpu == cpu && (!group->planned->is_uncore || group->is_dead))
			group_close(group);
		else
			self->groups.at[kept++] = *group;
	}
	self->groups.count = kept;
}

static bool tasks_miss_cpu(const struct plan *plan, int32_t cpu)
{
	if (plan->has_slices)
		return target_includes_cpu(&plan->request->target, cpu) &&
		       !cpus_has(plan->switches.counted_cpus, cpu);
	return !target_is_cpu_wide(&plan->request->target) && (plan->split & SPLIT_CPU) &&
	       !cpus_has(plan->tasks.cpus, cpu);
}

/* It has been online since some time after the last look. */
static void bring_up(struct cpu_wide *self, int32_t cpu, uint64_t time_ns)
{
	struct sink *sink = self->base.sink;
	struct gap gap = { .start_ns = self->last_look_ns };
	uint32_t first_series = sink_next_series(sink);
	sink_put_note(sink, &(struct note){ NOTE_CPU_ONLINE, time_ns, (uint64_t)cpu, "" });
	OWNED(error) error = open_on_cpu(self, cpu, false);
	if (!error && tasks_miss_cpu(self->base.plan, cpu))
		error = error_new(ERROR_INPUT,
				  "CPU %d is new, and tasks are not counted while they run on it",
				  cpu);
	if (error) {
		sink_begin_gap(sink, gap, "%s", error->message);
		return;
	}
	for (uint32_t series = first_series; series < sink_next_series(sink); series++)
		vec_push(&gap.series, series);
	gap.is_routine = true;
	if (gap.series.count)
		sink_end_gap(sink, sink_begin_gap(sink, gap, COUNTED_FROM_NEXT_TICK));
}

static int compare_groups(const void *first, const void *second)
{
	const struct group *a = first, *b = second;
	return ORDER(a->cpu, b->cpu) ?: ORDER(a->planned, b->planned);
}

static void follow_hotplug(struct cpu_wide *self, uint64_t time_ns)
{
	struct host *host = self->base.plan->host;
	SCOPED(pool) old_pool = self->pool;
	struct cpus before = self->online;
	self->pool = (struct pool){ 0 };
	self->online = host_online_cpus(host, &self->pool);
	bool is_same = self->online.count == before.count &&
		       cpus_intersect(&old_pool, self->online, before).count == before.count;
	if (is_same && !self->has_dead)
		return;

	readers_cleanup(&self->readers);
	host_read_topology(host);
	vec_each (cpu, &host->machine.cpus) {
		bool was_up = cpus_has(before, cpu->number);
		bool is_up = cpus_has(self->online, cpu->number);
		bool went_down = was_up && (!is_up || has_dead_group(self, cpu->number));
		if (went_down)
			take_down(self, cpu->number, time_ns);
		if (is_up && (went_down || !was_up))
			bring_up(self, cpu->number, time_ns);
	}
	self->has_dead = false;
	vec_sort(&self->groups, compare_groups);
	start_readers(self);
	sink_amend_definitions(self->base.sink);
}

static void follow_cgroups(struct cpu_wide *self)
{
	struct sink *sink = self->base.sink;
	if (!cgroup_watch_look(&self->cgroups, &self->groups, sink))
		return;
	readers_cleanup(&self->readers);
	cgroup_watch_reopen(&self->cgroups, &self->groups, self->base.plan, self->is_on, sink);
	start_readers(self);
}

static void cpu_after_tick(struct collector *collector, const struct tick *tick)
{
	struct cpu_wide *self = (struct cpu_wide *)collector;
	bool is_due = tick->is_last || tick->time_ns - self->last_look_ns >= LOOK_PERIOD_NS;
	if (!is_due && !self->has_dead)
		return;
	follow_cgroups(self);
	if (online_may_have_changed(self) || self->has_dead)
		follow_hotplug(self, tick->time_ns);
	self->last_look_ns = tick->time_ns;
}

/* So that a gap is in the file no later than the ticks that it touches. */
static void cpu_drain(struct collector *collector, bool is_stalled UNUSED)
{
	follow_cgroups((struct cpu_wide *)collector);
}

static void cpu_close(struct collector *collector)
{
	struct cpu_wide *self = (struct cpu_wide *)collector;
	readers_cleanup(&self->readers);
	groups_close(&self->groups);
	vec_free(&self->ena_before);
	cgroup_watch_clear(&self->cgroups);
	close_fd(&self->online_fd);
	pool_clear(&self->pool);
}

const struct collector_ops cpu_collector = {
	.size = sizeof(struct cpu_wide),
	.stage = STAGE_CPUS,
	.open = cpu_open,
	.enable = cpu_enable,
	.tick = cpu_tick,
	.after_tick = cpu_after_tick,
	.drain = cpu_drain,
	.close = cpu_close,
};
