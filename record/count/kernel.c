#include "record/count/kernel.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "records are taken apart as little-endian words");

int event_open(union attr attr, struct event_place place, int leader_fd)
{
	attr.perf.size = ATTR_SIZE;
	return (int)syscall(SYS_perf_event_open, &attr, place.pid, place.cpu, leader_fd,
			    PERF_FLAG_FD_CLOEXEC | (place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

union attr helper_attr(uint64_t config)
{
	union attr attr = { .words = { 0 } };
	attr.perf.type = PERF_TYPE_SOFTWARE;
	attr.perf.config = config;
	attr.perf.exclude_kernel = attr.perf.exclude_hv = 1;
	return attr;
}

struct error *ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = (size_t)getpagesize();
	void *base = mmap(NULL, (1 + pages) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return error_os("cannot lock %zu KB of memory for a ring",
				(1 + pages) * page_size >> 10);
	*ring = (struct ring){ base, pages * page_size };
	return NULL;
}

void ring_unmap(struct ring *ring)
{
	if (ring->page)
		munmap(TAKE(ring->page), ring->size + (size_t)getpagesize());
}

size_t ring_copy(const struct ring *ring, uint64_t position, uint64_t head, u64_vec *words)
{
	const uint64_t *data = (const uint64_t *)((const char *)ring->page + getpagesize());
	size_t mask = ring->size / 8 - 1, size = data[position / 8 & mask] >> 48;
	if (size < 8 || size % 8 || size > head - position)
		return 0;
	vec_reserve(words, words->count + size / 8);
	for (size_t i = 0; i < size / 8; i++)
		words->at[words->count++] = data[(position / 8 + i) & mask];
	return size;
}
