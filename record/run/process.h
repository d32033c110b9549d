/* Our own process: its signals and limits, and what they were before we changed them. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "common/error.h"

enum { STATUS_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

/* What we were started with. We change these for ourselves, and put them back for a command. */
struct process {
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit files, locked_memory;
	unsigned long timer_slack;
	bool stdout_is_taken; /* By the recording, so a command's goes to stderr. */

	int signal_fd;
	int stop_signal; /* The first that asked us to stop, or 0. */
};

/* If a standard descriptor is closed, the recording must not take its place. */
void fill_standard_descriptors(void);
/* Call before anything else opens a file or starts a thread. It raises our soft limits. */
MUST_CHECK struct error *process_start(struct process *process, bool stdout_is_taken);
/* In a child: puts back all but the signal mask, which must wait until just before its exec. */
void process_restore(const struct process *process);
/* Forks. Parent and child each get their end of a connection, and the child gets 0 for *pid. */
MUST_CHECK struct error *fork_connected(pid_t *pid, int *fd);
void raise_soft_limit(unsigned resource, struct rlimit *before);
