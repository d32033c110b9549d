#include "record/collect/inherit/settle.h"

/* False if a page cannot be had. */
static bool read_fresh_pages(const struct group *group, uint64_t *values)
{
	for (uint32_t i = 0; i < group->perf.counted; i++) {
		OWNED(error) error = ring_map(&group->rings[i], group->perf.fds[i], 0, false);
		if (error)
			return false;
		const struct perf_event_mmap_page *page = group->rings[i].page;
		values[COLUMN_VAL + i] = (uint64_t)page->offset;
		if (i == 0) {
			values[COLUMN_ENA] = page->time_enabled;
			values[COLUMN_RUN] = page->time_running;
		}
	}
	return true;
}

/* True if a thread has exited since the last drain. Its count may then be in the pages. */
static bool has_late_exit(const struct group *group)
{
	if (!group_tracking_ring(group))
		return false;
	SCOPED(ring_cursor) cursor = { 0 };
	struct ring_record record;
	ring_open_cursor(group_tracking_ring(group), &cursor);
	while (ring_next(&cursor, &record) == RING_STEP_RECORD)
		if (record.type == RING_EXIT)
			return true;
	return false;
}

void settle_roots(const root_vec *roots, struct thread_table *threads, uint64_t end_ns)
{
	SCOPED(pool) pool = { 0 };
	VEC(struct settlement {
		uint32_t root;
		const struct group *group;
		uint64_t *values; /* NULL if they could not be read. */
	}) all = { 0 };
	vec_each (root, roots)
		if (thread_table_needs_settling(threads, vec_index(roots, root)))
			vec_each (group, &root->groups)
				if (group->rings)
					vec_push(&all, { .root = vec_index(roots, root),
							 .group = group });
	pool_keep(&pool, all.at);

	/* An event has one buffer at a time, and all go first so that the pages find room. */
	vec_each (one, &all)
		for (uint32_t i = 0; i < one->group->perf.counted; i++)
			ring_unmap(&one->group->rings[i]);
	vec_each (one, &all) {
		uint64_t *values =
			pool_calloc(&pool, COLUMN_VAL + one->group->perf.counted, sizeof(*values));
		if (read_fresh_pages(one->group, values))
			one->values = values;
	}
	vec_each (one, &all)
		if (has_late_exit(one->group))
			return;
	vec_each (one, &all) {
		struct thread_read read = { one->group->series, group_width(one->group),
					    one->values };
		if (one->values)
			thread_table_settle(threads, one->root, end_ns, &read);
	}
}
