/* Does what a set of options asks: the exports, and then the report, query or description. */
#pragma once

#include "report/options.h"

enum report_status {
	REPORT_FINE,
	REPORT_FAILED,
	REPORT_BAD_USAGE,
	REPORT_DAMAGED,
	REPORT_REGRESSION,
};

/* The caller sets the options, the origins and out.fd, which options->output overrides. */
struct report {
	const struct options *options;
	struct inputs inputs;
	struct out out;

	struct request request; /* That of the options, with its window resolved. */
	bool has_rows, has_regression;
};

/* True if the origins must be files, which can be read more than once. */
bool report_reads_twice(const struct options *options);
/* An error if any two of the exports and @others, of which some may be NULL, are one file. */
MUST_CHECK struct error *report_check_destinations(const struct options *options,
						   const char *const *others, size_t count);
MUST_CHECK struct error *report_run(struct report *report);
/* Says what was found besides the rows, and then @failure, if any. Frees both. */
enum report_status report_finish(struct report *report, struct error *failure);
