/* rep: replays recordings. */
#include <unistd.h>

#include "common/clock.h"
#include "common/progress.h"
#include "report/browse/browse.h"
#include "report/report.h"

static struct error *run(struct report *report)
{
	const struct options *options = report->options;
	if (options->action == ACTION_HELP || options->action == ACTION_VERSION) {
		buffer_text(&report->out.text, options->action == ACTION_HELP
						       ? options_help
						       : "rep (recrep) " RECREP_VERSION "\n");
		return out_flush(&report->out);
	}
	TRY(origins_find(&options->paths, report_reads_twice(options), &report->inputs.origins));
	const bool browses = options->action == ACTION_BROWSE;
	if (!options->request.modes.follow && !browses)
		progress_enable(NS_PER_S);
	TRY(report_run(report));
	return browses ? browse(&report->inputs, &report->request) : NULL;
}

int main(int argc, char **argv)
{
	SCOPED(options) options = { 0 };
	struct report report = { .options = &options, .out = { STDOUT_FILENO, "stdout" } };
	struct error *error = options_parse(argc, argv, &options) ?: run(&report);
	return (int)report_finish(&report, error);
}
