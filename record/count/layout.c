#include "record/count/layout.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/clock.h"
#include "common/file.h"
#include "record/count/exit_records.h"
#include "record/count/kernel.h"

enum { LARGEST_RING = 512 << 10, FEWEST_RING_PAGES = 2, SPARE_DESCRIPTORS = 32 };
/* What root may lock, where no limit says; and how many mappings a process gets, less its own. */
enum { PRIVILEGED_BUDGET = 512 << 20, MOST_MAPPINGS = 60000 };

bool group_covers(const struct group *group, int32_t cpu)
{
	return cpu == CPU_ANY || !group->cpus.count || cpus_has(group->cpus, cpu);
}

static bool is_packable(const struct plan *plan, const struct planned *planned)
{
	const struct planned *first =
		planned->event.group == NONE ? planned : &plan->events.at[planned->event.group];
	const struct planned *end = plan->events.at + plan->events.count;
	bool is_free = !first->cpus.count && !first->event.attr.perf.pinned &&
		       !first->event.attr.perf.exclusive;
	for (const struct planned *member = first;
	     member < end && (member == first || (member->event.group != NONE &&
						  member->event.group == planned->event.group));
	     member++)
		is_free &=
			(member->event.flags & EVENT_NEVER_MULTIPLEXED) || *member->event.failure;
	return is_free;
}

static struct group *group_for(struct layout *layout, struct intern *keys, u32_vec *group_of_key,
			       const struct planned *planned)
{
	const struct event *event = &planned->event;
	bool is_pack = is_packable(layout->plan, planned),
	     is_cpu_wide = planned_is_cpu_wide(planned, layout->target);
	uint32_t leader =
		event->group != NONE ? event->group : vec_index(&layout->plan->events, planned);
	AUTO_FREE char *key = is_pack ? xasprintf("pack %s", planned->cgroup_folder ?: "")
				      : xasprintf("%u", leader);
	uint32_t index = intern_text(keys, key);
	if (index == group_of_key->count)
		vec_push(group_of_key, NONE);
	uint32_t *group = &group_of_key->at[index];
	if (*group == NONE || layout->groups.at[*group].members.count == LIMIT_GROUP_MEMBERS) {
		*group = (uint32_t)layout->groups.count;
		vec_push(&layout->groups, { .cgroup_folder = planned->cgroup_folder,
					    .is_cpu_wide = is_cpu_wide,
					    .is_uncore = event->flags & EVENT_UNCORE,
					    .is_pack = is_pack });
	}
	if (planned->cpus.count)
		layout->groups.at[*group].cpus = planned->cpus;
	return &layout->groups.at[*group];
}

static void make_groups(struct layout *layout)
{
	SCOPED(intern) keys = { 0 };
	u32_vec group_of_key = { 0 };
	intern_text(&keys, "pack ");
	vec_push(&group_of_key, 0);
	vec_push(&layout->groups, { .is_cpu_wide = layout->target->counts_cpus, .is_pack = true });
	vec_each (planned, &layout->plan->events) {
		if (*planned->event.failure || (planned->event.flags & EVENT_TOOL))
			continue;
		struct group *group = group_for(layout, &keys, &group_of_key, planned);
		vec_push(&group->members, vec_index(&layout->plan->events, planned));
	}
	vec_free(&group_of_key);
}

bool layout_uses(const struct layout *layout, const struct group *group)
{
	if (group->members.count)
		return true;
	/* An empty first group is a clock for tasks, or for cgroups shows that its CPU is still up.
	 */
	vec_each (other, &layout->groups)
		if (group->is_cpu_wide ? other->cgroup_folder != NULL
				       : other->members.count && !other->is_cpu_wide &&
						 layout->task_cpus.at[0] != CPU_ANY)
			return true;
	return false;
}

bool layout_has_helper(const struct layout *layout, const struct group *group)
{
	return layout->follows_children && !group->is_cpu_wide &&
	       (layout->sample_period_ns || group == layout->groups.at);
}

static size_t count_cells(const struct layout *layout, bool with_members)
{
	size_t cells = 0;
	vec_each (group, &layout->groups)
		vec_each (cpu, &layout->task_cpus)
			if (!group->is_cpu_wide && group_covers(group, *cpu) &&
			    layout_uses(layout, group))
				cells += (with_members ? MAX(group->members.count, 1) : 0) +
					 layout_has_helper(layout, group);
	return cells;
}

size_t layout_cells_per_task(const struct layout *layout)
{
	return count_cells(layout, true);
}

static size_t count_descriptors(const struct layout *layout, size_t roots)
{
	/* A process's watch events are kept by their mappings alone. */
	size_t count = roots * layout_cells_per_task(layout) + layout->target->tids.count +
		       layout->target->pids.count + SPARE_DESCRIPTORS;
	vec_each (group, &layout->groups)
		vec_each (cpu, &layout->host->machine.cpus)
			if (group->is_cpu_wide && cpu->online && group_covers(group, cpu->number) &&
			    layout_uses(layout, group) &&
			    (!layout->target->cpus.count ||
			     cpus_has(layout->target->cpus, cpu->number)))
				count += MAX(group->members.count, 1);
	return count;
}

static size_t raise_limit(unsigned resource)
{
	struct rlimit limit;
	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
	return limit.rlim_cur;
}

static size_t lockable_bytes(const struct host *host)
{
	struct __user_cap_data_struct capabilities[2] = { 0 };
	syscall(SYS_capget,
		&(struct __user_cap_header_struct){ .version = _LINUX_CAPABILITY_VERSION_3 },
		capabilities);
	if (host->machine.paranoid < 0 || (capabilities[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)))
		return PRIVILEGED_BUDGET;
	size_t per_cpu = (size_t)file_number(0, "/proc/sys/kernel/perf_event_mlock_kb") << 10;
	return per_cpu * (size_t)sysconf(_SC_NPROCESSORS_ONLN) +
	       MIN(raise_limit(RLIMIT_MEMLOCK), PRIVILEGED_BUDGET);
}

/* Linux 6.12 and later can sample each thread's own counts. */
static void choose_sampling(struct layout *layout)
{
	union attr attr = helper_attr(PERF_COUNT_SW_TASK_CLOCK);
	attr.perf.sample_period = NS_PER_S;
	attr.perf.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	attr.perf.inherit = attr.perf.disabled = 1;
	AUTO_CLOSE int in_user_mode =
		event_open(attr, (struct event_place){ 0, CPU_ANY, false }, -1);
	attr.perf.exclude_kernel = 0;
	AUTO_CLOSE int in_kernel = event_open(attr, (struct event_place){ 0, CPU_ANY, false }, -1);
	layout->samples_kernel = in_kernel >= 0;
	/* Throttling corrupts counts, so we stay far below the rate at which it starts. */
	uint64_t rate =
		(uint64_t)MAX(file_number(1000, "/proc/sys/kernel/perf_event_max_sample_rate"), 1);
	if (in_user_mode >= 0 && layout->target->interval_ns && rate >= 2000)
		layout->sample_period_ns =
			MAX(layout->target->interval_ns, MAX(NS_PER_MS, 20 * NS_PER_S / rate));
}

/* A task can be counted on a CPU that is offline now, and so is covered if that comes back. */
static struct cpus possible_cpus(struct host *host)
{
	const char *smt = file_text(&host->pool, "%s/devices/system/cpu/smt/control", host->sysfs);
	struct cpus present = cpus_read(&host->pool, "%s/devices/system/cpu/present", host->sysfs);
	return !present.count || (smt && strstr(smt, "off"))
		       ? machine_online(&host->machine, &host->pool)
		       : present;
}

static void set_split(struct layout *layout, unsigned split)
{
	static const int32_t anywhere = CPU_ANY;
	const struct target *target = layout->target;
	bool follows = (split & SPLIT_THREAD) && !target->no_inherit && !target->counts_cpus;
	layout->has_exit_records = follows && !target->uses_ptrace && exit_records_work();
	/* Tracing changes what a command can do, so it is never a default. */
	layout->is_traced = follows && !layout->has_exit_records && target->split_is_chosen &&
			    target_can_be_traced(target);
	layout->follows_children = follows && !layout->is_traced;
	/* Rings and clocks belong to one CPU, so following threads keeps CPUs too. */
	layout->split = split | (follows ? SPLIT_CPU : 0);
	layout->task_cpus = layout->split & SPLIT_CPU ? possible_cpus(layout->host)
						      : (struct cpus){ &anywhere, 1 };
	layout->sample_period_ns = 0;
	if (layout->follows_children)
		choose_sampling(layout);
}

static const char *split_name(unsigned split)
{
	static const char *const names[] = { "none", "cpu", "thread", "cpu,thread" };
	return names[split];
}

static struct error *check_budget(struct layout *layout, size_t roots)
{
	size_t descriptors = count_descriptors(layout, roots), limit = raise_limit(RLIMIT_NOFILE);
	if (descriptors > limit)
		return error_new(
			ERROR_INPUT,
			"%s%s needs %zu open files, and the hard limit (ulimit -Hn) is %zu",
			layout->target->counts_cpus ? "this" : "--split=",
			layout->target->counts_cpus ? "" : split_name(layout->split), descriptors,
			limit);
	if (!layout->follows_children)
		return NULL;
	size_t page = (size_t)getpagesize(),
	       rings = roots * count_cells(layout, layout->has_exit_records);
	size_t watches = target_attaches(layout->target) ? 2 * roots * page : 0,
	       budget = lockable_bytes(layout->host);
	layout->ring_pages = MAX(LARGEST_RING / page, FEWEST_RING_PAGES);
	while (layout->ring_pages > FEWEST_RING_PAGES &&
	       watches + rings * (1 + layout->ring_pages) * page > budget)
		layout->ring_pages /= 2;
	size_t needed = watches + rings * (1 + layout->ring_pages) * page;
	if (rings + roots > MOST_MAPPINGS)
		return error_new(ERROR_INPUT,
				 "--split=cpu,thread needs %zu rings, and a process can map %d",
				 rings + roots, MOST_MAPPINGS);
	if (needed > budget)
		return error_new(
			ERROR_INPUT,
			"--split=cpu,thread needs %zu KB of locked memory, and ulimit -l with "
			"kernel.perf_event_mlock_kb allows %zu KB",
			needed >> 10, budget >> 10);
	return NULL;
}

/* Gives up threads before CPUs; without inheritance, threads cost nothing, so only CPUs go. */
static struct error *fall_back(struct layout *layout, struct error *cause)
{
	if (layout->target->split_is_chosen || layout->target->counts_cpus ||
	    !(layout->split & SPLIT_CPU))
		return error_hint(cause, "raise it, or count less");
	set_split(layout, layout->follows_children ? SPLIT_CPU : layout->split & SPLIT_THREAD);
	vec_push(&layout->warnings,
		 pool_printf(&layout->host->pool, "%s; falling back to --split=%s", cause->message,
			     split_name(layout->split)));
	error_free(cause);
	return NULL;
}

struct error *layout_make(struct layout *layout, const struct plan *plan,
			  const struct target *target, struct host *host, size_t roots)
{
	*layout = (struct layout){ .plan = plan, .target = target, .host = host };
	make_groups(layout);
	set_split(layout, target->split);
	for (struct error *excess; (excess = check_budget(layout, roots));)
		TRY(fall_back(layout, excess));
	return NULL;
}

struct error *layout_shrink(struct layout *layout, struct error *cause)
{
	if (layout->ring_pages <= FEWEST_RING_PAGES)
		return fall_back(
			layout,
			error_hint(cause,
				   "others have used up ulimit -l and kernel.perf_event_mlock_kb"));
	layout->ring_pages /= 2;
	error_free(cause);
	return NULL;
}

void layout_clear(struct layout *layout)
{
	vec_each (group, &layout->groups)
		vec_free(&group->members);
	vec_free(&layout->groups);
	vec_free(&layout->warnings);
}
