#include "record/run/attached.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/file.h"
#include "record/kernel/perf_event.h"

static bool watch_process(struct attached *attached, uint32_t pid, const struct poller *poller,
			  uint32_t tag)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return errno == ESRCH;
	vec_push(&attached->watched, { .fd = fd });
	attached->watched_alive++;
	return poller_watch(poller, fd, POLL_FOR_INPUT, tag);
}

/*
 * A pidfd can stand for one thread only from Linux 6.9 on. An event serves too: perf_poll() hangs
 * up when its task exits, provided that it is mapped. An unmapped one always hangs up.
 */
static bool watch_thread(struct attached *attached, uint32_t tid, const struct poller *poller,
			 uint32_t tag)
{
	union attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	attr.perf.disabled = 1;
	struct event_place place = { .pid = (pid_t)tid, .cpu = CPU_ANY };
	struct watched_task task = { .fd = perf_event_open(attr, place, NO_LEADER) };
	if (task.fd >= 0)
		error_free(ring_map(&task.ring, task.fd, 0, false));
	if (!task.ring.page) {
		close_fd(&task.fd);
		vec_push(&attached->polled, { .pid = task_process(tid), .tid = tid });
		return true;
	}
	vec_push(&attached->watched, task);
	attached->watched_alive++;
	return poller_watch(poller, task.fd, POLL_FOR_HANGUP, tag);
}

bool attached_watch(struct attached *attached, const struct target *target,
		    const struct poller *poller, uint32_t tag)
{
	vec_each (pid, &target->pids)
		if (!watch_process(attached, *pid, poller, tag))
			return false;
	vec_each (tid, &target->tids)
		if (!watch_thread(attached, *tid, poller, tag))
			return false;
	return true;
}

void attached_take_exit(struct attached *attached, const struct poller *poller, int fd)
{
	poller_unwatch(poller, fd);
	attached->watched_alive--;
}

bool attached_any_alive(struct attached *attached)
{
	task_id_vec *polled = &attached->polled;
	/* One that lives is answer enough. */
	while (polled->count && task_has_exited(polled->at[polled->count - 1]))
		polled->count--;
	return attached->watched_alive || polled->count;
}

void attached_clear(struct attached *attached)
{
	vec_each (task, &attached->watched) {
		ring_unmap(&task->ring);
		close(task->fd);
	}
	vec_free(&attached->watched);
	vec_free(&attached->polled);
}
