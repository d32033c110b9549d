#include "format/lookahead.h"

#include "common/bounds.h"

static void *decode(void *argument)
{
	struct lookahead *ahead = argument;
	const struct source *source = ahead->source;
	if (!block_decompress(&ahead->zstd, &ahead->header, ahead->frame, &ahead->payload))
		return NULL;
	struct cursor in = { .data = ahead->payload.at, .size = ahead->header.raw_size };
	OWNED(error) error =
		codec_decode(&ahead->codec, in, &source->recording, source->filter, &ahead->ticks);
	ahead->is_decoded = !error;
	return NULL;
}

void lookahead_start(struct lookahead *ahead, struct source *source)
{
	enum { WORTH_A_THREAD = 16 << 10 };
	struct block_header *header = &ahead->header;
	const uint8_t *bytes = input_peek(&source->input, BLOCK_HEADER_SIZE);
	ahead->is_decoded = false;
	if (!bytes || !block_header_get(bytes, header) || header->type != BLOCK_TICKS ||
	    header->raw_size < WORTH_A_THREAD ||
	    MAX(header->raw_size, header->stored_size) > LIMIT_BLOCK_BYTES)
		return;
	bytes = input_peek(&source->input, BLOCK_HEADER_SIZE + header->stored_size);
	if (!bytes)
		return;
	ahead->source = source;
	ahead->offset = source->input.offset;
	ahead->frame = bytes + BLOCK_HEADER_SIZE;
	worker_start(&source->worker, decode, ahead);
}

bool lookahead_take(struct lookahead *ahead)
{
	bool is_the_one = ahead->is_decoded && ahead->offset == ahead->source->input.offset;
	ahead->is_decoded = false;
	if (is_the_one)
		SWAP(ahead->ticks, ahead->source->ticks);
	return is_the_one;
}

void lookahead_clear(struct lookahead *ahead)
{
	ZSTD_freeDCtx(ahead->zstd);
	buffer_clear(&ahead->payload);
	codec_clear(&ahead->codec);
	ticks_clear(&ahead->ticks);
}
