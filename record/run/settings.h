/* Everything that a recording session is asked to do. */
#pragma once

#include "record/plan/request.h"
#include "record/run/output.h"

/* One side of a comparison, or the only command. */
struct command {
	string_vec argv;		/* It ends with a NULL. */
	const char *pre, *post, *input; /* Each may be NULL. */
	const char *parameters;		/* As in a struct run. */
	const char *name_suffix;	/* Those of them that its arguments do not show. */
};
typedef VEC(struct command) command_vec;

static inline void commands_clear(command_vec *commands)
{
	vec_each (command, commands)
		vec_free(&command->argv);
	vec_free(commands);
}

struct settings {
	struct request request;
	string_vec tables;
	struct output_settings output;
	uint64_t flush_ns;

	command_vec commands;
	struct command common; /* What they start from, and all there is if there are none. */
	const char *command_line;
	uint64_t trials, warmups; /* 0 trials is until a signal. */
	bool repeats, syncs_first;

	uint64_t delay_ns;		 /* TIME_NEVER starts with counting off. */
	uint64_t timeout_ns, tick_limit; /* 0 is none. */
	/* How long a command gets to exit, once asked to, before the file is ended without it. */
	uint64_t grace_ns;
	const char *control;
	bool quiet, verbose;
	bool has_report; /* One follows at once, so what it will show need not be said. */
	bool is_watched; /* Each tick is printed as it comes; so there are none during a delay. */
};
