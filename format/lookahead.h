/*
 * Decodes the next few blocks of ticks and slices on other cores, while the caller works on the
 * last.
 *
 * It is only a cache: the reader still visits every block in order, asks lookahead_take() for it,
 * and decodes it itself if the answer is no. Queued jobs read the source's series and filter, so
 * neither may change until lookahead_drop().
 */
#pragma once

#include "format/source.h"

/* NULL is one that has not been filled. */
struct lookahead;

/* Queues those blocks that come next in the source's file, up to the end of its recording. */
void lookahead_fill(struct lookahead **ahead, const struct source *source);
/* If the block at which the source stands has been decoded, makes that the source's item. */
bool lookahead_take(struct lookahead *ahead, const struct block_header *header,
		    struct source *source);
void lookahead_drop(struct lookahead *ahead);
void lookahead_cleanup(struct lookahead **ahead);
