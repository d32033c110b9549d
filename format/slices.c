#include "format/slices.h"

static uint32_t first_event(const struct series *series)
{
	return series->member_count ? series->members[0] : NONE;
}

static bool share_cpu(const struct series *a, const struct series *b)
{
	return a->has_slices && b->has_slices && a->cpu == b->cpu;
}

/* A CPU that comes back gets its series again, and they may follow its old ones directly. */
uint32_t slice_series_count(const struct recording *recording, uint64_t first)
{
	if (first >= recording->series.count || !recording->series.at[first].has_slices)
		return 0;
	const struct series *series = &recording->series.at[first], *oldest = series;
	while (oldest > recording->series.at && share_cpu(oldest - 1, series))
		oldest--;
	if (first_event(series) != first_event(oldest))
		return 0;
	uint32_t count = 1;
	while (first + count < recording->series.count && share_cpu(series + count, series) &&
	       first_event(series + count) != first_event(series))
		count++;
	return count;
}

static const char *keep_text(struct slices *slices, const char *text)
{
	return text && *text ? pool_strdup(&slices->pool, text) : "";
}

void slices_add_thread(struct slices *slices, const struct thread *thread)
{
	struct thread *kept = vec_push(&slices->threads, *thread);
	kept->comm = keep_text(slices, thread->comm);
	kept->first_comm = keep_text(slices, thread->first_comm);
	kept->args = keep_text(slices, thread->args);
	kept->cgroup = keep_text(slices, thread->cgroup);
}

void slices_reset(struct slices *slices)
{
	slices->is_roster = false;
	slices->times.count = slices->threads.count = 0;
	slices->cgroups.count = slices->words.count = slices->packed.count = 0;
	pool_clear(&slices->pool);
}

void slices_clear(struct slices *slices)
{
	vec_free(&slices->times);
	vec_free(&slices->threads);
	vec_free(&slices->cgroups);
	vec_free(&slices->words);
	vec_free(&slices->packed.columns);
	buffer_clear(&slices->packed.payload);
	pool_clear(&slices->pool);
}
