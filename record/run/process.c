#include "record/run/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

struct error *process_start(struct process *process, bool stdout_is_taken)
{
	/* If a standard descriptor is closed, the recording must not take its place. */
	int spare;
	while ((spare = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO)
		;
	close_fd(&spare);

	*process = (struct process){ .stdout_is_taken = stdout_is_taken,
				     .timer_slack = (unsigned long)prctl(PR_GET_TIMERSLACK) };
	getrlimit(RLIMIT_NOFILE, &process->files);
	getrlimit(RLIMIT_MEMLOCK, &process->locked_memory);
	prctl(PR_SET_TIMERSLACK, 1);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &process->on_child);

	sigset_t heard;
	sigemptyset(&heard);
	const int always[] = { SIGCHLD, SIGINT, SIGTERM, SIGQUIT };
	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		sigaddset(&heard, always[i]);
	struct sigaction on_hangup;
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
		sigaddset(&heard, SIGHUP);
	/* With these two blocked, a closed pipe and a file size limit are plain write errors. */
	sigset_t blocked = heard;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	process->signal_fd = sigprocmask(SIG_BLOCK, &blocked, &process->mask) == 0
				     ? signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK)
				     : -1;
	return process->signal_fd < 0 ? error_os("cannot watch for signals") : NULL;
}

static _Noreturn void become(const struct process *process, const char *const *argv, int go_fd)
{
	char go;
	if (shutdown(go_fd, SHUT_WR) != 0)
		_exit(STATUS_FAILED);
	if (process->stdout_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	setrlimit(RLIMIT_NOFILE, &process->files);
	setrlimit(RLIMIT_MEMLOCK, &process->locked_memory);
	prctl(PR_SET_TIMERSLACK, process->timer_slack);
	sigaction(SIGCHLD, &process->on_child, NULL);
	if (TEMP_FAILURE_RETRY(read(go_fd, &go, 1)) != 1)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, &process->mask, NULL);
	execvp(argv[0], (char *const *)argv);
	int code = errno;
	say("cannot run %s: %s", argv[0], strerror(code));
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Parent and child each get their end of a connection. */
static struct error *fork_connected(pid_t *pid, int *fd)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_os("cannot make a socket pair");
	pid_t forked = fork();
	close_fd(&ends[forked == 0]);
	if (forked < 0) {
		close_fd(&ends[1]);
		return error_os("cannot fork");
	}
	*pid = forked;
	*fd = ends[forked != 0];
	return NULL;
}

struct error *child_fork(struct child *child, const struct process *process,
			 const char *const *argv)
{
	*child = (struct child){ .go_fd = -1 };
	TRY(fork_connected(&child->pid, &child->go_fd));
	if (child->pid == 0)
		become(process, argv, child->go_fd);
	/* A thread that a fork handler starts, as TSan's does, must not inherit our counters. */
	char nothing;
	if (TEMP_FAILURE_RETRY(read(child->go_fd, &nothing, 1)) < 0)
		return error_os("cannot wait for the command to be forked");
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

struct error *child_trace(struct child *child)
{
	TRY(error_hint(tracee_seize(child->pid),
		       "a debugger, kernel.yama.ptrace_scope or a seccomp filter can forbid it; "
		       "--split=cpu needs no ptrace"));
	child->is_traced = true;
	return NULL;
}

void child_take_death(struct child *child, const struct tracee_report *death)
{
	int status = death->status;
	child->pid = 0;
	child->outcome = (struct outcome){
		.has_command = true,
		.status = (uint32_t)(WIFSIGNALED(status) ? 128 + WTERMSIG(status)
							 : WEXITSTATUS(status)),
		.user_ns = timeval_ns(death->usage.ru_utime),
		.system_ns = timeval_ns(death->usage.ru_stime),
		.max_rss_kb = (uint64_t)death->usage.ru_maxrss,
	};
}

/* Only a task that is still traced can report a stop. */
static void take_report(struct child *child, const struct tracee_report *report)
{
	if (tracee_news(report) != TRACEE_DIED)
		tracee_detach(report);
	else if (report->tid == child->pid)
		child_take_death(child, report);
}

static void detach_stopped(struct child *child)
{
	for (struct tracee_report report; tracee_poll(&report);)
		take_report(child, &report);
}

void child_stop_tracing(struct child *child)
{
	if (!child->is_traced)
		return;
	child->is_traced = false;
	/* A task in vfork() or on a slow disk cannot stop yet, and a dead leader never will. */
	uint64_t deadline_ns = clock_now() + 200 * NS_PER_MS;
	while (detach_stopped(child), tracee_any_left() && clock_now() < deadline_ns)
		clock_sleep(100 * NS_PER_US);
}

static void reap(struct child *child, int options)
{
	struct tracee_report report = { 0 };
	while (child->pid && (report.tid = (pid_t)TEMP_FAILURE_RETRY(wait4(
				      child->pid, &report.status, options, &report.usage))) > 0)
		take_report(child, &report);
	/* No second signal would come to tell us of its end. */
	if (report.tid < 0) {
		say("cannot wait for the command: %s", strerror(errno));
		child->pid = 0;
		child->outcome.status = STATUS_FAILED;
	}
}

void child_take_signals(struct child *child, struct process *process)
{
	for (struct signalfd_siginfo info;
	     read(process->signal_fd, &info, sizeof(info)) == sizeof(info);) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		process->stop_signal = process->stop_signal ?: (int)info.ssi_signo;
		/* The terminal's keys have reached the whole group already. */
		bool is_from_keyboard = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
		if (child->pid && !is_from_keyboard)
			kill(child->pid, (int)info.ssi_signo);
	}
	if (child->is_traced)
		return;
	detach_stopped(child);
	reap(child, WNOHANG);
}

void child_wait(struct child *child, struct process *process, uint64_t deadline_ns)
{
	for (uint64_t now;
	     child_take_signals(child, process), child->pid && (now = clock_now()) < deadline_ns;) {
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

struct error *janitor_start(struct janitor *janitor, void (*clean)(const void *what),
			    const void *what)
{
	TRY(fork_connected(&janitor->pid, &janitor->fd));
	janitor->clean = clean;
	janitor->what = what;
	if (janitor->pid)
		return NULL;
	/* Out of reach of whatever kills our group, and holding none of our pipes open. */
	char nothing;
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	while (read(janitor->fd, &nothing, 1) < 0 && errno == EINTR)
		;
	clean(what);
	_exit(EXIT_SUCCESS);
}

void janitor_clear(struct janitor *janitor)
{
	if (!janitor->pid)
		return;
	janitor->clean(janitor->what);
	kill(janitor->pid, SIGKILL);
	waitpid(janitor->pid, NULL, 0);
	close_fd(&janitor->fd);
	janitor->pid = 0;
}
