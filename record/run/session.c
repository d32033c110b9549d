#include "record/run/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "common/bounds.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/progress.h"
#include "common/text.h"
#include "common/units.h"
#include "record/host/cgroup.h"
#include "record/run/commands.h"
#include "record/run/stdin.h"
#include "record/run/transient.h"
#include "record/run/trial.h"

struct session {
	const struct settings *settings;
	struct plan *plan;
	uint64_t id;
	struct process process;
	struct transient transient;
	struct kernel_caps caps;
	struct control control;
	struct spool spool;
	command_name_vec names;
	u64_vec time_of_command; /* In its trials so far. */
	struct shared_stdin input;
	struct intern said; /* What need not be said again for a later trial. */

	struct child straggler; /* A command that has outlived its recording. */
	int status;
	bool is_stopping, ignores_status, has_failed;
	uint64_t runs, trials, ticks, missed, elapsed_ns;
};

static const struct command *command_at(const struct session *session, size_t index)
{
	const struct settings *settings = session->settings;
	return settings->commands.count ? &settings->commands.at[index] : &settings->common;
}

static struct error *name_commands(struct session *session)
{
	struct error *error =
		commands_name(session->settings, &session->plan->host->pool, &session->names);
	if (error)
		session->status = error->code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return error;
}

static void say_what_is_missing(const struct session *session)
{
	const struct settings *settings = session->settings;
	bool was_asked = settings->request.event_lists.count || settings->request.metrics.count ||
			 settings->request.topdown;
	bool says_reasons = was_asked && !settings->quiet && !settings->has_report;
	size_t missing = 0;
	vec_each (planned, &session->plan->events) {
		const struct event *event = &planned->event;
		if (settings->verbose)
			say("%s: pmu %s, type %u, config 0x%llx, levels %s%s%s", event->name,
			    event->pmu, event->attr.perf.type, event->attr.perf.config,
			    event_levels(event), *event->failure ? "; not supported: " : "",
			    event->failure);
		else if (*event->failure && says_reasons && missing++ < 3)
			say("%s is not supported: %s", event->name, event->failure);
	}
	if (missing > 3)
		say("and %zu more; rep --info lists them", missing - 3);
}

/* How many tasks the groups will be opened on. */
static struct error *count_roots(const struct target *target, size_t *count)
{
	TRY(tasks_check(&target->pids, &target->tids));
	task_id_vec threads = { 0 };
	tasks_list(&target->pids, &target->tids, &threads);
	*count = target_is_command(target) ? 1 : threads.count;
	vec_free(&threads);
	return NULL;
}

static struct error *get_ready(struct session *session)
{
	const struct settings *settings = session->settings;
	const struct target *target = &settings->request.target;
	size_t roots = 0;
	TRY(process_start(&session->process, output_is_stdout(&settings->output)));
	stdin_survey(&session->input);
	if (getrandom(&session->id, sizeof(session->id), 0) != sizeof(session->id))
		return error_os("cannot get a random id");
	TRY(name_commands(session));
	TRY(output_check(&settings->output));
	TRY(count_roots(target, &roots));
	TRY(transient_create(&session->transient, session->plan, session->id));
	kernel_caps_probe(&session->caps, session->plan->host,
			  plan_depends_on_thread_caps(session->plan));
	TRY(plan_complete(session->plan, &session->caps, roots));
	say_what_is_missing(session);
	const char *loss = session->plan->notice ?: plan_explain_multiplexing(session->plan);
	if (loss && !settings->quiet)
		say("%s", loss);
	if (!settings->commands.count && !settings->quiet && !settings->timeout_ns &&
	    !settings->tick_limit && isatty(STDERR_FILENO))
		say("recording %s; Ctrl-C ends it", session->names.at[0].name);
	return control_open(&session->control, settings->control, session->id);
}

static void tell_commands(const struct session *session, bool is_recorded)
{
	setenv(ENV_CONTROL, is_recorded ? session->control.name : NOT_RECORDED, true);
	if (is_recorded && session->settings->request.regions)
		setenv(ENV_REGIONS, session->control.name, true);
	else
		unsetenv(ENV_REGIONS);
}

/* Gives the descriptor of --input, or else readies ours and leaves *fd alone. */
static struct error *prepare_input(struct session *session, const struct command *command, int *fd)
{
	static const char warning[] =
		"an earlier run of the command has read from the pipe on its standard input, so "
		"the trials get different input; save it in a file, and give --input FILE";
	if (command->input)
		return stdin_open(command->input, fd);
	if (!stdin_restore(&session->input, session->runs++ == 0)) {
		vec_push(&session->plan->warnings, warning);
		session->input = (struct shared_stdin){ .start = -1 };
	}
	return NULL;
}

static struct error *run_unrecorded(struct session *session, const char *const *argv, int input_fd,
				    struct outcome *outcome)
{
	struct child child;
	tell_commands(session, false);
	TRY(child_fork(&child, &session->process, argv, input_fd));
	child_release(&child);
	child_wait(&child, &session->process, TIME_NEVER);
	session->is_stopping |= session->process.stop_signal != 0;
	*outcome = child.outcome;
	return NULL;
}

static struct error *run_hook(struct session *session, const char *flag, const char *script)
{
	struct outcome outcome = { 0 };
	if (script)
		TRY(run_unrecorded(session, (const char *[]){ "/bin/sh", "-c", script, NULL }, -1,
				   &outcome));
	if (outcome.status && !session->is_stopping)
		return error_new(ERROR_INPUT, "the %s command ended with status %u", flag,
				 outcome.status);
	return NULL;
}

/* True only the first time for each @topic. */
static bool is_news(struct session *session, const char *topic)
{
	uint32_t before = intern_count(&session->said);
	return intern_text(&session->said, topic) == before;
}

/* @trial is 0 for a warm-up. */
static void say_if_failed(struct session *session, size_t command, const struct outcome *outcome,
			  uint32_t trial)
{
	SCOPED(pool) pool = { 0 };
	const char *failure = outcome_failure(outcome, &pool);
	if (!failure || session->settings->quiet || session->process.stop_signal)
		return;
	const string_vec *argv = &command_at(session, command)->argv;
	AUTO_FREE char *name = text_shell_join(argv->at, argv->count - 1);
	const char *when = "";
	if (!trial)
		when = " while warming up";
	else if (session->settings->repeats)
		when = pool_printf(&pool, " in trial %u", trial);
	if (is_news(session, pool_printf(&pool, "%zu %s %d", command, failure, trial > 0)))
		say("'%s' %s%s", name, failure, when);
}

/* As a shell and perf stat do. The command that only ticks have outlasted is no news. */
static void say_if_killed(const struct session *session, const struct trial *trial,
			  const char *program)
{
	const struct settings *settings = session->settings;
	const struct outcome *outcome = &trial->child.outcome;
	const bool is_our_doing = trial->ending == ENDING_LIMIT || session->process.stop_signal;
	if (!outcome->signal || (is_our_doing && (settings->quiet || settings->tick_limit)))
		return;
	AUTO_FREE char *name = text_escape(program, ESCAPE_LINE);
	progress_hide();
	psignal((int)outcome->signal, name);
}

static void say_how_it_went(struct session *session, const struct trial *trial)
{
	const struct outcome *outcome = &trial->child.outcome;
	uint64_t lagged = thread_table_counts(sink_threads(trial->recorder.sink)).lagged;
	SCOPED(pool) pool = { 0 };
	const char *cost = outcome_split_cost(outcome, &pool);
	if (outcome->records_lost)
		say("%" PRIu64 " records of threads were lost; totals are right, and what they "
		    "held goes to the row 'other'. "
		    "More locked memory (ulimit -l) makes the rings larger",
		    outcome->records_lost);
	if (session->settings->quiet)
		return;
	if (cost && is_news(session, "cost"))
		say("%s", cost);
	if (lagged && is_news(session, "lagged"))
		say("%" PRIu64 " %s still alive at the end, so counts by thread are lagged", lagged,
		    lagged == 1 ? "thread was" : "threads were");
}

static struct run identify_trial(const struct session *session, size_t command, uint32_t number)
{
	const struct settings *settings = session->settings;
	const struct target *target = &settings->request.target;
	return (struct run){
		.id = session->id,
		.trial = number,
		.has_trials = settings->repeats,
		.has_sides = settings->commands.count > 1,
		.command = session->names.at[command].name,
		.command_line = settings->command_line,
		.build_id = session->names.at[command].build_id,
		.parameters = command_at(session, command)->parameters,
		.is_timed_by_command = settings->commands.count &&
				       (target->counts_cpus || target_attaches(target)),
	};
}

/* A FIFO may have no reader yet. After a signal, the spool is left unstarted. */
static struct error *start_spool(struct session *session)
{
	while (!session->process.stop_signal) {
		OWNED(error) error =
			spool_start(&session->spool, &session->settings->output, session->id);
		if (!error || error->code != EAGAIN)
			return TAKE(error);
		clock_sleep(5 * NS_PER_MS);
		child_take_signals(&session->straggler, &session->process);
	}
	session->is_stopping = true;
	return NULL;
}

static struct error *record_trial(struct session *session, size_t command, int input_fd,
				  uint32_t number)
{
	const struct settings *settings = session->settings;
	const char *const *argv = command_at(session, command)->argv.at;
	SCOPED(trial) trial = { .settings = settings,
				.process = &session->process,
				.control = &session->control,
				.transient = &session->transient,
				.said = &session->said };
	tell_commands(session, true);
	if (argv)
		TRY(child_fork(&trial.child, &session->process, argv, input_fd));
	if (session->transient.cgroup)
		TRY(cgroup_move(session->transient.cgroup, trial.child.pid));
	struct run run = identify_trial(session, command, number);
	TRY(trial_open(&trial, session->plan, &run, argv));
	if (!session->spool.writer)
		TRY(start_spool(session));
	if (!session->spool.writer)
		return NULL;
	trial_run(&trial, &session->spool);

	session->trials++;
	session->ticks += trial.recorder.ticks;
	session->missed += trial.recorder.missed;
	session->elapsed_ns += trial.recorder.last_tick_ns;
	session->time_of_command.at[command] += trial.recorder.last_tick_ns;
	session->straggler = trial.child;
	session->ignores_status = trial.ending == ENDING_LIMIT;
	session->is_stopping = session->process.stop_signal || trial.ending == ENDING_WRITE_ERROR ||
			       trial.child.pid;
	if (!session->status && !session->ignores_status)
		session->status = (int)trial.child.outcome.status;
	if (settings->has_report) {
		say_if_killed(session, &trial, argv ? argv[0] : "");
		return NULL;
	}
	say_how_it_went(session, &trial);
	say_if_failed(session, command, &trial.child.outcome, number);
	return NULL;
}

static struct error *warm_up(struct session *session, size_t command, int input_fd)
{
	struct outcome outcome = { 0 };
	TRY(run_unrecorded(session, command_at(session, command)->argv.at, input_fd, &outcome));
	say_if_failed(session, command, &outcome, 0);
	return NULL;
}

static struct error *run_once(struct session *session, size_t command, uint64_t round)
{
	const struct settings *settings = session->settings;
	if (settings->syncs_first)
		sync();
	TRY(run_hook(session, "--pre", command_at(session, command)->pre));
	if (session->is_stopping)
		return NULL;
	AUTO_CLOSE int input_fd = -1;
	TRY(prepare_input(session, command_at(session, command), &input_fd));
	if (round < settings->warmups)
		TRY(warm_up(session, command, input_fd));
	else
		TRY(record_trial(session, command, input_fd,
				 (uint32_t)(round - settings->warmups + 1)));
	return session->straggler.pid
		       ? NULL
		       : run_hook(session, "--post", command_at(session, command)->post);
}

/* The mean time of its trials so far, and its name. */
static void show_progress(const struct session *session, uint64_t run, uint64_t runs)
{
	const size_t commands = session->names.count, command = run % commands;
	const uint64_t round = run / commands, warmups = session->settings->warmups;
	SCOPED(pool) pool = { 0 };
	const char *estimate = round < warmups ? "warming up" : "first trial";
	if (round > warmups)
		estimate = unit_spell(&pool,
				      (double)session->time_of_command.at[command] /
					      (double)(round - warmups),
				      "ns");
	progress_show(pool_printf(&pool, "%s: %s", estimate, session->names.at[command].name), run,
		      runs);
}

/* The commands take turns, so that drift in the machine hits them alike. */
static struct error *run_all(struct session *session)
{
	const struct settings *settings = session->settings;
	uint64_t rounds = settings->warmups + (settings->trials ?: LIMIT_TRIALS),
		 commands = session->names.count;
	vec_resize(&session->time_of_command, commands);
	if (!settings->quiet && settings->repeats && settings->trials && !settings->is_watched)
		progress_enable(0);
	for (uint64_t run = 0; run < rounds * commands && !session->is_stopping; run++) {
		show_progress(session, run, rounds * commands);
		TRY(run_once(session, run % commands, run / commands));
	}
	return NULL;
}

/* A stalled disk or pipe gets all the time it wants, unless we have been told to stop. */
static struct error *complete_file(struct session *session, uint64_t *bytes)
{
	uint64_t progress, last_progress = 0, give_up_ns = clock_now() + 5 * NS_PER_S;
	const char *name = session->settings->output.path ?: "the report";
	spool_close(&session->spool);
	while (!spool_wait(&session->spool, &progress)) {
		child_take_signals(&session->straggler, &session->process);
		if (progress != last_progress || !session->process.stop_signal)
			give_up_ns = clock_now() + 5 * NS_PER_S;
		last_progress = progress;
		if (clock_now() > give_up_ns) {
			say("%s takes no more data, so the recording is incomplete", name);
			_exit(STATUS_FAILED);
		}
	}
	struct error *error = error_wrap(spool_finish(&session->spool, bytes), "%s", name);
	return error_hint(error, "what was written before can still be read");
}

static void say_what_was_written(const struct session *session, uint64_t bytes)
{
	const struct settings *settings = session->settings;
	const char *path = settings->output.path;
	SCOPED(pool) pool = { 0 };
	const char *quoted = pool_keep(&pool, text_shell_join(&path, 1));
	say("wrote %.1f KB to %s (%.3f s, %" PRIu64 " tick%s%s%s); see it with: rep %s%s%s",
	    (double)bytes / 1000, strcmp(path, "-") ? path : "stdout",
	    clock_seconds(session->elapsed_ns), session->ticks, session->ticks == 1 ? "" : "s",
	    session->missed ? pool_printf(&pool, ", %" PRIu64 " missed", session->missed) : "",
	    settings->repeats ? pool_printf(&pool, ", %" PRIu64 " trials", session->trials) : "",
	    session->names.count > 1 ? "--compare " : "", quoted,
	    output_rotates(&settings->output) ? "*" : "");
}

struct session *session_record(const struct settings *settings, struct plan *plan)
{
	struct session *session = xcalloc(1, sizeof(*session));
	*session = (struct session){ .settings = settings, .plan = plan };
	uint64_t bytes = 0;
	OWNED(error) error = get_ready(session) ?: run_all(session);
	progress_hide();
	if (session->spool.writer)
		error = error_first(error, complete_file(session, &bytes));
	session->has_failed = error;
	/* A report that has stopped reading has said why. */
	if (error && !(settings->is_watched && error->code == EPIPE))
		say("%s", error->message);
	else if (session->trials && !settings->quiet && !settings->has_report)
		say_what_was_written(session, bytes);
	control_clear(&session->control);
	kernel_caps_clear(&session->caps);
	return session;
}

bool session_has_trials(const struct session *session)
{
	return session->trials;
}

int session_stop_signal(const struct session *session)
{
	return session->process.stop_signal;
}

static int exit_status(const struct session *session)
{
	if (session->has_failed)
		return session->trials || !session->status ? STATUS_FAILED : session->status;
	return session->trials ? session->status : 128 + session->process.stop_signal;
}

int session_finish(struct session *session)
{
	if (session->straggler.pid) {
		child_wait(&session->straggler, &session->process, TIME_NEVER);
		if (!session->ignores_status)
			session->status = (int)session->straggler.outcome.status;
	}
	transient_clear(&session->transient);
	intern_clear(&session->said);
	vec_free(&session->names);
	vec_free(&session->time_of_command);
	const int status = exit_status(session);
	free(session);
	return status;
}
