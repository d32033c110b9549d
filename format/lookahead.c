#include "format/lookahead.h"

#include "common/thread_pool.h"

enum { MOST_DEPTH = 4 };

struct lookahead {
	struct thread_pool threads;
	struct decoder {
		ZSTD_DCtx *zstd;
		struct buffer frame, payload;
		struct codec codec;
	} decoders[1 + THREAD_POOL_MOST];
	/* A ring, in the order of the file. */
	struct early_block {
		struct job job;
		struct decoder *decoders;
		const struct source *source;
		struct block_header header;
		int fd;
		uint64_t offset;
		bool is_decoded;
		struct ticks ticks;
		uint64_t slices_from_ns;
		struct slices slices;
	} blocks[MOST_DEPTH * (1 + THREAD_POOL_MOST)];
	size_t first, count, capacity;
	uint64_t end_offset; /* Of what has been looked at. */
};

/* Smaller blocks are not worth waking a thread for, and several larger ones too much to hold. */
enum { SMALLEST_BLOCK = 4 << 10, LARGEST_BLOCK = 8 << 20 };

/* A block that fails here is decoded again by the reader, which deals with the damage. */
static void decode(struct job *job, size_t worker)
{
	struct early_block *block = (struct early_block *)job;
	struct decoder *decoder = &block->decoders[worker];
	if (!block_read_payload(block->fd, block->offset, &block->header, &decoder->zstd,
				&decoder->frame, &decoder->payload))
		return;
	struct cursor in = { .data = decoder->payload.at, .size = block->header.raw_size };
	const struct recording *recording = &block->source->recording;
	OWNED(error) error = NULL;
	if (block->header.type == BLOCK_SLICES) {
		slices_reset(&block->slices);
		error = slices_decode(&decoder->payload, recording, block->slices_from_ns,
				      &block->slices);
	} else {
		error = codec_decode(&decoder->codec, in, recording, &block->source->filter,
				     &block->ticks);
	}
	block->is_decoded = !error;
}

/*
 * How many blocks each worker gets. With one, a worker idles whenever the reader decodes too, but
 * only thinned ticks are small enough for more. Slices stay packed, and double the blocks.
 */
static size_t depth_for(const struct source *source)
{
	const size_t depth = source->filter.has_grid ? 2 : 1;
	return source->recording.run.has_slices && source_wants_slices(source) ? 2 * depth : depth;
}

static bool submit(struct lookahead *ahead, const struct source *source,
		   const struct block_header *header)
{
	if (header->raw_size < SMALLEST_BLOCK ||
	    MAX(header->raw_size, header->stored_size) > LARGEST_BLOCK ||
	    ahead->end_offset + BLOCK_HEADER_SIZE + header->stored_size > source->input.size ||
	    !thread_pool_start(&ahead->threads, THREAD_POOL_MOST))
		return false;
	ahead->capacity = ahead->capacity ?: (1 + ahead->threads.thread_count) * depth_for(source);
	struct early_block *block = &ahead->blocks[(ahead->first + ahead->count) % ahead->capacity];
	block->job.run = decode;
	block->decoders = ahead->decoders;
	block->source = source;
	block->fd = source->input.fd;
	block->header = *header;
	block->offset = ahead->end_offset;
	block->slices_from_ns = source->slices_from_ns;
	block->is_decoded = false;
	ahead->count++;
	thread_pool_submit(&ahead->threads, &block->job);
	return true;
}

void lookahead_fill(struct lookahead **ahead_pointer, const struct source *source)
{
	struct lookahead *ahead = *ahead_pointer = *ahead_pointer ?: xcalloc(1, sizeof(*ahead));
	if (!ahead->count)
		ahead->end_offset = source->input.offset;
	while (ahead->count < MAX(ahead->capacity, 1)) {
		struct block_header header;
		if (!block_header_read(source->input.fd, ahead->end_offset, &header) ||
		    header.type == BLOCK_OUTCOME || header.type == BLOCK_INDEX ||
		    (header.type == BLOCK_TICKS && !submit(ahead, source, &header)))
			return;
		if (header.type == BLOCK_SLICES && source_wants_slices(source))
			submit(ahead, source, &header);
		ahead->end_offset += BLOCK_HEADER_SIZE + (uint64_t)header.stored_size;
	}
}

static struct early_block *finish_first(struct lookahead *ahead, bool is_wanted)
{
	struct early_block *block = &ahead->blocks[ahead->first];
	if (!is_wanted)
		thread_pool_withdraw(&ahead->threads, &block->job);
	thread_pool_wait(&ahead->threads, &block->job);
	ahead->first = (ahead->first + 1) % ahead->capacity;
	ahead->count--;
	return block;
}

bool lookahead_take(struct lookahead *ahead, const struct block_header *header,
		    struct source *source)
{
	while (ahead && ahead->count &&
	       ahead->blocks[ahead->first].offset <= source->input.offset) {
		struct early_block *block = finish_first(
			ahead, ahead->blocks[ahead->first].offset == source->input.offset);
		if (block->is_decoded && block->offset == source->input.offset &&
		    block->header.sequence == header->sequence) {
			if (header->type == BLOCK_SLICES)
				SWAP(block->slices, source->slices);
			else
				SWAP(block->ticks, source->ticks);
			return true;
		}
	}
	return false;
}

void lookahead_drop(struct lookahead *ahead)
{
	while (ahead && ahead->count)
		finish_first(ahead, false);
}

void lookahead_cleanup(struct lookahead **ahead_pointer)
{
	struct lookahead *ahead = TAKE(*ahead_pointer);
	if (!ahead)
		return;
	thread_pool_clear(&ahead->threads);
	for (size_t i = 0; i < ARRAY_SIZE(ahead->decoders); i++) {
		ZSTD_freeDCtx(ahead->decoders[i].zstd);
		buffer_clear(&ahead->decoders[i].frame);
		buffer_clear(&ahead->decoders[i].payload);
		codec_clear(&ahead->decoders[i].codec);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ahead->blocks); i++) {
		ticks_clear(&ahead->blocks[i].ticks);
		slices_clear(&ahead->blocks[i].slices);
	}
	free(ahead);
}
