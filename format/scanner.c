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
	scanner->file_is_complete = scanner->has_tried_index = scanner->is_index_cut = false;
	scanner->index.count = scanner->next_walk = 0;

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

struct error *scanner_payload(struct scanner *scanner, struct cursor *ret)
{
	assert(scanner->has_block);
	const struct block_header *block = &scanner->block;
	const uint8_t *bytes =
		input_peek(&scanner->source->input, BLOCK_HEADER_SIZE + block->stored_size);
	if (!bytes ||
	    !block_decompress(&scanner->zstd, block, bytes + BLOCK_HEADER_SIZE, &scanner->payload))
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
	scanner->has_signposts |= scanner->block.type == BLOCK_SIGNPOST;
	input_skip(&scanner->source->input,
		   BLOCK_HEADER_SIZE + (damaged ? 0 : scanner->block.stored_size));
}

void scanner_clear(struct scanner *scanner)
{
	scanner_rest(scanner);
	vec_free(&scanner->index);
}
