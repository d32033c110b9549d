#include "format/writer.h"

#include <assert.h>
#include <zstd.h>

#include "common/bounds.h"
#include "common/file.h"
#include "format/codec.h"
#include "format/definitions.h"
#include "format/roster.h"

/* A keyframe is written when the blocks since the last are this large, and dwarf it. */
enum {
	SPAN_BYTES = 128 << 10,
	SPAN_BYTES_PER_KEYFRAME_BYTE = 100,
	SPAN_BYTES_PER_ROSTER_BYTE = 16
};

struct writer {
	int fd;
	VEC(int) copies;
	uint64_t id, flushed;
	uint32_t recording, sequence;
	struct buffer out, definitions;
	struct anchor anchor;
	ZSTD_CCtx *zstd;
	struct codec codec;
	VEC(struct span) index;
	uint64_t keyframe_size, roster_size; /* The first is without the second. */
	struct roster roster;
	struct slice_sections slice_sections;
	struct tick_log log;
	struct ticks completed;
	/* A block that no reader would accept. Reported at the next flush. */
	struct error *refusal;

	bool has_tick, awaits_baseline;
	uint64_t last_tick[TICK_COLUMNS];
	VEC(u64_vec) standing; /* The last read of each series. */
};

uint64_t writer_size(const struct writer *writer)
{
	return writer->flushed + writer->out.count;
}

/* Each section ends a zstd block, so that it gets a Huffman table of its own. */
static size_t compress(struct writer *writer, const struct buffer *sections, size_t count,
		       size_t raw_size)
{
	enum { WORTH_A_TABLE = 256, SECTION_OVERHEAD = 32 };
	size_t room = ZSTD_compressBound(raw_size) + count * SECTION_OVERHEAD;
	ZSTD_outBuffer to = { buffer_room(&writer->out, room), room, 0 };
	ZSTD_CCtx_setPledgedSrcSize(writer->zstd, raw_size);
	for (size_t i = 0; i < count; i++) {
		ZSTD_inBuffer from = { sections[i].at, sections[i].count, 0 };
		ZSTD_EndDirective then = ZSTD_e_continue;
		if (i + 1 == count)
			then = ZSTD_e_end;
		else if (from.size >= WORTH_A_TABLE)
			then = ZSTD_e_flush;
		size_t left = ZSTD_compressStream2(writer->zstd, &to, &from, then);
		if (ZSTD_isError(left) && !writer->refusal)
			writer->refusal =
				error_new(ERROR_OS, "cannot compress: %s", ZSTD_getErrorName(left));
		assert(writer->refusal ||
		       (from.pos == from.size && (then == ZSTD_e_continue || !left)));
	}
	writer->out.count += to.pos;
	return to.pos;
}

static size_t size_of(const struct buffer *sections, size_t count)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += sections[i].count;
	return size;
}

static void put_block(struct writer *writer, enum block_type type, const struct buffer *sections,
		      size_t count)
{
	const size_t raw_size = size_of(sections, count), start = writer->out.count;
	if (raw_size > LIMIT_BLOCK_BYTES && !writer->refusal)
		writer->refusal = error_new(ERROR_INPUT,
					    "a block would pass the limit of %d MiB; "
					    "count fewer events, CPUs or threads",
					    LIMIT_BLOCK_BYTES >> 20);
	vec_resize(&writer->out, start + BLOCK_HEADER_SIZE);
	struct block_header header = {
		.type = type,
		.recording = writer->recording,
		.sequence = writer->sequence++,
		.stored_size = (uint32_t)compress(writer, sections, count, raw_size),
		.raw_size = (uint32_t)raw_size,
	};
	block_header_store(writer->out.at + start, &header);
}

static void put_record_block(struct writer *writer, enum block_type type,
			     enum record_type record_type, const void *object)
{
	SCOPED(buffer) record = { 0 };
	record_put(&record, record_type, object);
	put_block(writer, type, &record, 1);
}

static void put_definitions(struct writer *writer)
{
	SCOPED(buffer) anchor = { 0 };
	record_put(&anchor, RECORD_ANCHOR, &writer->anchor);
	put_block(writer, BLOCK_DEFINITIONS, (struct buffer[]){ anchor, writer->definitions }, 2);
}

/* A small block is decoded about as quickly as a signpost would be read. */
static void put_ticks(struct writer *writer, enum block_type type, const struct ticks *ticks,
		      uint32_t flags)
{
	enum { WORTH_A_SIGNPOST = 4 << 10 };
	codec_encode(&writer->codec, ticks);
	const size_t size = size_of(writer->codec.sections, ARRAY_SIZE(writer->codec.sections));
	if (type == BLOCK_TICKS && size >= WORTH_A_SIGNPOST)
		put_record_block(
			writer, BLOCK_SIGNPOST, RECORD_SPAN,
			&(struct span){ .time_ns = ticks->column[TICK_TIME][0], .flags = flags });
	put_block(writer, type, writer->codec.sections, ARRAY_SIZE(writer->codec.sections));
}

static void put_standing(struct writer *writer)
{
	SCOPED(tick_log) log = { 0 };
	SCOPED(ticks) ticks = { 0 };
	vec_each (read, &writer->standing)
		if (read->count)
			memcpy(tick_log_add(&log, vec_index(&writer->standing, read),
					    (uint32_t)read->count),
			       read->at, read->count * sizeof(*read->at));
	tick_log_close_tick(&log, writer->last_tick);
	tick_log_transpose(&log, &ticks);
	put_ticks(writer, BLOCK_STANDING, &ticks, 0);
}

static void put_slices(struct writer *writer, const struct slices *slices)
{
	struct slice_sections *sections = &writer->slice_sections;
	if (!writer->refusal &&
	    (slices->words.count > LIMIT_BLOCK_VALUES || slices->times.count > LIMIT_BLOCK_TICKS ||
	     slices->threads.count + slices->cgroups.count > LIMIT_BLOCK_THREADS))
		writer->refusal =
			error_new(ERROR_INPUT, "a block would hold too many threads' counts; "
					       "count fewer events, CPUs or threads");
	slices_encode(slices, sections);
	put_block(writer, slices->is_roster ? BLOCK_ROSTER : BLOCK_SLICES, sections->views.at,
		  sections->views.count);
}

static void put_roster(struct writer *writer)
{
	uint64_t start = writer_size(writer);
	SCOPED(slices) all = { .is_roster = true };
	for (const struct thread *thread = NULL; (thread = roster_next(&writer->roster, thread));)
		vec_push(&all.threads, *thread);
	if (all.threads.count)
		put_slices(writer, &all);
	writer->roster_size = writer_size(writer) - start;
}

/* The first keyframe of a file is doubled: without it, nothing up to the second could be read. */
static void put_keyframe(struct writer *writer, int copies)
{
	uint64_t start = writer_size(writer);
	vec_push(&writer->index, { .offset = start,
				   .time_ns = writer->last_tick[TICK_TIME],
				   .recording = writer->recording,
				   .sequence = writer->sequence });
	for (int copy = 0; copy < copies; copy++) {
		put_definitions(writer);
		if (writer->has_tick)
			put_standing(writer);
	}
	writer->keyframe_size = (writer_size(writer) - start) / (uint64_t)copies;
	put_roster(writer);
}

static struct span *current_span(struct writer *writer)
{
	assert(writer->index.count); /* writer_begin() comes first. */
	return &writer->index.at[writer->index.count - 1];
}

static void start_file(struct writer *writer)
{
	writer->flushed = writer->index.count = 0;
	file_header_put(
		&writer->out,
		&(struct file_header){ .incompatible_flags = writer->anchor.incompatible_flags,
				       .piece = writer->anchor.piece,
				       .id = writer->id });
}

struct writer *writer_new(int fd, uint64_t id)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));
	*writer =
		(struct writer){ .fd = fd, .id = id, .recording = NONE, .zstd = ZSTD_createCCtx() };
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	/* Planes repeat little, and the default window would be most of the recorder's memory. */
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, 16);
	return writer;
}

void writer_begin(struct writer *writer, const struct buffer *definitions, struct anchor anchor)
{
	writer->anchor = anchor;
	if (++writer->recording == 0)
		start_file(writer);
	writer->has_tick = false;
	roster_clear(&writer->roster);
	writer->awaits_baseline = anchor.piece > 0;
	memset(writer->last_tick, 0, sizeof(writer->last_tick));
	vec_each (read, &writer->standing)
		read->count = 0;
	writer->definitions.count = 0;
	buffer_put(&writer->definitions, definitions->at, definitions->count);
	put_keyframe(writer, 2);
}

void writer_amend(struct writer *writer, const struct buffer *definitions)
{
	writer->definitions.count = 0;
	buffer_put(&writer->definitions, definitions->at, definitions->count);
	put_definitions(writer);
	put_definitions(writer);
}

void writer_set_wall_clock(struct writer *writer, uint64_t time_ns, uint64_t wall_ns)
{
	writer->anchor.time_ns = time_ns;
	writer->anchor.wall_ns = wall_ns;
}

void writer_records(struct writer *writer, enum block_type type, const struct buffer *records)
{
	assert(type == BLOCK_NOTES || type == BLOCK_PARTS);
	if (!records->count)
		return;
	current_span(writer)->flags |= type == BLOCK_NOTES ? SPAN_HAS_NOTES : SPAN_HAS_PARTS;
	if (type == BLOCK_NOTES && (writer->anchor.incompatible_flags & INCOMPATIBLE_SLICES))
		current_span(writer)->flags |= SPAN_HAS_LASTING_NOTES;
	put_block(writer, type, records, 1);
}

void writer_brief_gaps(struct writer *writer, const struct buffer *records)
{
	current_span(writer)->flags |= SPAN_HAS_NOTES;
	put_block(writer, BLOCK_NOTES, records, 1);
}

void writer_slices(struct writer *writer, const struct slices *slices)
{
	if (!slices->words.count && !slices->threads.count)
		return;
	if (slices->is_roster)
		roster_clear(&writer->roster);
	vec_each (thread, &slices->threads)
		roster_put(&writer->roster, thread);
	current_span(writer)->flags |= SPAN_HAS_SLICES;
	put_slices(writer, slices);
}

/* Returns the flags of a span that holds @track. */
static uint32_t remember_last_read(struct writer *writer, const struct track *track)
{
	uint32_t flags = 0;
	vec_resize(&writer->standing, MAX(writer->standing.count, track->series + 1));
	u64_vec *standing = &writer->standing.at[track->series];
	vec_resize(standing, track->width);
	for (uint32_t column = 0; column < track->width; column++) {
		const uint64_t *values = track->columns[column];
		if (values[0] < standing->at[column] || column_falls(values, track->count))
			flags |= column == COLUMN_ENA ? SPAN_ENA_FALLS : SPAN_COUNT_FALLS;
		standing->at[column] = values[track->count - 1];
	}
	return flags;
}

/* Puts in @log the standing reads of the series that have none at the first of @ticks. */
static void repeat_standing(const struct writer *writer, const struct ticks *ticks,
			    struct tick_log *log)
{
	size_t next = 0;
	vec_each (read, &writer->standing) {
		const uint32_t series = vec_index(&writer->standing, read);
		while (next < ticks->tracks.count && ticks->tracks.at[next].series < series)
			next++;
		const bool is_read = next < ticks->tracks.count &&
				     ticks->tracks.at[next].series == series &&
				     track_tick(&ticks->tracks.at[next], 0) == 0;
		if (read->count && !is_read)
			memcpy(tick_log_add(log, series, (uint32_t)read->count), read->at,
			       read->count * sizeof(*read->at));
	}
}

/*
 * A series with slices can be absent for long. If the block with its last read were lost, those
 * counts would show only with its next, in the wrong bin. So each block starts with all of them.
 */
static const struct ticks *complete_first_tick(struct writer *writer, const struct ticks *ticks)
{
	if (writer->anchor.incompatible_flags & INCOMPATIBLE_SLICES)
		repeat_standing(writer, ticks, &writer->log);
	if (!writer->log.words.count)
		return ticks;
	tick_log_add_ticks(&writer->log, ticks);
	tick_log_transpose(&writer->log, &writer->completed);
	return &writer->completed;
}

/* Call once its reads stand. */
static bool starts_whole(const struct writer *writer, const struct ticks *ticks)
{
	size_t missing = 0;
	vec_each (read, &writer->standing)
		missing += read->count > 0;
	vec_each (track, &ticks->tracks)
		missing -= track_tick(track, 0) == 0;
	return !missing;
}

void writer_ticks(struct writer *writer, const struct ticks *ticks)
{
	if (!ticks->count)
		return;
	ticks = complete_first_tick(writer, ticks);
	uint32_t flags = 0;
	vec_each (track, &ticks->tracks)
		flags |= remember_last_read(writer, track);
	current_span(writer)->flags |= flags;
	put_ticks(writer, writer->awaits_baseline ? BLOCK_STANDING : BLOCK_TICKS, ticks,
		  flags | (starts_whole(writer, ticks) ? SPAN_STARTS_WHOLE : 0));
	writer->awaits_baseline = false;
	writer->has_tick = true;
	for (int column = 0; column < TICK_COLUMNS; column++)
		writer->last_tick[column] = ticks->column[column][ticks->count - 1];

	uint64_t span_size = writer_size(writer) - current_span(writer)->offset;
	uint64_t dwarfing_size = SPAN_BYTES_PER_KEYFRAME_BYTE * writer->keyframe_size +
				 SPAN_BYTES_PER_ROSTER_BYTE * writer->roster_size;
	if (span_size >= MAX(SPAN_BYTES, dwarfing_size))
		put_keyframe(writer, 1);
}

void writer_end(struct writer *writer, const struct outcome *outcome)
{
	put_record_block(writer, BLOCK_OUTCOME, RECORD_OUTCOME, outcome);
}

void writer_copy_to(struct writer *writer, int fd)
{
	vec_push(&writer->copies, fd);
}

struct error *writer_flush(struct writer *writer)
{
	TRY(TAKE(writer->refusal));
	if (writer->fd >= 0)
		TRY(fd_write_all(writer->fd, writer->out.at, writer->out.count));
	vec_each (copy, &writer->copies)
		TRY(fd_write_all(*copy, writer->out.at, writer->out.count));
	writer->flushed += writer->out.count;
	writer->out.count = 0;
	return NULL;
}

struct error *writer_finish(struct writer *writer)
{
	if (!writer_size(writer))
		start_file(writer);
	SCOPED(buffer) spans = { 0 };
	vec_each (span, &writer->index)
		record_put(&spans, RECORD_SPAN, span);
	uint64_t index_offset = writer_size(writer);
	put_block(writer, BLOCK_INDEX, &spans, 1);
	struct block_header tail = {
		.type = BLOCK_TAIL,
		.recording = writer->recording,
		.sequence = writer->sequence++,
		.raw_size = (uint32_t)(writer_size(writer) - index_offset),
	};
	block_header_store(buffer_room(&writer->out, BLOCK_HEADER_SIZE), &tail);
	writer->out.count += BLOCK_HEADER_SIZE;
	return writer_flush(writer);
}

struct error *writer_rotate(struct writer *writer, int fd)
{
	writer_end(writer, &(struct outcome){ .continues = true });
	TRY(writer_finish(writer));
	writer->fd = fd;
	writer->anchor.piece++;
	start_file(writer);
	put_keyframe(writer, 2);
	return writer_flush(writer);
}

void writer_cleanup(struct writer **writer_pointer)
{
	struct writer *writer = TAKE(*writer_pointer);
	if (!writer)
		return;
	vec_each (read, &writer->standing)
		vec_free(read);
	vec_free(&writer->standing);
	vec_free(&writer->index);
	vec_free(&writer->copies);
	buffer_clear(&writer->out);
	buffer_clear(&writer->definitions);
	codec_clear(&writer->codec);
	tick_log_clear(&writer->log);
	ticks_clear(&writer->completed);
	roster_clear(&writer->roster);
	slice_sections_clear(&writer->slice_sections);
	error_free(writer->refusal);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}
