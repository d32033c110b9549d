/* Times and sizes in the unit that suits them: 51.23 ms, not 51,230,118 ns. */
#pragma once

#include "common/memory.h"

struct readable_unit {
	const char *name; /* NULL if there is none but the value's own. */
	double factor;	  /* From the value's own. */
	int decimals;	  /* For four digits. */
};

/* It knows ns, msec and KiB. */
struct readable_unit unit_for(double value, const char *own_unit);
/* @value with that unit, or else with its own. */
const char *unit_spell(struct pool *pool, double value, const char *own_unit);
