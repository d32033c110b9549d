/* Notices when the processes and threads of -p and -t have all exited. */
#pragma once

#include "record/collect/collectors.h"

/* All zeros is one with nothing to wait for. */
struct exit_watch {
	VEC(int) pidfds;
	size_t watched;	    /* Live tasks whose exit will wake us. */
	task_id_vec polled; /* Threads whose exit will not. */
};

/* Has @poller wake us under @tag at each exit. False, with errno, on failure. */
MUST_CHECK bool exit_watch_start(struct exit_watch *watch, const struct target *target,
				 const struct collectors *collectors, const struct poller *poller,
				 uint32_t tag);
/* Call when @fd has woken us. */
void exit_watch_take(struct exit_watch *watch, const struct poller *poller, int fd);
bool exit_watch_any_alive(struct exit_watch *watch);
void exit_watch_clear(struct exit_watch *watch);
