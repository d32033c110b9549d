/* A command that we start as if we were not there. */
#pragma once

#include "format/model.h"
#include "record/kernel/ptrace.h"
#include "record/run/process.h"

struct child {
	pid_t pid; /* 0 if there is none, or it has been reaped. */
	int go_fd;
	bool is_reaped_elsewhere; /* Somebody else waits for it, so we must not. */
	uint64_t forked_rss_kb;
	struct outcome outcome;
};

/*
 * Forks a child that waits, so that counters can be opened on it before it runs @argv. Its standard
 * input is @input_fd, or with -1 ours.
 */
MUST_CHECK struct error *child_fork(struct child *child, const struct process *process,
				    const char *const *argv, int input_fd);
void child_release(struct child *child);
/* Takes the outcome of a child that has been reaped. */
void child_take_death(struct child *child, const struct wait_report *death);
/* Takes the waiting back, and detaches any tracees. A slow one is left to child_take_signals(). */
void child_reclaim(struct child *child);
/* Handles the signals that have come: reaps the child, or passes a request to stop on to it. */
void child_take_signals(struct child *child, struct process *process);
/* Waits for it until the monotonic time @deadline_ns. */
void child_wait(struct child *child, struct process *process, uint64_t deadline_ns);
/* A child that was never released exits without running anything. */
void child_abandon(struct child *child);
