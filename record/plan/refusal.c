/* Why the kernel refuses an event, and what the user can do about it. */
#include <errno.h>

#include "common/text.h"
#include "record/plan/plan.h"

/* Above this, Debian's and Ubuntu's kernels ask for CAP_SYS_ADMIN, and CAP_PERFMON is no help. */
enum { HIGHEST_UPSTREAM_PARANOIA = 2 };

/*
 * Intel's any bit counts the whole core, so intel_pmu_hw_config() guards it like a CPU-wide event.
 * It does so even on CPUs whose sysfs no longer offers the term.
 */
static bool has_any_bit(const struct host *host, const struct planned_event *planned)
{
	enum { ANY_BIT = 1 << 21 };
	const struct perf_event_attr *attr = &planned->event.attr.perf;
	if (!(attr->config & ANY_BIT))
		return false;
	bool is_raw = attr->type == PERF_TYPE_RAW;
	vec_each (pmu, &host->pmus)
		is_raw |= pmu->is_core && pmu->type == attr->type;
	return is_raw && text_starts_with(host->machine.cpuid ?: "", "GenuineIntel");
}

/* The highest kernel.perf_event_paranoid at which an ordinary user may open it. */
static int paranoia_allowed(const struct plan *plan, const struct planned_event *planned)
{
	if (!planned)
		return target_is_cpu_wide(&plan->request->target) ? 0 : 2;
	if (plan_is_cpu_wide(plan, planned) || has_any_bit(plan->host, planned))
		return 0;
	return planned->event.attr.perf.exclude_kernel ? 2 : 1;
}

static struct error *blame_paranoia(const struct plan *plan, const struct planned_event *planned,
				    struct error *error)
{
	int paranoid = plan->host->machine.paranoid;
	if (planned && !plan_is_cpu_wide(plan, planned) && has_any_bit(plan->host, planned))
		error = error_hint(error, "its any bit counts the core's other thread too");
	return error_hint(
		error, "this needs %s or sysctl kernel.perf_event_paranoid=%d, which is now %d",
		paranoid > HIGHEST_UPSTREAM_PARANOIA ? "root (CAP_SYS_ADMIN)" : "CAP_PERFMON",
		paranoia_allowed(plan, planned), paranoid);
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
	int paranoid = plan->host->machine.paranoid;
	if (paranoid > paranoia_allowed(plan, planned))
		return blame_paranoia(plan, planned, error);
	if (target_attaches(&plan->request->target))
		return error_hint(error, "counting another user's process needs CAP_PERFMON or the "
					 "right to ptrace it");
	return error_hint(error,
			  "kernel.perf_event_paranoid=%d allows it, so a seccomp filter or "
			  "security module forbids it; in a container, add CAP_PERFMON",
			  paranoid);
}
