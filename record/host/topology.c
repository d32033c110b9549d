/* Reads which CPUs share a core, a cache, a package or a memory node. */
#include <fcntl.h>

#include "common/bounds.h"
#include "common/file.h"
#include "common/text.h"
#include "record/host/host.h"

struct cpus host_online_cpus(const struct host *host, struct pool *pool)
{
	return cpus_read(pool, "%s/devices/system/cpu/online", host->sysfs);
}

int host_open_online_list(const struct host *host)
{
	AUTO_FREE char *path = xasprintf("%s/devices/system/cpu/online", host->sysfs);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Older kernels give only a mask, such as "00ff,0000000f". */
static struct cpus read_list_or_mask(struct pool *pool, const char *folder, const char *list,
				     const char *mask)
{
	struct cpus cpus = cpus_read(pool, "%s/%s", folder, list);
	const char *text = cpus.count ? NULL : file_text(pool, "%s/%s", folder, mask);
	if (!text)
		return cpus;
	VEC(int32_t) numbers = { 0 };
	int32_t number = 0;
	for (size_t i = strlen(text); i-- > 0 && number < LIMIT_CPUS;) {
		long digit = strtol((char[]){ text[i], '\0' }, NULL, 16);
		for (int bit = 0; text[i] != ',' && bit < 4; bit++, number++)
			if (digit >> bit & 1)
				vec_push(&numbers, number);
	}
	return (struct cpus){ pool_keep(pool, numbers.at), numbers.count };
}

static void read_caches(struct pool *pool, const char *folder, struct cpu *cpu)
{
	enum { MOST_CACHES = 16 };
	for (int index = 0; index < MOST_CACHES; index++) {
		const char *cache = pool_printf(pool, "%s/cache/index%d", folder, index);
		int64_t level = file_number(0, "%s/level", cache);
		if (level < 1)
			return;
		if (level > CACHE_LEVELS || cpu->cache[level - 1] >= 0)
			continue;
		struct cpus sharers =
			read_list_or_mask(pool, cache, "shared_cpu_list", "shared_cpu_map");
		cpu->cache[level - 1] = sharers.count ? sharers.at[0] : cpu->number;
	}
}

/* Where the kernel knows no die or cluster, there is one. */
static int32_t read_id(const char *folder, const char *name)
{
	int64_t id = file_number(0, "%s/topology/%s", folder, name);
	return id < 0 || id > INT32_MAX ? 0 : (int32_t)id;
}

static void read_nodes(const struct host *host, struct pool *pool, struct machine *machine)
{
	struct listing names = file_list(pool, "%s/devices/system/node", host->sysfs);
	vec_each (name, &names) {
		uint64_t node;
		if (!text_starts_with(*name, "node") || !text_to_u64(*name + strlen("node"), &node))
			continue;
		struct cpus cpus = read_list_or_mask(
			pool, pool_printf(pool, "%s/devices/system/node/%s", host->sysfs, *name),
			"cpulist", "cpumap");
		vec_each (cpu, &cpus)
			if (machine_cpu(machine, *cpu)->online)
				machine->cpus.at[*cpu].node = (int32_t)node;
	}
	/* A kernel built without NUMA has one node and no folder for it. */
	vec_each (cpu, &machine->cpus)
		if (!names.count && cpu->online)
			cpu->node = 0;
}

/* Before there was a die_id, the dies of a package repeated each other's core ids. */
static void infer_dies(const struct host *host, struct pool *pool, struct machine *machine)
{
	SCOPED(intern) cores = { 0 };
	u32_vec first_cpu = { 0 };
	vec_each (cpu, &machine->cpus) {
		const char *folder = pool_printf(pool, "%s/devices/system/cpu/cpu%d/topology",
						 host->sysfs, cpu->number);
		if (!cpu->online || file_number(-2, "%s/die_id", folder) != -2)
			continue;
		struct cpus siblings =
			read_list_or_mask(pool, folder, "thread_siblings_list", "thread_siblings");
		for (; siblings.count; cpu->die++) {
			const int32_t path[] = { cpu->socket, cpu->die, cpu->cluster, cpu->core };
			uint32_t core = intern_add(&cores, path, sizeof(path));
			if (core == first_cpu.count)
				vec_push(&first_cpu, (uint32_t)siblings.at[0]);
			if (core >= first_cpu.count ||
			    first_cpu.at[core] == (uint32_t)siblings.at[0])
				break;
		}
	}
	vec_free(&first_cpu);
}

void host_read_topology(struct host *host)
{
	SCOPED(pool) pool = { 0 };
	struct machine *machine = &host->machine;
	struct cpus online = host_online_cpus(host, &pool);
	struct cpus present = cpus_read(&pool, "%s/devices/system/cpu/present", host->sysfs);
	bool is_first_look = !machine->cpus.count;
	if (online.count && present.count)
		machine_add_cpu(machine, present.at[present.count - 1]);
	vec_each (number, &online) {
		struct cpu *cpu = machine_add_cpu(machine, *number);
		if (cpu->online)
			continue;
		const char *folder =
			pool_printf(&pool, "%s/devices/system/cpu/cpu%d", host->sysfs, *number);
		cpu->online = true;
		cpu->socket = read_id(folder, "physical_package_id");
		cpu->die = read_id(folder, "die_id");
		cpu->cluster = read_id(folder, "cluster_id");
		cpu->core = read_id(folder, "core_id");
		read_caches(&pool, folder, cpu);
	}
	if (is_first_look)
		infer_dies(host, &pool, machine);
	read_nodes(host, &pool, machine);
}
