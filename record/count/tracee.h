/* The system calls for ptrace. All must come from one thread. No policy lives here. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "common/error.h"

enum tracee_news {
	TRACEE_STOPPED, /* At its birth, for a signal, or because we asked. */
	TRACEE_FORKED,
	TRACEE_EXECED,
	TRACEE_EXITING,
	TRACEE_DIED,
};

/* Unless it has died, the task stays stopped until it is resumed or detached. */
struct tracee_report {
	pid_t tid;
	int status; /* As from wait(). */
	struct rusage usage;
};

/* Traces @pid, and every task that it creates, without stopping it. */
MUST_CHECK struct error *tracee_seize(pid_t pid);
/* False if nobody has anything to report now. Children that are not traced are left alone. */
bool tracee_poll(struct tracee_report *report);
/* True until every tracee has died or been detached. */
bool tracee_any_left(void);
enum tracee_news tracee_news(const struct tracee_report *report);
/* The new task of a fork, or the tid before an exec; 0 if it has been killed since it stopped. */
pid_t tracee_other_tid(const struct tracee_report *report);
/* A stop is reported a moment before the task leaves its CPU. This waits for that. */
void tracee_await_rest(const struct tracee_report *report);
/* With both, it carries on as if it had not been traced: it gets its signal, or stays stopped. */
void tracee_resume(const struct tracee_report *report);
void tracee_detach(const struct tracee_report *report);
/* Makes it report soon, so that it can be detached. */
void tracee_interrupt(pid_t tid);
