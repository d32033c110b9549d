/* What we need from ELF files: where functions and USDT probes are, and the build id. */
#pragma once

#include "common/error.h"
#include "common/memory.h"

/* Offsets are in the file, which makes them right for PIE programs and shared libraries alike. */
typedef VEC(struct probe_site {
	uint64_t offset;
	uint64_t semaphore; /* A counter that tells the program to reach the probe, or 0. */
}) site_vec;

/* Each appends every site: static functions may share a name, and a probe may be inlined. */
MUST_CHECK struct error *binary_find_function(const char *path, const char *name, site_vec *sites);
MUST_CHECK struct error *binary_find_usdt(const char *path, const char *provider, const char *name,
					  site_vec *sites);
/* In hex; "" if the file has none, or is no ELF file. */
const char *binary_build_id(struct pool *pool, const char *path);
/* True if the kernel will take the counters from a task of ours that runs the program @name. */
bool binary_drops_counters(const char *name);
/* @name if there is such a file, else the program of that name on PATH, else @name. */
const char *binary_locate(struct pool *pool, const char *name);
/* @name if it has a slash, else the first executable of that name on PATH, else NULL with errno. */
const char *binary_find_program(struct pool *pool, const char *name);
