/* The machine's tracepoints. */
#pragma once

#include "record/host/host.h"

typedef VEC(struct tracepoint {
	const char *name; /* SYSTEM:EVENT */
	uint64_t id;
}) tracepoint_vec;

/* Sets host->tracefs, the first time. If none is mounted, root gets a mount that only we see. */
MUST_CHECK struct error *host_need_tracefs(struct host *host);
/* After that, these append those that match two globs, or the names of all. */
void tracefs_find(struct host *host, const char *system_glob, const char *event_glob,
		  tracepoint_vec *found);
void tracefs_list(const struct host *host, struct pool *pool, string_vec *names);
