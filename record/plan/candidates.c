#include "record/plan/candidates.h"

int32_t plan_first_cpu(const struct plan *plan, const struct planned_event *planned)
{
	bool is_uncore = planned->event.flags & EVENT_UNCORE;
	vec_each (cpu, &plan->host->machine.cpus) {
		bool has_pmu = !planned->cpus.count || cpus_has(planned->cpus, cpu->number);
		if (cpu->online && has_pmu &&
		    (is_uncore || target_includes_cpu(&plan->request->target, cpu->number)))
			return cpu->number;
	}
	return CPU_ANY;
}

struct candidate plan_candidate(const struct plan *plan, const struct planned_event *planned,
				bool leads)
{
	struct candidate candidate = { .attr = planned->event.attr,
				       .place = { .pid = PID_SELF, .cpu = CPU_ANY },
				       .leads = leads };
	if (plan_is_cpu_wide(plan, planned))
		candidate.place = (struct event_place){ PID_ANY, plan_first_cpu(plan, planned) };
	else if (planned->event.flags & EVENT_CORE_TYPE)
		candidate.runs_on = planned->cpus;
	struct perf_event_attr *attr = &candidate.attr.perf;
	/* x86's collect_events() (Linux 6.12) counts only the members that are enabled. */
	attr->disabled = leads;
	/* Arm's validate_event() also skips a disabled leader, unless an exec would enable it. */
	attr->enable_on_exec = leads;
	if (!leads)
		attr->pinned = attr->exclusive = false;
	return candidate;
}

bool plan_all_run(struct kernel_caps *caps, candidate_vec *candidates)
{
	if (candidates->count)
		caps->try_running(caps, candidates->at, candidates->count);
	vec_each (candidate, candidates)
		if (candidate->had_to_wait)
			return false;
	return true;
}
