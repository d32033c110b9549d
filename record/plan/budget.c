/* Counts the descriptors, mappings and locked memory that a plan needs. */
#include "record/plan/steps.h"

enum {
	LARGEST_RING = 512 << 10,
	SPARE_DESCRIPTORS = 32,
	MOST_LOCKED_BYTES = 512 << 20, /* Even where no limit says so. */
	MOST_MAPPINGS = 60000,	       /* The default vm.max_map_count, less our own. */
};

/* What one task gets. */
struct per_task {
	size_t counting_events, tracking_events; /* On all CPUs together. */
	size_t unbound_events, exit_guards;
};

static struct per_task count_per_task(const struct plan *plan)
{
	struct per_task each = { 0 };
	vec_each (group, &plan->groups) {
		if (group->is_unbound) {
			each.unbound_events += planned_group_size(group);
			each.exit_guards += group->has_exit_guard;
		}
		vec_each (cpu, &plan->tasks.cpus) {
			if (!planned_group_counts_task(group, *cpu))
				continue;
			each.counting_events += planned_group_size(group);
			each.tracking_events += group->has_tracking_event;
			each.exit_guards += group->has_exit_guard;
		}
	}
	return each;
}

size_t plan_events_per_task(const struct plan *plan)
{
	struct per_task each = count_per_task(plan);
	return each.counting_events + each.tracking_events + each.unbound_events + each.exit_guards;
}

static size_t count_cpu_wide_events(const struct plan *plan)
{
	size_t count = 0;
	vec_each (cpu, &plan->host->machine.cpus) {
		if (!cpu->online)
			continue;
		vec_each (group, &plan->groups)
			if (planned_group_counts_cpu(group, &plan->request->target, cpu->number))
				count += planned_group_size(group);
	}
	return count;
}

static struct error *check_descriptors(const struct plan *plan, size_t roots)
{
	const struct target *target = &plan->request->target;
	/* One for each -p and -t, to see it exit. Other sentinels are kept by their mappings. */
	size_t needed = roots * plan_events_per_task(plan) + count_cpu_wide_events(plan) +
			target->pids.count + target->tids.count + SPARE_DESCRIPTORS;
	if (needed <= plan->caps->most_descriptors)
		return NULL;
	AUTO_FREE char *subject = target_is_cpu_wide(target)
					  ? xstrdup("this")
					  : xasprintf("--split=%s", split_name(plan->split));
	return error_new(ERROR_INPUT,
			 "%s needs %zu open files, and the hard limit (ulimit -Hn) is %zu", subject,
			 needed, plan->caps->most_descriptors);
}

/*
 * perf_mmap() (Linux 6.12) charges the user's perf_event_mlock_kb first, and only the excess to our
 * own ulimit -l. We may use it all up only if another program's ulimit -l could make up for it.
 */
static size_t lockable_bytes(const struct kernel_caps *caps)
{
	if (caps->may_lock_any_amount)
		return MOST_LOCKED_BYTES;
	if (caps->memlock_bytes < caps->perf_mlock_bytes)
		return caps->perf_mlock_bytes / 2;
	return caps->perf_mlock_bytes + MIN(caps->memlock_bytes, MOST_LOCKED_BYTES);
}

static struct error *size_rings(struct plan *plan, size_t roots)
{
	const size_t page_size = plan->caps->page_size, budget = lockable_bytes(plan->caps);
	struct per_task each = count_per_task(plan);
	size_t rings = roots * each.tracking_events;
	if (plan->tasks.has_exit_records)
		rings += roots * each.counting_events;
	if (rings + roots > MOST_MAPPINGS)
		return error_new(ERROR_INPUT,
				 "--split=cpu,thread needs %zu rings, and a process can map %d",
				 rings + roots, MOST_MAPPINGS);

	size_t sentinel_pages = target_attaches(&plan->request->target) ? 2 * roots : 0;
	size_t pages = MAX(LARGEST_RING / page_size, FEWEST_RING_PAGES);
	while (true) {
		size_t needed = (sentinel_pages + rings * (1 + pages)) * page_size;
		if (needed <= budget)
			break;
		if (pages <= FEWEST_RING_PAGES)
			return error_new(ERROR_INPUT,
					 "--split=cpu,thread needs %zu KB of locked memory, and "
					 "ulimit -l with kernel.perf_event_mlock_kb allows %zu KB",
					 needed >> 10, budget >> 10);
		pages /= 2;
	}
	plan->tasks.ring_pages = pages;
	return NULL;
}

struct error *plan_check_budget(struct plan *plan, size_t roots)
{
	TRY(check_descriptors(plan, roots));
	return plan->tasks.has_rings ? size_rings(plan, roots) : NULL;
}
