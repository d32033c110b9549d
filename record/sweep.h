/* -L NAME=A,B,C: a side for each value, which takes the place of {NAME}. */
#pragma once

#include "record/run/settings.h"

typedef VEC(struct sweep {
	const char *name;
	string_vec values;
}) sweep_vec;

/* Takes the value of one -L. */
MUST_CHECK struct error *sweeps_add(sweep_vec *sweeps, struct pool *pool, const char *text);
/* Replaces each command with a copy for every combination of values. */
MUST_CHECK struct error *sweeps_expand(const sweep_vec *sweeps, struct pool *pool,
				       command_vec *commands);
void sweeps_clear(sweep_vec *sweeps);
