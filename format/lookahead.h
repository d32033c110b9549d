/* Decodes the next few blocks of ticks on other cores, while the caller works on the last. */
#pragma once

#include "common/thread_pool.h"
#include "format/source.h"

struct lookahead {
	struct thread_pool threads;
	struct decoder {
		ZSTD_DCtx *zstd;
		struct buffer payload;
		struct codec codec;
	} decoders[1 + THREAD_POOL_MOST];
	/* A ring, in the order of the file. */
	struct early_block {
		struct job job;
		struct decoder *decoders;
		const struct source *source;
		struct block_header header;
		uint64_t offset;
		struct buffer frame;
		bool is_decoded;
		struct ticks ticks;
	} blocks[1 + THREAD_POOL_MOST];
	size_t first, count, capacity;
	uint64_t end_offset; /* Of what has been looked at. */
};

/*
 * Queues the blocks of ticks that come next in the source's file, up to the next definitions.
 * Call lookahead_drop() before the series or the filter change.
 */
void lookahead_fill(struct lookahead *ahead, const struct source *source);
/* If the block at which the source stands has been decoded, makes that the source's ticks. */
bool lookahead_take(struct lookahead *ahead, const struct block_header *header,
		    struct source *source);
void lookahead_drop(struct lookahead *ahead);
void lookahead_clear(struct lookahead *ahead);
