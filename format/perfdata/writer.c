#include "format/perfdata/writer.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "format/perfdata/layout.h"

void perfdata_put_attr(struct buffer *out, const struct event *event)
{
	union attr attr = event->attr;
	attr.perf.size = PERFDATA_ATTR_SIZE;
	/* perf refuses a file whose events differ in these. */
	attr.perf.sample_type = PERF_SAMPLE_IDENTIFIER;
	attr.perf.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.perf.sample_id_all = 0;
	buffer_put(out, &attr, PERFDATA_ATTR_SIZE);
}

size_t perfdata_put_ids(struct buffer *out, const struct perfdata_writer *writer, uint32_t event)
{
	size_t count = 0;
	vec_each (counter, &writer->counters) {
		if (counter->event == event)
			buffer_fixed(out, counter->id, 8);
		count += counter->event == event;
	}
	return count;
}

static void put_record(struct perfdata_writer *writer, enum perfdata_record type,
		       struct buffer *body)
{
	vec_resize(body, (body->count + 7) / 8 * 8);
	buffer_fixed(&writer->out,
		     perfdata_header_word(type, PERFDATA_RECORD_HEADER_SIZE + body->count), 8);
	buffer_put(&writer->out, body->at, body->count);
	body->count = 0;
}

/* perf's counters form a grid, so one that has no CPU goes on the first if any other has one. */
static void list_counters(struct perfdata_writer *writer)
{
	const struct recording *recording = writer->recording;
	SCOPED(intern) keys = { 0 };
	int32_t first_cpu = INT32_MAX;
	vec_each (series, &recording->series)
		first_cpu = series->cpu == CPU_ANY ? first_cpu : MIN(first_cpu, series->cpu);
	vec_each (series, &recording->series) {
		struct perfdata_series *own = vec_push(&writer->series, { 0 });
		vec_resize(&own->standing, series_width(series));
		vec_resize(&own->baseline, series_width(series));
		for (uint32_t member = 0; member < series->member_count; member++) {
			struct perfdata_counter counter = {
				.event = series->members[member],
				.thread = series->thread == NONE ? 0 : series->thread,
				.cpu = series->cpu == CPU_ANY && first_cpu != INT32_MAX
					       ? first_cpu
					       : series->cpu,
				.id = writer->counters.count + 1
			};
			uint32_t index = intern_add(&keys, &counter, 3 * sizeof(uint32_t));
			vec_push(&own->counters, index);
			if (index == writer->counters.count)
				vec_push(&writer->counters, counter);
		}
	}
}

/* The CPUs of one event, or with NONE of all. */
static void put_cpu_map(struct buffer *body, const struct perfdata_writer *writer, uint32_t event)
{
	SCOPED(intern) seen = { 0 };
	u32_vec cpus = { 0 };
	vec_each (counter, &writer->counters)
		if ((event == NONE || counter->event == event) &&
		    intern_add(&seen, &counter->cpu, sizeof(counter->cpu)) == cpus.count)
			vec_push(&cpus, (uint32_t)counter->cpu);
	vec_sort(&cpus, compare_u32);
	buffer_fixed(body, 0, 2); /* A plain list. */
	buffer_fixed(body, cpus.count, 2);
	vec_each (cpu, &cpus)
		buffer_fixed(body, *cpu, 2);
	vec_free(&cpus);
}

static void put_updates(struct perfdata_writer *writer, const struct perfdata_counter *first)
{
	enum { LONGEST_UNIT = 255 };
	const struct event *event = &writer->recording->events.at[first->event];
	SCOPED(buffer) body = { 0 };
	for (enum perfdata_update kind = UPDATE_UNIT; kind <= UPDATE_CPUS; kind++) {
		body.count = 0;
		buffer_fixed(&body, kind, 8);
		buffer_fixed(&body, first->id, 8);
		if (kind == UPDATE_UNIT && *event->unit)
			buffer_printf(&body, "%.*s", LONGEST_UNIT, event->unit);
		else if (kind == UPDATE_SCALE && event->scale != 1)
			buffer_put(&body, &event->scale, sizeof(event->scale));
		else if (kind == UPDATE_CPUS && (event->flags & (EVENT_UNCORE | EVENT_CORE_TYPE)))
			put_cpu_map(&body, writer, first->event);
		else
			continue;
		buffer_byte(&body, '\0');
		put_record(writer, PERFDATA_EVENT_UPDATE, &body);
	}
}

static bool roots_are_threads(const struct recording *recording)
{
	vec_each (event, &recording->events)
		if (event->flags & EVENT_NO_THREAD_READS)
			return false;
	return recording->run.keeps_threads && !recording->run.follows_children;
}

static void put_maps(struct perfdata_writer *writer)
{
	const struct recording *recording = writer->recording;
	SCOPED(buffer) body = { 0 };
	size_t roots = 0;
	vec_each (series, &recording->series)
		roots = series->thread == NONE ? roots : MAX(roots, series->thread + 1);
	buffer_fixed(&body, MAX(roots, 1), 8);
	/* A name would pass a whole tree off as one thread. */
	bool is_one_thread = roots && roots_are_threads(recording);
	for (size_t i = 0; i < MAX(roots, 1); i++) {
		buffer_fixed(&body, roots ? recording->threads.at[i].tid : UINT64_MAX, 8);
		size_t end = body.count + PERFDATA_COMM_SIZE;
		buffer_printf(&body, "%.*s", PERFDATA_COMM_SIZE - 1,
			      is_one_thread ? recording->threads.at[i].comm : "");
		vec_resize(&body, end);
	}
	put_record(writer, PERFDATA_THREAD_MAP, &body);
	put_cpu_map(&body, writer, NONE);
	put_record(writer, PERFDATA_CPU_MAP, &body);

	enum { AGGREGATE_GLOBALLY = 1 };
	const uint64_t config[] = { 3,
				    CONFIG_AGGREGATION,
				    AGGREGATE_GLOBALLY,
				    CONFIG_SCALE,
				    1,
				    CONFIG_INTERVAL,
				    writer->has_intervals
					    ? MAX(recording->run.interval_ns / NS_PER_MS, 1)
					    : 0 };
	buffer_put(&body, config, sizeof(config));
	put_record(writer, PERFDATA_STAT_CONFIG, &body);
}

void perfdata_writer_start(struct perfdata_writer *writer, int fd,
			   const struct recording *recording, bool has_intervals)
{
	*writer = (struct perfdata_writer){ .fd = fd,
					    .recording = recording,
					    .has_intervals = has_intervals };
	list_counters(writer);
	vec_resize(&writer->out, PERFDATA_FILE_HEADER_SIZE);
	SCOPED(buffer) attrs = { 0 };
	vec_each (event, &recording->events) {
		perfdata_put_attr(&attrs, event);
		buffer_fixed(&attrs, writer->out.count, 8);
		buffer_fixed(&attrs,
			     8 * perfdata_put_ids(&writer->out, writer,
						  vec_index(&recording->events, event)),
			     8);
	}
	writer->attrs_offset = writer->out.count;
	buffer_put(&writer->out, attrs.at, attrs.count);
	writer->data_offset = writer->out.count;
	AUTO_FREE bool *is_described = xcalloc(recording->events.count, sizeof(*is_described));
	vec_each (counter, &writer->counters) {
		if (!is_described[counter->event])
			put_updates(writer, counter);
		is_described[counter->event] = true;
	}
	put_maps(writer);
}

static uint64_t standing(const struct perfdata_series *series, uint32_t column)
{
	return series->standing.at[column] - series->baseline.at[column];
}

/* perf would scale a task's cell by its time on all CPUs, so it is given the cell's clock. */
static uint64_t ena_of(const struct perfdata_writer *writer, uint32_t index)
{
	uint32_t clock = writer->recording->series.at[index].clock;
	const struct perfdata_series *own = &writer->series.at[index];
	if (clock == NONE)
		return standing(own, COLUMN_ENA);
	uint64_t run = standing(own, COLUMN_RUN),
		 time = standing(&writer->series.at[clock], COLUMN_RUN);
	return MAX(own->ena, MAX(time, run));
}

static void put_round(struct perfdata_writer *writer, uint64_t time_ns)
{
	vec_each (counter, &writer->counters)
		counter->val = counter->ena = counter->run = 0;
	vec_each (series, &writer->series) {
		series->ena = ena_of(writer, vec_index(&writer->series, series));
		for (uint32_t member = 0; series->has_reads && member < series->counters.count;
		     member++) {
			struct perfdata_counter *counter =
				&writer->counters.at[series->counters.at[member]];
			counter->val += standing(series, COLUMN_VAL + member);
			counter->ena += series->ena;
			counter->run += standing(series, COLUMN_RUN);
			counter->has_reads = true;
		}
	}
	SCOPED(buffer) body = { 0 };
	vec_each (counter, &writer->counters) {
		const uint64_t read[] = { counter->id,
					  (uint32_t)counter->cpu | (uint64_t)counter->thread << 32,
					  counter->val, counter->ena, counter->run };
		if (!counter->has_reads)
			continue;
		buffer_put(&body, read, sizeof(read));
		put_record(writer, PERFDATA_STAT, &body);
	}
	buffer_fixed(&body, writer->has_intervals ? ROUND_INTERVAL : ROUND_FINAL, 8);
	buffer_fixed(&body, time_ns, 8);
	put_record(writer, PERFDATA_STAT_ROUND, &body);
}

static struct error *flush(struct perfdata_writer *writer)
{
	TRY(fd_write_all(writer->fd, writer->out.at, writer->out.count));
	writer->flushed += writer->out.count;
	writer->out.count = 0;
	return NULL;
}

struct error *perfdata_writer_ticks(struct perfdata_writer *writer, const struct ticks *ticks)
{
	AUTO_FREE uint32_t *taken = xcalloc(ticks->tracks.count, sizeof(*taken));
	const uint64_t start_ns = writer->recording->start_ns;
	for (uint32_t tick = 0; tick < ticks->count; tick++) {
		/* perf's counters start from 0, so a later piece of a set is moved down. */
		bool is_baseline = start_ns && ticks->column[TICK_TIME][tick] <= start_ns;
		vec_each (track, &ticks->tracks) {
			uint32_t *read = &taken[vec_index(&ticks->tracks, track)];
			struct perfdata_series *series = track->series < writer->series.count
								 ? &writer->series.at[track->series]
								 : NULL;
			if (!series || series->standing.count != track->width ||
			    *read == track->count || track_tick(track, *read) != tick)
				continue;
			for (uint32_t column = 0; column < track->width; column++) {
				series->standing.at[column] = track->columns[column][*read];
				if (is_baseline)
					series->baseline.at[column] = series->standing.at[column];
			}
			series->has_reads = true;
			++*read;
		}
		if (!is_baseline)
			put_round(writer, ticks->column[TICK_TIME][tick] - start_ns);
		if (writer->out.count >= 1 << 16)
			TRY(flush(writer));
	}
	return NULL;
}

struct error *perfdata_writer_finish(struct perfdata_writer *writer)
{
	enum { BITS_USED = 32 };
	uint64_t data_end = writer->flushed + writer->out.count, features = 0;
	struct buffer sections[BITS_USED] = { 0 };
	for (int bit = 0; bit < BITS_USED; bit++) {
		perfdata_put_feature(&sections[bit], writer, bit);
		features |= (uint64_t)(sections[bit].count || bit == FEATURE_STAT) << bit;
	}
	uint64_t offset =
		data_end + PERFDATA_SECTION_SIZE * (uint64_t)__builtin_popcountll(features);
	for (int bit = 0; bit < BITS_USED; bit++) {
		if (features >> bit & 1)
			buffer_put(&writer->out, (uint64_t[]){ offset, sections[bit].count },
				   PERFDATA_SECTION_SIZE);
		offset += sections[bit].count;
	}
	for (int bit = 0; bit < BITS_USED; bit++) {
		buffer_put(&writer->out, sections[bit].at, sections[bit].count);
		buffer_clear(&sections[bit]);
	}
	TRY(flush(writer));

	const uint64_t header[] = { PERFDATA_FILE_HEADER_SIZE,
				    PERFDATA_ATTR_SIZE + PERFDATA_SECTION_SIZE,
				    writer->attrs_offset,
				    writer->data_offset - writer->attrs_offset,
				    writer->data_offset,
				    data_end - writer->data_offset,
				    0,
				    0,
				    features };
	buffer_text(&writer->out, PERFDATA_MAGIC);
	buffer_put(&writer->out, header, sizeof(header));
	return lseek(writer->fd, 0, SEEK_SET) == 0 ? flush(writer) : error_os("cannot seek");
}

void perfdata_writer_clear(struct perfdata_writer *writer)
{
	vec_each (series, &writer->series) {
		vec_free(&series->counters);
		vec_free(&series->standing);
		vec_free(&series->baseline);
	}
	vec_free(&writer->series);
	vec_free(&writer->counters);
	buffer_clear(&writer->out);
}
