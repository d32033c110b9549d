#include "record/kernel/poller.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/linux.h"
#include "common/memory.h"

_Static_assert(sizeof(struct wake) == sizeof(epoll_data_t), "a wake is an event's user data");

bool poller_open(struct poller *poller)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);
	poller->fd = MAX(fd, 0);
	return fd >= 0;
}

bool poller_watch(const struct poller *poller, int fd, enum poll_for what, uint32_t tag)
{
	static const uint32_t events[] = { [POLL_FOR_INPUT] = EPOLLIN,
					   [POLL_FOR_NEW_INPUT] = EPOLLIN | EPOLLET,
					   [POLL_FOR_HANGUP] = 0 };
	struct epoll_event event = { .events = events[what] };
	memcpy(&event.data, &(struct wake){ .tag = tag, .fd = fd }, sizeof(struct wake));
	return epoll_ctl(poller->fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void poller_unwatch(const struct poller *poller, int fd)
{
	epoll_ctl(poller->fd, EPOLL_CTL_DEL, fd, NULL);
}

/* Before Linux 5.11 there is only epoll_wait(), which counts in milliseconds. */
static int wait_coarsely(const struct poller *poller, uint64_t timeout_ns,
			 struct epoll_event *events)
{
	int timeout_ms = (int)(MIN(timeout_ns, NS_PER_S) / NS_PER_MS);
	int count = epoll_wait(poller->fd, events, MOST_WAKES, timeout_ms);
	if (count <= 0 && timeout_ms == 0)
		clock_sleep(timeout_ns);
	return count;
}

size_t poller_wait(const struct poller *poller, uint64_t timeout_ns, struct wake wakes[MOST_WAKES])
{
	struct epoll_event events[MOST_WAKES];
	struct timespec timeout = clock_timespec(timeout_ns);
	int count =
		(int)syscall(SYS_epoll_pwait2, poller->fd, events, MOST_WAKES, &timeout, NULL, 0);
	if (count < 0 && errno != EINTR)
		count = wait_coarsely(poller, timeout_ns, events);
	for (int i = 0; i < count; i++)
		memcpy(&wakes[i], &events[i].data, sizeof(struct wake));
	return (size_t)MAX(count, 0);
}

void poller_clear(struct poller *poller)
{
	if (poller->fd)
		close(poller->fd);
	poller->fd = 0;
}
