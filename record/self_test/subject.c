#include "record/self_test/subject.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "record/library/recrep.h"

#define SUBJECT_WORD "known-loops"

enum { MOST_CPUS = 8192 }; /* The highest CONFIG_NR_CPUS. */

struct affinity {
	cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

static struct error *bind_to(uint64_t cpu)
{
	int32_t only = (int32_t)MIN(cpu, INT32_MAX);
	if (!cpus_bind((struct cpus){ &only, 1 }))
		return error_os("cannot stay on CPU %" PRIu64, cpu);
	return NULL;
}

static const struct pmu *core_type_of(const struct host *host, int32_t cpu)
{
	vec_each (pmu, &host->pmus)
		if (host->core_pmus > 1 && pmu->is_core && cpus_has(pmu->cpus, cpu))
			return pmu;
	return NULL;
}

struct error *route_enter(struct route *route, const struct host *host)
{
	struct affinity allowed;
	int32_t here = sched_getcpu();
	if (here < 0 || sched_getaffinity(0, sizeof(allowed), allowed.sets) != 0)
		return error_os("cannot tell which CPUs we may use");
	const struct pmu *type = core_type_of(host, here);
	*route = (struct route){ here, here, type ? type->name : NULL };
	for (int32_t cpu = 0; cpu < MOST_CPUS; cpu++)
		if (cpu != here && CPU_ISSET_S((size_t)cpu, sizeof(allowed), allowed.sets) &&
		    core_type_of(host, cpu) == type)
			route->second = cpu;
	return bind_to((uint64_t)here);
}

/* False if this architecture has none. */
static bool loop(uint64_t turns)
{
#if defined(__x86_64__)
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
	return turns == 0;
}

uint64_t subject_turns_per_ms(void)
{
	enum { TURNS = 4000000, TRIES = 3 };
	uint64_t least_ns = UINT64_MAX;
	for (int i = 0; i < TRIES; i++) {
		uint64_t start_ns = clock_now();
		if (!loop(TURNS))
			return 0;
		uint64_t took_ns = clock_now() - start_ns;
		least_ns = MIN(least_ns, took_ns);
	}
	/* A coarse clock may not have moved, and no CPU takes ten turns a nanosecond. */
	return TURNS * NS_PER_MS / MAX(least_ns, TURNS / 10) ?: 1;
}

void subject_add_command(const struct subject *subject, struct pool *pool, string_vec *argv)
{
	vec_push(argv, OWN_PROGRAM);
	vec_push(argv, "--self-test");
	vec_push(argv, SUBJECT_WORD);
	vec_push(argv, pool_printf(pool, "%d", subject->route.first));
	vec_push(argv, pool_printf(pool, "%d", subject->route.second));
	vec_push(argv, pool_printf(pool, "%" PRIu64, subject->lap_turns));
}

static struct error *run_stage(uint64_t cpu, uint64_t turns)
{
	TRY(bind_to(cpu));
	recrep_begin("loop");
	loop(turns);
	recrep_end();
	return NULL;
}

struct error *subject_run(const char *const *words)
{
	uint64_t first, second, lap;
	if (strcmp(words[0], SUBJECT_WORD) != 0 || !words[1] || !words[2] || !words[3] ||
	    !text_to_u64(words[1], &first) || !text_to_u64(words[2], &second) ||
	    !text_to_u64(words[3], &lap) || !lap)
		return error_new(ERROR_USAGE, "--self-test takes no command");
	TRY(run_stage(first, LAPS_FIRST * lap));
	TRY(run_stage(second, LAPS_MOVED * lap));
	/* Moving first keeps the child's work off the second CPU. */
	TRY(bind_to(first));
	int status = 0;
	pid_t child = fork();
	if (child == 0)
		TRY(run_stage(first, LAPS_CHILD * lap));
	else if (child < 0 || waitpid(child, &status, 0) != child)
		return error_os("cannot run a child");
	/* Exit handlers would add work, and LeakSanitizer's cannot run under ptrace. */
	_exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}
