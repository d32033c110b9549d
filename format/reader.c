/* The source for our own files: turns intact blocks into recordings and items. */
#include "common/clock.h"
#include "format/definitions.h"
#include "format/lookahead.h"
#include "format/scanner.h"

struct reader {
	struct source source;
	struct scanner scanner;
	struct codec codec;
	struct lookahead *ahead;
	uint32_t recording;
	bool has_recording, has_ended, has_ticks;
	bool holds_baseline; /* source.ticks is where a recording resumes, not yet handed out. */
	struct buffer last_mark; /* Its record. */
	uint64_t last_gap;
	/* Since the last roster, no record of a thread has been jumped over or said to be lost. */
	bool knows_threads;
};

static struct error *get_part(struct source *source, struct cursor body)
{
	const struct recording *recording = &source->recording;
	struct part part;
	TRY(record_get(body, RECORD_PART, &source->item_pool, &part));
	if (part.kind >= PART_KINDS)
		return NULL;
	if (part.series >= recording->series.count ||
	    part.value_count != series_width(&recording->series.at[part.series]) ||
	    (part.largest_count && part.largest_count != part.value_count - COLUMN_VAL + 1) ||
	    recording_find_thread(recording, part.thread) == NONE ||
	    (part.kind == PART_REGION &&
	     intern_find(&recording->region_ids, &part.region, sizeof(part.region)) == NONE))
		return error_new(ERROR_CORRUPT, "a read refers to something that is not defined");
	vec_push(&source->parts, part);
	return NULL;
}

/* Each file of a rotated set starts with the mark and the gaps that still hold. */
static bool is_repeated(struct reader *reader, const struct note *note, struct cursor body)
{
	struct buffer *last = &reader->last_mark;
	if (note->kind == NOTE_GAP) {
		bool is_known = note->number <= reader->last_gap;
		reader->last_gap = MAX(reader->last_gap, note->number);
		return is_known;
	}
	if (note->kind != NOTE_MARK)
		return false;
	if (last->count && last->count == body.size && memcmp(last->at, body.data, body.size) == 0)
		return true;
	last->count = 0;
	buffer_put(last, body.data, body.size);
	return false;
}

static struct error *get_record(struct source *source, uint64_t type, struct cursor body)
{
	struct recording *recording = &source->recording;
	uint32_t index = 0;
	struct note note;
	switch (type) {
	case RECORD_THREAD:
		TRY(definitions_get_thread(body, recording, &index));
		vec_push(&source->threads_defined, index);
		return NULL;
	case RECORD_REGION:
		TRY(definitions_get_region(body, recording, &index));
		vec_push(&source->regions_defined, index);
		return NULL;
	case RECORD_PART:
		return get_part(source, body);
	case RECORD_NOTE:
		TRY(record_get(body, RECORD_NOTE, &source->item_pool, &note));
		((struct reader *)source)->knows_threads &= note.kind != NOTE_THREADS_LOST;
		if (!is_repeated((struct reader *)source, &note, body))
			vec_push(&source->notes, note);
		return NULL;
	case RECORD_OUTCOME:
		return record_get(body, RECORD_OUTCOME, NULL, &recording->outcome);
	default:
		return NULL;
	}
}

static struct error *get_records(struct source *source, struct cursor in)
{
	uint64_t type;
	for (struct cursor body; record_next(&in, &type, &body);)
		TRY(get_record(source, type, body));
	return in.failed ? error_new(ERROR_CORRUPT, "a record is cut short") : NULL;
}

static struct error *get_slices(struct source *source, struct buffer *payload, bool is_roster)
{
	slices_reset(&source->slices);
	source->slices.is_roster = is_roster;
	const uint64_t from_ns = source->options.skip_ticks ? TIME_NEVER : source->slices_from_ns;
	struct error *error = slices_decode(payload, &source->recording, from_ns, &source->slices);
	if (error)
		slices_reset(&source->slices);
	return error;
}

/* Sets *item unless source.ticks only repeats the last tick that was handed out. */
static struct error *take_ticks(struct reader *reader, enum item *item)
{
	struct source *source = &reader->source;
	uint64_t first = source->ticks.column[TICK_TIME][0];
	if (first < source->last_tick_ns)
		return error_new(ERROR_CORRUPT, "time goes backwards");
	if (reader->scanner.block.type == BLOCK_TICKS || !reader->has_ticks ||
	    first > source->last_tick_ns)
		*item = ITEM_TICKS;
	reader->has_ticks = true;
	vec_each (damage, &source->damage)
		if (damage->to_ns == TIME_NEVER && damage->recording == reader->recording)
			damage->to_ns = first;
	return NULL;
}

/* Reads a block of the current recording. Leaves *item alone if it holds nothing to hand out. */
static struct error *get_block(struct reader *reader, uint32_t type, enum item *item)
{
	struct source *source = &reader->source;
	bool is_of_slices = type == BLOCK_SLICES || type == BLOCK_ROSTER;
	bool is_unwanted = (type == BLOCK_PARTS && source->options.skip_parts) ||
			   (is_of_slices && !source_wants_slices(source)) ||
			   (type == BLOCK_TICKS && source->options.skip_ticks);
	if (is_unwanted || type < BLOCK_DEFINITIONS || type == BLOCK_TAIL || type >= BLOCK_TYPES)
		return NULL;
	if (lookahead_take(reader->ahead, &reader->scanner.block, source)) {
		if (type != BLOCK_SLICES)
			return take_ticks(reader, item);
		*item = ITEM_SLICES;
		return NULL;
	}
	struct cursor in;
	TRY(scanner_payload(&reader->scanner, &in));
	switch (type) {
	case BLOCK_DEFINITIONS:
		if (definitions_add_series(in, &source->recording))
			lookahead_drop(reader->ahead);
		return definitions_get(in, &source->recording, false);
	case BLOCK_TICKS:
	case BLOCK_STANDING:
		TRY(codec_decode(&reader->codec, in, &source->recording, &source->filter,
				 &source->ticks));
		return take_ticks(reader, item);
	case BLOCK_PARTS:
	case BLOCK_NOTES:
		TRY(get_records(source, in));
		*item = type == BLOCK_PARTS ? ITEM_PARTS : ITEM_NOTES;
		return NULL;
	case BLOCK_ROSTER:
		if (source->options.sums_slices && reader->knows_threads && !source->damage_count)
			return NULL;
		reader->knows_threads = true;
		__attribute__((fallthrough));
	case BLOCK_SLICES:
		TRY(get_slices(source, &reader->scanner.payload, type == BLOCK_ROSTER));
		*item = ITEM_SLICES;
		return NULL;
	case BLOCK_OUTCOME:
		TRY(get_records(source, in));
		reader->has_ended = !source->recording.outcome.continues;
		return NULL;
	default:
		return NULL;
	}
}

/* Moves past the current block. A corrupt one becomes damage; other errors stand. */
static struct error *advance(struct reader *reader, struct error *error)
{
	if (error && error->kind != ERROR_CORRUPT)
		return error;
	scanner_advance(&reader->scanner, error != NULL);
	error_free(error);
	return NULL;
}

static struct error *reader_next(struct source *source, enum item *item)
{
	struct reader *reader = (struct reader *)source;
	if (reader->holds_baseline) {
		reader->holds_baseline = false;
		*item = ITEM_TICKS;
	}
	if (!reader->has_ticks && source_reads_ahead(source))
		lookahead_fill(&reader->ahead, source);
	while (*item == ITEM_END && !reader->has_ended) {
		const struct block_header *block;
		TRY(scanner_peek(&reader->scanner, &block));
		if (!block || block->recording != reader->recording)
			break;
		TRY(advance(reader, get_block(reader, block->type, item)));
	}
	if (*item == ITEM_END) {
		lookahead_drop(reader->ahead);
		source->recording.outcome.was_interrupted |= !reader->has_ended;
	}
	return NULL;
}

static struct error *begin_recording(struct reader *reader, const struct block_header *block)
{
	struct cursor in;
	recording_reset(&reader->source.recording);
	slices_reset(&reader->source.slices);
	TRY(scanner_payload(&reader->scanner, &in));
	TRY(definitions_get(in, &reader->source.recording, true));
	reader->recording = block->recording;
	reader->has_recording = true;
	reader->has_ended = reader->has_ticks = reader->knows_threads = false;
	reader->last_mark.count = reader->last_gap = 0;
	reader->source.last_tick_ns = reader->source.missed_ticks = 0;
	return NULL;
}

/* A later file of a rotated set starts from a standing read; ticks before one would mislead. */
static struct error *find_baseline(struct reader *reader, const struct block_header *block)
{
	enum item item = ITEM_END;
	if (block->type == BLOCK_DEFINITIONS || block->type == BLOCK_STANDING)
		TRY(get_block(reader, block->type, &item));
	reader->holds_baseline = item == ITEM_TICKS;
	if (reader->holds_baseline)
		reader->source.recording.start_ns = reader->source.ticks.column[TICK_TIME][0];
	return NULL;
}

static struct error *reader_next_recording(struct source *source, bool *found)
{
	struct reader *reader = (struct reader *)source;
	reader->scanner.source = source;
	reader->has_recording = false;
	for (const struct block_header *block; !*found;) {
		TRY(scanner_peek(&reader->scanner, &block));
		if (!block)
			return NULL;
		struct error *error = NULL;
		struct cursor ignored;
		if (reader->has_recording && block->recording == reader->recording)
			error = find_baseline(reader, block);
		else if (block->type == BLOCK_DEFINITIONS)
			error = begin_recording(reader, block);
		else if (block->type == BLOCK_INDEX)
			error = scanner_payload(&reader->scanner, &ignored);
		TRY(advance(reader, error));
		*found = reader->has_recording &&
			 (source->recording.anchor.piece == 0 || reader->holds_baseline);
	}
	return NULL;
}

static void reader_skip_to(struct source *source, uint64_t time_ns, uint32_t stop_flags)
{
	struct reader *reader = (struct reader *)source;
	if (reader->has_ended || reader->holds_baseline)
		return;
	const uint64_t before = source->input.offset;
	scanner_skip_to(&reader->scanner, time_ns, stop_flags);
	reader->knows_threads &= source->input.offset == before;
}

static void reader_read_ahead(struct source *source)
{
	lookahead_fill(&((struct reader *)source)->ahead, source);
}

static void reader_rest(struct source *source, bool keeps_ticks)
{
	struct reader *reader = (struct reader *)source;
	lookahead_cleanup(&reader->ahead);
	scanner_rest(&reader->scanner);
	codec_clear(&reader->codec);
	if (!reader->holds_baseline && !keeps_ticks)
		ticks_clear(&source->ticks);
}

static void reader_clear(struct source *source)
{
	struct reader *reader = (struct reader *)source;
	reader_rest(source, false);
	scanner_clear(&reader->scanner);
	buffer_clear(&reader->last_mark);
}

const struct source_ops recrep_source_ops = {
	.format = "recrep",
	.size = sizeof(struct reader),
	.next_recording = reader_next_recording,
	.next = reader_next,
	.skip_to = reader_skip_to,
	.read_ahead = reader_read_ahead,
	.rest = reader_rest,
	.clear = reader_clear,
};
