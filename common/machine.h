/* What a recording says about the machine that it was made on. */
#pragma once

#include "common/cpus.h"

enum { CACHE_LEVELS = 4 };

/* Ids are the kernel's. -1 is unknown, as for a CPU that was never seen online. */
struct cpu {
	int32_t number;
	bool online;
	int32_t socket, die, cluster, core, node;
	int32_t cache[CACHE_LEVELS]; /* [n] is the lowest CPU that shares its level n+1 cache. */
};

struct machine {
	const char *host, *kernel, *arch;
	const char *cpuid; /* As vendor tables spell it: GenuineIntel-6-55-4, or an Arm MIDR. */
	const char *model;
	int32_t paranoid;
	bool smt_on, has_pmem;
	uint64_t tsc_hz, slots;
	VEC(struct cpu) cpus; /* cpus.at[n] is CPU n. Empty if the topology is unknown. */
};

/* The entry of CPU @number. It is added, with all ids unknown, if it is past the end. */
struct cpu *machine_add_cpu(struct machine *machine, int32_t number);
/* The entry of any @number; all ids are unknown if the machine has no such CPU. */
const struct cpu *machine_cpu(const struct machine *machine, int32_t number);
struct cpus machine_online(const struct machine *machine, struct pool *pool);
/* The highest cache level that is known, or 0. */
int machine_last_cache(const struct machine *machine);

/* How many of each there are among the online CPUs of some set. */
struct machine_size {
	uint32_t cpus, cores, dies, packages;
};
struct machine_size machine_measure(const struct machine *machine, struct cpus cpus);
