#include "record/count/self_test.h"

#include <sched.h>
#include <stdio.h>

#include "record/count/readers.h"

enum { ROUNDS = 20000, OVERBOOKED = 24 };

struct bench {
	struct plan plan;
	struct fit fit;
	struct layout layout;
	counter_vec counters;
};

static void bench_clear(struct bench *bench)
{
	vec_each (counter, &bench->counters) {
		page_unmap(counter->pages[0]);
		free(counter->pages);
		counter_close(counter);
	}
	vec_free(&bench->counters);
	layout_clear(&bench->layout);
	fit_clear(&bench->fit);
	plan_clear(&bench->plan);
}

static struct error *bench_open(struct bench *bench, struct host *host, const struct target *target,
				int copies)
{
	struct event_list list = { .text = "instructions:u" };
	struct request request = { .event_lists = { &list, 1, 1 },
				   .levels = "",
				   .counts_cpus = target->counts_cpus };
	TRY(plan_make(&request, host, &bench->plan));
	TRY(fit_plan(&bench->fit, &bench->plan, target, host));
	TRY(layout_make(&bench->layout, &bench->plan, target, host, 0));
	int32_t cpu = sched_getcpu();
	vec_each (group, &bench->layout.groups) {
		for (int copy = 0;
		     group->members.count && group_covers(group, cpu) && copy < copies; copy++) {
			struct counter counter;
			bool lacks_memory;
			TRY(counter_open(&counter, &bench->layout, group,
					 target->counts_cpus ? USE_CPU : USE_REGION,
					 target->counts_cpus ? -1 : 0,
					 target->counts_cpus ? cpu : CPU_ANY, &lacks_memory));
			counter.pages = xcalloc(1, sizeof(event_page *));
			counter.pages[0] = page_map(counter.fds[0]);
			counter_enable(&counter, true);
			vec_push(&bench->counters, counter);
		}
	}
	return bench->counters.count
		       ? NULL
		       : error_new(ERROR_INPUT, "%s", bench->plan.events.at[0].event.failure);
}

/* False if the two disagree. */
static bool check(struct host *host, const char *what, bool counts_cpus, int copies)
{
	SCOPED(bench) bench = { 0 };
	const struct target target = { .counts_cpus = counts_cpus, .no_inherit = true };
	OWNED(error) error = bench_open(&bench, host, &target, copies);
	double speedup = error ? 0 : pages_check(bench.counters.at, ROUNDS);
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
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET((size_t)sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) != 0)
		return error_os("cannot stay on one CPU");
	bool agrees = check(host, "a thread's counter", false, 1);
	agrees &= check(host, "a multiplexed counter", false, OVERBOOKED);
	agrees &= check(host, "a CPU's counter", true, 1);
	return agrees ? NULL
		      : error_new(ERROR_INPUT,
				  "reads through the page are wrong here; use --read=syscall, and "
				  "do not use --regions with hardware events");
}
