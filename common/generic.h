/* The events that the kernel defines for every machine: hardware, software and cache. */
#pragma once

#include <linux/perf_event.h>

#include "common/memory.h"

/* Finds "cycles", "cs" or "L1-dcache-load-misses", in any letter case. */
bool generic_event_find(const char *name, uint32_t *type, uint64_t *config);
/* True for a name such as LLC-load-store, which has two operations or two results. */
bool generic_cache_event_is_double(const char *name);
/* Appends the usual name of each. */
void generic_event_list(struct pool *pool, string_vec *names);
/* A name for an attr that came with none. */
const char *generic_event_name(struct pool *pool, const struct perf_event_attr *attr);
/* The PMU behind one of the fixed types, or "". */
const char *generic_pmu_name(uint32_t type);
