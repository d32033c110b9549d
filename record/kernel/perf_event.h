/* perf_event_open(), and the attrs of the software events that we open for our own use. */
#pragma once

#include <sys/types.h>

#include "format/model.h"

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

enum { PID_ANY = -1, PID_SELF = 0, NO_LEADER = -1 };

struct event_place {
	pid_t pid; /* With @is_cgroup, the descriptor of the cgroup's folder. */
	int32_t cpu;
	bool is_cgroup;
};

/* A descriptor, or -1 with errno. */
int perf_event_open(union attr attr, struct event_place place, int leader_fd);

/* A software event that is counted in user mode only, which anyone may open. */
static inline union attr software_attr(uint64_t config)
{
	union attr attr = { .words = { 0 } };
	attr.perf.type = PERF_TYPE_SOFTWARE;
	attr.perf.config = config;
	attr.perf.exclude_kernel = 1;
	attr.perf.exclude_hv = 1;
	return attr;
}
