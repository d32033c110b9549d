#include "format/scanner.h"

#include <assert.h>

#include "common/bounds.h"
#include "format/definitions.h"

/* How far into a file with no valid header we look for a block, before calling it foreign. */
enum { FOREIGN_AFTER_BYTES = 16 << 20 };

static void add_damage(struct scanner *scanner, const char *what)
{
	source_add_damage(scanner->source, scanner->recording, what);
}

/* Moves to the next valid block header before offset @limit. */
static bool find_header(struct scanner *scanner, uint64_t limit)
{
	struct input *input = &scanner->source->input;
	for (const uint8_t *bytes;
	     input->offset < limit && (bytes = input_peek(input, BLOCK_HEADER_SIZE));) {
		if (block_header_get(bytes, &scanner->block))
			return true;
		add_damage(scanner, "damaged");
		size_t starts = input_buffered(input) - BLOCK_HEADER_SIZE;
		const uint8_t *next = memchr(bytes + 1, BLOCK_MAGIC[0], starts);
		input_skip(input, next ? (size_t)(next - bytes) : starts + 1);
	}
	return false;
}

static struct error *start_file(struct scanner *scanner)
{
	struct input *input = &scanner->source->input;
	struct file_header header;
	scanner->has_started = true;
	scanner->file_is_complete = scanner->has_tried_index = false;
	scanner->index.count = 0;

	const uint8_t *bytes = input_peek(input, FILE_HEADER_SIZE);
	if (bytes && file_header_get(bytes, &header) && input_peek(input, header.size)) {
		/* Only a later file of a rotated set starts at another number. */
		scanner->has_sequence |= header.piece == 0;
		input_skip(input, header.size);
		return block_check_flags(header.incompatible_flags);
	}
	if (!input_buffered(input))
		return error_new(ERROR_INPUT, "the file is empty");
	bool has_magic = memcmp(input_peek(input, 1), FILE_MAGIC,
				MIN(input_buffered(input), FILE_MAGIC_SIZE)) == 0;
	add_damage(scanner, bytes ? "damaged" : "cut short");
	if (find_header(scanner, FOREIGN_AFTER_BYTES) || has_magic)
		return NULL;
	scanner->source->damage_count = scanner->source->damage.count = 0;
	return error_new(ERROR_INPUT,
			 "not a recording: rep reads what rec and perf stat record write");
}

static const char *cut_short(const struct input *input)
{
	return input_is_being_written(input) ? DAMAGE_STILL_RECORDING : "cut short";
}

/* True if a whole block lies ahead in this file. */
static struct error *find_block(struct scanner *scanner, bool *found)
{
	struct input *input = &scanner->source->input;
	const struct block_header *block = &scanner->block;
	if (scanner->file_is_complete) {
		if (!scanner->source->options.follow && input_peek(input, 1))
			return error_new(ERROR_INPUT, "more data follows the end of the recording; "
						      "to read several, give each as its own file");
		return NULL;
	}
	while (find_header(scanner, UINT64_MAX)) {
		if (block->raw_size > LIMIT_BLOCK_BYTES ||
		    block->stored_size > ZSTD_compressBound(LIMIT_BLOCK_BYTES))
			return error_over_limit("bytes in a block", LIMIT_BLOCK_BYTES);
		*found = input_has(input, BLOCK_HEADER_SIZE + block->stored_size);
		if (*found)
			return NULL;
		/* Bytes may be missing from the middle, so later blocks could still be there. */
		add_damage(scanner, cut_short(input));
		input_skip(input, BLOCK_HEADER_SIZE);
	}
	add_damage(scanner, cut_short(input));
	return NULL;
}

/* True unless the block has been seen before. */
static bool check_sequence(struct scanner *scanner)
{
	int32_t ahead = (int32_t)(scanner->block.sequence - scanner->sequence);
	if (scanner->has_sequence && ahead != 0)
		add_damage(scanner, ahead > 0 ? "blocks are missing" : "blocks are repeated");
	if (scanner->has_sequence && ahead < 0)
		return false;
	scanner->has_sequence = true;
	scanner->sequence = scanner->block.sequence + 1;
	return true;
}

/* When following, moves to the file that a rotation has put under the same name. */
static struct error *follow_rotation(struct scanner *scanner, bool *found)
{
	struct source *source = scanner->source;
	if (!source->options.follow || !source->recording.outcome.continues ||
	    source->origin->files.at[scanner->file].fd >= 0)
		return NULL;
	/* The recorder lets go of this file once the next one has begun. */
	input_peek(&source->input, 1);
	TRY(source_open_file(source, scanner->file));
	struct file_header header;
	const uint8_t *bytes = input_peek(&source->input, FILE_HEADER_SIZE);
	*found = bytes && file_header_get(bytes, &header) && header.id == source->origin->id &&
		 header.piece > source->recording.anchor.piece;
	if (!*found)
		input_seek(&source->input, source->input.size);
	return *found ? start_file(scanner) : NULL;
}

static struct error *open_next_file(struct scanner *scanner, bool *found)
{
	if (scanner->file + 1 == scanner->source->origin->files.count)
		return follow_rotation(scanner, found);
	*found = true;
	TRY(TAKE(scanner->source->input.error));
	TRY(source_open_file(scanner->source, ++scanner->file));
	return start_file(scanner);
}

struct error *scanner_peek(struct scanner *scanner, const struct block_header **block)
{
	*block = NULL;
	if (!scanner->has_started)
		TRY(start_file(scanner));
	while (!scanner->has_block) {
		TRY(find_block(scanner, &scanner->has_block));
		if (!scanner->has_block) {
			bool found = false;
			TRY(open_next_file(scanner, &found));
			if (!found)
				return NULL;
		} else if (!check_sequence(scanner)) {
			scanner_advance(scanner, false);
		}
	}
	*block = &scanner->block;
	return NULL;
}

static bool decompress(struct scanner *scanner, const struct block_header *block,
		       const uint8_t *frame)
{
	return block_decompress(&scanner->zstd, block, frame, &scanner->payload);
}

struct error *scanner_payload(struct scanner *scanner, struct cursor *ret)
{
	assert(scanner->has_block);
	const struct block_header *block = &scanner->block;
	const uint8_t *bytes =
		input_peek(&scanner->source->input, BLOCK_HEADER_SIZE + block->stored_size);
	if (!bytes || !decompress(scanner, block, bytes + BLOCK_HEADER_SIZE))
		return error_new(ERROR_CORRUPT, "a block fails its checksum");
	*ret = (struct cursor){ .data = scanner->payload.at, .size = block->raw_size };
	return NULL;
}

void scanner_advance(struct scanner *scanner, bool damaged)
{
	assert(scanner->has_block);
	scanner->has_block = false;
	scanner->recording = scanner->block.recording;
	if (damaged)
		add_damage(scanner, "damaged");
	scanner->file_is_complete = scanner->block.type == BLOCK_TAIL;
	input_skip(&scanner->source->input,
		   BLOCK_HEADER_SIZE + (damaged ? 0 : scanner->block.stored_size));
}

/* With no index, or a damaged one, nothing is skipped; the scan to the end then reports it. */
static void load_index(struct scanner *scanner)
{
	struct input *input = &scanner->source->input;
	struct block_header tail, block;
	uint64_t tail_offset = input->size - BLOCK_HEADER_SIZE;
	struct cursor in = input_section(input, tail_offset, BLOCK_HEADER_SIZE);
	if (in.failed || !block_header_get(in.data, &tail) || tail.type != BLOCK_TAIL)
		return;
	in = input_section(input, tail_offset - tail.raw_size, tail.raw_size);
	const uint8_t *header = cursor_take(&in, BLOCK_HEADER_SIZE);
	if (!header || !block_header_get(header, &block) || block.type != BLOCK_INDEX ||
	    block.stored_size != cursor_left(&in) || block.raw_size > LIMIT_BLOCK_BYTES ||
	    !decompress(scanner, &block, header + BLOCK_HEADER_SIZE))
		return;

	in = (struct cursor){ .data = scanner->payload.at, .size = block.raw_size };
	uint64_t type;
	for (struct cursor body; record_next(&in, &type, &body);) {
		struct span span;
		OWNED(error) error = record_get(body, RECORD_SPAN, NULL, &span);
		if (!error && type == RECORD_SPAN && span.offset < tail_offset)
			vec_push(&scanner->index, span);
	}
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

/* True if an intact keyframe starts where @span says. Landing anywhere else would lose counts. */
static bool is_intact_keyframe(struct scanner *scanner, const struct span *span)
{
	const uint32_t types[] = { BLOCK_DEFINITIONS, BLOCK_STANDING };
	uint64_t offset = span->offset;
	for (uint32_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct block_header block;
		struct cursor in =
			input_section(&scanner->source->input, offset, BLOCK_HEADER_SIZE);
		if (in.failed || !block_header_get(in.data, &block) || block.type != types[i] ||
		    block.sequence != span->sequence + i || block.raw_size > LIMIT_BLOCK_BYTES)
			return false;
		in = input_section(&scanner->source->input, offset + BLOCK_HEADER_SIZE,
				   block.stored_size);
		if (in.failed || !decompress(scanner, &block, in.data))
			return false;
		offset += BLOCK_HEADER_SIZE + block.stored_size;
	}
	return true;
}

void scanner_skip_to(struct scanner *scanner, uint64_t time_ns, uint32_t stop_flags)
{
	struct input *input = &scanner->source->input;
	uint64_t here = input->offset;
	if (scanner->has_block || scanner->file_is_complete)
		return;
	if (!scanner->has_tried_index) {
		scanner->has_tried_index = true;
		load_index(scanner);
		input_seek(input, here);
	}
	const struct span *spans = scanner->index.at;
	size_t first = find_span(scanner, here), last = first;
	while (last + 1 < scanner->index.count && !(spans[last].flags & stop_flags) &&
	       spans[last + 1].recording == scanner->recording &&
	       spans[last + 1].time_ns <= time_ns)
		last++;
	if (last == first || spans[last].offset <= here)
		return;
	if (is_intact_keyframe(scanner, &spans[last])) {
		scanner->sequence = spans[last].sequence;
		here = spans[last].offset;
	} else {
		scanner->index.count = 0;
	}
	input_seek(input, here);
}

void scanner_clear(struct scanner *scanner)
{
	ZSTD_freeDCtx(scanner->zstd);
	buffer_clear(&scanner->payload);
	vec_free(&scanner->index);
}
