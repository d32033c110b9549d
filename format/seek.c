/*
 * Jumps over blocks that a reader can do without: first by the index, to a keyframe, and then by
 * signposts, which a file has even while it is being written. It lands only on blocks that it has
 * found intact, since landing anywhere else would lose counts.
 */
#include "common/bounds.h"
#include "format/records.h"
#include "format/scanner.h"

/* False unless an intact block of @type is at @offset. Its payload is then the scanner's. */
static bool read_block(struct scanner *scanner, uint64_t offset, uint32_t type,
		       struct block_header *block)
{
	const struct input *input = &scanner->source->input;
	if (!block_header_read(input->fd, offset, block) || block->type != type ||
	    MAX(block->raw_size, block->stored_size) > LIMIT_BLOCK_BYTES)
		return false;
	return block_read_payload(input->fd, offset, block, &scanner->zstd, &scanner->frame,
				  &scanner->payload);
}

static uint64_t offset_after(uint64_t offset, const struct block_header *block)
{
	return offset + BLOCK_HEADER_SIZE + block->stored_size;
}

/* Takes the next span record from @in. */
static bool next_span(struct cursor *in, struct span *span)
{
	uint64_t type;
	for (struct cursor body; record_next(in, &type, &body);) {
		OWNED(error) error = record_get(body, RECORD_SPAN, NULL, span);
		if (!error && type == RECORD_SPAN)
			return true;
	}
	return false;
}

/* With no index, or a damaged one, nothing is skipped; the scan to the end then reports it. */
static void load_index(struct scanner *scanner)
{
	const struct input *input = &scanner->source->input;
	scanner->has_tried_index = true;
	scanner->is_index_cut = false;
	scanner->index.count = 0;
	struct block_header tail, block;
	const uint64_t tail_offset = input->size - BLOCK_HEADER_SIZE;
	if (!block_header_read(input->fd, tail_offset, &tail) || tail.type != BLOCK_TAIL ||
	    !read_block(scanner, tail_offset - tail.raw_size, BLOCK_INDEX, &block) ||
	    offset_after(0, &block) != tail.raw_size)
		return;
	struct cursor in = { .data = scanner->payload.at, .size = block.raw_size };
	for (struct span span; next_span(&in, &span);)
		if (span.offset < tail_offset)
			vec_push(&scanner->index, span);
}

/* The span that holds @offset, or the count of spans if none does. */
static size_t find_span(const struct scanner *scanner, uint64_t offset)
{
	size_t low = 0, high = scanner->index.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (scanner->index.at[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? low - 1 : scanner->index.count;
}

static bool is_intact_keyframe(struct scanner *scanner, const struct span *span)
{
	struct block_header definitions, standing;
	return read_block(scanner, span->offset, BLOCK_DEFINITIONS, &definitions) &&
	       definitions.sequence == span->sequence &&
	       read_block(scanner, offset_after(span->offset, &definitions), BLOCK_STANDING,
			  &standing) &&
	       standing.sequence == span->sequence + 1;
}

static void land(struct scanner *scanner, const struct span *span)
{
	scanner->sequence = span->sequence;
	input_seek(&scanner->source->input, span->offset);
}

/* The furthest span that can be reached from here, or the count of spans. */
static size_t find_landing(const struct scanner *scanner, uint64_t time_ns, uint32_t stop_flags)
{
	const struct span *spans = scanner->index.at;
	size_t last = find_span(scanner, scanner->source->input.offset);
	while (last + 1 < scanner->index.count && !(spans[last].flags & stop_flags) &&
	       spans[last + 1].recording == scanner->recording &&
	       spans[last + 1].time_ns <= time_ns)
		last++;
	return last;
}

static void follow_index(struct scanner *scanner, uint64_t time_ns, uint32_t stop_flags)
{
	size_t last = find_landing(scanner, time_ns, stop_flags);
	if (!scanner->has_tried_index ||
	    (scanner->is_index_cut && last + 1 == scanner->index.count)) {
		load_index(scanner);
		last = find_landing(scanner, time_ns, stop_flags);
	}
	const struct span *spans = scanner->index.at;
	if (last == scanner->index.count || spans[last].offset <= scanner->source->input.offset)
		return;
	if (is_intact_keyframe(scanner, &spans[last]))
		land(scanner, &spans[last]);
	else
		scanner->index.count = 0;
}

/* A block of ticks, with all that comes between it and the one before. */
struct batch {
	struct span start, signpost;
	uint64_t ticks_offset;
	bool has_notes, has_keyframe;
};

static bool read_signpost(struct scanner *scanner, uint64_t offset, struct span *signpost)
{
	struct block_header block;
	return read_block(scanner, offset, BLOCK_SIGNPOST, &block) &&
	       next_span(&(struct cursor){ .data = scanner->payload.at, .size = block.raw_size },
			 signpost);
}

/* Reads the headers of the batch at @next, and moves that on. False if it cannot be passed. */
static bool survey_batch(struct scanner *scanner, struct span *next, struct batch *batch)
{
	*batch = (struct batch){ .start = *next };
	struct block_header block = { 0 };
	for (uint32_t last_type = 0;; last_type = block.type) {
		const uint64_t offset = next->offset;
		if (!block_header_read(scanner->source->input.fd, offset, &block) ||
		    block.sequence != next->sequence++ || block.recording != scanner->recording)
			return false;
		next->offset = offset_after(offset, &block);
		/* Other definitions than a keyframe's bring news. */
		if ((last_type == BLOCK_DEFINITIONS) != (block.type == BLOCK_STANDING) ||
		    (block.type == BLOCK_DEFINITIONS && last_type) || block.type == BLOCK_OUTCOME ||
		    (block.type == BLOCK_SIGNPOST &&
		     !read_signpost(scanner, offset, &batch->signpost)))
			return false;
		batch->has_keyframe |= block.type == BLOCK_STANDING;
		batch->has_notes |= block.type == BLOCK_NOTES;
		batch->ticks_offset = offset;
		if (block.type == BLOCK_TICKS)
			return last_type == BLOCK_SIGNPOST;
	}
}

/* The last keyframe on the way is always visited, for its wall clock. */
static void follow_signposts(struct scanner *scanner, uint64_t time_ns, uint32_t stop_flags)
{
	/* The first blocks are being decoded already, and the last is decompressed twice. */
	enum { FEWEST_PASSED = 3 };
	const uint64_t here = scanner->source->input.offset;
	struct span next = { .offset = here, .sequence = scanner->sequence };
	struct batch batch, landing = { .start = next };
	uint64_t end = here;
	if (here < scanner->next_walk)
		return;
	for (size_t passed = 0;
	     survey_batch(scanner, &next, &batch) && batch.signpost.time_ns <= time_ns &&
	     !(batch.signpost.flags & stop_flags);
	     passed++) {
		end = next.offset;
		if (batch.has_keyframe || (!landing.has_keyframe && passed >= FEWEST_PASSED &&
					   (batch.signpost.flags & SPAN_STARTS_WHOLE)))
			landing = batch;
		if (batch.has_notes)
			break;
	}
	struct block_header block;
	if (landing.start.offset > here &&
	    (landing.has_keyframe ? is_intact_keyframe(scanner, &landing.start)
				  : read_block(scanner, landing.ticks_offset, BLOCK_TICKS, &block)))
		land(scanner, &landing.start);
	else if (landing.start.offset > here || !landing.has_keyframe)
		scanner->next_walk = end;
}

void scanner_skip_to(struct scanner *scanner, uint64_t time_ns, uint32_t stop_flags)
{
	const struct source_options *options = &scanner->source->options;
	if (scanner->has_block || scanner->file_is_complete)
		return;
	follow_index(scanner, time_ns, stop_flags);
	/* Only at a keyframe can a reader pick up threads again. */
	if (scanner->has_signposts && options->skip_parts && !options->skip_ticks)
		follow_signposts(scanner, time_ns, stop_flags);
}

/* The whole index grows with the file. It is loaded again when the part that is kept runs out. */
void scanner_rest(struct scanner *scanner)
{
	enum { SPANS_KEPT = 32 };
	ZSTD_freeDCtx(TAKE(scanner->zstd));
	buffer_clear(&scanner->payload);
	buffer_clear(&scanner->frame);
	if (scanner->index.count <= SPANS_KEPT)
		return;
	const size_t first = MIN(find_span(scanner, scanner->source->input.offset),
				 scanner->index.count - SPANS_KEPT);
	AUTO_FREE struct span *all = TAKE(scanner->index.at);
	scanner->is_index_cut = first + SPANS_KEPT < scanner->index.count;
	vec_free(&scanner->index);
	for (size_t i = first; i < first + SPANS_KEPT; i++)
		vec_push(&scanner->index, all[i]);
}
