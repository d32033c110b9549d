#include "format/definitions.h"

#include <math.h>

#include "common/bounds.h"
#include "format/block.h"

void definitions_put(struct buffer *out, const struct recording *recording)
{
	record_put(out, RECORD_MACHINE, &recording->machine);
	vec_each (cpu, &recording->machine.cpus)
		record_put(out, RECORD_CPU, cpu);
	record_put(out, RECORD_RUN, &recording->run);
	vec_each (event, &recording->events)
		record_put(out, RECORD_EVENT, event);
	vec_each (metric, &recording->metrics)
		record_put(out, RECORD_METRIC, metric);
	/* Roots come first in the list of threads, so their indexes mean the same to a reader. */
	vec_each (thread, &recording->threads)
		if (thread->root == thread->id)
			record_put(out, RECORD_THREAD, thread);
	vec_each (series, &recording->series)
		record_put(out, RECORD_SERIES, series);
}

struct error *error_over_limit(const char *what, size_t limit)
{
	return error_new(ERROR_INPUT, "it claims more than the limit of %zu %s", limit, what);
}

static struct error *invalid(const char *what)
{
	return error_new(ERROR_CORRUPT, "the definition of %s is invalid", what);
}

static struct error *get_anchor(struct cursor body, struct recording *recording)
{
	TRY(record_get(body, RECORD_ANCHOR, &recording->pool, &recording->anchor));
	return block_check_flags(recording->anchor.incompatible_flags);
}

static struct error *get_cpu(struct cursor body, struct recording *recording)
{
	struct cpu cpu;
	TRY(record_get(body, RECORD_CPU, &recording->pool, &cpu));
	if (cpu.number >= LIMIT_CPUS)
		return error_over_limit("CPUs", LIMIT_CPUS);
	if (cpu.number < 0)
		return invalid("a CPU");
	*machine_add_cpu(&recording->machine, cpu.number) = cpu;
	return NULL;
}

static struct error *get_event(struct cursor body, struct recording *recording)
{
	struct event event;
	size_t index = recording->events.count;
	if (index == LIMIT_EVENTS)
		return error_over_limit("events", LIMIT_EVENTS);
	TRY(record_get(body, RECORD_EVENT, &recording->pool, &event));
	if (event.family > index || (event.group != NONE && event.group > index) ||
	    !isfinite(event.scale))
		return invalid("an event");
	vec_push(&recording->events, event);
	return NULL;
}

static struct error *get_metric(struct cursor body, struct recording *recording)
{
	struct metric metric;
	if (recording->metrics.count == LIMIT_METRICS)
		return error_over_limit("metrics", LIMIT_METRICS);
	TRY(record_get(body, RECORD_METRIC, &recording->pool, &metric));
	vec_push(&recording->metrics, metric);
	return NULL;
}

static struct error *get_series(struct cursor body, struct recording *recording, size_t *columns)
{
	struct series series;
	size_t index = recording->series.count;
	if (index == LIMIT_SERIES)
		return error_over_limit("series", LIMIT_SERIES);
	TRY(record_get(body, RECORD_SERIES, &recording->pool, &series));
	if (series.cpu >= LIMIT_CPUS)
		return error_over_limit("CPUs", LIMIT_CPUS);
	if (series.member_count > LIMIT_GROUP_MEMBERS)
		return error_over_limit("events in a group", LIMIT_GROUP_MEMBERS);
	*columns += series_width(&series);
	if (*columns > LIMIT_COLUMNS)
		return error_over_limit("counters", LIMIT_COLUMNS);

	bool valid = series.cpu >= CPU_ANY &&
		     (series.thread == NONE || series.thread < recording->threads.count);
	if (series.clock != NONE && series.clock != index)
		valid &= series.clock < index &&
			 recording->series.at[series.clock].clock == series.clock;
	for (uint32_t i = 0; i < series.member_count; i++)
		valid &= series.members[i] < recording->events.count;
	if (!valid)
		return invalid("a series");
	vec_push(&recording->series, series);
	return NULL;
}

struct error *definitions_get_thread(struct cursor body, struct recording *recording,
				     uint32_t *index)
{
	SCOPED(pool) names = { 0 };
	struct thread thread;
	if (recording->threads.count == LIMIT_THREADS)
		return error_over_limit("threads", LIMIT_THREADS);
	TRY(record_get(body, RECORD_THREAD, &names, &thread));
	*index = recording_put_thread(recording, &thread);
	return NULL;
}

struct error *definitions_get_region(struct cursor body, struct recording *recording,
				     uint32_t *index)
{
	SCOPED(pool) names = { 0 };
	struct region region;
	TRY(record_get(body, RECORD_REGION, &names, &region));
	*index = intern_add(&recording->region_ids, &region.id, sizeof(region.id));
	if (*index == recording->regions.count) {
		region.path = pool_strdup(&recording->pool, region.path);
		vec_push(&recording->regions, region);
	}
	return *index < LIMIT_REGIONS ? NULL : error_over_limit("regions", LIMIT_REGIONS);
}

/* The records that never change, and are read from the first copy alone. */
static struct error *get_fixed(uint64_t type, struct cursor body, struct recording *recording)
{
	uint32_t index;
	switch (type) {
	case RECORD_MACHINE:
		return record_get(body, RECORD_MACHINE, &recording->pool, &recording->machine);
	case RECORD_RUN:
		return record_get(body, RECORD_RUN, &recording->pool, &recording->run);
	case RECORD_EVENT:
		return get_event(body, recording);
	case RECORD_METRIC:
		return get_metric(body, recording);
	case RECORD_THREAD:
		return definitions_get_thread(body, recording, &index);
	default:
		return NULL;
	}
}

struct error *definitions_get(struct cursor in, struct recording *recording, bool first)
{
	size_t series_seen = 0, columns = 0;
	vec_each (series, &recording->series)
		columns += series_width(series);

	uint64_t type;
	for (struct cursor body; record_next(&in, &type, &body);) {
		if (type == RECORD_ANCHOR)
			TRY(get_anchor(body, recording));
		else if (type == RECORD_CPU)
			TRY(get_cpu(body, recording));
		else if (type == RECORD_SERIES && series_seen++ >= recording->series.count)
			TRY(get_series(body, recording, &columns));
		else if (first)
			TRY(get_fixed(type, body, recording));
	}
	return in.failed ? invalid("the recording") : NULL;
}

bool definitions_add_series(struct cursor in, const struct recording *recording)
{
	size_t count = 0;
	uint64_t type;
	for (struct cursor body; record_next(&in, &type, &body);)
		count += type == RECORD_SERIES;
	return count > recording->series.count;
}
