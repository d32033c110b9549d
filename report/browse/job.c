#include "report/browse/job.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

/* It writes the answer and exits 0, or writes the error's message and exits with this. */
enum { STATUS_OF_ERROR = 1 };

static void run_child(job_fn *work, const void *context, int fd)
{
	/* The handlers of ncurses would reset the terminal. */
	const int signals[] = { SIGINT, SIGTERM, SIGTSTP, SIGWINCH };
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		signal(signals[i], SIG_DFL);
	/* Patterns must match as they do for the command on the screen. */
	setlocale(LC_CTYPE, "C");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	struct buffer answer = { 0 };
	struct error *error = work(context, &answer);
	if (error) {
		answer.count = 0;
		buffer_text(&answer, error->message);
	}
	error_free(fd_write_all(fd, answer.at, answer.count));
	_exit(error ? STATUS_OF_ERROR : 0);
}

struct error *job_start(struct job *job, job_fn *work, const void *context)
{
	int ends[2];
	job_stop(job);
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_os("cannot make a pipe");
	AUTO_CLOSE int reading = ends[0], writing = ends[1];
	const pid_t pid = fork();
	if (pid < 0)
		return error_os("cannot start a process");
	if (pid == 0)
		run_child(work, context, writing);
	job->pid = pid;
	job->fd = reading;
	reading = -1;
	job->received.count = 0;
	job->start_ns = clock_now();
	return NULL;
}

static int reap(struct job *job)
{
	int status = 0;
	close_fd(&job->fd);
	TEMP_FAILURE_RETRY(waitpid(job->pid, &status, 0));
	job->pid = 0;
	return status;
}

bool job_receive(struct job *job, struct cursor *answer, struct error **error)
{
	enum { CHUNK = 1 << 16, REST_PER_WORK = 4 };
	const ssize_t got = read(job->fd, buffer_room(&job->received, CHUNK), CHUNK);
	job->received.count += (size_t)MAX(got, 0);
	if (got != 0)
		return false;
	const int status = reap(job);
	const uint64_t now_ns = clock_now();
	job->rested_ns = now_ns + REST_PER_WORK * (now_ns - job->start_ns);
	*answer = (struct cursor){ job->received.at, job->received.count };
	*error = NULL;
	if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_OF_ERROR)
		*error = error_new(ERROR_INPUT, "%s", buffer_string(&job->received));
	else if (status)
		*error =
			error_new(ERROR_OS, "the process that read the file died, perhaps for want "
					    "of memory; narrow the window or the filter");
	return true;
}

void job_stop(struct job *job)
{
	if (!job_is_running(job))
		return;
	kill(job->pid, SIGKILL);
	reap(job);
}

void job_clear(struct job *job)
{
	job_stop(job);
	buffer_clear(&job->received);
}

void answer_put_text(struct buffer *answer, const char *text)
{
	buffer_varint(answer, strlen(text) + 1);
	buffer_put(answer, text, strlen(text) + 1);
}

const char *answer_take_text(struct cursor *answer)
{
	const uint64_t size = cursor_varint(answer);
	const uint8_t *text = cursor_take(answer, size);
	return text && size ? (const char *)text : "";
}

void answer_put_number(struct buffer *answer, double number)
{
	buffer_put(answer, &number, sizeof(number));
}

double answer_take_number(struct cursor *answer)
{
	double number = 0;
	const uint8_t *bytes = cursor_take(answer, sizeof(number));
	if (bytes)
		memcpy(&number, bytes, sizeof(number));
	return number;
}
