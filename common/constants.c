#include "common/constants.h"

enum constant_id constant_find(const char *name)
{
	static const char *const names[CONSTANT_UNKNOWN] = {
		"num_cpus",  "num_cpus_online", "num_cores", "num_dies", "num_packages", "smt_on",
		"core_wide", "system_tsc_freq", "slots",     "has_pmem", "target_cpu",
	};
	enum constant_id id = 0;
	while (id < CONSTANT_UNKNOWN && strcasecmp(name, names[id]) != 0)
		id++;
	return id;
}

double constant_of_size(enum constant_id id, struct machine_size size)
{
	const uint32_t counts[] = { size.cpus, size.cpus, size.cores, size.dies, size.packages };
	return counts[id];
}

double constant_value(enum constant_id id, struct constant_context context)
{
	const struct machine *machine = context.machine;
	SCOPED(pool) pool = { 0 };
	switch (id) {
	case CONSTANT_NUM_CPUS:
		return (double)machine->cpus.count;
	case CONSTANT_SMT_ON:
		return machine->smt_on;
	case CONSTANT_CORE_WIDE:
		return context.core_wide;
	case CONSTANT_SYSTEM_TSC_FREQ:
		return (double)machine->tsc_hz;
	case CONSTANT_SLOTS:
		return (double)machine->slots;
	case CONSTANT_HAS_PMEM:
		return machine->has_pmem;
	case CONSTANT_TARGET_CPU:
		return context.counts_cpus;
	case CONSTANT_UNKNOWN:
		return 0;
	default:
		return constant_of_size(id,
					machine_measure(machine, machine_online(machine, &pool)));
	}
}
