/* Why the kernel refuses an event, and what the user can do about it. */
#include <errno.h>

#include "record/plan/plan.h"

/* The highest kernel.perf_event_paranoid at which an ordinary user may open it. */
static int paranoia_allowed(const struct plan *plan, const struct planned_event *planned)
{
	if (!planned)
		return target_is_cpu_wide(&plan->request->target) ? 0 : 2;
	if (plan_is_cpu_wide(plan, planned))
		return 0;
	return planned->event.attr.perf.exclude_kernel ? 2 : 1;
}

struct error *plan_explain_refusal(const struct plan *plan, const struct planned_event *planned,
				   struct error *error)
{
	if (error->code == ENOSPC && planned &&
	    planned->event.attr.perf.type == PERF_TYPE_BREAKPOINT)
		return error_hint(error, "the CPU has no debug register left (x86 has 4)");
	if (error->code == EMFILE)
		return error_hint(error,
				  "raise the hard limit on open files (ulimit -Hn), or count less");
	if (error->code != EACCES && error->code != EPERM)
		return error;
	int paranoid = plan->host->machine.paranoid, allowed = paranoia_allowed(plan, planned);
	if (paranoid > allowed)
		return error_hint(error,
				  "this needs CAP_PERFMON or sysctl kernel.perf_event_paranoid=%d, "
				  "which is now %d",
				  allowed, paranoid);
	if (target_attaches(&plan->request->target))
		return error_hint(error, "counting another user's process needs CAP_PERFMON or the "
					 "right to ptrace it");
	return error_hint(error,
			  "kernel.perf_event_paranoid=%d allows it, so a seccomp filter or "
			  "security module forbids it; in a container, add CAP_PERFMON",
			  paranoid);
}
