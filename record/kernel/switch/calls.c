#include "record/kernel/switch/calls.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel refuses stray bytes, and an initializer would clear only one member of the union. */
int call_map_create(const char *name, struct map_shape shape)
{
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	attr.map_type = shape.type;
	attr.map_flags = shape.flags;
	attr.key_size = shape.key_size;
	attr.value_size = shape.value_size;
	attr.max_entries = shape.entries;
	snprintf(attr.map_name, sizeof(attr.map_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
}

int call_prog_load(const struct bpf_insn *code, size_t length)
{
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = (uint32_t)length;
	attr.license = (uintptr_t) "Dual MIT/GPL";
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}
