/*
 * Attaches to running threads. A thread that is born while we do so may have all of its parent's
 * counters, some or none. With some, its parent is opened again; with none, it becomes a root.
 */
#pragma once

#include "record/collect/inherit/root.h"

/* Opens every thread of the target, while they come and go. Close @roots even after a failure. */
MUST_CHECK struct error *attach_roots(root_vec *roots, const struct plan *plan, struct sink *sink);
