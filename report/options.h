/* rep's command line. */
#pragma once

#include <getopt.h>

#include "report/export/export.h"
#include "report/output/printer.h"
#include "report/window.h"

enum action {
	ACTION_REPORT,
	ACTION_NONE,
	ACTION_SQL,
	ACTION_INFO,
	ACTION_DUMP,
	ACTION_LIST,
	ACTION_CHECK,
	ACTION_BROWSE,
	ACTION_HELP,
	ACTION_VERSION
};

struct options {
	struct pool pool;
	enum action action;
	string_vec paths;
	const char *default_path; /* The caller may set this. */
	struct request request;
	struct window window; /* The request lacks those of its ends that depend on the files. */
	struct style style;
	const char *output, *sql;
	bool appends;
	VEC(struct export {
		export_fn *write;
		const char *path;
	}) exports;
};

/* *options must start zeroed, and be cleared even after a failure. */
MUST_CHECK struct error *options_parse(int argc, char **argv, struct options *options);
void options_clear(struct options *options);
/* These read one flag's value apart from a command line. What they make lives in @pool. */
MUST_CHECK struct error *options_parse_window(struct pool *pool, const char *text,
					      struct window *window, struct view_time *time);
/* @flag is -C, -p, -t, -G or --comm. */
MUST_CHECK struct error *options_parse_filter(struct pool *pool, const char *flag,
					      const char *value, struct view_filter *filter);
/* Every long flag, for getopt_long(). */
const struct option *options_list_flags(struct pool *pool);
extern const char options_help[];
