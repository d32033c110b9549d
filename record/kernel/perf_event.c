#include "record/kernel/perf_event.h"

#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(union attr attr, struct event_place place, int leader_fd)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC;
	if (place.is_cgroup)
		flags |= PERF_FLAG_PID_CGROUP;
	attr.perf.size = ATTR_SIZE;
	return (int)syscall(SYS_perf_event_open, &attr, place.pid, place.cpu, leader_fd, flags);
}
