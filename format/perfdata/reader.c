/* The source for perf stat's files. Each counter that perf read is a series with one member. */
#include "common/bounds.h"
#include "format/definitions.h"
#include "format/perfdata/header.h"
#include "format/perfdata/layout.h"
#include "format/perfdata/rounds.h"
#include "format/source.h"

struct perfdata_reader {
	struct source source;
	struct perfdata_header header;
	bool has_started, has_ended, holds_ticks;
	struct intern keys;
	VEC(struct perfdata_counter) counters; /* counters.at[n] is series n. */
	uint32_t capacity, tick_count;
	u64_vec storage, times, zeros;
	u64_vec published_storage, published_times; /* What source.ticks points into. */
	uint64_t last_time;
	struct rounds *rounds;
};

static void stop_at_damage(struct perfdata_reader *reader, const char *what)
{
	uint64_t handed_out = reader->source.last_tick_ns;
	reader->source.last_tick_ns = reader->last_time;
	source_add_damage(&reader->source, 0, what);
	reader->source.last_tick_ns = handed_out;
	reader->has_ended = true;
}

/* The next record with its header, or a failed cursor at the end. */
static struct cursor peek_record(struct perfdata_reader *reader, uint32_t *type)
{
	struct input *input = &reader->source.input;
	const struct perfdata_header *header = &reader->header;
	const uint8_t *bytes = input->offset < header->data_end
				       ? input_peek(input, PERFDATA_RECORD_HEADER_SIZE)
				       : NULL;
	size_t size = bytes ? perfdata_word(bytes, WORD_HEADER) >> HEADER_SIZE_SHIFT : 0;
	*type = bytes ? (uint32_t)perfdata_word(bytes, WORD_HEADER) : 0;
	if (size >= PERFDATA_RECORD_HEADER_SIZE && (bytes = input_peek(input, size)))
		return (struct cursor){ .data = bytes,
					.size = size,
					.pos = PERFDATA_RECORD_HEADER_SIZE };

	bool is_clean = header->data_end == UINT64_MAX ? !input_buffered(input)
						       : input->offset == header->data_end;
	if (!is_clean || header->is_incomplete)
		stop_at_damage(reader, bytes ? "damaged" : "cut short");
	reader->has_ended = true;
	return (struct cursor){ .failed = true };
}

/* Gives each counter room for @capacity reads. Counters keep the one read that they may hold. */
static void lay_out(struct perfdata_reader *reader, uint32_t capacity)
{
	size_t stride = (size_t)capacity * (READ_WIDTH + 1);
	u64_vec storage = { 0 };
	vec_reserve(&storage, reader->counters.capacity * stride);
	vec_each (counter, &reader->counters) {
		uint64_t *values = storage.at + vec_index(&reader->counters, counter) * stride;
		for (size_t column = 0; counter->count && column <= READ_WIDTH; column++)
			memcpy(values + column * capacity,
			       counter->values + column * reader->capacity,
			       counter->count * sizeof(*values));
		counter->values = values;
	}
	vec_free(&reader->storage);
	reader->storage = storage;
	reader->capacity = capacity;
}

static struct error *add_counter(struct perfdata_reader *reader, struct counter_key key)
{
	struct recording *recording = &reader->source.recording;
	const struct perfdata_header *header = &reader->header;
	uint32_t id = intern_find(&header->ids, &key.id, sizeof(key.id));
	int32_t cpu = (int32_t)key.cpu_and_thread;
	uint64_t thread = key.cpu_and_thread >> 32;
	if (id == NONE || cpu < CPU_ANY || cpu >= LIMIT_CPUS ||
	    thread >= MAX(header->threads.count, 1))
		return error_new(ERROR_CORRUPT, "a read names no counter");
	if (reader->counters.count == LIMIT_SERIES ||
	    reader->counters.count * reader->capacity > LIMIT_BLOCK_VALUES)
		return error_over_limit("series", LIMIT_SERIES);

	cpu = perfdata_cpu(header, header->event_of_id.at[id], cpu);
	struct series series = { .cpu = cpu,
				 .thread = NONE,
				 .clock = NONE,
				 .member_count = 1,
				 .members = &header->event_of_id.at[id] };
	bool is_cpu_wide = recording->events.at[*series.members].flags & EVENT_UNCORE;
	if (header->threads.count && !is_cpu_wide)
		series.thread = header->threads.at[thread];
	vec_push(&recording->series, series);
	recording->run.keeps_cpus |= cpu != CPU_ANY;
	recording->run.counts_cpus |= series.thread == NONE && !is_cpu_wide;
	recording->run.core_wide = recording->run.counts_cpus;

	intern_add(&reader->keys, &key, sizeof(key));
	size_t old_room = reader->counters.capacity,
	       stride = (size_t)reader->capacity * (READ_WIDTH + 1);
	struct perfdata_counter *counter = vec_push(&reader->counters, { .key = key });
	if (reader->counters.capacity != old_room)
		lay_out(reader, reader->capacity);
	counter->values = reader->storage.at + vec_index(&reader->counters, counter) * stride;
	return NULL;
}

/* A counter needs no list of ticks until a round leaves it out. This fills in the ticks before. */
static void list_unbroken_ticks(const struct perfdata_counter *counter, uint64_t *ticks,
				uint32_t count)
{
	if (counter->next_tick != counter->count)
		return;
	for (uint32_t i = 0; i < count; i++)
		ticks[i] = i;
}

static void store_read(struct perfdata_counter *counter, size_t capacity, uint32_t tick,
		       const uint8_t *record)
{
	uint64_t *read = counter->values + counter->count,
		 *ticks = counter->values + READ_WIDTH * capacity;
	if (counter->count != tick) {
		list_unbroken_ticks(counter, ticks, counter->count);
		ticks[counter->count] = tick;
	}
	counter->count++;
	counter->next_tick = tick + 1;
	counter->rises = false;
	read[COLUMN_VAL * capacity] = perfdata_word(record, STAT_VAL);
	read[COLUMN_ENA * capacity] = perfdata_word(record, STAT_ENA);
	read[COLUMN_RUN * capacity] = perfdata_word(record, STAT_RUN);
}

static bool was_read_this_round(const struct perfdata_reader *reader,
				const struct perfdata_counter *counter)
{
	return counter->next_tick == reader->tick_count + 1;
}

static struct error *take_read(struct perfdata_reader *reader, struct cursor record)
{
	if (record.size < PERFDATA_STAT_SIZE)
		return error_new(ERROR_CORRUPT, "a read is too short");
	struct counter_key key = { perfdata_word(record.data, STAT_ID),
				   perfdata_word(record.data, STAT_CPU_AND_THREAD) };
	uint32_t index = intern_find(&reader->keys, &key, sizeof(key));
	if (index == NONE) {
		index = (uint32_t)reader->counters.count;
		TRY(add_counter(reader, key));
	}
	struct perfdata_counter *counter = &reader->counters.at[index];
	if (was_read_this_round(reader, counter))
		return error_new(ERROR_CORRUPT, "a counter is read twice in one round");
	store_read(counter, reader->capacity, reader->tick_count, record.data);
	return NULL;
}

static struct error *close_round(struct perfdata_reader *reader, struct cursor record)
{
	cursor_take(&record, 8);
	uint64_t time = cursor_fixed(&record, 8);
	if (record.failed || time < reader->last_time)
		return error_new(ERROR_CORRUPT, "time goes backwards");
	vec_resize(&reader->times, reader->tick_count + 1);
	reader->times.at[reader->tick_count++] = reader->last_time = time;
	return NULL;
}

static void publish_counter(struct perfdata_reader *reader, struct perfdata_counter *counter)
{
	struct ticks *ticks = &reader->source.ticks;
	/* Reads after the last round have no time. */
	uint32_t count = counter->count - was_read_this_round(reader, counter);
	uint64_t *read_ticks = counter->values + (size_t)READ_WIDTH * reader->capacity;
	if (!count)
		return;
	if (count < ticks->count) {
		list_unbroken_ticks(counter, read_ticks, count);
		vec_push(&ticks->columns, read_ticks);
	}
	for (size_t column = 0; column < READ_WIDTH; column++)
		vec_push(&ticks->columns, counter->values + column * reader->capacity);
	vec_push(&ticks->tracks, { .series = vec_index(&reader->counters, counter),
				   .width = READ_WIDTH,
				   .count = count,
				   .rises = counter->rises });
}

/* Points source.ticks at the counters' columns, and gives the counters other room. */
static void publish(struct perfdata_reader *reader)
{
	struct ticks *ticks = &reader->source.ticks;
	vec_resize(&reader->zeros, reader->capacity);
	ticks->count = reader->tick_count;
	ticks->tracks.count = ticks->columns.count = 0;
	for (int column = 0; column < TICK_COLUMNS; column++)
		vec_push(&ticks->columns,
			 column == TICK_TIME ? reader->times.at : reader->zeros.at);
	vec_each (counter, &reader->counters) {
		publish_counter(reader, counter);
		*counter = (struct perfdata_counter){ counter->key, counter->values };
	}
	ticks_link(ticks);
	reader->holds_ticks = ticks->count > 0;
	reader->tick_count = 0;

	SWAP(reader->storage, reader->published_storage);
	SWAP(reader->times, reader->published_times);
	vec_reserve(&reader->storage,
		    reader->counters.capacity * reader->capacity * (READ_WIDTH + 1));
	vec_each (counter, &reader->counters)
		counter->values =
			reader->storage.at + (counter->values - reader->published_storage.at);
}

static void take_rounds_read_ahead(struct perfdata_reader *reader)
{
	uint64_t end;
	reader->tick_count = rounds_finish(reader->rounds, &end);
	if (!reader->tick_count)
		return;
	reader->last_time = reader->times.at[reader->tick_count - 1];
	vec_each (counter, &reader->counters)
		counter->count = counter->next_tick = reader->tick_count;
	input_seek(&reader->source.input, end);
}

static struct error *read_block(struct perfdata_reader *reader)
{
	take_rounds_read_ahead(reader);
	while (!reader->has_ended && reader->tick_count < reader->capacity) {
		uint32_t type;
		struct cursor record = peek_record(reader, &type);
		if (record.failed)
			break;
		struct error *error = NULL;
		if (type == PERFDATA_STAT)
			error = take_read(reader, record);
		else if (type == PERFDATA_STAT_ROUND)
			error = close_round(reader, record);
		if (error && error->kind != ERROR_CORRUPT)
			return error;
		if (error)
			stop_at_damage(reader, "damaged");
		error_free(error);
		input_skip(&reader->source.input, record.size);
	}
	publish(reader);
	return NULL;
}

static uint32_t ticks_per_block(const struct perfdata_reader *reader)
{
	enum { USUAL_READS = 1 << 16, MOST_TICKS = 1000 };
	if (reader->source.options.follow)
		return 1;
	/* Odd, so that the columns do not all fall into the same cache sets. */
	return (uint32_t)MIN(USUAL_READS / MAX(reader->counters.count, 1), MOST_TICKS) | 1;
}

static void perfdata_read_ahead(struct source *source)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
	if (reader->has_ended)
		return;
	if (reader->capacity != ticks_per_block(reader))
		lay_out(reader, ticks_per_block(reader));
	vec_resize(&reader->times, reader->capacity);
	rounds_start(
		reader->rounds,
		(struct rounds_request){ .fd = source->input.fd,
					 .offset = source->input.offset,
					 .end = MIN(reader->header.data_end, source->input.size),
					 .counters = reader->counters.at,
					 .counter_count = reader->counters.count,
					 .capacity = reader->capacity,
					 .times = reader->times.at,
					 .last_time = reader->last_time });
}

static struct error *perfdata_next(struct source *source, enum item *item)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
	if (!reader->holds_ticks && !reader->has_ended && !source->options.skip_ticks) {
		if (reader->capacity != ticks_per_block(reader))
			lay_out(reader, ticks_per_block(reader));
		TRY(read_block(reader));
	}
	*item = reader->holds_ticks ? ITEM_TICKS : ITEM_END;
	reader->holds_ticks = false;
	return NULL;
}

static struct error *perfdata_next_recording(struct source *source, bool *found)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
	if (reader->has_started)
		return NULL;
	reader->has_started = true;
	reader->rounds = rounds_new();
	recording_reset(&source->recording);
	source->recording.run.trial = 1;
	reader->header.recording = &source->recording;
	TRY(perfdata_header_read(&reader->header, &source->input));

	for (;;) {
		uint32_t type;
		struct cursor record = peek_record(reader, &type);
		if (record.failed || type == PERFDATA_STAT || type == PERFDATA_STAT_ROUND)
			break;
		TRY(perfdata_header_record(&reader->header, type,
					   cursor_slice(&record, cursor_left(&record))));
		input_skip(&source->input, record.size);
	}
	vec_each (event, &source->recording.events)
		if (reader->has_ended && event->attr.perf.sample_period)
			return perfdata_refuse_samples();
	perfdata_header_finish(&reader->header);
	/* The first round shows which counters there are. */
	reader->capacity = 1;
	*found = true;
	TRY(read_block(reader));
	perfdata_find_cpus(&reader->header);
	return NULL;
}

/* Rounds that were read ahead are read again. */
static void perfdata_rest(struct source *source, bool keeps_ticks)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
	if (!reader->has_started)
		return;
	rounds_cleanup(&reader->rounds);
	reader->rounds = rounds_new();
	lay_out(reader, 1);
	if (!reader->holds_ticks && !keeps_ticks)
		vec_free(&reader->published_storage);
}

static void perfdata_clear(struct source *source)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
	rounds_cleanup(&reader->rounds);
	perfdata_header_clear(&reader->header);
	intern_clear(&reader->keys);
	vec_free(&reader->counters);
	vec_free(&reader->storage);
	vec_free(&reader->times);
	vec_free(&reader->zeros);
	vec_free(&reader->published_storage);
	vec_free(&reader->published_times);
}

const struct source_ops perfdata_source_ops = {
	.format = "perf.data",
	.size = sizeof(struct perfdata_reader),
	.next_recording = perfdata_next_recording,
	.next = perfdata_next,
	.read_ahead = perfdata_read_ahead,
	.rest = perfdata_rest,
	.clear = perfdata_clear,
};
