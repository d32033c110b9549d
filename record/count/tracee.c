#include "record/count/tracee.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A tracee matches any wait, and this flag keeps our plain children from matching. */
#define ONLY_TRACEES ((int)__WCLONE)

static long request(long what, pid_t tid, long data)
{
	return syscall(SYS_ptrace, what, (long)tid, 0L, data);
}

static int event_of(const struct tracee_report *report)
{
	return report->status >> 16;
}

/* The signal that it was about to take, or 0. */
static int signal_of(const struct tracee_report *report)
{
	return event_of(report) ? 0 : WSTOPSIG(report->status);
}

struct error *tracee_seize(pid_t pid)
{
	long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
	return request(PTRACE_SEIZE, pid, options) ? error_os("cannot trace the command") : NULL;
}

bool tracee_poll(struct tracee_report *report)
{
	report->tid = wait4(-1, &report->status, ONLY_TRACEES | WNOHANG, &report->usage);
	return report->tid > 0;
}

bool tracee_any_left(void)
{
	siginfo_t info;
	return waitid(P_ALL, 0, &info, ONLY_TRACEES | WEXITED | WNOHANG | WNOWAIT) == 0;
}

enum tracee_news tracee_news(const struct tracee_report *report)
{
	if (!WIFSTOPPED(report->status))
		return TRACEE_DIED;
	switch (event_of(report)) {
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		return TRACEE_FORKED;
	case PTRACE_EVENT_EXEC:
		return TRACEE_EXECED;
	case PTRACE_EVENT_EXIT:
		return TRACEE_EXITING;
	default:
		return TRACEE_STOPPED;
	}
}

pid_t tracee_other_tid(const struct tracee_report *report)
{
	unsigned long message = 0;
	siginfo_t info = { 0 };
	request(PTRACE_GETEVENTMSG, report->tid, (long)&message);
	/* SIGKILL moves it on to the stop at its exit, whose message is no tid. */
	request(PTRACE_GETSIGINFO, report->tid, (long)&info);
	return info.si_code == report->status >> 8 ? (pid_t)message : 0;
}

void tracee_await_rest(const struct tracee_report *report)
{
	unsigned long ignored;
	request(PTRACE_GETEVENTMSG, report->tid, (long)&ignored);
}

void tracee_resume(const struct tracee_report *report)
{
	bool is_group_stop =
		event_of(report) == PTRACE_EVENT_STOP && WSTOPSIG(report->status) != SIGTRAP;
	request(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, report->tid, signal_of(report));
}

void tracee_detach(const struct tracee_report *report)
{
	request(PTRACE_DETACH, report->tid, signal_of(report));
}

void tracee_interrupt(pid_t tid)
{
	request(PTRACE_INTERRUPT, tid, 0);
}
