/* What we add to the system for the length of a session: probes, and a cgroup of our own. */
#pragma once

#include "record/plan/plan.h"
#include "record/run/process.h"

struct fixtures {
	const char *tracefs, *probe_group;
	size_t probes;
	const char *cgroup; /* Its folder, or NULL. */
	struct janitor janitor;
};

/* Creates them, and points the plan's events at them. *fixtures must be cleared even after a
 * failure. */
MUST_CHECK struct error *fixtures_create(struct fixtures *fixtures, struct plan *plan,
					 struct host *host, bool own_cgroup, uint64_t id);
/* Call once the counters that use them are closed. */
void fixtures_clear(struct fixtures *fixtures);
