/* Our signals, and the commands that we start as if we were not there. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "format/model.h"
#include "record/count/tracee.h"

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

/* Call before anything else opens a file or starts a thread. */
MUST_CHECK struct error *process_start(struct process *process, bool stdout_is_taken);

struct child {
	pid_t pid; /* 0 if there is none, or it has been reaped. */
	int go_fd;
	bool is_traced; /* Then the tracer waits for it, and we do not. */
	struct outcome outcome;
};

/* Forks a child that waits, so that counters can be opened on it before it runs @argv. */
MUST_CHECK struct error *child_fork(struct child *child, const struct process *process,
				    const char *const *argv);
void child_release(struct child *child);
MUST_CHECK struct error *child_trace(struct child *child);
/* Takes the outcome of a child that has been reaped. */
void child_take_death(struct child *child, const struct tracee_report *death);
/* Detaches the tracees, which have been interrupted. A slow one is left to child_take_signals(). */
void child_stop_tracing(struct child *child);
/* Handles the signals that have come: reaps the child, or passes a request to stop on to it. */
void child_take_signals(struct child *child, struct process *process);
/* Waits for it until the monotonic time @deadline_ns. */
void child_wait(struct child *child, struct process *process, uint64_t deadline_ns);
/* A child that was never released exits without running anything. */
void child_abandon(struct child *child);

/* Runs a cleaning task when we end, even if we are killed. */
struct janitor {
	pid_t pid;
	int fd;
	void (*clean)(const void *what);
	const void *what;
};
MUST_CHECK struct error *janitor_start(struct janitor *janitor, void (*clean)(const void *what),
				       const void *what);
void janitor_clear(struct janitor *janitor);
