/* recstat: perf stat in one step. It records into memory or a socket, and reports from there. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/clock.h"
#include "common/file.h"
#include "record/run/process.h"
#include "stat/recording.h"
#include "stat/reporting.h"

/* Reports on a thread of its own, which hears no signals. */
struct reporter {
	struct reporting_half *half;
	int fd;
	pthread_t thread;
};

static void *watch(void *argument)
{
	const struct reporter *reporter = argument;
	reporting_watch(reporter->half, reporter->fd);
	/* If nobody reads the rows any more, this ends the recording. */
	shutdown(reporter->fd, SHUT_RD);
	return NULL;
}

static void *conclude(void *argument)
{
	const struct reporter *reporter = argument;
	reporting_conclude(reporter->half, reporter->fd);
	return NULL;
}

static struct error *reporter_start(struct reporter *reporter, void *(*work)(void *))
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	int code = pthread_create(&reporter->thread, NULL, work, reporter);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	return code ? error_os("cannot start a thread") : NULL;
}

/*
 * A second Ctrl-C must not cost the counts, so signals stay blocked for a while. But a slow query,
 * or a pipe that nobody reads, must not make us deaf for good.
 */
static void reporter_wait(struct reporter *reporter)
{
	struct timespec until = clock_timespec(clock_ns(CLOCK_REALTIME) + NS_PER_S);
	if (pthread_timedjoin_np(reporter->thread, NULL, &until) == 0)
		return;
	sigset_t stops, before;
	sigemptyset(&stops);
	const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&stops, numbers[i]);
	pthread_sigmask(SIG_UNBLOCK, &stops, &before);
	pthread_join(reporter->thread, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The recording's ways to the reporter. Each is -1 if it is not needed. */
struct channels {
	int file;
	int ends[2]; /* Of a socket: the recorder's, and the watcher's. */
	u32_vec for_recorder;
};

static struct error *channels_open(struct channels *channels, const struct reporting_half *half)
{
	if (reporting_needs_file(half)) {
		channels->file = memfd_create("recording", MFD_CLOEXEC);
		if (channels->file < 0)
			return error_os("cannot keep the recording in memory");
		vec_push(&channels->for_recorder, (uint32_t)channels->file);
	}
	if (!reporting_needs(half).is_watched)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels->ends) != 0)
		return error_os("cannot make a socket pair");
	vec_push(&channels->for_recorder, (uint32_t)channels->ends[0]);
	return NULL;
}

static void channels_clear(struct channels *channels)
{
	close_fd(&channels->file);
	close_fd(&channels->ends[0]);
	close_fd(&channels->ends[1]);
	vec_free(&channels->for_recorder);
}

/* Waits for the command, and gives the exit status: the gate's if there is one, else rec's. */
static int finish(struct recording_half *recording, const struct reporting_half *reporting)
{
	const int recorded = recording_finish(recording), reported = reporting_status(reporting);
	if (!reporting_has_judged(reporting) || recorded == STATUS_FAILED)
		return reported ? STATUS_FAILED : recorded;
	/* A gate that was interrupted has not seen the trials that were asked for. */
	const int stop_signal = recording_job(recording)->stop_signal;
	return !reported && stop_signal ? 128 + stop_signal : reported;
}

static struct error *count(const struct command_line *line, int *status)
{
	OWNED(recording_half) recording = NULL;
	OWNED(reporting_half) reporting = NULL;
	SCOPED(channels) channels = { -1, { -1, -1 } };
	TRY(recording_parse(line, &recording));
	TRY(reporting_parse(line, recording_job(recording), &reporting));
	const struct needs needs = reporting_needs(reporting);
	TRY(recording_plan(recording, needs));
	TRY(reporting_open(reporting));
	TRY(channels_open(&channels, reporting));

	struct reporter watcher = { reporting, channels.ends[1] };
	if (needs.is_watched)
		TRY(reporter_start(&watcher, watch));
	const bool has_trials = recording_run(recording, &channels.for_recorder);
	if (needs.is_watched) {
		/* Unlike a close, this reaches the copies that our children hold. */
		shutdown(channels.ends[0], SHUT_WR);
		reporter_wait(&watcher);
	}
	struct error *error = NULL;
	if (has_trials && channels.file >= 0) {
		struct reporter concluder = { reporting, channels.file };
		error = reporter_start(&concluder, conclude);
		if (!error)
			reporter_wait(&concluder);
	}
	*status = finish(recording, reporting);
	return error;
}

static struct error *replay(const struct command_line *line, int *status)
{
	const struct job nothing = { 0 };
	OWNED(reporting_half) reporting = NULL;
	TRY(reporting_parse(line, &nothing, &reporting));
	TRY(reporting_open(reporting));
	*status = reporting_replay(reporting);
	return NULL;
}

static struct error *act(const struct command_line *line, int *status)
{
	if (line->task == TASK_REPORT)
		return replay(line, status);
	if (line->task != TASK_HELP && line->task != TASK_VERSION)
		return count(line, status);
	fputs(line->task == TASK_HELP ? command_line_help : "recstat (recrep) " RECREP_VERSION "\n",
	      stdout);
	return fflush(stdout) == 0 ? NULL : error_os("cannot write to stdout");
}

int main(int argc, char **argv)
{
	fill_standard_descriptors();
	SCOPED(command_line) line = { 0 };
	int status = 0;
	OWNED(error) error = command_line_parse(argc, argv, &line) ?: act(&line, &status);
	if (error)
		say("%s", error->message);
	return error ? STATUS_FAILED : status;
}
