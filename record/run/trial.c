#include "record/run/trial.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "common/clock.h"
#include "common/file.h"
#include "record/run/priority.h"

/* How long a command gets to exit, once it has been asked to, before the file is ended without it.
 */
#define GRACE_NS (2 * NS_PER_S)

enum wake {
	WAKE_SIGNAL,
	WAKE_WRITE_ERROR,
	WAKE_RING,
	WAKE_TARGET,
	WAKE_CONTROL_LINE,
	WAKE_CONNECTION,
	WAKE_REQUEST,
	WAKE_REGION_THREAD
};

static bool watch(const struct trial *trial, int fd, enum wake wake, uint32_t events)
{
	struct epoll_event event = { .events = events,
				     .data.u64 = (uint64_t)wake << 32 | (uint32_t)fd };
	return epoll_ctl(trial->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void unwatch(const struct trial *trial, int fd)
{
	epoll_ctl(trial->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

/* Every exit writes to all of a root's exit rings, so one of them speaks for the rest. */
static bool watch_rings(const struct trial *trial, const struct root *root)
{
	bool is_watched = true;
	vec_each (counter, &root->counters) {
		if (counter->rings && counter->rings[0].page && counter == root->counters.at)
			is_watched &= watch(trial, counter->fds[0], WAKE_RING, EPOLLIN | EPOLLET);
		if (counter->fd_count > counter->counted)
			is_watched &= watch(trial, counter->fds[counter->counted], WAKE_RING,
					    EPOLLIN | EPOLLET);
	}
	return is_watched;
}

static bool watch_targets(struct trial *trial)
{
	bool is_watched = true;
	vec_each (pid, &trial->settings->target.pids) {
		int fd = (int)syscall(SYS_pidfd_open, *pid, 0);
		if (fd < 0 && errno == ESRCH)
			continue;
		vec_push(&trial->own_fds, fd);
		is_watched &= fd >= 0 && watch(trial, fd, WAKE_TARGET, EPOLLIN);
		trial->targets_alive++;
	}
	vec_each (root, &trial->meter.roots) {
		is_watched &= watch_rings(trial, root);
		vec_each (tid, &trial->settings->target.tids) {
			if (*tid != root->tid)
				continue;
			/* A mapped event hangs up when its task exits. An unmapped one always does.
			 */
			if (root->watch.page)
				is_watched &= watch(trial, root->watch_fd, WAKE_TARGET, 0);
			else
				vec_push(&trial->unwatched, root);
			trial->targets_alive++;
			break;
		}
	}
	return is_watched;
}

struct error *trial_prepare(struct trial *trial)
{
	const struct control *control = trial->control;
	if (trial->meter.layout->is_traced)
		TRY(child_trace(&trial->child));
	trial->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (trial->epoll_fd < 0 || !watch(trial, trial->process->signal_fd, WAKE_SIGNAL, EPOLLIN) ||
	    !watch(trial, control->listener, WAKE_CONNECTION, EPOLLIN) || !watch_targets(trial))
		return error_os("cannot watch the counters");
	if (control->command_fd >= 0 &&
	    !watch(trial, control->command_fd, WAKE_CONTROL_LINE, EPOLLIN))
		return error_hint(error_os("cannot watch the descriptor of --control"),
				  "it must be a pipe, FIFO or socket");
	return NULL;
}

static void switch_and_say(struct trial *trial, bool is_on)
{
	meter_switch(&trial->meter, is_on);
	if (!trial->settings->quiet)
		fputs(is_on ? "Events enabled\n" : "Events disabled\n", stderr);
}

static void take_control_line(struct trial *trial)
{
	bool has_ended = false;
	const char *line = control_next_line(trial->control, &has_ended);
	if (has_ended)
		unwatch(trial, trial->control->command_fd);
	if (!line)
		return;
	if (strcasecmp(line, "enable") == 0 || strcasecmp(line, "disable") == 0)
		switch_and_say(trial, strcasecmp(line, "enable") == 0);
	else if (strcasecmp(line, "stop") == 0)
		trial->ending = ENDING_LIMIT;
	else if (strcasecmp(line, "ping") != 0)
		meter_warn(&trial->meter,
			   "--control ignored '%s'; it takes enable, disable, ping and stop", line);
	control_acknowledge(trial->control);
}

static void take_connection(struct trial *trial)
{
	errno = 0;
	int socket = control_accept(trial->control);
	if (socket >= 0 && watch(trial, socket, WAKE_REQUEST, EPOLLIN)) {
		vec_push(&trial->own_fds, socket);
		return;
	}
	close_fd(&socket);
	/* The caller would wait for ever, and we would spin. Closing the socket sends callers away.
	 */
	if (errno == EMFILE || errno == ENFILE) {
		meter_warn(&trial->meter, "out of descriptors, so later marks and threads' regions "
					  "are not recorded; raise ulimit -Hn");
		close_fd(&trial->control->listener);
	}
}

/* Returns true if the socket has been taken over. */
static bool admit_thread(struct trial *trial, int socket, uint32_t pid, uint32_t tid)
{
	/* So that its birth is known. */
	meter_drain(&trial->meter);
	OWNED(error) error = regions_admit(&trial->meter.regions, socket, pid, tid);
	if (error)
		meter_warn(&trial->meter, "a thread's regions are not recorded: %s",
			   error->message);
	else
		watch(trial, socket, WAKE_REGION_THREAD, EPOLLIN);
	return !error;
}

static void take_request(struct trial *trial, int socket)
{
	struct control_request request;
	uint32_t pid;
	bool is_valid = control_receive(socket, &request, &pid);
	unwatch(trial, socket);
	vec_each (fd, &trial->own_fds)
		if (*fd == socket)
			*fd = trial->own_fds.at[--trial->own_fds.count];
	if (is_valid && request.kind == REQUEST_MARK) {
		meter_mark(&trial->meter, request.name);
		send(socket, "", 1, MSG_NOSIGNAL);
	}
	if (!is_valid || request.kind != REQUEST_REGIONS || !trial->settings->regions ||
	    !admit_thread(trial, socket, pid, request.tid))
		close(socket);
}

static void take_signals(struct trial *trial)
{
	bool had_child = trial->child.pid;
	child_take_signals(&trial->child, trial->process);
	struct tracee_report death;
	if (trial->child.is_traced && tracer_serve(&trial->meter.tracer, &death))
		child_take_death(&trial->child, &death);
	if (had_child && !trial->child.pid)
		trial->ending = ENDING_COMMAND;
	else if (trial->process->stop_signal)
		trial->stop_ns =
			MIN(trial->stop_ns, meter_now(&trial->meter) + (had_child ? GRACE_NS : 0));
}

static void take_wake(struct trial *trial, enum wake wake, int fd)
{
	struct meter *meter = &trial->meter;
	switch (wake) {
	case WAKE_SIGNAL:
		take_signals(trial);
		break;
	case WAKE_WRITE_ERROR:
		trial->ending = ENDING_WRITE_ERROR;
		break;
	case WAKE_TARGET:
		unwatch(trial, fd);
		trial->targets_alive--;
		break;
	case WAKE_CONTROL_LINE:
		take_control_line(trial);
		break;
	case WAKE_CONNECTION:
		take_connection(trial);
		break;
	case WAKE_REQUEST:
		take_request(trial, fd);
		break;
	case WAKE_REGION_THREAD:
		unwatch(trial, fd);
		regions_read(&meter->regions, fd, meter_now(meter), &meter->batch->parts,
			     &meter->batch->notes);
		break;
	case WAKE_RING:
		break;
	}
}

static void wait_until(struct trial *trial, uint64_t deadline_ns)
{
	enum { MOST_WAKES = 64 };
	struct epoll_event wakes[MOST_WAKES];
	uint64_t now = meter_now(&trial->meter);
	struct timespec timeout = clock_timespec(deadline_ns - MIN(deadline_ns, now));
	int count = (int)syscall(SYS_epoll_pwait2, trial->epoll_fd, wakes, MOST_WAKES, &timeout,
				 NULL, 0);
	/* Before Linux 5.11 there is only epoll_wait(), which counts in milliseconds. */
	if (count < 0 && errno != EINTR) {
		uint64_t left = deadline_ns - MIN(deadline_ns, now);
		count = epoll_wait(trial->epoll_fd, wakes, MOST_WAKES,
				   (int)MIN(left / NS_PER_MS, 1000));
		if (count <= 0 && left < NS_PER_MS)
			clock_sleep(left);
	}
	bool drains = false;
	for (int i = 0; i < count && !trial->ending; i++) {
		drains |= word_high(wakes[i].data.u64) == WAKE_RING;
		take_wake(trial, (enum wake)word_high(wakes[i].data.u64),
			  (int)word_low(wakes[i].data.u64));
	}
	if (drains && !trial->ending)
		meter_drain(&trial->meter);
}

/* Deadlines are multiples of the interval, so lateness never adds up. */
static void take_due_tick(struct trial *trial, uint64_t now)
{
	const struct settings *settings = trial->settings;
	struct meter *meter = &trial->meter;
	uint64_t overdue = (now - trial->next_tick_ns) / settings->target.interval_ns;
	trial->next_tick_ns += (overdue + 1) * settings->target.interval_ns;
	meter->missed += overdue;
	if (spool_is_stalled(trial->spool))
		meter->missed++;
	else if (++trial->timed_ticks == settings->tick_limit)
		trial->ending = ENDING_LIMIT;
	else
		meter_tick(meter);
}

static bool has_exited(const struct root *root)
{
	SCOPED(pool) pool = { 0 };
	const char *path = pool_printf(&pool, "/proc/%u/task/%u/stat", root->pid, root->tid);
	const char *stat = file_text(&pool, "%s", path);
	if (!stat)
		return access(path, F_OK) != 0;
	const char *name_end = strrchr(stat, ')');
	return !name_end || strncmp(name_end, ") Z", 3) == 0;
}

static void poll_unwatched(struct trial *trial)
{
	/* The recording ends only when all have gone, so one that lives is answer enough. */
	while (trial->unwatched.count &&
	       has_exited(trial->unwatched.at[trial->unwatched.count - 1])) {
		trial->unwatched.count--;
		trial->targets_alive--;
	}
}

static void take_due_work(struct trial *trial)
{
	poll_unwatched(trial);
	uint64_t now = meter_now(&trial->meter), flush_ns = trial->settings->flush_ns;
	if (now >= trial->stop_ns ||
	    (target_attaches(&trial->settings->target) && !trial->targets_alive)) {
		trial->ending = trial->process->stop_signal ? ENDING_SIGNAL : ENDING_LIMIT;
		return;
	}
	if (now >= trial->next_tick_ns)
		take_due_tick(trial, now);
	if (now >= trial->enable_ns) {
		trial->enable_ns = TIME_NEVER;
		switch_and_say(trial, true);
	}
	if (now >= trial->next_flush_ns) {
		trial->next_flush_ns = (now / flush_ns + 1) * flush_ns;
		meter_flush(&trial->meter);
	}
}

void trial_run(struct trial *trial, struct spool *spool)
{
	const struct settings *settings = trial->settings;
	struct child *child = &trial->child;
	trial->spool = spool;
	trial->next_tick_ns = settings->target.interval_ns ?: TIME_NEVER;
	trial->next_flush_ns = settings->flush_ns;
	trial->enable_ns = settings->delay_ns ?: TIME_NEVER;
	trial->stop_ns =
		settings->timeout_ns
			? settings->timeout_ns +
				  (settings->delay_ns == TIME_NEVER ? 0 : settings->delay_ns)
			: TIME_NEVER;
	watch(trial, spool->failure_fd, WAKE_WRITE_ERROR, EPOLLIN);
	if (settings->delay_ns && !settings->quiet)
		fputs("Events disabled\n", stderr);

	meter_start(&trial->meter, spool);
	child_release(child);
	meter_announce(&trial->meter);
	struct priority priority = { 0 };
	for (take_due_work(trial); !trial->ending;) {
		priority_adjust(&priority, tracker_count(&trial->meter.tracker),
				trial->meter.missed);
		wait_until(trial, MIN(MIN(trial->next_tick_ns, trial->next_flush_ns),
				      MIN(trial->enable_ns, trial->stop_ns)));
		if (!trial->ending)
			take_due_work(trial);
	}
	priority_restore(&priority);
	meter_stop(&trial->meter, &child->outcome);
	child_stop_tracing(child);
	/* After a signal the command has had that, and may be shutting down in its own time. */
	if (child->pid && trial->ending == ENDING_LIMIT) {
		kill(child->pid, SIGTERM);
		child_wait(child, trial->process, clock_now() + GRACE_NS);
	}
	child->outcome.was_interrupted = trial->process->stop_signal;
	meter_end(&trial->meter, &child->outcome);
}

void trial_clear(struct trial *trial)
{
	child_abandon(&trial->child);
	vec_each (fd, &trial->own_fds)
		close_fd(fd);
	vec_free(&trial->own_fds);
	vec_free(&trial->unwatched);
	if (trial->epoll_fd > 0)
		close_fd(&trial->epoll_fd);
	meter_clear(&trial->meter);
}
