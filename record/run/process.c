#include "record/run/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/file.h"

void fill_standard_descriptors(void)
{
	int spare;
	do
		spare = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (spare >= 0 && spare <= STDERR_FILENO);
	close_fd(&spare);
}

void raise_soft_limit(unsigned resource, struct rlimit *before)
{
	getrlimit(resource, before);
	setrlimit(resource, &(struct rlimit){ before->rlim_max, before->rlim_max });
}

struct error *process_start(struct process *process, bool stdout_is_taken)
{
	fill_standard_descriptors();
	*process = (struct process){ .stdout_is_taken = stdout_is_taken,
				     .timer_slack = (unsigned long)prctl(PR_GET_TIMERSLACK) };
	raise_soft_limit(RLIMIT_NOFILE, &process->files);
	raise_soft_limit(RLIMIT_MEMLOCK, &process->locked_memory);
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
	sigprocmask(SIG_BLOCK, &blocked, &process->mask);
	process->signal_fd = signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK);
	return process->signal_fd < 0 ? error_os("cannot watch for signals") : NULL;
}

void process_restore(const struct process *process)
{
	if (process->stdout_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	setrlimit(RLIMIT_NOFILE, &process->files);
	setrlimit(RLIMIT_MEMLOCK, &process->locked_memory);
	prctl(PR_SET_TIMERSLACK, process->timer_slack);
	sigaction(SIGCHLD, &process->on_child, NULL);
}

struct error *fork_connected(pid_t *pid, int *fd)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_os("cannot make a socket pair");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t forked = fork();
	if (forked < 0)
		return error_os("cannot fork");
	if (forked > 0)
		SWAP(ours, theirs);
	*pid = forked;
	*fd = ours;
	ours = -1;
	return NULL;
}
