#include "record/plan/request.h"

bool request_is_core_wide(const struct request *request, const struct machine *machine)
{
	if (!request->target.counts_cpus || request->cgroups.count)
		return false;
	SCOPED(pool) pool = { 0 };
	struct cpus online = machine_online(machine, &pool);
	VEC(int32_t) others = { 0 };
	vec_each (cpu, &online)
		if (request->target.cpus.count && !cpus_has(request->target.cpus, *cpu))
			vec_push(&others, *cpu);
	pool_keep(&pool, others.at);
	/* No core is split if the cores on each side add up to all of them. */
	return !others.count ||
	       machine_measure(machine, request->target.cpus).cores +
			       machine_measure(machine, (struct cpus){ others.at, others.count })
				       .cores ==
		       machine_measure(machine, online).cores;
}
