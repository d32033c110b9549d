#include "record/kernel/ptrace.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * eligible_child() (Linux 4.7) lets a tracee match any wait, and this flag keeps our plain children
 * from matching.
 */
#define ONLY_TRACEES ((int)__WCLONE)

static long request(long what, pid_t tid, long data)
{
	return syscall(SYS_ptrace, what, (long)tid, 0L, data);
}

static int event_of(const struct wait_report *report)
{
	return report->status >> 16;
}

/* The signal that it was about to take, or 0. */
static int signal_of(const struct wait_report *report)
{
	return event_of(report) ? 0 : WSTOPSIG(report->status);
}

struct error *ptrace_seize(pid_t pid)
{
	long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
	if (request(PTRACE_SEIZE, pid, options) != 0)
		return error_os("cannot trace the command");
	return NULL;
}

bool ptrace_poll(struct wait_report *report)
{
	report->tid = wait4(-1, &report->status, ONLY_TRACEES | WNOHANG, &report->usage);
	return report->tid > 0;
}

bool ptrace_has_tracees(void)
{
	siginfo_t info;
	return waitid(P_ALL, 0, &info, ONLY_TRACEES | WEXITED | WNOHANG | WNOWAIT) == 0;
}

enum wait_kind wait_kind(const struct wait_report *report)
{
	if (!WIFSTOPPED(report->status))
		return WAIT_DIED;
	switch (event_of(report)) {
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		return WAIT_FORKED;
	case PTRACE_EVENT_EXEC:
		return WAIT_EXECED;
	case PTRACE_EVENT_EXIT:
		return WAIT_EXITING;
	default:
		return WAIT_STOPPED;
	}
}

pid_t ptrace_other_tid(const struct wait_report *report)
{
	unsigned long message = 0;
	siginfo_t info = { 0 };
	request(PTRACE_GETEVENTMSG, report->tid, (long)&message);
	/* SIGKILL moves it on to the stop at its exit, whose message is no tid. */
	request(PTRACE_GETSIGINFO, report->tid, (long)&info);
	return info.si_code == report->status >> 8 ? (pid_t)message : 0;
}

void ptrace_await_rest(const struct wait_report *report)
{
	/* Any request would do: ptrace_check_attach() (Linux 6.12) calls wait_task_inactive(). */
	unsigned long ignored;
	request(PTRACE_GETEVENTMSG, report->tid, (long)&ignored);
}

void ptrace_resume(const struct wait_report *report)
{
	bool is_group_stop =
		event_of(report) == PTRACE_EVENT_STOP && WSTOPSIG(report->status) != SIGTRAP;
	request(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, report->tid, signal_of(report));
}

void ptrace_detach(const struct wait_report *report)
{
	request(PTRACE_DETACH, report->tid, signal_of(report));
}

void ptrace_interrupt(pid_t tid)
{
	request(PTRACE_INTERRUPT, tid, 0);
}
