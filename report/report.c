#include "report/report.h"

#include <fcntl.h>

#include "common/progress.h"
#include "report/gate.h"
#include "report/inspect.h"
#include "report/sql/relation.h"
#include "report/sql/sql.h"

static struct error *print_results(struct report *report)
{
	const struct options *options = report->options;
	const enum format format = options->style.format;
	OWNED(query) query = NULL;
	struct request request = report->request;
	request.view.has_margins |= format_is_for_people(format);
	request.view.metrics.are_only_perfs =
		format_has_perfs_columns(format) || options->style.stat.is_on;
	request.view.has_cgroup_tree = format == FORMAT_TABLE && request_lists_by_event(&request);
	request.modes.takes_pages = format == FORMAT_CSV || format == FORMAT_JSON;
	TRY(query_open(&report->inputs, &request, &query));
	OWNED(printer) printer = NULL;
	TRY(printer_open(&report->out, &options->style, query, &printer));
	const struct rowset *rowset = NULL;
	while (!report->out.error) {
		TRY(query_next(query, &rowset));
		if (!rowset)
			break;
		printer_print(printer, rowset);
		report->has_rows = true;
		if (request.modes.follow)
			out_write(&report->out);
		/* It has only the one. */
		if (request.modes.compare)
			break;
	}
	printer_finish(printer);
	return request.criteria.has_gate ? gate_judge(query, rowset, &report->has_regression)
					 : NULL;
}

static struct error *act(struct report *report)
{
	const struct options *options = report->options;
	enum format format = options->style.format;
	switch (options->action) {
	case ACTION_REPORT:
		return print_results(report);
	case ACTION_SQL:
		return sql_print(&report->inputs, &report->request, options->sql, &report->out,
				 format);
	case ACTION_INFO:
		return inspect_info(&report->inputs, &report->out);
	case ACTION_CHECK:
		return inspect_check(&report->inputs, &report->out);
	case ACTION_LIST:
		return inspect_list(&report->inputs, &report->request, &report->out, format);
	case ACTION_DUMP:
		/* A table would have to hold every read in memory to line them up. */
		return relation_print(&reads_relation,
				      &(struct relation_context){ .inputs = &report->inputs,
								  .request = &report->request },
				      &report->out, format == FORMAT_TABLE ? FORMAT_CSV : format);
	default:
		return NULL;
	}
}

static struct error *run_export(struct report *report, const struct export *export)
{
	if (report->request.modes.follow)
		return prometheus_follow(&report->inputs, &report->request, export->path);
	SCOPED(outfile) file = { 0 };
	TRY(outfile_open(&file, export->path, &report->inputs));
	TRY(error_wrap(export->write(&report->inputs, &report->request, &file), "%s",
		       export->path));
	return outfile_commit(&file);
}

struct error *report_check_destinations(const struct options *options, const char *const *others,
					size_t count)
{
	string_vec paths = { 0 };
	vec_each (export, &options->exports)
		vec_push(&paths, export->path);
	for (size_t i = 0; i < count; i++)
		if (others[i])
			vec_push(&paths, others[i]);
	struct error *error = refuse_sharing(&paths);
	vec_free(&paths);
	return error;
}

bool report_reads_twice(const struct options *options)
{
	return !options->request.modes.follow && options->action != ACTION_BROWSE &&
	       (options->exports.count || options->action == ACTION_SQL ||
		view_needs_threads(&options->request.view) || window_needs_files(&options->window));
}

struct error *report_run(struct report *report)
{
	const struct options *options = report->options;
	const char *output =
		options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
	TRY(report_check_destinations(options, &output, 1));
	report->request = options->request;
	TRY(window_resolve(&options->window, &report->inputs.origins, &report->request));
	if (output) {
		TRY(refuse_overwriting(output, &report->inputs));
		report->out.fd = open(
			output, O_WRONLY | O_CREAT | O_CLOEXEC | (options->appends ? O_APPEND : 0),
			0666);
		report->out.replaces = !options->appends;
		if (report->out.fd < 0)
			return error_os("cannot create %s", output);
	}
	report->inputs.diagnostics.prints_at_once = options->request.modes.follow;
	vec_each (export, &options->exports)
		TRY(run_export(report, export));
	struct error *error = act(report);
	report->out.replaces &= !error || report->out.text.count;
	return error_first(error,
			   error_wrap(out_flush(&report->out), "%s", output ?: report->out.name));
}

enum report_status report_finish(struct report *report, struct error *failure)
{
	OWNED(error) error = failure;
	progress_hide();
	diagnostics_print(&report->inputs.diagnostics);
	inputs_clear(&report->inputs);
	out_clear(&report->out);
	if (error) {
		say("%s", error->message);
		return error->kind == ERROR_USAGE ? REPORT_BAD_USAGE : REPORT_FAILED;
	}
	if (report->inputs.is_damaged)
		return REPORT_DAMAGED;
	return report->has_regression ? REPORT_REGRESSION : REPORT_FINE;
}
