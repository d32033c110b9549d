/* The #names in metric expressions. */
#pragma once

#include "common/machine.h"

enum constant_id {
	CONSTANT_NUM_CPUS,
	CONSTANT_NUM_CPUS_ONLINE,
	CONSTANT_NUM_CORES,
	CONSTANT_NUM_DIES,
	CONSTANT_NUM_PACKAGES,
	CONSTANT_SMT_ON,
	CONSTANT_CORE_WIDE,
	CONSTANT_SYSTEM_TSC_FREQ,
	CONSTANT_SLOTS,
	CONSTANT_HAS_PMEM,
	CONSTANT_TARGET_CPU,
	CONSTANT_UNKNOWN,
};

struct constant_context {
	const struct machine *machine;
	bool counts_cpus; /* The target is CPUs, not tasks. */
	bool core_wide;
};

/* In any letter case. */
enum constant_id constant_find(const char *name);
/* Those that count a part of the machine, and so differ from row to row. */
static inline bool constant_is_size(enum constant_id id)
{
	return id <= CONSTANT_NUM_PACKAGES;
}
double constant_of_size(enum constant_id id, struct machine_size size);
/* For the whole machine. */
double constant_value(enum constant_id id, struct constant_context context);
