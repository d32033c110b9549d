#include "record/plan/attrs.h"

#include <assert.h>
#include <time.h>

/* perf_event_open() (Linux 6.12) wants one clock and one inherit bit for a whole group. */
static void set_shared_fields(const struct plan *plan, const struct planned_group *group,
			      enum group_use use, struct perf_event_attr *attr)
{
	attr->size = ATTR_SIZE;
	attr->inherit = use == USE_ROOT && plan->tasks.inherits;
	if (!plan_group_has_rings(plan, group, use))
		return;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->sample_id_all = 1;
	attr->sample_type = PERF_SAMPLE_TIME;
	attr->watermark = 1;
	attr->wakeup_watermark = (uint32_t)(plan->tasks.ring_pages * plan->caps->page_size / 4);
}

union attr plan_member_attr(const struct plan *plan, const struct planned_group *group,
			    uint32_t member, enum group_use use)
{
	const struct planned_event *planned = plan_member(plan, group, member);
	union attr attr = planned ? planned->event.attr : software_attr(PERF_COUNT_SW_DUMMY);
	bool leads = member == 0;
	set_shared_fields(plan, group, use, &attr.perf);
	attr.perf.read_format = READ_TIMES | (leads ? PERF_FORMAT_GROUP : 0);
	/* A member that joins an enabled leader reads 0, so the leader is enabled last. */
	attr.perf.disabled = leads;
	attr.perf.enable_on_exec = leads && use == USE_ROOT && plan->tasks.enables_on_exec;
	/* Or group_can_go_on() (Linux 6.1) would keep a clock off once the counters are full. */
	if (group->is_counter_clock && plan->caps->has_separate_contexts)
		attr.perf.pinned = true;
	if (!leads)
		attr.perf.pinned = attr.perf.exclusive = false;
	/*
	 * Each member writes an exiting thread's totals to a ring of its own, which takes nothing
	 * else. perf_event_read_event() (Linux 6.12) writes from the exiting CPU to every CPU's
	 * rings, which have no lock, and a shared ring would lose records silently.
	 */
	attr.perf.inherit_stat =
		plan_group_has_rings(plan, group, use) && plan->tasks.has_exit_records;
	if (planned && use == USE_REGION)
		attr.perf.config1 |= planned->user_read_config1;
	return attr;
}

union attr plan_tracking_attr(const struct plan *plan, const struct planned_group *group,
			      int32_t cpu)
{
	assert(group->has_tracking_event);
	const struct task_settings *tasks = &plan->tasks;
	union attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	set_shared_fields(plan, group, USE_ROOT, &attr.perf);
	attr.perf.sample_type |= PERF_SAMPLE_TID;
	if (group == plan->groups.at) {
		attr.perf.task = 1;
		attr.perf.comm = 1;
		attr.perf.comm_exec = 1;
	}
	/*
	 * Even with no period, this keeps perf_event_context_sched_out() (Linux 6.12) from swapping
	 * the contexts of two tasks, which would mix up their values.
	 */
	if (tasks->sample_period_ns || tasks->has_exit_records) {
		attr.perf.sample_type |= PERF_SAMPLE_READ;
		attr.perf.read_format = READ_TIMES | PERF_FORMAT_GROUP;
	}
	/*
	 * __perf_event_account_interrupt() (Linux 6.12) allows so many samples for each timer tick.
	 * Where there are no ticks, it throttles the event for good.
	 */
	if (tasks->sample_period_ns && !cpus_has(plan->caps->tickless_cpus, cpu)) {
		attr.perf.config = PERF_COUNT_SW_TASK_CLOCK;
		attr.perf.sample_period = tasks->sample_period_ns;
		attr.perf.exclude_kernel = !tasks->samples_kernel;
	}
	return attr;
}

union attr plan_guard_attr(const struct plan *plan, const struct planned_group *group)
{
	assert(group->has_exit_guard);
	union attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	set_shared_fields(plan, group, USE_ROOT, &attr.perf);
	return attr;
}

enum { MOST_MMAP_PAGES = 16 };

size_t plan_mmap_ring_pages(const struct plan *plan)
{
	return MIN(plan->tasks.ring_pages, MOST_MMAP_PAGES);
}

bool plan_mmap_rings_are_eager(const struct plan *plan)
{
	return plan->request->target.args != ARGS_NONE &&
	       plan_mmap_ring_pages(plan) == MOST_MMAP_PAGES;
}

union attr plan_mmap_attr(const struct plan *plan)
{
	union attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	set_shared_fields(plan, plan->groups.at, USE_ROOT, &attr.perf);
	attr.perf.mmap = 1;
	attr.perf.wakeup_watermark =
		(uint32_t)(plan_mmap_ring_pages(plan) * plan->caps->page_size / 4);
	/* Less than the exec of a dynamic program writes. */
	enum { EAGER_BYTES = 256 };
	if (plan_mmap_rings_are_eager(plan))
		attr.perf.wakeup_watermark = EAGER_BYTES;
	return attr;
}
