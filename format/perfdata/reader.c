/* The source for perf stat's files. Each counter that perf read is a series with one member. */
#include <endian.h>

#include "common/bounds.h"
#include "format/definitions.h"
#include "format/perfdata/header.h"
#include "format/perfdata/layout.h"
#include "format/source.h"

enum { READ_WIDTH = COLUMN_VAL + 1 };

/* How a STAT record names its counter: an id, then a CPU and a place in the thread map. */
struct counter_key {
	uint64_t id, cpu_and_thread;
};

struct counter {
	struct counter_key key;
	uint64_t *values; /* READ_WIDTH columns, and once a round has left it out, the tick of each
			     read. */
	uint32_t count;
	uint32_t next_tick; /* The one after that of its last read in this block. */
};

struct perfdata_reader {
	struct source source;
	struct perfdata_header header;
	bool has_started, has_ended, holds_ticks;
	struct intern keys;
	VEC(struct counter) counters; /* counters.at[n] is series n. */
	size_t next_counter;	      /* perf reads them in the same order every round. */
	uint32_t capacity, tick_count;
	u64_vec storage, times, zeros;
	u64_vec published_storage, published_times; /* What source.ticks points into. */
	uint64_t last_time;
};

static uint64_t word_at(const uint8_t *record, size_t index)
{
	uint64_t word;
	memcpy(&word, record + 8 * index, sizeof(word));
	return le64toh(word);
}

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
	size_t size = bytes ? word_at(bytes, 0) >> 48 : 0;
	*type = bytes ? (uint32_t)word_at(bytes, 0) : 0;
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
	struct counter *counter = vec_push(&reader->counters, { .key = key });
	if (reader->counters.capacity != old_room)
		lay_out(reader, reader->capacity);
	counter->values = reader->storage.at + vec_index(&reader->counters, counter) * stride;
	return NULL;
}

static inline void store_read(struct counter *counter, size_t capacity, uint32_t tick,
			      const uint8_t *record)
{
	uint64_t *read = counter->values + counter->count,
		 *ticks = counter->values + READ_WIDTH * capacity;
	if (counter->count != tick) {
		for (uint32_t i = 0; counter->next_tick == counter->count && i < counter->count;
		     i++)
			ticks[i] = i;
		ticks[counter->count] = tick;
	}
	counter->count++;
	counter->next_tick = tick + 1;
	read[COLUMN_VAL * capacity] = word_at(record, 3);
	read[COLUMN_ENA * capacity] = word_at(record, 4);
	read[COLUMN_RUN * capacity] = word_at(record, 5);
}

/* The fast path: buffered STAT records that come in the order of the last round. */
static void take_expected_reads(struct perfdata_reader *reader)
{
	struct input *input = &reader->source.input;
	const uint64_t stat_header = (uint64_t)PERFDATA_STAT_SIZE << 48 | PERFDATA_STAT;
	const uint32_t capacity = reader->capacity, tick = reader->tick_count;
	size_t bytes = MIN(input_buffered(input),
			   reader->header.data_end - MIN(input->offset, reader->header.data_end));
	size_t most =
		MIN(bytes / PERFDATA_STAT_SIZE, reader->counters.count - reader->next_counter);
	const uint8_t *record = input_peek(input, 0);
	size_t taken = 0;
	for (; taken < most; taken++, record += PERFDATA_STAT_SIZE) {
		struct counter *counter = &reader->counters.at[reader->next_counter + taken];
		if (word_at(record, 0) != stat_header || word_at(record, 1) != counter->key.id ||
		    word_at(record, 2) != counter->key.cpu_and_thread)
			break;
		store_read(counter, capacity, tick, record);
	}
	reader->next_counter += taken;
	input_skip(input, taken * PERFDATA_STAT_SIZE);
}

static bool was_read_this_round(const struct perfdata_reader *reader, const struct counter *counter)
{
	return counter->next_tick == reader->tick_count + 1;
}

static struct error *take_read(struct perfdata_reader *reader, struct cursor record)
{
	if (record.size < PERFDATA_STAT_SIZE)
		return error_new(ERROR_CORRUPT, "a read is too short");
	struct counter_key key = { word_at(record.data, 1), word_at(record.data, 2) };
	uint32_t index = intern_find(&reader->keys, &key, sizeof(key));
	if (index == NONE) {
		index = (uint32_t)reader->counters.count;
		TRY(add_counter(reader, key));
	}
	struct counter *counter = &reader->counters.at[index];
	if (was_read_this_round(reader, counter))
		return error_new(ERROR_CORRUPT, "a counter is read twice in one round");
	store_read(counter, reader->capacity, reader->tick_count, record.data);
	/* Never backwards, so the fast path meets only counters with no read in this round. */
	reader->next_counter = MAX(reader->next_counter, index + 1);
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
	reader->next_counter = 0;
	return NULL;
}

/* Points source.ticks at the counters' columns, closed up where a block came out short. */
static void publish(struct perfdata_reader *reader)
{
	struct ticks *ticks = &reader->source.ticks;
	vec_resize(&reader->zeros, reader->capacity);
	ticks->count = reader->tick_count;
	for (int column = 0; column < TICK_COLUMNS; column++)
		ticks->column[column] = column == TICK_TIME ? reader->times.at : reader->zeros.at;
	ticks->tracks.count = 0;
	vec_each (counter, &reader->counters) {
		/* Reads after the last round have no time. */
		size_t count = counter->count - was_read_this_round(reader, counter);
		for (size_t i = 0;
		     counter->next_tick == counter->count && count < ticks->count && i < count; i++)
			counter->values[(size_t)READ_WIDTH * reader->capacity + i] = i;
		for (size_t column = 1; count < reader->capacity && column <= READ_WIDTH; column++)
			memmove(counter->values + column * count,
				counter->values + column * reader->capacity,
				count * sizeof(*counter->values));
		if (count)
			vec_push(&ticks->tracks,
				 { .series = vec_index(&reader->counters, counter),
				   .width = READ_WIDTH,
				   .count = (uint32_t)count,
				   .values = counter->values,
				   .ticks = count < ticks->count
						    ? counter->values + READ_WIDTH * count
						    : NULL });
		counter->count = counter->next_tick = 0;
	}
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

static struct error *read_block(struct perfdata_reader *reader)
{
	while (!reader->has_ended && reader->tick_count < reader->capacity) {
		take_expected_reads(reader);
		uint32_t type;
		struct cursor record = peek_record(reader, &type);
		if (record.failed)
			break;
		struct error *error = type == PERFDATA_STAT	    ? take_read(reader, record)
				      : type == PERFDATA_STAT_ROUND ? close_round(reader, record)
								    : NULL;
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
	enum { CACHED_READS = 1 << 15, STORED_READS = 1 << 16, MOST_TICKS = 1000 };
	size_t reads = reader->source.options.long_blocks ? STORED_READS : CACHED_READS;
	if (reader->source.options.follow)
		return 1;
	/* Odd, so that the columns do not all fall into the same cache sets. */
	return (uint32_t)MIN(reads / MAX(reader->counters.count, 1), MOST_TICKS) | 1;
}

/* For the worker: takes rounds for as long as they are like the last, and leaves all else alone. */
static void *take_usual_rounds(void *argument)
{
	enum { ROUND_SIZE = 24 };
	struct perfdata_reader *reader = argument;
	struct input *input = &reader->source.input;
	for (const uint8_t *record; reader->tick_count < reader->capacity &&
				    (record = input_peek(input, PERFDATA_STAT_SIZE));) {
		uint64_t before = input->offset;
		if (word_at(record, 0) == ((uint64_t)ROUND_SIZE << 48 | PERFDATA_STAT_ROUND) &&
		    before < reader->header.data_end) {
			OWNED(error) error = close_round(
				reader, (struct cursor){ record, ROUND_SIZE,
							 PERFDATA_RECORD_HEADER_SIZE, false });
			input_skip(input, error ? 0 : ROUND_SIZE);
		} else {
			take_expected_reads(reader);
		}
		if (input->offset == before)
			break;
	}
	return NULL;
}

static void perfdata_read_ahead(struct source *source)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
	if (!reader->has_ended && reader->capacity > 1 &&
	    reader->capacity == ticks_per_block(reader))
		worker_start(&source->worker, take_usual_rounds, reader);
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
	recording_reset(&source->recording);
	source->recording.run.trial = 1;
	reader->header.recording = &source->recording;
	TRY(perfdata_header_read(&reader->header, &source->input));

	uint32_t type;
	for (struct cursor record; record = peek_record(reader, &type), !record.failed;) {
		if (type == PERFDATA_STAT || type == PERFDATA_STAT_ROUND)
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
	return read_block(reader);
}

static void perfdata_clear(struct source *source)
{
	struct perfdata_reader *reader = (struct perfdata_reader *)source;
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
	.clear = perfdata_clear,
};
