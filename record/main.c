/* rec: records raw counter reads. */
#include <stdio.h>

#include "record/describe.h"
#include "record/options.h"
#include "record/run/control.h"
#include "record/run/session.h"
#include "record/self_test/self_test.h"
#include "record/self_test/subject.h"

static struct error *act(const struct rec_options *options, int *status)
{
	const struct settings *settings = &options->settings;
	if (options->action == ACTION_HELP || options->action == ACTION_VERSION) {
		fputs(options->action == ACTION_HELP ? rec_options_help
						     : "rec (recrep) " RECREP_VERSION "\n",
		      stdout);
		return NULL;
	}
	if (options->action == ACTION_MARK)
		return control_send_mark(options->argument,
					 options->has_output ? settings->output.path : NULL);
	if (options->action == ACTION_SELF_TEST && settings->commands.count)
		return subject_run(settings->commands.at[0].argv.at);

	SCOPED(host) host = { 0 };
	TRY(host_open(&host, options->sysfs, options->cpuid, &settings->tables));
	if (options->action == ACTION_LIST)
		return describe_choices(&host, options->argument);
	if (options->action == ACTION_SELF_TEST)
		return self_test(&host);

	SCOPED(plan) plan = { 0 };
	TRY(plan_resolve(&plan, &settings->request, &host));
	if (options->action == ACTION_RECORD) {
		*status = session_finish(session_record(settings, &plan));
		return NULL;
	}
	vec_each (warning, &plan.warnings)
		say("%s", *warning);
	describe_plan(&plan);
	return NULL;
}

int main(int argc, char **argv)
{
	SCOPED(rec_options) options = { 0 };
	int status = 0;
	OWNED(error) error = rec_options_parse(argc, argv, &options) ?: act(&options, &status);
	if (!error && (fflush(stdout) != 0 || ferror(stdout)))
		error = error_os("cannot write to stdout");
	if (error)
		say("%s", error->message);
	return error ? STATUS_FAILED : status;
}
