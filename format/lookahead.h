/* Decodes the next block of ticks on another core, while the caller works on the last. */
#pragma once

#include "format/source.h"

struct lookahead {
	struct source *source;
	uint64_t offset; /* Of the block, or 0. */
	struct block_header header;
	const uint8_t *frame;
	bool is_decoded;
	ZSTD_DCtx *zstd;
	struct buffer payload;
	struct codec codec;
	struct ticks ticks;
};

/* Starts source->worker, if the input is at a block of ticks that is worth it. */
void lookahead_start(struct lookahead *ahead, struct source *source);
/* If the block at the input's position is the one, and was sound, makes it source->ticks. */
bool lookahead_take(struct lookahead *ahead);
void lookahead_clear(struct lookahead *ahead);
