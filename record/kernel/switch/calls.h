/*
 * The commands of bpf(2) for which libbpf 0.3 and 1.0 have no function in common. Each returns a
 * descriptor, or -1 with errno.
 */
#pragma once

#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>

struct map_shape {
	uint32_t type, flags, key_size, value_size, entries;
};

int call_map_create(const char *name, struct map_shape shape);
/* As a program for raw tracepoints. */
int call_prog_load(const struct bpf_insn *code, size_t length);
