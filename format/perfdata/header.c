#include "format/perfdata/header.h"

#include <inttypes.h>
#include <math.h>

#include "common/bounds.h"
#include "common/clock.h"
#include "common/generic.h"
#include "common/text.h"
#include "format/definitions.h"
#include "format/perfdata/layout.h"

struct error *perfdata_refuse_samples(void)
{
	return error_new(ERROR_INPUT,
			 "this is a perf record file, which holds samples, not counts; "
			 "use perf report, or record with rec or perf stat record");
}

static struct error *malformed(const char *what)
{
	return error_new(ERROR_CORRUPT, "its %s is cut short or malformed", what);
}

static struct error *add_event(struct perfdata_header *header, struct cursor attr)
{
	struct recording *recording = header->recording;
	if (attr.failed || attr.size < PERF_ATTR_SIZE_VER0)
		return malformed("list of events");
	if (recording->events.count == LIMIT_EVENTS)
		return error_over_limit("events", LIMIT_EVENTS);
	struct event *event = vec_push(&recording->events, event_named(""));
	memcpy(&event->attr, attr.data, MIN(attr.size, ATTR_SIZE));
	event->failure = "perf could not open it";
	return NULL;
}

static struct error *add_ids(struct perfdata_header *header, struct cursor ids)
{
	uint32_t event = (uint32_t)header->recording->events.count - 1;
	if (ids.failed)
		return malformed("list of events");
	if (cursor_left(&ids) / 8 + header->event_of_id.count > LIMIT_SERIES)
		return error_over_limit("series", LIMIT_SERIES);
	while (cursor_left(&ids) >= 8) {
		uint64_t id = cursor_fixed(&ids, 8);
		if (intern_add(&header->ids, &id, sizeof(id)) != header->event_of_id.count)
			return malformed("list of event ids");
		vec_push(&header->event_of_id, event);
		header->recording->events.at[event].failure = "";
	}
	return NULL;
}

/* Follows the offset and size that come next in @in. It invalidates @in's bytes. */
static struct cursor follow_section(struct input *input, struct cursor *in)
{
	uint64_t offset = cursor_fixed(in, 8), size = cursor_fixed(in, 8);
	return in->failed ? *in : input_section(input, offset, size);
}

static struct error *read_events(struct perfdata_header *header, struct input *input,
				 uint64_t offset, uint64_t size, uint64_t entry_size)
{
	if (entry_size <= PERFDATA_SECTION_SIZE || size > input->size)
		return malformed("list of events");
	for (uint64_t i = 0; i < size / entry_size; i++) {
		struct cursor entry = input_section(input, offset + i * entry_size, entry_size);
		TRY(add_event(header, cursor_slice(&entry, entry_size - PERFDATA_SECTION_SIZE)));
		TRY(add_ids(header, follow_section(input, &entry)));
	}
	return NULL;
}

static struct error *read_features(struct perfdata_header *header, struct input *input,
				   const uint64_t *bits)
{
	uint64_t offset = header->data_end;
	for (int bit = 0; bit < PERFDATA_FEATURE_BITS; bit++) {
		if (!(bits[bit / 64] >> (bit % 64) & 1))
			continue;
		struct cursor entry = input_section(input, offset, PERFDATA_SECTION_SIZE);
		offset += PERFDATA_SECTION_SIZE;
		struct error *error = perfdata_feature(header, bit, follow_section(input, &entry));
		if (error && error->kind == ERROR_INPUT)
			return error;
		header->is_incomplete |= error != NULL;
		error_free(error);
	}
	return NULL;
}

static struct error *read_file_header(struct perfdata_header *header, struct input *input)
{
	if (!input->is_file)
		TRY(input_spool(input));
	struct cursor in = input_section(input, 0, PERFDATA_FILE_HEADER_SIZE);
	cursor_take(&in, PERFDATA_PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_fixed(&in, 8);
	uint64_t events_offset = cursor_fixed(&in, 8), events_size = cursor_fixed(&in, 8);
	uint64_t data_offset = cursor_fixed(&in, 8), data_size = cursor_fixed(&in, 8);
	cursor_take(&in, PERFDATA_SECTION_SIZE);
	uint64_t features[PERFDATA_FEATURE_BITS / 64];
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		features[i] = cursor_fixed(&in, 8);
	if (in.failed || data_offset > input->size || data_size > INT64_MAX)
		return malformed("header");
	if (data_size && features[0] && !(features[0] >> FEATURE_STAT & 1))
		return perfdata_refuse_samples();

	TRY(read_events(header, input, events_offset, events_size, entry_size));
	header->is_incomplete = data_size == 0;
	if (data_size) {
		header->data_end = data_offset + data_size;
		TRY(read_features(header, input, features));
	}
	input_seek(input, data_offset);
	return NULL;
}

struct error *perfdata_header_read(struct perfdata_header *header, struct input *input)
{
	const uint8_t *start = input_peek(input, PERFDATA_PIPE_HEADER_SIZE);
	if (!start)
		return malformed("header");
	if (memcmp(start, PERFDATA_MAGIC, strlen(PERFDATA_MAGIC)) != 0)
		return error_new(ERROR_INPUT, "a big-endian machine wrote this perf.data, "
					      "and rep reads only little-endian ones");
	struct cursor in = { .data = start, .size = PERFDATA_PIPE_HEADER_SIZE, .pos = 8 };
	header->data_end = UINT64_MAX;
	if (cursor_fixed(&in, 8) != PERFDATA_PIPE_HEADER_SIZE)
		return read_file_header(header, input);
	input_skip(input, PERFDATA_PIPE_HEADER_SIZE);
	return NULL;
}

/* A copy that outlasts the input's buffer. */
static struct cursor keep_rest(struct cursor in, struct pool *pool)
{
	size_t size = cursor_left(&in);
	uint8_t *copy = pool_calloc(pool, size + 1, 1);
	if (size)
		memcpy(copy, cursor_take(&in, size), size);
	return (struct cursor){ .data = copy, .size = size };
}

static struct error *read_update(struct perfdata_header *header, struct cursor in)
{
	struct recording *recording = header->recording;
	uint64_t kind = cursor_fixed(&in, 8), id = cursor_fixed(&in, 8);
	uint32_t index = intern_find(&header->ids, &id, sizeof(id));
	if (index == NONE)
		return NULL;
	struct event *event = &recording->events.at[header->event_of_id.at[index]];
	if (kind == UPDATE_UNIT) {
		event->unit = cursor_text(&in, cursor_left(&in), &recording->pool);
	} else if (kind == UPDATE_NAME) {
		event->name = cursor_text(&in, cursor_left(&in), &recording->pool);
	} else if (kind == UPDATE_SCALE) {
		uint64_t bits = cursor_fixed(&in, 8);
		memcpy(&event->scale, &bits, sizeof(bits));
	} else if (kind == UPDATE_CPUS) {
		vec_resize(&header->own_maps, recording->events.count);
		header->own_maps.at[vec_index(&recording->events, event)] =
			keep_rest(in, &recording->pool);
	}
	return in.failed || !isfinite(event->scale) ? malformed("event description") : NULL;
}

static struct error *read_threads(struct perfdata_header *header, struct cursor in)
{
	struct recording *recording = header->recording;
	uint64_t count = cursor_fixed(&in, 8);
	if (count > cursor_left(&in) / (8 + PERFDATA_COMM_SIZE))
		return malformed("list of threads");
	header->threads.count = 0;
	for (uint64_t i = 0; i < count; i++) {
		uint32_t tid = (uint32_t)cursor_fixed(&in, 8);
		const char *comm = cursor_text(&in, PERFDATA_COMM_SIZE, &recording->pool);
		/* perf stores no pid. */
		struct thread thread = {
			.id = i + 1, .root = i + 1, .tid = tid, .comm = comm, .first_comm = comm
		};
		vec_push(&header->threads,
			 tid == NONE ? NONE : recording_put_thread(recording, &thread));
		/* A lone nameless task is a command, with all its children counted under it. */
		recording->run.keeps_threads |= tid != NONE && (*comm || count > 1);
	}
	return NULL;
}

static void read_config(struct perfdata_header *header, struct cursor in)
{
	for (uint64_t count = cursor_fixed(&in, 8); count > 0 && !in.failed; count--) {
		uint64_t tag = cursor_fixed(&in, 8), value = cursor_fixed(&in, 8);
		if (tag == CONFIG_INTERVAL)
			header->recording->run.interval_ns = value * NS_PER_MS;
	}
}

struct error *perfdata_header_record(struct perfdata_header *header, uint32_t type,
				     struct cursor body)
{
	switch (type) {
	case PERFDATA_ATTR: {
		struct cursor size_field = body;
		cursor_take(&size_field, offsetof(struct perf_event_attr, size));
		TRY(add_event(header, cursor_slice(&body, cursor_fixed(&size_field, 4))));
		return add_ids(header, body);
	}
	case PERFDATA_EVENT_UPDATE:
		return read_update(header, body);
	case PERFDATA_THREAD_MAP:
		return read_threads(header, body);
	case PERFDATA_CPU_MAP:
		header->run_map = keep_rest(body, &header->recording->pool);
		return NULL;
	case PERFDATA_STAT_CONFIG:
		read_config(header, body);
		return NULL;
	case PERFDATA_SAMPLE:
	case PERFDATA_FINISHED_ROUND:
		return perfdata_refuse_samples();
	default:
		return NULL;
	}
}

static const char *find_pmu(const struct perfdata_header *header, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr.perf;
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	uint32_t type = attr->type;
	if (is_generic)
		type = (uint32_t)(attr->config >> 32) ?: PERF_TYPE_RAW;
	vec_each (pmu, &header->pmus)
		if (pmu->type == type)
			return pmu->name;
	/* A pipe has no list of PMUs. */
	const char *slash = strchr(event->name, '/');
	if (slash && attr->type >= PERF_TYPE_MAX)
		return pool_strndup(&header->recording->pool, event->name,
				    (size_t)(slash - event->name));
	return generic_pmu_name(attr->type);
}

static bool is_uncore(const struct event *event)
{
	static const char *const others[] = { "cpu", "arm", "apple", "msr", "uprobe", "kprobe" };
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (text_starts_with(event->pmu, others[i]) &&
		    !text_starts_with(event->pmu, "arm_"))
			return false;
	return event->attr.perf.type >= PERF_TYPE_MAX && *event->pmu;
}

void perfdata_header_finish(struct perfdata_header *header)
{
	struct recording *recording = header->recording;
	vec_each (event, &recording->events) {
		const struct perf_event_attr *attr = &event->attr.perf;
		if (!*event->name)
			event->name = generic_event_name(&recording->pool, attr);
		event->pmu = find_pmu(header, event);
		bool is_core_type =
			strcmp(event->pmu, "cpu_core") == 0 || strcmp(event->pmu, "cpu_atom") == 0;
		vec_each (core_type, &header->core_types)
			is_core_type |= strcmp(*core_type, event->pmu) == 0;
		if (is_core_type)
			event->flags |= EVENT_CORE_TYPE;
		else if (is_uncore(event))
			event->flags |= EVENT_UNCORE;
		if (header->has_own_times)
			event->flags |= EVENT_OWN_TIMES;
		event_classify(event);
	}
	recording_find_families(recording);
}

/* In the file's order, since perf once left the list of -C unsorted. Empty if it is malformed. */
static u32_vec decode_cpu_map(struct cursor in)
{
	u32_vec cpus = { 0 };
	uint64_t kind = cursor_fixed(&in, 2);
	if (kind == CPU_MAP_LIST) {
		for (uint64_t left = cursor_fixed(&in, 2); left > 0 && !in.failed; left--)
			vec_push(&cpus, (uint32_t)(int16_t)cursor_fixed(&in, 2));
	} else if (kind == CPU_MAP_MASK) {
		uint64_t words = cursor_fixed(&in, 2), word_size = cursor_fixed(&in, 2);
		cursor_take(&in, word_size == 8 ? 4 : 0); /* Padding. */
		const uint8_t *bits = cursor_take(&in, words * word_size);
		for (uint32_t cpu = 0; bits && cpu < 8 * words * word_size; cpu++)
			if (bits[cpu / 8] >> (cpu % 8) & 1)
				vec_push(&cpus, cpu);
	}
	/* The third kind, a range, is newer than reads that give positions. */
	vec_each (cpu, &cpus)
		in.failed |= *cpu >= LIMIT_CPUS && (int32_t)*cpu != CPU_ANY;
	if (in.failed)
		vec_free(&cpus);
	return cpus;
}

/* Sets how many CPUs each event is read on. False unless they are numbered 0, 1, 2... for all. */
static bool count_positions(const struct recording *recording, uint32_t *counts)
{
	SCOPED(intern) seen = { 0 };
	vec_each (series, &recording->series) {
		uint32_t before = intern_count(&seen);
		const uint32_t key[] = { *series->members, (uint32_t)series->cpu };
		counts[*series->members] += intern_add(&seen, key, sizeof(key)) == before;
	}
	vec_each (series, &recording->series)
		if ((uint32_t)series->cpu >= counts[*series->members])
			return false;
	return true;
}

/* An event is opened on its own CPUs, unless it has none, -C names others, or tasks are counted. */
static u32_vec map_of_event(const struct perfdata_header *header, const u32_vec *run,
			    uint32_t event, uint32_t count)
{
	u32_vec cpus = { 0 };
	bool is_uncore = header->recording->events.at[event].flags & EVENT_UNCORE;
	if (count == run->count && !(is_uncore && (int32_t)run->at[0] == CPU_ANY)) {
		vec_each (cpu, run)
			vec_push(&cpus, *cpu);
	} else if (event < header->own_maps.count) {
		cpus = decode_cpu_map(header->own_maps.at[event]);
	}
	if (cpus.count != count)
		vec_free(&cpus);
	return cpus;
}

/*
 * Up to 5.16, perf stored a read's position in its event's CPU map, and since then the CPU's
 * number. A pipe has no version, and vendors' old numbers hide new code, so we go by the reads. If
 * numbers run 0, 1, 2... for as long as the map, then so does the map, and taking them for
 * positions is safe.
 */
void perfdata_find_cpus(struct perfdata_header *header)
{
	struct recording *recording = header->recording;
	AUTO_FREE uint32_t *counts = xcalloc(recording->events.count, sizeof(*counts));
	if (!count_positions(recording, counts))
		return;
	u32_vec run = decode_cpu_map(header->run_map);
	vec_resize(&header->positions, recording->events.count);
	for (uint32_t event = 0; event < recording->events.count; event++)
		if (counts[event])
			header->positions.at[event] =
				map_of_event(header, &run, event, counts[event]);
	vec_free(&run);
	recording->run.keeps_cpus = false;
	vec_each (series, &recording->series) {
		series->cpu = perfdata_cpu(header, *series->members, series->cpu);
		recording->run.keeps_cpus |= series->cpu != CPU_ANY;
	}
}

int32_t perfdata_cpu(const struct perfdata_header *header, uint32_t event, int32_t stored)
{
	if (event >= header->positions.count ||
	    (uint32_t)stored >= header->positions.at[event].count)
		return stored;
	return (int32_t)header->positions.at[event].at[stored];
}

void perfdata_header_clear(struct perfdata_header *header)
{
	intern_clear(&header->ids);
	vec_free(&header->event_of_id);
	vec_free(&header->threads);
	vec_free(&header->pmus);
	vec_free(&header->core_types);
	vec_free(&header->own_maps);
	vec_each (cpus, &header->positions)
		vec_free(cpus);
	vec_free(&header->positions);
}
