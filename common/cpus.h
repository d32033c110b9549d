/* A set of CPU numbers, as in "0-3,8". */
#pragma once

#include "common/error.h"
#include "common/memory.h"

/* The CPU of an event that follows its task everywhere. */
enum { CPU_ANY = -1 };

/* Ascending, with no repeats. The numbers live in a pool, so copying a set is free. */
struct cpus {
	const int32_t *at;
	size_t count;
};

MUST_CHECK struct error *cpus_parse(struct pool *pool, const char *text, struct cpus *ret);
/* The set in a sysfs file; empty if the file is missing or holds something else. */
PRINTF(2, 3) struct cpus cpus_read(struct pool *pool, const char *path_fmt, ...);
const char *cpus_format(struct pool *pool, struct cpus cpus);
bool cpus_has(struct cpus cpus, int32_t cpu);
struct cpus cpus_intersect(struct pool *pool, struct cpus a, struct cpus b);
/* Confines the calling thread to @cpus. False, with errno set, if it may use none of them. */
bool cpus_bind(struct cpus cpus);
