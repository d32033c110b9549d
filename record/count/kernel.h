/* The system calls for counters. No policy lives here. */
#pragma once

#include <sys/types.h>

#include "format/model.h"

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct event_place {
	pid_t pid; /* -1 is every task. With @is_cgroup, the descriptor of its folder. */
	int32_t cpu;
	bool is_cgroup;
};

/* A descriptor, or -1 with errno. */
int event_open(union attr attr, struct event_place place, int leader_fd);
/* A software event that is counted in user mode only, which anyone may open. */
union attr helper_attr(uint64_t config);

/* The kernel's buffer of records for one event. */
struct ring {
	struct perf_event_mmap_page *page; /* NULL if it is not mapped. */
	size_t size;			   /* Of the data after the page; it may be 0. */
};

MUST_CHECK struct error *ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

static inline uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const struct ring *ring)
{
	return ring->page->data_tail;
}

/* Lets the kernel reuse everything before @position. */
static inline void ring_release(struct ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

/* Appends the record at @position to @words. Returns its size in bytes, or 0 if it is torn. */
size_t ring_copy(const struct ring *ring, uint64_t position, uint64_t head, u64_vec *words);

/* Records are whole words. The first holds the type, and the next often a pid and a tid. */
static inline uint32_t word_low(uint64_t word)
{
	return (uint32_t)word;
}

static inline uint32_t word_high(uint64_t word)
{
	return (uint32_t)(word >> 32);
}
