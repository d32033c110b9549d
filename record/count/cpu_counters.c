#include "record/count/cpu_counters.h"

#include <errno.h>
#include <fcntl.h>

#include "common/file.h"

/*
 * When a CPU's first cgroup event is enabled, the kernel may charge it with all the time since that
 * cgroup's clock last ran, as ena with no run. A short-lived event of no interest takes that on.
 */
static void enable(const struct counter *counter)
{
	const char *folder = counter->group->cgroup_folder;
	AUTO_CLOSE int cgroup = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	UNUSED AUTO_CLOSE int first =
		cgroup < 0 ? -1
			   : event_open(helper_attr(PERF_COUNT_SW_DUMMY),
					(struct event_place){ cgroup, counter->cpu, true }, -1);
	counter_enable(counter, true);
}

static struct error *open_cpu(struct cpu_counters *all, int32_t cpu, bool with_uncore)
{
	const struct layout *layout = all->layout;
	if (layout->target->cpus.count && !cpus_has(layout->target->cpus, cpu))
		return NULL;
	vec_each (group, &layout->groups) {
		struct counter counter;
		bool lacks_memory;
		if (!group->is_cpu_wide || !group_covers(group, cpu) ||
		    !layout_uses(layout, group) || (group->is_uncore && !with_uncore))
			continue;
		TRY(error_wrap(
			counter_open(&counter, layout, group, USE_CPU, -1, cpu, &lacks_memory),
			"CPU %d", cpu));
		counter.is_dormant = false;
		if (all->is_on)
			enable(&counter);
		vec_push(&all->counters, counter);
	}
	return NULL;
}

/* True if the list has changed. Reading it through a kept descriptor is one system call. */
static bool online_has_changed(struct cpu_counters *all)
{
	char now[sizeof(all->online)] = { 0 };
	bool may_differ_later = pread(all->online_fd, now, sizeof(now), 0) == sizeof(now);
	bool differs = memcmp(now, all->online, sizeof(now)) != 0;
	memcpy(all->online, now, sizeof(now));
	return differs || may_differ_later;
}

struct error *cpu_counters_open(struct cpu_counters *all, const struct layout *layout,
				enum read_method method)
{
	*all = (struct cpu_counters){ .layout = layout, .method = method };
	all->online_fd =
		open(pool_printf(&all->pool, "%s/devices/system/cpu/online", layout->host->sysfs),
		     O_RDONLY | O_CLOEXEC);
	online_has_changed(all);
	all->online_cpus = host_online_cpus(layout->host, &all->pool);
	vec_each (cpu, &layout->target->cpus)
		if (!cpus_has(all->online_cpus, *cpu))
			return error_new(ERROR_USAGE, "CPU %d is not online; those that are: %s",
					 *cpu, cpus_format(&all->pool, all->online_cpus));
	vec_each (cpu, &all->online_cpus)
		TRY(open_cpu(all, *cpu, true));
	return NULL;
}

void cpu_counters_define(struct cpu_counters *all, struct recording *recording)
{
	vec_each (counter, &all->counters)
		if (counter->series == NONE)
			counter_define(counter, recording, NONE, NONE);
}

void cpu_counters_enable(struct cpu_counters *all, bool is_on)
{
	all->is_on = is_on;
	vec_each (counter, &all->counters) {
		if (is_on)
			enable(counter);
		else
			counter_enable(counter, false);
	}
}

void cpu_counters_start_readers(struct cpu_counters *all)
{
	/* A remote read is an interrupt, which costs about as much as waking a reader does. */
	enum { MANY_CPUS = 16 };
	bool has_hardware = false;
	vec_each (counter, &all->counters)
		has_hardware |= !counter->group->is_pack && !counter->group->is_uncore;
	bool pays = all->layout->target->interval_ns &&
		    (has_hardware || all->counters.count >= MANY_CPUS);
	if (all->counters.count && (all->method == READ_USER || (all->method == READ_AUTO && pays)))
		readers_start(&all->readers, &all->counters, all->method);
}

void cpu_counters_read(struct cpu_counters *all, struct tick_log *log)
{
	all->ena_before.count = 0;
	vec_each (counter, &all->counters)
		vec_push(&all->ena_before, counter->last_ena);
	if (all->readers.all.count)
		readers_read(&all->readers, log);
	else
		vec_each (counter, &all->counters)
			counter_read(counter, log, false);
	/* A CPU can go and come back between two looks at the list, but its clocks stay stopped. */
	vec_each (counter, &all->counters) {
		bool always_runs = all->is_on && !counter->group->cgroup_folder &&
				   !counter->group->is_uncore && !counter->has_failed;
		counter->is_dead |=
			always_runs &&
			counter->last_ena == all->ena_before.at[vec_index(&all->counters, counter)];
		all->has_dead |= counter->is_dead;
	}
}

static void put_note(struct buffer *notes, enum note_kind kind, uint64_t time_ns, int32_t cpu,
		     const char *text)
{
	record_put(
		notes, RECORD_NOTE,
		&(struct note){
			.kind = kind, .time_ns = time_ns, .number = (uint64_t)cpu, .text = text });
}

/* Uncore counters are moved to another CPU by the kernel, and stay open unless they died. */
static void close_cpu(struct cpu_counters *all, int32_t cpu)
{
	size_t kept = 0;
	vec_each (counter, &all->counters) {
		if (counter->cpu == cpu && (!counter->group->is_uncore || counter->is_dead))
			counter_close(counter);
		else
			all->counters.at[kept++] = *counter;
	}
	all->counters.count = kept;
}

static bool has_dead_counter(const struct cpu_counters *all, int32_t cpu)
{
	vec_each (counter, &all->counters)
		if (counter->cpu == cpu && counter->is_dead)
			return true;
	return false;
}

static int compare_counters(const void *first, const void *second)
{
	const struct counter *a = first, *b = second;
	return ORDER(a->cpu, b->cpu) ?: ORDER(a->group, b->group);
}

static void bring_up(struct cpu_counters *all, int32_t cpu, uint64_t time_ns, struct buffer *notes)
{
	const struct layout *layout = all->layout;
	put_note(notes, NOTE_CPU_ONLINE, time_ns, cpu, "");
	OWNED(error) error = open_cpu(all, cpu, false);
	if (!layout->target->counts_cpus && (layout->split & SPLIT_CPU) &&
	    !cpus_has(layout->task_cpus, cpu))
		error = error_first(
			error,
			error_new(ERROR_INPUT,
				  "CPU %d is new, and tasks are not counted while they run on it",
				  cpu));
	if (error)
		put_note(notes, NOTE_WARNING, time_ns, cpu, error->message);
}

bool cpu_counters_follow_hotplug(struct cpu_counters *all, uint64_t time_ns, struct buffer *notes)
{
	if (!online_has_changed(all) && !all->has_dead)
		return false;
	SCOPED(pool) old_pool = all->pool;
	all->pool = (struct pool){ 0 };
	struct cpus before = all->online_cpus,
		    now = all->online_cpus = host_online_cpus(all->layout->host, &all->pool);
	if (!all->has_dead && now.count == before.count &&
	    cpus_intersect(&old_pool, now, before).count == now.count)
		return false;
	readers_stop(&all->readers);
	host_read_topology(all->layout->host);
	vec_each (cpu, &all->layout->host->machine.cpus) {
		bool was_up = cpus_has(before, cpu->number), is_up = cpus_has(now, cpu->number);
		bool went_down = was_up && (!is_up || has_dead_counter(all, cpu->number));
		if (went_down) {
			put_note(notes, NOTE_CPU_OFFLINE, time_ns, cpu->number, "");
			close_cpu(all, cpu->number);
		}
		if (is_up && (went_down || !was_up))
			bring_up(all, cpu->number, time_ns, notes);
	}
	all->has_dead = false;
	vec_sort(&all->counters, compare_counters);
	cpu_counters_start_readers(all);
	return true;
}

void cpu_counters_clear(struct cpu_counters *all)
{
	if (!all->layout)
		return;
	readers_stop(&all->readers);
	vec_each (counter, &all->counters)
		counter_close(counter);
	vec_free(&all->counters);
	vec_free(&all->ena_before);
	close_fd(&all->online_fd);
	pool_clear(&all->pool);
	all->layout = NULL;
}
