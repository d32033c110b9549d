/* epoll. Each descriptor is watched under a tag, which says whose it is when it becomes ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct poller {
	int fd; /* 0 if it is not open. */
};

struct wake {
	uint32_t tag;
	int fd;
};

enum poll_for {
	POLL_FOR_INPUT,
	POLL_FOR_NEW_INPUT, /* Edge-triggered. */
	POLL_FOR_HANGUP,
};

enum { MOST_WAKES = 64 };

/* These two are false, with errno, on failure. */
bool poller_open(struct poller *poller);
bool poller_watch(const struct poller *poller, int fd, enum poll_for what, uint32_t tag);
void poller_unwatch(const struct poller *poller, int fd);
/* Returns how many of @wakes it has filled in. It may return early with none. */
size_t poller_wait(const struct poller *poller, uint64_t timeout_ns, struct wake wakes[MOST_WAKES]);
void poller_clear(struct poller *poller);
