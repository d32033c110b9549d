#include "stat/reporting.h"

#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "report/output/perf_line.h"
#include "report/report.h"

struct reporting_half {
	const struct command_line *line;
	const struct job *job;
	string_vec words;
	struct options options;
	struct needs needs;
	int fd;
	enum report_status status;
	bool has_judged;
};

const struct option *reporting_flags(struct pool *pool)
{
	return options_list_flags(pool);
}

static bool has_word(const string_vec *words, const char *wanted)
{
	vec_each (word, words)
		if (text_starts_with(*word, wanted))
			return true;
	return false;
}

static bool locale_separates_thousands(void)
{
	locale_t numbers = newlocale(LC_NUMERIC_MASK, "", NULL);
	if (!numbers)
		return false;
	bool separates = *nl_langinfo_l(THOUSEP, numbers);
	freelocale(numbers);
	return separates;
}

static void choose_style(struct reporting_half *half)
{
	const struct command_line *line = half->line;
	struct style *style = &half->options.style;
	const bool is_text = style->format == FORMAT_TABLE;
	style->stat.is_on = is_text ? !line->has_top : format_has_perfs_columns(style->format);
	style->stat.subject = half->job->subject;
	style->stat.delay_ns = half->job->delay_ns;
	style->stat.lists_runs = line->lists_runs;
	style->stat.has_variance = half->job->repeats && !half->job->is_endless;
	style->stat.clears_screen = line->clears_screen;
	if (is_text && !locale_separates_thousands())
		style->plain_numbers = true;
}

static void find_needs(struct reporting_half *half)
{
	const struct options *options = &half->options;
	const struct view *view = &options->request.view;
	const bool prints_rows = options->action == ACTION_REPORT;
	/* An export or a query may ask for anything. */
	const bool is_open_ended = options->exports.count || options->action == ACTION_SQL ||
				   options->action == ACTION_DUMP;
	half->needs = (struct needs){
		.cpus = is_open_ended || (view->keeps & keys_on_side(SIDE_CPU)),
		.threads = is_open_ended || view_needs_threads(view),
		.regions = view->keeps & KEEP(REGION),
		.ticks = is_open_ended || view_has_intervals(view) || view->has_margins,
		.is_open_ended = is_open_ended && !view_needs_threads(view),
		.is_watched = prints_rows && !half->line->is_quiet &&
			      (view_has_intervals(view) ||
			       (half->job->is_endless && !half->job->has_sides)),
		.is_for_program = !format_is_for_people(options->style.format),
	};
}

static struct error *check_question(const struct reporting_half *half)
{
	const struct options *options = &half->options;
	const struct request *request = &options->request;
	if (half->line->task == TASK_REPORT)
		return NULL;
	if (request->modes.compare && !half->job->has_sides)
		return error_new(ERROR_USAGE, "a comparison needs two commands with ::: between "
					      "them, or -L; rep --compare takes two files");
	if (request->criteria.has_gate && !half->job->repeats)
		return error_new(ERROR_USAGE, "--fail-above needs trials; give -r N");
	const struct key_info *key;
	const uint32_t keeps = request->view.keeps | (half->job->has_sides ? KEEP(COMMAND) : 0);
	return format_has_perfs_columns(options->style.format) ? perf_find_key(keeps, &key) : NULL;
}

struct error *reporting_parse(const struct command_line *line, const struct job *job,
			      struct reporting_half **ret)
{
	struct reporting_half *half = *ret = xcalloc(1, sizeof(*half));
	*half = (struct reporting_half){ .line = line, .job = job, .fd = line->log_fd };
	struct options *options = &half->options;
	string_vec *words = &half->words;
	vec_each (word, &line->for_rep)
		vec_push(words, *word);
	if (job->interval_ns)
		vec_push(words, "--ticks");
	const bool has_totals = !has_word(words, "--ticks") && !has_word(words, "--per-trial");
	const bool must_compare = has_word(words, "--fail-above") || has_word(words, "--compare");
	if (must_compare && !has_totals)
		return error_new(ERROR_USAGE, "a comparison is of the means of whole trials, so it "
					      "cannot be had with -I, --ticks or --per-trial");
	if (must_compare || (job->has_sides && has_totals))
		vec_push(words, "--compare");
	vec_push(words, NULL);
	options->default_path = "perf.data";
	TRY(options_parse((int)words->count - 1, (char **)words->at, options));
	/* For rep, an export takes the report's place. */
	if (options->action == ACTION_NONE)
		options->action = ACTION_REPORT;
	choose_style(half);
	find_needs(half);
	options->request.modes.lists_trials = half->needs.is_watched && !job->has_sides &&
					      !(options->request.view.keeps & KEEP(TRIAL));
	options->request.modes.may_stay_off = job->may_stay_off && !options->request.view.keeps;
	if (line->task == TASK_RECORD)
		vec_push(&options->exports, { export_perf_data, line->perf_data });
	return check_question(half);
}

struct needs reporting_needs(const struct reporting_half *half)
{
	return half->needs;
}

bool reporting_needs_file(const struct reporting_half *half)
{
	const bool prints_at_end = !half->needs.is_watched && !half->line->is_quiet;
	return prints_at_end || half->options.exports.count ||
	       half->options.request.criteria.has_gate;
}

static struct error *open_file(struct reporting_half *half)
{
	const struct command_line *line = half->line;
	const struct style *style = &half->options.style;
	TRY(refuse_overwriting(line->output, &(struct inputs){ 0 }));
	half->fd =
		open(line->output,
		     O_WRONLY | O_CREAT | O_CLOEXEC | (line->appends ? O_APPEND : O_TRUNC), 0666);
	if (half->fd < 0)
		return error_os("cannot create %s", line->output);
	const bool is_perfs = half->options.action == ACTION_REPORT &&
			      (style->format == FORMAT_TABLE || style->stat.is_on);
	if (is_perfs && dprintf(half->fd, "# started on %s\n", ctime(&(time_t){ time(NULL) })) < 0)
		return error_os("cannot write to %s", line->output);
	return NULL;
}

struct error *reporting_open(struct reporting_half *half)
{
	const struct command_line *line = half->line;
	const char *const files[] = { line->output, line->record_path };
	TRY(report_check_destinations(&half->options, files, ARRAY_SIZE(files)));
	if (line->is_quiet)
		return NULL;
	if (line->output)
		return open_file(half);
	const int flags = fcntl(half->fd, F_GETFL);
	if (half->fd != STDERR_FILENO && (flags < 0 || (flags & O_ACCMODE) == O_RDONLY))
		return error_new(ERROR_USAGE, "--log-fd %d is not open for writing; add %d>FILE",
				 half->fd, half->fd);
	if (line->appends)
		lseek(half->fd, 0, SEEK_END);
	return NULL;
}

static struct report start_report(const struct reporting_half *half, const struct options *options)
{
	const struct command_line *line = half->line;
	struct report report = { options, .out = { half->fd, line->output ?: "the results" } };
	report.out.discards = line->is_quiet;
	if (line->is_quiet || (half->needs.is_for_program && !line->is_verbose))
		report.inputs.diagnostics.filter = SAY_ONLY_VITAL;
	else if (line->task != TASK_REPORT)
		report.inputs.diagnostics.filter = SAY_UNEXPECTED;
	return report;
}

/* True if any rows were printed. */
static bool run_report(struct reporting_half *half, const struct options *options, int fd)
{
	struct report report = start_report(half, options);
	struct origin *origin = vec_push(&report.inputs.origins, { .name = "the recording" });
	vec_push(&origin->files, { origin->name, fcntl(fd, F_DUPFD_CLOEXEC, 0) });
	enum report_status status = report_finish(&report, report_run(&report));
	half->status = half->status ?: status;
	half->has_judged |= report.has_rows && options->request.criteria.has_gate;
	return report.has_rows;
}

void reporting_watch(struct reporting_half *half, int fd)
{
	/* If the recorder cannot start, it says so. */
	if (recv(fd, &(char){ 0 }, 1, MSG_PEEK) != 1)
		return;
	struct options live = half->options;
	live.exports.count = 0;
	live.request.modes.follow = true;
	run_report(half, &live, fd);
}

/* What -e and -M have rec count is what rep is to judge. */
static void choose_rows(struct reporting_half *half)
{
	struct view *view = &half->options.request.view;
	vec_each (name, &half->job->metrics)
		vec_push(&view->metrics.names, *name);
	vec_each (name, &half->job->events)
		vec_push(&view->filter.event_patterns, *name);
}

static void keep_older(const char *path)
{
	struct stat status;
	AUTO_FREE char *older = xasprintf("%s.old", path);
	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !file_is_being_written(path))
		rename(path, older);
}

void reporting_conclude(struct reporting_half *half, int fd)
{
	struct options *options = &half->options;
	if (options->request.modes.compare)
		choose_rows(half);
	if (half->needs.is_watched)
		options->action = ACTION_NONE;
	if (half->line->task == TASK_RECORD)
		keep_older(half->line->perf_data);
	if (run_report(half, options, fd) || !half->status || half->needs.is_watched)
		return;
	/* The question was bad, but the run may have been long. */
	struct options plain = { .style = options->style };
	plain.request.view.time = (struct view_time){ true, .window_end_ns = TIME_NEVER };
	run_report(half, &plain, fd);
}

int reporting_status(const struct reporting_half *half)
{
	return (int)half->status;
}

bool reporting_has_judged(const struct reporting_half *half)
{
	return half->has_judged;
}

/* perf prints the intervals of a file that has them. */
static struct error *follow_intervals(struct reporting_half *half, const struct origin *origin)
{
	struct options *options = &half->options;
	struct view_time *time = &options->request.view.time;
	OWNED(source) source = NULL;
	bool is_found;
	TRY(source_open(origin, (struct source_options){ 0 }, &source));
	TRY(source_next_recording(source, &is_found));
	if (is_found && source->ops == &perfdata_source_ops && source->recording.run.interval_ns &&
	    !options->request.modes.compare) {
		time->every_tick = true;
		time->has_totals = has_word(&half->line->for_rep, "--summary");
	}
	return NULL;
}

int reporting_replay(struct reporting_half *half)
{
	struct report report = start_report(half, &half->options);
	struct error *error = origins_find(&half->options.paths, true, &report.inputs.origins);
	if (!error)
		error = follow_intervals(half, report.inputs.origins.at);
	return (int)report_finish(&report, error ?: report_run(&report));
}

void reporting_half_cleanup(struct reporting_half **half_pointer)
{
	struct reporting_half *half = TAKE(*half_pointer);
	if (!half)
		return;
	if (half->fd != half->line->log_fd)
		close_fd(&half->fd);
	options_clear(&half->options);
	vec_free(&half->words);
	free(half);
}
