#include "report/engine/measure.h"

#include <fnmatch.h>

#include "common/generic.h"

bool pattern_matches(const char *pattern, const char *name)
{
	return strcasecmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

bool measure_matches(const struct measure *measure, const char *pattern)
{
	/* After a fallback the table shows "cycles:u", so that is what people will type. */
	AUTO_FREE char *with_levels = xasprintf("%s:%s", measure->name, measure->levels);
	uint32_t type;
	uint64_t config;
	return (generic_event_find(pattern, &type, &config) &&
		event_is(&measure->event, type, config) &&
		generic_event_find(measure->name, &type, &config)) ||
	       pattern_matches(pattern, measure->name) ||
	       pattern_matches(pattern, measure->event.name) ||
	       ((measure->event.flags & EVENT_FELL_BACK) && pattern_matches(pattern, with_levels));
}
