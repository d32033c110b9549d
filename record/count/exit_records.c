#include "record/count/exit_records.h"

#include <errno.h>
#include <sched.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "common/file.h"
#include "record/count/kernel.h"

static bool kernel_is_at_least(unsigned long major, unsigned long minor)
{
	struct utsname names;
	if (uname(&names) != 0)
		return false;
	char *rest;
	unsigned long its_major = strtoul(names.release, &rest, 10);
	return its_major != major ? its_major > major
				  : *rest == '.' && strtoul(rest + 1, NULL, 10) >= minor;
}

/* A process, not a thread: a join can return before the thread has given up its counters. */
static bool child_leaves_record(int fd)
{
	struct ring ring;
	OWNED(error) error = ring_map(&ring, fd, 1);
	if (error)
		return false;
	pid_t child = fork();
	if (child == 0)
		_exit(EXIT_SUCCESS);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	bool has_record = ring_head(&ring) > 0;
	ring_unmap(&ring);
	return has_record;
}

/*
 * Linux 5.13 to 6.18 write no exit records, unless the fix has been backported. And the records are
 * true only if the kernel never swaps two tasks' counters, which it pairs by their place in a list.
 * An inherited event with PERF_SAMPLE_READ, accepted since 6.12, turns that swap off.
 */
bool exit_records_work(void)
{
	union attr attr = helper_attr(PERF_COUNT_SW_DUMMY);
	attr.perf.inherit = attr.perf.inherit_stat = 1;
	attr.perf.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	AUTO_CLOSE int fd =
		event_open(attr, (struct event_place){ 0, MAX(sched_getcpu(), 0), false }, -1);
	return fd >= 0 && (kernel_is_at_least(6, 19) || child_leaves_record(fd));
}
