#include "common/units.h"

#include <math.h>

struct readable_unit unit_for(double value, const char *own_unit)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const sizes[] = { "KiB", "MiB", "GiB", "TiB", NULL };
	const bool is_msec = strcmp(own_unit, "msec") == 0, is_size = strcmp(own_unit, "KiB") == 0;
	if (!is_msec && !is_size && strcmp(own_unit, "ns") != 0)
		return (struct readable_unit){ .factor = 1 };
	const char *const *name = is_size ? sizes : times;
	const double step = is_size ? 1024 : 1000;
	double factor = is_msec ? 1e6 : 1;
	for (; name[1] && fabs(value) * factor >= step; name++)
		factor /= step;
	const double size = fabs(value) * factor;
	return (struct readable_unit){ *name, factor,
				       size == 0 ? 0 : (size < 10) + (size < 100) + (size < 1000) };
}

const char *unit_spell(struct pool *pool, double value, const char *own_unit)
{
	const struct readable_unit unit = unit_for(value, own_unit);
	if (!unit.name)
		return pool_printf(pool, "%.6g%s%s", value, *own_unit ? " " : "", own_unit);
	return pool_printf(pool, "%.*f %s", unit.decimals, value * unit.factor, unit.name);
}
