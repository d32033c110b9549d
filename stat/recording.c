#include "stat/recording.h"

#include "common/clock.h"
#include "record/options.h"
#include "record/run/commands.h"
#include "record/run/session.h"

/* Enough for a command to die of Ctrl-C, and too short to keep anyone waiting for the counts. */
#define GRACE_NS (200 * NS_PER_MS)

struct recording_half {
	const struct command_line *line;
	struct rec_options options;
	struct job job;
	struct host host;
	struct plan plan;
	struct session *session;
};

/* As perf stat's title has it. */
static const char *describe_subject(struct recording_half *half)
{
	const struct settings *settings = &half->options.settings;
	const struct target *target = &settings->request.target;
	struct pool *pool = &half->options.pool;
	const char *described = target_describe(target, pool);
	if (target_attaches(target)) {
		const char *ids = strpbrk(described, "0123456789");
		return pool_printf(pool, "%.*s'%s'", (int)(ids - described), described, ids);
	}
	if (target->cpus.count)
		return pool_printf(pool, "'CPU(s) %s'", half->line->cpu_list);
	if (target->counts_cpus)
		return pool_printf(pool, "'%s'", described);
	struct buffer words = { 0 };
	for (const char **word = settings->commands.at[0].argv.at; *word; word++)
		buffer_printf(&words, "%s%s", words.count ? " " : "'", *word);
	buffer_byte(&words, '\'');
	return pool_keep(pool, buffer_take_string(&words));
}

struct error *recording_parse(const struct command_line *line, struct recording_half **ret)
{
	struct recording_half *half = *ret = xcalloc(1, sizeof(*half));
	struct settings *settings = &half->options.settings;
	half->line = line;
	TRY(rec_options_parse((int)line->for_rec.count, (char **)line->for_rec.at, &half->options));
	if (line->lists_runs && !settings->repeats)
		return error_new(ERROR_USAGE, "--table lists the runs of -r, and needs it");
	/* For perf, -r 1 is no -r. */
	settings->repeats &= settings->trials != 1;
	if (line->task == TASK_RECORD && (settings->repeats || settings->commands.count > 1))
		return error_new(ERROR_USAGE,
				 "perf.data holds one run; --record FILE keeps trials");
	half->job = (struct job){
		.subject = describe_subject(half),
		.interval_ns = settings->request.interval_ns,
		.delay_ns = settings->delay_ns == TIME_NEVER ? 0 : settings->delay_ns,
		.has_sides = settings->commands.count > 1,
		.repeats = settings->repeats,
		.is_endless = !settings->trials,
		.may_stay_off = settings->delay_ns || settings->control,
		.metrics = settings->request.metrics,
	};
	return NULL;
}

const struct job *recording_job(const struct recording_half *half)
{
	return &half->job;
}

/* Each split costs the command something. One that the user has chosen is only added to. */
static void choose_split(struct target *target, struct needs needs)
{
	const bool follows_threads =
		target->collector == CHOOSE_SWITCH || target->collector == CHOOSE_PTRACE;
	if (!target->split_is_chosen)
		target->split = 0;
	target->split |= needs.cpus ? SPLIT_CPU : 0;
	target->split |= needs.threads || follows_threads ? SPLIT_THREAD : 0;
	target->split_is_chosen |= !needs.is_open_ended;
	target->cpus_are_chosen |= needs.cpus && !needs.threads;
}

static void review_events(struct recording_half *half)
{
	struct request *request = &half->options.settings.request;
	vec_each (planned, &half->plan.events) {
		/* Only the switch collector counts these. */
		if (planned->from_scheduler)
			request->target.split |= SPLIT_THREAD;
		/* rec -n counts duration_time, so as to have something to read. */
		if (request->no_events && !request->event_lists.count &&
		    event_tool(&planned->event) == TOOL_EVENT_DURATION)
			planned->event.flags |= EVENT_FOR_METRICS;
		if (planned->is_typed && request->event_lists.count)
			vec_push(&half->job.events, planned->event.name);
	}
}

struct error *recording_plan(struct recording_half *half, struct needs needs)
{
	const struct command_line *line = half->line;
	struct settings *settings = &half->options.settings;
	struct request *request = &settings->request;
	choose_split(&request->target, needs);
	request->regions |= needs.regions && target_is_command_tree(&request->target) &&
			    request->target.collector != CHOOSE_SWITCH;
	if (needs.ticks && !request->interval_ns)
		request->interval_ns = DEFAULT_INTERVAL_NS;
	request->holds_events = settings->control;
	request->has_perfs_defaults = true;
	settings->command_line = line->whole;
	if (!line->record_path)
		settings->output.path = NULL;
	settings->output.flag = "--record";
	settings->grace_ns = GRACE_NS;
	settings->quiet = line->is_quiet || (needs.is_for_program && !line->is_verbose);
	settings->has_report = true;
	settings->is_watched = needs.is_watched;
	if (line->has_dropped_cpus && !settings->quiet)
		say("-p and -t override -a and -C, so only those tasks are counted");
	TRY(host_open(&half->host, NULL, NULL, &settings->tables));
	TRY(plan_resolve(&half->plan, request, &half->host));
	review_events(half);
	return NULL;
}

bool recording_run(struct recording_half *half, const u32_vec *fds)
{
	struct settings *settings = &half->options.settings;
	vec_each (fd, fds)
		vec_push(&settings->output.copies, *fd);
	half->session = session_record(settings, &half->plan);
	half->job.stop_signal = half->job.is_endless ? 0 : session_stop_signal(half->session);
	return session_has_trials(half->session);
}

int recording_finish(struct recording_half *half)
{
	return session_finish(TAKE(half->session));
}

void recording_half_cleanup(struct recording_half **half_pointer)
{
	struct recording_half *half = TAKE(*half_pointer);
	if (!half)
		return;
	plan_clear(&half->plan);
	host_clear(&half->host);
	vec_free(&half->job.events);
	rec_options_clear(&half->options);
	free(half);
}
