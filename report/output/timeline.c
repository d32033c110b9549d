#include "report/output/timeline.h"

#include <inttypes.h>

#include "common/clock.h"
#include "report/output/out.h"

void timeline_put_date(struct timeline *timeline, struct buffer *text, const struct query *query,
		       const struct rowset *rowset)
{
	if (!query_view(query)->has_wall_clock || rowset->is_total)
		return;
	const struct tm local = clock_local_time(rowset->wall_ns);
	struct timeline now = { 0 };
	strftime(now.date, sizeof(now.date), "%Y-%m-%d %z", &local);
	if (strcmp(now.date, timeline->date) != 0)
		buffer_printf(text, "# %s\n", now.date);
	*timeline = now;
}

void timeline_put_time(struct buffer *text, const struct query *query, const struct rowset *rowset)
{
	if (!query_view(query)->has_wall_clock) {
		put_seconds(text, rowset->end_ns);
		return;
	}
	const uint64_t wall_ns = rowset->wall_ns;
	const struct tm local = clock_local_time(wall_ns);
	buffer_printf(text, "%02d:%02d:%02d.%06u", local.tm_hour, local.tm_min, local.tm_sec,
		      (unsigned)(wall_ns % NS_PER_S / NS_PER_US));
}

void timeline_put_moment(struct buffer *text, const struct query *query,
			 const struct rowset *rowset, uint64_t time_ns)
{
	if (!query_view(query)->has_wall_clock || !rowset->wall_ns) {
		buffer_printf(text, "%" PRIu64 ".%03u", (uint64_t)(time_ns / NS_PER_S),
			      (unsigned)(time_ns % NS_PER_S / NS_PER_MS));
		return;
	}
	const uint64_t wall_ns = rowset->wall_ns - rowset->end_ns + time_ns;
	const struct tm local = clock_local_time(wall_ns), end = clock_local_time(rowset->wall_ns);
	if (local.tm_year == end.tm_year && local.tm_yday == end.tm_yday)
		buffer_printf(text, "%02d:%02d:%02d.%03u", local.tm_hour, local.tm_min,
			      local.tm_sec, (unsigned)(wall_ns % NS_PER_S / NS_PER_MS));
	else
		buffer_printf(text, "%04d-%02d-%02d", local.tm_year + 1900, local.tm_mon + 1,
			      local.tm_mday);
}
