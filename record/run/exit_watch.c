#include "record/run/exit_watch.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

bool exit_watch_start(struct exit_watch *watch, const struct target *target,
		      const struct collectors *collectors, const struct poller *poller,
		      uint32_t tag)
{
	vec_each (pid, &target->pids) {
		int fd = (int)syscall(SYS_pidfd_open, *pid, 0);
		if (fd < 0 && errno == ESRCH)
			continue;
		if (fd < 0)
			return false;
		vec_push(&watch->pidfds, fd);
		if (!poller_watch(poller, fd, POLL_FOR_INPUT, tag))
			return false;
		watch->watched++;
	}
	/* A pidfd can stand for one thread only from Linux 6.9 on. */
	vec_each (tid, &target->tids) {
		int fd = collectors_hangup_fd(collectors, *tid);
		if (fd < 0)
			vec_push(&watch->polled, { .pid = task_process(*tid), .tid = *tid });
		else if (poller_watch(poller, fd, POLL_FOR_HANGUP, tag))
			watch->watched++;
		else if (errno != EEXIST) /* It was named twice. */
			return false;
	}
	return true;
}

void exit_watch_take(struct exit_watch *watch, const struct poller *poller, int fd)
{
	poller_unwatch(poller, fd);
	watch->watched--;
}

bool exit_watch_any_alive(struct exit_watch *watch)
{
	task_id_vec *polled = &watch->polled;
	/* One that lives is answer enough. */
	while (polled->count && task_has_exited(polled->at[polled->count - 1]))
		polled->count--;
	return watch->watched || polled->count;
}

void exit_watch_clear(struct exit_watch *watch)
{
	vec_each (fd, &watch->pidfds)
		close(*fd);
	vec_free(&watch->pidfds);
	vec_free(&watch->polled);
}
