/*
 * The descriptors of one perf_event group. Its leader is read with READ_TIMES and
 * PERF_FORMAT_GROUP, so one read() gives every member's value; the others with READ_TIMES alone.
 */
#pragma once

#include "record/kernel/perf_event.h"
#include "record/library/page.h"

struct perf_group {
	int *fds; /* The leader's first. */
	uint32_t count, capacity;
	uint32_t counted; /* The first so many are there for their values, the rest for their rings.
			   */
	/* What read() fills in. */
	struct read_format {
		uint64_t nr;
		uint64_t values[]; /* ena, run, and each member's val. */
	} * last;
	event_page **pages; /* One for each member, or NULL. */
};

enum read_result {
	GROUP_WHOLE,
	GROUP_SPLIT,		/* The values are right, but its CPU went offline for good. */
	GROUP_SPLIT_UNREADABLE, /* The same, but some values could not be had. */
	GROUP_BUSY,		/* Try again. */
	GROUP_FAILED,
};

/* Makes an empty group, with room for @counted members and @others after them. */
void perf_group_init(struct perf_group *group, uint32_t counted, uint32_t others);
/* Opens the next member. False, with errno, if the kernel refuses it. */
MUST_CHECK bool perf_group_add(struct perf_group *group, union attr attr, struct event_place place);
/* Sets the tracepoint filter of the member that was added last. False, with errno, on refusal. */
MUST_CHECK bool perf_group_set_filter(const struct perf_group *group, const char *filter);
void perf_group_enable(const struct perf_group *group, bool is_on);
/* True if the kernel has taken it from its task, as at an exit. It must not be mapped. */
bool perf_group_is_dropped(const struct perf_group *group);
/* Updates group->last. */
enum read_result perf_group_read(struct perf_group *group);

void perf_group_map_pages(struct perf_group *group);
/* Updates group->last with no system call, if it can. library/page.h says who may call it. */
bool perf_group_read_pages(struct perf_group *group);
/*
 * Reads the group through its pages and by read(), in turn, from the CPU or thread that it counts.
 * Returns how many times as fast the pages are: 0 if they cannot be used, -1 if they disagree.
 */
double perf_group_check_pages(struct perf_group *group, int rounds);
void perf_group_unmap_pages(struct perf_group *group);

void perf_group_close(struct perf_group *group);
