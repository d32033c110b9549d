#include "record/host/test_run.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "record/library/recrep.h"

/* A member that is open. Only a leader is read. */
struct runner {
	int fd;
	struct recrep_read before;
};

/* Returns how many it opened. */
static size_t open_all(struct runner *runners, const struct candidate *members, size_t count)
{
	int leader = NO_LEADER;
	for (size_t i = 0; i < count; i++) {
		union attr attr = members[i].attr;
		attr.perf.read_format = READ_TIMES;
		if (members[i].leads)
			leader = NO_LEADER;
		runners[i].fd = perf_event_open(attr, members[i].place, leader);
		if (runners[i].fd < 0)
			return i;
		if (members[i].leads)
			leader = runners[i].fd;
	}
	return count;
}

/* A pinned group that found no counters reads as the end of a file. */
static bool read_times(const struct runner *runner, struct recrep_read *times)
{
	return read(runner->fd, times, sizeof(*times)) == sizeof(*times);
}

/*
 * __perf_event_enable() (Linux 6.12) schedules a group before it returns, so there is nothing to
 * wait for. But a later group can push out an earlier one, so the test begins once all are on.
 */
static void watch(struct runner *runners, struct candidate *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (members[i].leads)
			ioctl(runners[i].fd, PERF_EVENT_IOC_ENABLE, 0);
	for (size_t i = 0; i < count; i++)
		if (members[i].leads)
			members[i].had_to_wait = !read_times(&runners[i], &runners[i].before);
	for (size_t i = 0; i < count; i++) {
		const struct recrep_read *before = &runners[i].before;
		struct recrep_read after;
		if (members[i].leads)
			members[i].had_to_wait |=
				!read_times(&runners[i], &after) ||
				after.run - before->run < after.ena - before->ena ||
				(after.ena && !after.run);
	}
}

void test_run(struct kernel_caps *caps UNUSED, struct candidate *members, size_t count)
{
	const struct cpus cpus = members[0].runs_on;
	cpu_set_t allowed;
	bool moves = cpus.count > 0;
	if (moves && (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || !cpus_bind(cpus)))
		return;
	AUTO_FREE struct runner *runners = xcalloc(count, sizeof(*runners));
	size_t opened = open_all(runners, members, count);
	if (opened == count)
		watch(runners, members, count);
	for (size_t i = opened; i-- > 0;)
		close(runners[i].fd);
	if (moves)
		sched_setaffinity(0, sizeof(allowed), &allowed);
}
