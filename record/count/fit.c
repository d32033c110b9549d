#include "record/count/fit.h"

#include <errno.h>
#include <unistd.h>

#include "common/file.h"
#include "record/count/kernel.h"

struct fitter {
	struct fit *fit;
	struct plan *plan;
	const struct target *target;
	struct host *host;
};

bool planned_is_cpu_wide(const struct planned *planned, const struct target *target)
{
	return target->counts_cpus || (planned->event.flags & EVENT_UNCORE);
}

struct error *explain_refusal(struct error *error, const struct planned *planned,
			      const struct target *target, int paranoid)
{
	if (error->code == ENOSPC && planned &&
	    planned->event.attr.perf.type == PERF_TYPE_BREAKPOINT)
		return error_hint(error, "the CPU has no debug register left (x86 has 4)");
	if (error->code == EMFILE)
		return error_hint(error,
				  "raise the hard limit on open files (ulimit -Hn), or count less");
	if (error->code != EACCES && error->code != EPERM)
		return error;
	bool is_cpu_wide = planned ? planned_is_cpu_wide(planned, target) : target->counts_cpus;
	int needed = is_cpu_wide ? 0 : planned && !planned->event.attr.perf.exclude_kernel ? 1 : 2;
	if (paranoid > needed)
		return error_hint(error,
				  "this needs CAP_PERFMON or sysctl kernel.perf_event_paranoid=%d, "
				  "which is now %d",
				  needed, paranoid);
	if (target_attaches(target))
		return error_hint(error, "counting another user's process needs CAP_PERFMON or the "
					 "right to ptrace it");
	return error_hint(error,
			  "kernel.perf_event_paranoid=%d allows it, so a seccomp filter or "
			  "security module forbids it; "
			  "in a container, add CAP_PERFMON",
			  paranoid);
}

/* The first CPU on which the event will be opened, or CPU_ANY if there is none. */
static int32_t first_cpu(const struct fitter *fitter, const struct planned *planned)
{
	vec_each (cpu, &fitter->host->machine.cpus)
		if (cpu->online && (!planned->cpus.count || cpus_has(planned->cpus, cpu->number)) &&
		    (!fitter->target->cpus.count || cpus_has(fitter->target->cpus, cpu->number)))
			return cpu->number;
	return CPU_ANY;
}

static int try_event(const struct fitter *fitter, const struct planned *planned, int leader_fd)
{
	union attr attr = planned->event.attr;
	bool is_cpu_wide = planned_is_cpu_wide(planned, fitter->target);
	/* The kernel checks that a group fits only for members that are enabled. */
	attr.perf.disabled = leader_fd < 0;
	/* On arm64 it also skips a disabled leader, unless an exec would enable that. */
	attr.perf.enable_on_exec = leader_fd < 0;
	attr.perf.pinned &= leader_fd < 0;
	attr.perf.exclusive &= leader_fd < 0;
	struct event_place place = { is_cpu_wide ? -1 : 0,
				     is_cpu_wide ? first_cpu(fitter, planned) : CPU_ANY, false };
	return event_open(attr, place, leader_fd);
}

static int try_with_fallbacks(const struct fitter *fitter, struct planned *planned)
{
	struct perf_event_attr *attr = &planned->event.attr.perf;
	int fd = try_event(fitter, planned, -1);
	bool may_drop_kernel =
		!planned->has_own_levels && !planned_is_cpu_wide(planned, fitter->target);
	if (fd < 0 && (errno == EACCES || errno == EPERM) && may_drop_kernel) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		planned->event.flags |= EVENT_FELL_BACK;
		fd = try_event(fitter, planned, -1);
	}
	if (fd < 0 && (errno == EINVAL || errno == EOPNOTSUPP) && !planned->has_own_guest) {
		attr->exclude_guest = !attr->exclude_guest;
		fd = try_event(fitter, planned, -1);
		attr->exclude_guest = fd < 0 ? !attr->exclude_guest : attr->exclude_guest;
	}
	event_classify(&planned->event);
	return fd;
}

static void keep_open(const struct fitter *fitter, const struct planned *planned, int fd)
{
	/* A breakpoint holds a debug register for as long as it is open. */
	enum { MOST_KEPT = 8 };
	if (planned->event.attr.perf.type == PERF_TYPE_BREAKPOINT ||
	    fitter->fit->fds.count == MOST_KEPT)
		close(fd);
	else
		vec_push(&fitter->fit->fds, fd);
}

static const char *reason_for(const struct fitter *fitter, const struct planned *planned, int code)
{
	if (code == ENOENT)
		return fitter->host->core_pmus ? "no PMU of this machine has the event"
					       : "this machine has no CPU PMU";
	if (code == EINVAL && (planned->event.flags & EVENT_FELL_BACK))
		return "it cannot count user mode alone; set kernel.perf_event_paranoid=1";
	return pool_printf(&fitter->host->pool, "the kernel refuses it: %s", strerror(code));
}

static struct error *fit_event(const struct fitter *fitter, struct planned *planned)
{
	if (planned_is_cpu_wide(planned, fitter->target) && first_cpu(fitter, planned) == CPU_ANY) {
		planned->event.failure = "its PMU is on none of the chosen CPUs";
		return NULL;
	}
	int fd = try_with_fallbacks(fitter, planned);
	if (fd >= 0)
		keep_open(fitter, planned, fd);
	else if (errno == ENOENT || errno == EINVAL || errno == ENOSYS || errno == ENXIO ||
		 errno == EOPNOTSUPP || errno == ENODEV)
		planned->event.failure = reason_for(fitter, planned, errno);
	else
		return explain_refusal(error_os("cannot count %s", planned->event.name), planned,
				       fitter->target, fitter->host->machine.paranoid);
	return NULL;
}

/* Tries the members together. Returns the first that does not fit, or NULL. */
static struct planned *find_misfit(const struct fitter *fitter, struct planned *members,
				   size_t count)
{
	struct planned *misfit = NULL;
	SCOPED(fit) group = { 0 };
	for (size_t i = 0; i < count && !misfit; i++) {
		if (*members[i].event.failure)
			continue;
		int fd = try_event(fitter, &members[i], group.fds.count ? group.fds.at[0] : -1);
		if (fd >= 0)
			vec_push(&group.fds, fd);
		else if (errno != EMFILE)
			misfit = &members[i];
	}
	return misfit;
}

static void fit_group(const struct fitter *fitter, struct planned *members, size_t count)
{
	bool needs_counters = false;
	for (size_t i = 0; i < count; i++)
		needs_counters |= !(members[i].event.flags & EVENT_NEVER_MULTIPLEXED);
	struct planned *misfit = needs_counters ? find_misfit(fitter, members, count) : NULL;
	/* Topdown events cannot leave their leader. */
	for (size_t i = 0; misfit && members[0].is_weak && i < count; i++)
		if (!members[i].is_slots && !members[i].needs_slots)
			members[i].event.group = NONE;
	if (misfit && !members[0].is_weak)
		vec_push(&fitter->plan->warnings,
			 pool_printf(&fitter->host->pool,
				     "the group of %s needs more counters than its PMU has, so %s "
				     "and any others that do not fit "
				     "are left out; write {...}:W to count them all in turns",
				     members[0].event.name, misfit->event.name));
	for (; misfit && !members[0].is_weak; misfit = find_misfit(fitter, members, count))
		misfit->event.failure = "its group needs more counters than the PMU has";
}

struct error *fit_plan(struct fit *fit, struct plan *plan, const struct target *target,
		       struct host *host)
{
	const struct fitter fitter = { fit, plan, target, host };
	struct planned *events = plan->events.at;
	vec_each (planned, &plan->events) {
		if (planned->needs_slots) {
			/* Alone, the kernel would refuse it; it goes as its leader went. */
			const struct planned *leader = &events[planned->event.group];
			planned->event.attr.perf.exclude_kernel =
				leader->event.attr.perf.exclude_kernel;
			planned->event.attr.perf.exclude_hv = leader->event.attr.perf.exclude_hv;
			planned->event.flags |= leader->event.flags & EVENT_FELL_BACK;
			planned->event.failure = leader->event.failure;
		} else if (!(planned->event.flags & EVENT_TOOL)) {
			TRY(fit_event(&fitter, planned));
		}
	}
	for (size_t first = 0, end = 1; first < plan->events.count; first = end++) {
		while (end < plan->events.count && events[end].event.group == first)
			end++;
		if (end - first > 1)
			fit_group(&fitter, events + first, end - first);
	}
	return NULL;
}

void fit_clear(struct fit *fit)
{
	for (size_t i = fit->fds.count; i-- > 0;)
		close(fit->fds.at[i]);
	vec_free(&fit->fds);
}
