/* rec's command line. */
#pragma once

#include "record/sweep.h"

enum action {
	ACTION_RECORD,
	ACTION_DRY_RUN,
	ACTION_LIST,
	ACTION_MARK,
	ACTION_SELF_TEST,
	ACTION_HELP,
	ACTION_VERSION
};

struct rec_options {
	struct pool pool;
	enum action action;
	const char *argument; /* The pattern of --list, or the name of --mark. */
	const char *sysfs, *cpuid;
	bool all_cpus, has_output, is_single;
	sweep_vec sweeps;
	struct settings settings;
};

/* *options must start zeroed, and be cleared even after a failure. */
MUST_CHECK struct error *rec_options_parse(int argc, char **argv, struct rec_options *options);
void rec_options_clear(struct rec_options *options);
extern const char rec_options_help[];

/* The error for a flag of perf stat that is not rec's, or NULL if @flag is no such flag. */
MUST_CHECK struct error *rec_options_redirect(const char *flag);
