#include "record/plan/attrs.h"

#include <assert.h>
#include <time.h>

/* perf_event_open() (Linux 6.12) wants one clock and one inherit bit for a whole group. */
static void set_shared_fields(const struct plan *plan, enum group_use use,
			      struct perf_event_attr *attr)
{
	attr->size = ATTR_SIZE;
	attr->inherit = use == USE_ROOT && plan->tasks.inherits;
	if (!plan_use_has_rings(plan, use))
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
	set_shared_fields(plan, use, &attr.perf);
	attr.perf.read_format = READ_TIMES | (leads ? PERF_FORMAT_GROUP : 0);
	/* A member that joins an enabled leader reads 0, so the leader is enabled last. */
	attr.perf.disabled = leads;
	attr.perf.enable_on_exec = leads && use == USE_ROOT && plan->tasks.enables_on_exec;
	attr.perf.pinned &= leads;
	attr.perf.exclusive &= leads;
	/*
	 * Each member writes an exiting thread's totals to a ring of its own, which takes nothing
	 * else. perf_event_read_event() (Linux 6.12) writes from the exiting CPU to every CPU's
	 * rings, which have no lock, and a shared ring would lose records silently.
	 */
	attr.perf.inherit_stat = plan_use_has_rings(plan, use) && plan->tasks.has_exit_records;
	if (planned && use == USE_REGION)
		attr.perf.config1 |= planned->user_read_config1;
	return attr;
}

union attr plan_tracking_attr(const struct plan *plan, const struct planned_group *group)
{
	assert(group->has_tracking_event);
	const struct task_settings *tasks = &plan->tasks;
	union attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	set_shared_fields(plan, USE_ROOT, &attr.perf);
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
	if (tasks->sample_period_ns) {
		attr.perf.config = PERF_COUNT_SW_TASK_CLOCK;
		attr.perf.sample_period = tasks->sample_period_ns;
		attr.perf.exclude_kernel = !tasks->samples_kernel;
	}
	return attr;
}
