/* Part of programs.bpf.c: its maps and globals, and what all its parts use. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#include "record/kernel/switch/layout.h"

/* libbpf 0.3 lacks it. */
#ifndef barrier_var
#define barrier_var(variable) asm volatile("" : "+r"(variable))
#endif

const volatile struct switch_config config = { 0 };
struct switch_globals globals = { 0 };

#define ONCE(lvalue) (*(volatile __typeof__(lvalue) *)&(lvalue))

struct thread {
	struct identity who; /* First, where the recorder can find it. */
	struct waits waits;
	__u64 cgroup;
	__u64 cgroup_ns; /* When it was last seen there. */
	__u32 slot;	 /* The last that it was charged in: a guess. */
	bool is_watched; /* Of the target. The recorder hears of its life. */
	bool is_counted; /* From its exec, for a command, to its exit. */
	bool awaits_exec, has_called_exec, has_left_end;
};

/* Each CPU has these after one for each cut. */
enum { READING_NOW = CUTS, READING_LAST, READINGS };

struct reading {
	__u64 time_ns;
	__u64 clock_after_ns; /* With brackets_reads; READ_ENA has the clock before. */
	__u64 values[];
};

/* The recorder sets the sizes that are given as 1. */
#define ARRAY(name, flags, size)                                                                   \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, flags);                                                          \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, size);                                                          \
		__uint(max_entries, 1);                                                            \
	} name SEC(".maps")
#define HASH(name, size)                                                                           \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(key_size, sizeof(__u64));                                                   \
		__uint(value_size, size);                                                          \
		__uint(max_entries, 1);                                                            \
	} name SEC(".maps")

ARRAY(cpus, BPF_F_MMAPABLE, sizeof(struct cpu_state));
ARRAY(slots, BPF_F_MMAPABLE, 1);
ARRAY(slot_guesses, 0, sizeof(__u64)); /* By a hash of the thread: the slot that it last took. */
ARRAY(readings, 0, 1);
HASH(threads, sizeof(struct thread)); /* By the address of the task. */
HASH(wanted, sizeof(__u32));

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} ring SEC(".maps");

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* With no branch, since each would double the paths that the verifier follows through a loop. */
static __always_inline __u64 unless_negative(__u64 value)
{
	__u64 sign = (__u64)((__s64)value >> 63);
	barrier_var(sign);
	return value & ~sign;
}

static __always_inline __u64 elapsed(__u64 from, __u64 to)
{
	return unless_negative(to - from);
}
