/*
 * Finds the roots' own counts when some of their descendants outlive the recording.
 *
 * read() cannot tell a root from its live descendants. A page that has just been mapped can. In
 * Linux 6.12 perf_mmap() calls perf_event_update_userpage(), which stores the event's own count
 * plus its child_count; and only the dead are in that, as sync_child_event() adds each at its exit.
 * We have the totals of the dead, so the root's own count follows.
 */
#pragma once

#include "record/collect/inherit/root.h"

/* Call after thread_table_finish(), and only if no record was lost. It gives up the exit rings. */
void settle_roots(const root_vec *roots, struct thread_table *threads, uint64_t end_ns);
