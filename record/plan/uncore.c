/*
 * An uncore PMU lists one CPU for each of its counters: one of a core, a cache, a die or a package.
 * -C names the CPUs whose counters are wanted, which need not be those.
 */
#include "record/plan/steps.h"

/* How many levels of the topology two CPUs share; 0 if they are in different packages. */
static int closeness(const struct cpu *a, const struct cpu *b)
{
	if (a->socket != b->socket)
		return 0;
	bool share_die = a->die == b->die;
	int levels = 1 + share_die + (a->node == b->node) + (a->number == b->number);
	levels += share_die && a->cluster == b->cluster && a->core == b->core;
	for (int level = 0; level < CACHE_LEVELS; level++)
		levels += a->cache[level] == b->cache[level];
	return levels;
}

/* The index in @listed of the CPU that reads the counter of CPU @number, or NONE. */
static uint32_t find_reader(const struct machine *machine, struct cpus listed, int32_t number)
{
	uint32_t reader = NONE;
	int best = 0;
	vec_each (cpu, &listed) {
		int levels = closeness(machine_cpu(machine, *cpu), machine_cpu(machine, number));
		/* A driver picks the first CPU of each group, so a tie goes to the last below. */
		if (levels > best || (levels && levels == best && *cpu <= number)) {
			best = levels;
			reader = vec_index(&listed, cpu);
		}
	}
	return reader;
}

static struct cpus find_readers(struct host *host, struct cpus listed, struct cpus chosen)
{
	AUTO_FREE bool *is_needed = xcalloc(listed.count, sizeof(*is_needed));
	vec_each (cpu, &chosen) {
		uint32_t reader = find_reader(&host->machine, listed, *cpu);
		if (reader != NONE)
			is_needed[reader] = true;
	}
	int32_t *readers = pool_calloc(&host->pool, listed.count, sizeof(*readers));
	size_t count = 0;
	for (size_t i = 0; i < listed.count; i++)
		if (is_needed[i])
			readers[count++] = listed.at[i];
	return (struct cpus){ readers, count };
}

void plan_place_uncore(struct plan *plan)
{
	const struct cpus chosen = plan->request->target.cpus;
	vec_each (planned, &plan->events) {
		if (!chosen.count || !(planned->event.flags & EVENT_UNCORE))
			continue;
		struct cpus readers = chosen;
		if (planned->cpus.count)
			readers = find_readers(plan->host, planned->cpus, chosen);
		if (readers.count)
			planned->cpus = readers;
		else
			planned->event.failure = FAILURE_NO_CHOSEN_CPU;
	}
}
