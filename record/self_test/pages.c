#include "record/self_test/pages.h"

#include <sched.h>

#include "record/collect/group.h"
#include "record/self_test/verdict.h"

enum { ROUNDS = 20000, OVERBOOKED = 24 };

/* Copies of one event, open on this thread or on its CPU. */
struct copies {
	struct event_list list;
	struct request request;
	struct kernel_caps caps;
	struct plan plan;
	group_vec groups;
};

static void copies_clear(struct copies *copies)
{
	groups_close(&copies->groups);
	plan_clear(&copies->plan);
	kernel_caps_clear(&copies->caps);
}

static struct error *open_copy(struct copies *copies, const struct planned_group *planned,
			       int32_t cpu)
{
	struct group group;
	if (planned->is_cpu_wide)
		TRY(group_open(&group, &copies->plan, planned, USE_CPU, PID_ANY, cpu));
	else
		TRY(group_open(&group, &copies->plan, planned, USE_REGION, PID_SELF, CPU_ANY));
	perf_group_map_pages(&group.perf);
	perf_group_enable(&group.perf, true);
	vec_push(&copies->groups, group);
	return NULL;
}

static struct error *copies_open(struct copies *copies, struct host *host, bool counts_cpus,
				 int count)
{
	copies->list.text = "instructions:u";
	copies->request = (struct request){
		.event_lists = { &copies->list, 1, 1 },
		.levels = "",
		.target = { .counts_cpus = counts_cpus, .no_inherit = true },
	};
	TRY(plan_resolve(&copies->plan, &copies->request, host));
	kernel_caps_probe(&copies->caps, host, false);
	TRY(plan_complete(&copies->plan, &copies->caps, 0));
	int32_t cpu = sched_getcpu();
	vec_each (planned, &copies->plan.groups) {
		if (!planned->members.count || !planned_group_covers(planned, cpu))
			continue;
		for (int copy = 0; copy < count; copy++)
			TRY(open_copy(copies, planned, cpu));
	}
	if (!copies->groups.count)
		return error_new(ERROR_INPUT, "%s", copies->plan.events.at[0].event.failure);
	return NULL;
}

/* False if the two disagree. */
static bool check(struct host *host, const char *what, bool counts_cpus, int count)
{
	SCOPED(copies) copies = { 0 };
	OWNED(error) error = copies_open(&copies, host, counts_cpus, count);
	if (error)
		return verdict_print(VERDICT_SKIPPED, what, error->message);
	double speedup = perf_group_check_pages(&copies.groups.at[0].perf, ROUNDS);
	if (speedup == 0)
		return verdict_print(VERDICT_SKIPPED, what,
				     "the kernel does not let user space read it");
	if (speedup < 0)
		return verdict_print(VERDICT_FAILED, what, "the page disagrees with read()");
	AUTO_FREE char *finding =
		xasprintf("the page agrees with read(), at %.1f times its speed", speedup);
	return verdict_print(VERDICT_OK, what, finding);
}

bool check_pages(struct host *host)
{
	bool agrees = check(host, "a thread's counter", false, 1);
	agrees &= check(host, "a multiplexed counter", false, OVERBOOKED);
	agrees &= check(host, "a CPU's counter", true, 1);
	return agrees;
}
