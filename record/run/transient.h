/* What we add to the system for the length of a session: probes, and a cgroup of our own. */
#pragma once

#include <sys/stat.h>

#include "record/collect/sink.h"
#include "record/plan/plan.h"
#include "record/run/janitor.h"

struct transient {
	const char *tracefs, *probe_group;
	size_t probes;
	VEC(struct probed_file {
		const char *path;
		struct stat status; /* When its probe was made. */
	}) files;
	const char *cgroup; /* Its folder, or NULL. */
	struct janitor janitor;
};

/* Creates them, and points the plan's events at them. Clear *transient even after a failure. */
MUST_CHECK struct error *transient_create(struct transient *transient, struct plan *plan,
					  uint64_t id);
/* A probe stays with the file that it was made in. This notes a gap if that has been replaced. */
void transient_check_probes(const struct transient *transient, struct sink *sink);
/* Call once the counters that use them are closed. */
void transient_clear(struct transient *transient);
