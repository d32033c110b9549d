#include "record/run/trial.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/file.h"
#include "record/run/priority.h"

/* The tags of what we watch. */
enum {
	WAKE_SIGNAL,
	WAKE_WRITE_ERROR,
	WAKE_TARGET_EXIT,
	WAKE_CONTROL_LINE,
	WAKE_CONNECTION,
	WAKE_REQUEST,
	WAKE_FIRST_COLLECTOR,
};

static bool watch(const struct trial *trial, int fd, uint32_t tag)
{
	return poller_watch(&trial->poller, fd, POLL_FOR_INPUT, tag);
}

static uint64_t now_ns(const struct trial *trial)
{
	return sink_now(trial->recorder.sink);
}

static void doubt_marks(struct trial *trial)
{
	struct sink *sink = trial->recorder.sink;
	sink_begin_gap(sink, (struct gap){ GAP_REGIONS, .start_ns = sink_last_tick(sink) },
		       "out of descriptors, so later marks and threads' regions are not "
		       "recorded; raise ulimit -Hn");
}

struct error *trial_open(struct trial *trial, struct plan *plan, const struct run *run,
			 const char *const *argv)
{
	const char *program = argv ? argv[0] : "";
	const struct control *control = trial->control;
	if (!poller_open(&trial->poller))
		return error_os("cannot watch the counters");
	struct collector model = { .command_pid = (uint32_t)trial->child.pid,
				   .command_program = program,
				   .command_name = basename(program),
				   .command_argv = argv,
				   .poller = &trial->poller,
				   .tag = WAKE_FIRST_COLLECTOR };
	struct sink_settings sink = { *run, output_rotates(&trial->settings->output), trial->said };
	TRY(recorder_open(&trial->recorder, plan, model, &sink));
	trial->child.is_reaped_elsewhere = collectors_will_reap(&trial->recorder.collectors);
	if (!watch(trial, trial->process->signal_fd, WAKE_SIGNAL) ||
	    !exit_watch_start(&trial->exits, &plan->request->target, &trial->recorder.collectors,
			      &trial->poller, WAKE_TARGET_EXIT))
		return error_os("cannot watch the counters");
	for (enum control_place place = 0; place < CONTROL_PLACES; place++)
		if (control->listeners[place] >= 0 &&
		    !watch(trial, control->listeners[place], WAKE_CONNECTION))
			return error_os("cannot listen for marks");
	if (control->listeners[CONTROL_ABSTRACT] < 0)
		doubt_marks(trial);
	if (control->command_fd >= 0 && !watch(trial, control->command_fd, WAKE_CONTROL_LINE))
		return error_hint(error_os("cannot watch the descriptor of --control"),
				  "it must be a pipe, FIFO or socket");
	return NULL;
}

static void enable_and_say(struct trial *trial, bool is_on)
{
	recorder_enable(&trial->recorder, is_on);
	if (!trial->settings->quiet)
		fputs(is_on ? "Events enabled\n" : "Events disabled\n", stderr);
}

static void enable_event(struct trial *trial, const char *line, bool is_on)
{
	const char *name = control_event_name(line);
	OWNED(error) refusal = recorder_enable_event(&trial->recorder, name, is_on);
	if (refusal)
		sink_warn(trial->recorder.sink, "--control ignored '%s': %s", line,
			  refusal->message);
	else if (!trial->settings->quiet)
		fprintf(stderr, "Event %s %s\n", name, is_on ? "enabled" : "disabled");
}

static void take_control_line(struct trial *trial)
{
	bool has_ended = false;
	const char *line = control_next_line(trial->control, &has_ended);
	if (has_ended)
		poller_unwatch(&trial->poller, trial->control->command_fd);
	if (!line)
		return;
	if (strcasecmp(line, "enable") == 0)
		enable_and_say(trial, true);
	else if (strcasecmp(line, "disable") == 0)
		enable_and_say(trial, false);
	else if (control_event_name(line))
		enable_event(trial, line, tolower((uint8_t)*line) == 'e');
	else if (strcasecmp(line, "stop") == 0)
		trial->ending = ENDING_LIMIT;
	else if (strcasecmp(line, "ping") != 0)
		sink_warn(trial->recorder.sink,
			  "--control ignored '%s'; it takes enable, disable, ping and stop", line);
	control_acknowledge(trial->control);
}

static void take_connection(struct trial *trial, int listener)
{
	errno = 0;
	int socket = control_accept(listener);
	if (socket >= 0 && watch(trial, socket, WAKE_REQUEST)) {
		vec_push(&trial->connections, socket);
		return;
	}
	close_fd(&socket);
	/* The caller would wait for ever, and we would spin. A closed socket sends callers away. */
	if (errno == EMFILE || errno == ENFILE) {
		doubt_marks(trial);
		control_stop_listening(trial->control);
	}
}

static void forget_connection(struct trial *trial, int socket)
{
	poller_unwatch(&trial->poller, socket);
	size_t kept = 0;
	vec_each (connection, &trial->connections)
		if (*connection != socket)
			trial->connections.at[kept++] = *connection;
	trial->connections.count = kept;
}

static void take_request(struct trial *trial, int socket)
{
	struct control_request request;
	uint32_t pid;
	bool is_valid = control_receive(socket, &request, &pid);
	forget_connection(trial, socket);
	if (is_valid && request.kind == REQUEST_MARK) {
		recorder_tick(&trial->recorder, request.name);
		send(socket, "", 1, MSG_NOSIGNAL);
	} else if (is_valid &&
		   (request.kind == REQUEST_REGIONS || request.kind == REQUEST_TIMED_REGIONS)) {
		/* So that the thread's birth is known. */
		recorder_drain(&trial->recorder);
		struct applicant applicant = { .socket = socket,
					       .thread = { .pid = pid, .tid = request.tid },
					       .times_entries =
						       request.kind == REQUEST_TIMED_REGIONS };
		if (collectors_admit(&trial->recorder.collectors, &applicant))
			return;
	}
	close(socket);
}

static void take_signals(struct trial *trial)
{
	bool had_child = trial->child.pid;
	child_take_signals(&trial->child, trial->process);
	struct wait_report death;
	if (collectors_reap(&trial->recorder.collectors, &death))
		child_take_death(&trial->child, &death);
	if (had_child && !trial->child.pid) {
		trial->ending = ENDING_COMMAND;
	} else if (trial->process->stop_signal) {
		uint64_t stop_ns = now_ns(trial) + (had_child ? trial->settings->grace_ns : 0);
		trial->stop_ns = MIN(trial->stop_ns, stop_ns);
	}
}

/* Returns true if a collector asks to be drained. */
static bool take_wake(struct trial *trial, struct wake wake)
{
	switch (wake.tag) {
	case WAKE_SIGNAL:
		take_signals(trial);
		return false;
	case WAKE_WRITE_ERROR:
		trial->ending = ENDING_WRITE_ERROR;
		return false;
	case WAKE_TARGET_EXIT:
		exit_watch_take(&trial->exits, &trial->poller, wake.fd);
		return false;
	case WAKE_CONTROL_LINE:
		take_control_line(trial);
		return false;
	case WAKE_CONNECTION:
		take_connection(trial, wake.fd);
		return false;
	case WAKE_REQUEST:
		take_request(trial, wake.fd);
		return false;
	default:
		return collectors_ready(&trial->recorder.collectors, wake);
	}
}

static void wait_for_work(struct trial *trial)
{
	uint64_t deadline_ns = MIN(MIN(trial->next_tick_ns, trial->next_flush_ns),
				   MIN(trial->enable_ns, trial->stop_ns));
	uint64_t now = now_ns(trial);
	struct wake wakes[MOST_WAKES];
	size_t count =
		poller_wait(&trial->poller, deadline_ns > now ? deadline_ns - now : 0, wakes);
	bool needs_drain = false;
	for (size_t i = 0; i < count && !trial->ending; i++)
		needs_drain |= take_wake(trial, wakes[i]);
	if (needs_drain && !trial->ending)
		recorder_drain(&trial->recorder);
}

/* Deadlines are multiples of the interval, so lateness never adds up. */
static void take_due_tick(struct trial *trial, uint64_t now)
{
	struct recorder *recorder = &trial->recorder;
	uint64_t interval_ns = trial->settings->request.interval_ns;
	uint64_t overdue = (now - trial->next_tick_ns) / interval_ns;
	trial->next_tick_ns += (overdue + 1) * interval_ns;
	recorder->missed += overdue;
	if (spool_is_stalled(recorder->spool)) {
		recorder->missed++;
		return;
	}
	trial->timed_ticks++;
	if (trial->settings->is_watched)
		trial->next_flush_ns = now;
	/* The last tick is the one that stopping takes. */
	if (trial->timed_ticks == trial->settings->tick_limit)
		trial->ending = ENDING_LIMIT;
	else
		recorder_tick(recorder, NULL);
}

static void take_due_work(struct trial *trial)
{
	const struct settings *settings = trial->settings;
	bool has_lost_target =
		target_attaches(&settings->request.target) && !exit_watch_any_alive(&trial->exits);
	uint64_t now = now_ns(trial);
	if (now >= trial->stop_ns || has_lost_target) {
		trial->ending = trial->process->stop_signal ? ENDING_SIGNAL : ENDING_LIMIT;
		return;
	}
	if (now >= trial->next_tick_ns)
		take_due_tick(trial, now);
	if (now >= trial->enable_ns) {
		trial->enable_ns = TIME_NEVER;
		enable_and_say(trial, true);
	}
	if (now >= trial->next_flush_ns) {
		trial->next_flush_ns = (now / settings->flush_ns + 1) * settings->flush_ns;
		recorder_flush(&trial->recorder);
	}
}

static void set_deadlines(struct trial *trial)
{
	const struct settings *settings = trial->settings;
	trial->next_tick_ns = settings->request.interval_ns ?: TIME_NEVER;
	trial->next_flush_ns = settings->flush_ns;
	trial->enable_ns = settings->delay_ns ?: TIME_NEVER;
	trial->stop_ns = settings->timeout_ns ?: TIME_NEVER;
	if (settings->delay_ns == TIME_NEVER)
		return;
	if (settings->timeout_ns)
		trial->stop_ns += settings->delay_ns;
	if (settings->is_watched && settings->request.interval_ns)
		trial->next_tick_ns += settings->delay_ns;
}

static void run_loop(struct trial *trial)
{
	struct priority priority = { 0 };
	take_due_work(trial);
	while (!trial->ending) {
		priority_adjust(&priority, sink_count_threads(trial->recorder.sink),
				trial->recorder.missed);
		wait_for_work(trial);
		if (!trial->ending)
			take_due_work(trial);
	}
	priority_restore(&priority);
}

void trial_run(struct trial *trial, struct spool *spool)
{
	const struct settings *settings = trial->settings;
	struct child *child = &trial->child;
	set_deadlines(trial);
	watch(trial, spool->failure_fd, WAKE_WRITE_ERROR);
	if (settings->request.starts_paused && !settings->quiet)
		fputs("Events disabled\n", stderr);

	recorder_start(&trial->recorder, spool, !settings->request.starts_paused);
	child_release(child);
	recorder_announce(&trial->recorder);
	run_loop(trial);
	recorder_stop(&trial->recorder, child->outcome.has_command ? &child->outcome : NULL);

	const bool outlived_counting = child->pid;
	transient_check_probes(trial->transient, trial->recorder.sink);
	child_reclaim(child);
	/* After a signal the command has had that, and may be shutting down in its own time. */
	if (child->pid && trial->ending == ENDING_LIMIT) {
		kill(child->pid, SIGTERM);
		child_wait(child, trial->process, clock_now() + settings->grace_ns);
	}
	child->outcome.outlived_counting = outlived_counting;
	child->outcome.was_interrupted = trial->process->stop_signal;
	sink_end(trial->recorder.sink, &child->outcome);
}

void trial_clear(struct trial *trial)
{
	child_abandon(&trial->child);
	vec_each (connection, &trial->connections)
		close_fd(connection);
	vec_free(&trial->connections);
	poller_clear(&trial->poller);
	exit_watch_clear(&trial->exits);
	recorder_clear(&trial->recorder);
}
