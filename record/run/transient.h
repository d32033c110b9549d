/* What we add to the system for the length of a session: probes, and a cgroup of our own. */
#pragma once

#include "record/plan/plan.h"
#include "record/run/janitor.h"

struct transient {
	const char *tracefs, *probe_group;
	size_t probes;
	const char *cgroup; /* Its folder, or NULL. */
	struct janitor janitor;
};

/* Creates them, and points the plan's events at them. Clear *transient even after a failure. */
MUST_CHECK struct error *transient_create(struct transient *transient, struct plan *plan,
					  uint64_t id);
/* Call once the counters that use them are closed. */
void transient_clear(struct transient *transient);
