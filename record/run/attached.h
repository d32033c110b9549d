/* Notices when the processes and threads of -p and -t have all exited. */
#pragma once

#include "record/host/tasks.h"
#include "record/kernel/poller.h"
#include "record/kernel/ring.h"
#include "record/plan/target.h"

/* All zeros is one with nothing to wait for. */
struct attached {
	VEC(struct watched_task {
		int fd;
		struct ring ring; /* For a thread. */
	}) watched;
	size_t watched_alive;
	task_id_vec polled; /* Threads whose exit will not wake us. */
};

/* Has @poller wake us under @tag at each exit. False, with errno, on failure. */
MUST_CHECK bool attached_watch(struct attached *attached, const struct target *target,
			       const struct poller *poller, uint32_t tag);
/* Call when @fd has woken us. */
void attached_take_exit(struct attached *attached, const struct poller *poller, int fd);
bool attached_any_alive(struct attached *attached);
void attached_clear(struct attached *attached);
