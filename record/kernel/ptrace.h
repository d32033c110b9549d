/* The system calls for ptrace. All must come from one thread. No policy lives here. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "common/error.h"

enum wait_kind {
	WAIT_STOPPED, /* At its birth, for a signal, or because we asked. */
	WAIT_FORKED,
	WAIT_EXECED,
	WAIT_EXITING,
	WAIT_DIED,
};

/* Unless it has died, the task stays stopped until it is resumed or detached. */
struct wait_report {
	pid_t tid;
	int status; /* As from wait(). */
	struct rusage usage;
};

/* Traces @pid, and every task that it creates, without stopping it. */
MUST_CHECK struct error *ptrace_seize(pid_t pid);
/* False if nobody has anything to report now. Children that are not traced are left alone. */
bool ptrace_poll(struct wait_report *report);
/* True until every tracee has died or been detached. */
bool ptrace_has_tracees(void);
enum wait_kind wait_kind(const struct wait_report *report);
/* The new task of a fork, or the tid before an exec; 0 if it has been killed since it stopped. */
pid_t ptrace_other_tid(const struct wait_report *report);
/* A stop is reported a moment before the task leaves its CPU. This waits for that. */
void ptrace_await_rest(const struct wait_report *report);
/* With both, it carries on as if it had not been traced: it gets its signal, or stays stopped. */
void ptrace_resume(const struct wait_report *report);
void ptrace_detach(const struct wait_report *report);
/* Makes it report soon, so that it can be detached. */
void ptrace_interrupt(pid_t tid);
