#include "common/machine.h"

#include "common/intern.h"

static const struct cpu unknown_cpu = {
	.number = CPU_ANY,
	.socket = -1,
	.die = -1,
	.cluster = -1,
	.core = -1,
	.node = -1,
	.cache = { -1, -1, -1, -1 },
};

struct cpu *machine_add_cpu(struct machine *machine, int32_t number)
{
	while (machine->cpus.count <= (size_t)number) {
		struct cpu *cpu = vec_push(&machine->cpus, unknown_cpu);
		cpu->number = (int32_t)vec_index(&machine->cpus, cpu);
	}
	return &machine->cpus.at[number];
}

const struct cpu *machine_cpu(const struct machine *machine, int32_t number)
{
	bool known = number >= 0 && (size_t)number < machine->cpus.count;
	return known ? &machine->cpus.at[number] : &unknown_cpu;
}

struct cpus machine_online(const struct machine *machine, struct pool *pool)
{
	int32_t *numbers = pool_calloc(pool, machine->cpus.count, sizeof(*numbers));
	size_t count = 0;
	vec_each (cpu, &machine->cpus)
		if (cpu->online)
			numbers[count++] = cpu->number;
	return (struct cpus){ numbers, count };
}

int machine_last_cache(const struct machine *machine)
{
	for (int level = CACHE_LEVELS; level > 0; level--)
		vec_each (cpu, &machine->cpus)
			if (cpu->online && cpu->cache[level - 1] >= 0)
				return level;
	return 0;
}

struct machine_size machine_measure(const struct machine *machine, struct cpus cpus)
{
	SCOPED(intern) packages = { 0 };
	SCOPED(intern) dies = { 0 };
	SCOPED(intern) cores = { 0 };
	uint32_t online = 0;
	vec_each (number, &cpus) {
		const struct cpu *cpu = machine_cpu(machine, *number);
		const int32_t path[] = { cpu->socket, cpu->die, cpu->cluster, cpu->core };
		if (!cpu->online)
			continue;
		online++;
		intern_add(&packages, path, sizeof(path[0]));
		intern_add(&dies, path, 2 * sizeof(path[0]));
		intern_add(&cores, path, sizeof(path));
	}
	return (struct machine_size){ online, intern_count(&cores), intern_count(&dies),
				      intern_count(&packages) };
}
