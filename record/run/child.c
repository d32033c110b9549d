#include "record/run/child.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

static _Noreturn void become(const struct process *process, const char *const *argv, int input_fd,
			     int go_fd)
{
	char go;
	struct rusage usage;
	process_restore(process);
	if ((input_fd >= 0 && dup2(input_fd, STDIN_FILENO) < 0) ||
	    getrusage(RUSAGE_SELF, &usage) != 0 ||
	    write(go_fd, &usage.ru_maxrss, sizeof(usage.ru_maxrss)) < 0)
		_exit(STATUS_FAILED);
	if (TEMP_FAILURE_RETRY(read(go_fd, &go, 1)) != 1)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, &process->mask, NULL);
	execvp(argv[0], (char *const *)argv);
	int code = errno;
	/* The program itself was found before we forked. */
	say("cannot run %s: %s%s", argv[0], strerror(code),
	    code == ENOENT ? "; it may name an interpreter that is missing, as a script with CRLF "
			     "line ends does"
			   : "");
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct error *child_fork(struct child *child, const struct process *process,
			 const char *const *argv, int input_fd)
{
	*child = (struct child){ .go_fd = -1 };
	TRY(fork_connected(&child->pid, &child->go_fd));
	if (child->pid == 0)
		become(process, argv, input_fd, child->go_fd);
	/* A thread that a fork handler starts, as TSan's does, must not inherit our counters. */
	long rss_kb = 0;
	if (TEMP_FAILURE_RETRY(read(child->go_fd, &rss_kb, sizeof(rss_kb))) < 0)
		return error_os("cannot wait for the command to be forked");
	child->forked_rss_kb = (uint64_t)rss_kb;
	return NULL;
}

void child_release(struct child *child)
{
	if (!child->pid)
		return;
	error_free(fd_write_all(child->go_fd, "", 1));
	close_fd(&child->go_fd);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

void child_take_death(struct child *child, const struct wait_report *death)
{
	int status = death->status;
	child->pid = 0;
	child->outcome = (struct outcome){
		.has_command = true,
		.status = (uint32_t)(WIFSIGNALED(status) ? 128 + WTERMSIG(status)
							 : WEXITSTATUS(status)),
		.signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0,
		.context_switches = (uint64_t)(death->usage.ru_nvcsw + death->usage.ru_nivcsw),
		.user_ns = timeval_ns(death->usage.ru_utime),
		.system_ns = timeval_ns(death->usage.ru_stime),
		.max_rss_kb = (uint64_t)death->usage.ru_maxrss,
		.forked_rss_kb = child->forked_rss_kb,
	};
}

/* Only a task that is still traced can report a stop. */
static void take_report(struct child *child, const struct wait_report *report)
{
	if (wait_kind(report) != WAIT_DIED)
		ptrace_detach(report);
	else if (report->tid == child->pid)
		child_take_death(child, report);
}

static void detach_stopped(struct child *child)
{
	struct wait_report report;
	while (ptrace_poll(&report))
		take_report(child, &report);
}

void child_reclaim(struct child *child)
{
	if (!child->is_reaped_elsewhere)
		return;
	child->is_reaped_elsewhere = false;
	/* A task in vfork() or on a slow disk cannot stop yet, and a dead leader never will. */
	uint64_t deadline_ns = clock_now() + 200 * NS_PER_MS;
	detach_stopped(child);
	while (ptrace_has_tracees() && clock_now() < deadline_ns) {
		clock_sleep(100 * NS_PER_US);
		detach_stopped(child);
	}
}

static void reap(struct child *child, int options)
{
	struct wait_report report = { 0 };
	while (child->pid) {
		report.tid = (pid_t)TEMP_FAILURE_RETRY(
			wait4(child->pid, &report.status, options, &report.usage));
		if (report.tid <= 0)
			break;
		take_report(child, &report);
	}
	/* No second signal would come to tell us of its end. */
	if (report.tid < 0) {
		say("cannot wait for the command: %s", strerror(errno));
		child->pid = 0;
		child->outcome.status = STATUS_FAILED;
	}
}

void child_take_signals(struct child *child, struct process *process)
{
	struct signalfd_siginfo info;
	while (read(process->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		if (!process->stop_signal)
			process->stop_signal = (int)info.ssi_signo;
		/* The terminal's keys have reached the whole group already. */
		bool is_from_keyboard = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
		if (child->pid && !is_from_keyboard)
			kill(child->pid, (int)info.ssi_signo);
	}
	if (child->is_reaped_elsewhere)
		return;
	detach_stopped(child);
	reap(child, WNOHANG);
}

void child_wait(struct child *child, struct process *process, uint64_t deadline_ns)
{
	while (true) {
		child_take_signals(child, process);
		uint64_t now = clock_now();
		if (!child->pid || now >= deadline_ns)
			return;
		struct timespec timeout = clock_timespec(MIN(deadline_ns - now, NS_PER_S));
		ppoll(&(struct pollfd){ .fd = process->signal_fd, .events = POLLIN }, 1, &timeout,
		      NULL);
	}
}

void child_abandon(struct child *child)
{
	if (!child->pid || child->go_fd < 0)
		return;
	close_fd(&child->go_fd);
	kill(child->pid, SIGKILL);
	reap(child, 0);
	child->outcome = (struct outcome){ 0 };
}
