#include "record/self_test.h"

#include <sched.h>
#include <stdio.h>

#include "record/collect/group.h"
#include "record/run/process.h"

enum { ROUNDS = 20000, OVERBOOKED = 24 };

/* Copies of one event, open on this thread or on its CPU. */
struct subject {
	struct event_list list;
	struct request request;
	struct kernel_caps caps;
	struct plan plan;
	group_vec groups;
};

static void subject_clear(struct subject *subject)
{
	groups_close(&subject->groups);
	plan_clear(&subject->plan);
	kernel_caps_clear(&subject->caps);
}

static struct error *open_copy(struct subject *subject, const struct planned_group *planned,
			       int32_t cpu)
{
	struct group group;
	if (planned->is_cpu_wide)
		TRY(group_open(&group, &subject->plan, planned, USE_CPU, PID_ANY, cpu));
	else
		TRY(group_open(&group, &subject->plan, planned, USE_REGION, PID_SELF, CPU_ANY));
	perf_group_map_pages(&group.perf);
	perf_group_enable(&group.perf, true);
	vec_push(&subject->groups, group);
	return NULL;
}

static struct error *subject_open(struct subject *subject, struct host *host, bool counts_cpus,
				  int copies)
{
	subject->list.text = "instructions:u";
	subject->request = (struct request){
		.event_lists = { &subject->list, 1, 1 },
		.levels = "",
		.target = { .counts_cpus = counts_cpus, .no_inherit = true },
	};
	TRY(plan_resolve(&subject->plan, &subject->request, host));
	kernel_caps_probe(&subject->caps, host, false);
	TRY(plan_complete(&subject->plan, &subject->caps, 0));
	int32_t cpu = sched_getcpu();
	vec_each (planned, &subject->plan.groups) {
		if (!planned->members.count || !planned_group_covers(planned, cpu))
			continue;
		for (int copy = 0; copy < copies; copy++)
			TRY(open_copy(subject, planned, cpu));
	}
	if (!subject->groups.count)
		return error_new(ERROR_INPUT, "%s", subject->plan.events.at[0].event.failure);
	return NULL;
}

/* False if the two disagree. */
static bool check(struct host *host, const char *what, bool counts_cpus, int copies)
{
	SCOPED(subject) subject = { 0 };
	OWNED(error) error = subject_open(&subject, host, counts_cpus, copies);
	double speedup = error ? 0 : perf_group_check_pages(&subject.groups.at[0].perf, ROUNDS);
	if (speedup > 0)
		printf("ok       %s: the page agrees with read(), at %.1f times its speed\n", what,
		       speedup);
	else if (speedup < 0)
		printf("FAILED   %s: the page disagrees with read()\n", what);
	else
		printf("skipped  %s: %s\n", what,
		       error ? error->message : "the kernel does not let user space read it");
	return speedup >= 0;
}

struct error *self_test(struct host *host)
{
	/* The plan budgets for every CPU, as a recording's does. */
	struct rlimit before;
	raise_soft_limit(RLIMIT_NOFILE, &before);
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET((size_t)sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) != 0)
		return error_os("cannot stay on one CPU");
	bool agrees = check(host, "a thread's counter", false, 1);
	agrees &= check(host, "a multiplexed counter", false, OVERBOOKED);
	agrees &= check(host, "a CPU's counter", true, 1);
	if (!agrees)
		return error_new(ERROR_INPUT,
				 "reads through the page are wrong here; use --read=syscall, and "
				 "do not use --regions with hardware events");
	return NULL;
}
