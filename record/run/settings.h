/* Everything that a recording session is asked to do. */
#pragma once

#include "record/plan/request.h"
#include "record/run/output.h"

struct settings {
	struct request request;
	string_vec tables;
	struct output_settings output;
	uint64_t flush_ns;

	VEC(string_vec) commands; /* Each ends with a NULL. */
	const char *command_line;
	uint64_t trials, warmups; /* 0 trials is until a signal. */
	bool repeats, syncs_first;
	const char *pre, *post;

	uint64_t delay_ns;		 /* TIME_NEVER starts with counting off. */
	uint64_t timeout_ns, tick_limit; /* 0 is none. */
	const char *control;
	bool quiet, verbose;
};
