/* recstat's command line: perf stat's flags, sorted into those for rec, for rep, and our own. */
#pragma once

#include "common/error.h"
#include "common/memory.h"

enum task {
	TASK_COUNT,
	TASK_RECORD, /* perf stat record: count, and write perf.data too. */
	TASK_REPORT, /* perf stat report. */
	TASK_HELP,
	TASK_VERSION,
};

struct command_line {
	struct pool pool;
	enum task task;
	const char *whole;	     /* As a shell would quote it. */
	string_vec for_rec, for_rep; /* Each is an argv. */

	const char *output; /* NULL is log_fd. */
	int log_fd;
	bool appends;
	const char *record_path, *perf_data;
	const char *cpu_list;  /* As typed. */
	bool has_dropped_cpus; /* -p or -t has overridden -a or -C. */
	bool has_top;
	bool lists_runs, clears_screen, is_quiet, is_verbose;
};

/* *line must start zeroed, and be cleared even after a failure. */
MUST_CHECK struct error *command_line_parse(int argc, char **argv, struct command_line *line);
void command_line_clear(struct command_line *line);
extern const char command_line_help[];
