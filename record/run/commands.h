/* Finds the program of each command, and what its trials will be called. */
#pragma once

#include "record/run/settings.h"

/* One for each command, or one for the target if there are none. */
typedef VEC(struct command_name { const char *name, *build_id; }) command_name_vec;

/*
 * A mistyped command is found here, before it can cost the user the older file. The error then has
 * the code that its exec would have failed with.
 */
MUST_CHECK struct error *commands_name(const struct settings *settings, struct pool *pool,
				       command_name_vec *names);
/* Such as "process id 12,34", "CPU(s) 0-3" or "system wide". */
const char *target_describe(const struct target *target, struct pool *pool);
