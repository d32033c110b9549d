/*
 * Reads a counter through its mapped page, with no system call. The instruction reads whatever is
 * on this CPU, so it is right only for the calling thread's own event, or for a CPU-wide event of
 * the CPU that the caller is pinned to.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/library/recrep.h"

typedef const volatile struct perf_event_mmap_page event_page;

/* The instructions, which tests replace. */
struct page_hardware {
	uint64_t (*counter)(uint32_t number);
	uint64_t (*cycles)(void);
};

#if defined(__x86_64__)
static inline uint64_t hardware_counter(uint32_t number)
{
	return __builtin_ia32_rdpmc((int)number);
}

static inline uint64_t hardware_cycles(void)
{
	return __builtin_ia32_rdtsc();
}
#define THIS_HARDWARE ((struct page_hardware){ hardware_counter, hardware_cycles })

#elif defined(__aarch64__)
#define READ_REGISTER(name)                                                                        \
	({                                                                                         \
		uint64_t value_;                                                                   \
		__asm__ volatile("isb; mrs %0, " name : "=r"(value_));                             \
		value_;                                                                            \
	})
#define COUNTER_CASE(n)                                                                            \
	case n:                                                                                    \
		return READ_REGISTER("pmevcntr" #n "_el0");

static inline uint64_t hardware_counter(uint32_t number)
{
	// clang-format off
	switch (number) {
	COUNTER_CASE(0) COUNTER_CASE(1) COUNTER_CASE(2) COUNTER_CASE(3) COUNTER_CASE(4)
	COUNTER_CASE(5) COUNTER_CASE(6) COUNTER_CASE(7) COUNTER_CASE(8) COUNTER_CASE(9)
	COUNTER_CASE(10) COUNTER_CASE(11) COUNTER_CASE(12) COUNTER_CASE(13) COUNTER_CASE(14)
	COUNTER_CASE(15) COUNTER_CASE(16) COUNTER_CASE(17) COUNTER_CASE(18) COUNTER_CASE(19)
	COUNTER_CASE(20) COUNTER_CASE(21) COUNTER_CASE(22) COUNTER_CASE(23) COUNTER_CASE(24)
	COUNTER_CASE(25) COUNTER_CASE(26) COUNTER_CASE(27) COUNTER_CASE(28) COUNTER_CASE(29)
	COUNTER_CASE(30)
	default: return READ_REGISTER("pmccntr_el0");
	}
	// clang-format on
}

static inline uint64_t hardware_cycles(void)
{
	return READ_REGISTER("cntvct_el0");
}
#define THIS_HARDWARE ((struct page_hardware){ hardware_counter, hardware_cycles })

#else
#define THIS_HARDWARE ((struct page_hardware){ 0 })
#endif

/* Past these lie counters that hold no plain count: Intel's topdown ones, and Arm's newer fixed. */
static inline bool is_plain_counter(uint32_t number)
{
	const uint32_t x86_fixed = 1U << 30, x86_slots = x86_fixed | 3;
	return number < 32 || (number >= x86_fixed && number < x86_slots);
}

/* The time since the kernel last wrote the page. */
static inline uint64_t page_elapsed(event_page *page, uint64_t cycles)
{
	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	return page->time_offset +
	       (uint64_t)((unsigned __int128)cycles * page->time_mult >> page->time_shift);
}

/* Gives what read() would. False if the page says that only read() can. */
static inline bool page_read_with(event_page *page, struct page_hardware hardware,
				  struct recrep_read *read)
{
	uint32_t lock;
	do {
		lock = page->lock;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		uint32_t index = page->index, width = page->pmc_width;
		if (!hardware.counter || !page->cap_user_rdpmc || !page->cap_user_time || !index ||
		    !is_plain_counter(index - 1) || width < 1 || width > 64)
			return false;
		uint64_t elapsed = page_elapsed(page, hardware.cycles());
		int64_t count =
			(int64_t)(hardware.counter(index - 1) << (64 - width)) >> (64 - width);
		*read = (struct recrep_read){ (uint64_t)page->offset + (uint64_t)count,
					      page->time_enabled + elapsed,
					      page->time_running + elapsed };
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} while (page->lock != lock);
	return true;
}

static inline bool page_read(event_page *page, struct recrep_read *read)
{
	return page && page_read_with(page, THIS_HARDWARE, read);
}

/* Fills in ena, run and each val, as a group's read() does after its first word. */
static inline bool page_read_group(event_page *const *pages, size_t count, uint64_t *values)
{
	struct recrep_read read;
	for (size_t i = count; i-- > 0;) {
		if (!page_read(pages[i], &read))
			return false;
		values[0] = read.ena;
		values[1] = read.run;
		values[2 + i] = read.val;
	}
	return count > 0;
}

/* NULL if it cannot be mapped, which only means that reads take a system call. */
static inline event_page *page_map(int fd)
{
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	return page == MAP_FAILED ? NULL : page;
}

static inline void page_unmap(event_page *page)
{
	if (page)
		munmap((void *)page, (size_t)getpagesize());
}
