/*
 * Finds the intact blocks of our files, and steps over whatever lies between them.
 *
 * For each block: scanner_peek(), then scanner_payload() if it is wanted, then scanner_advance().
 * Whatever is stepped over is added to the source's damage.
 */
#pragma once

#include "format/source.h"

struct scanner {
	struct source *source;
	size_t file; /* Which of the origin's files is open. */
	bool has_started, file_is_complete, has_block, has_sequence;
	uint32_t sequence;  /* The one expected next. */
	uint32_t recording; /* That of the last block. */
	struct block_header block;
	ZSTD_DCtx *zstd;
	struct buffer payload;

	/* For seek.c. */
	struct buffer frame;
	VEC(struct span) index;
	bool has_tried_index, is_index_cut, has_signposts;
	uint64_t next_walk; /* Signposts before this offset have been seen to lead nowhere. */
};

/* Points *block at the next block's header, or at NULL at the end. Peeking twice is free. */
MUST_CHECK struct error *scanner_peek(struct scanner *scanner, const struct block_header **block);
/* Decompresses that block. ERROR_CORRUPT if it fails its checksum. */
MUST_CHECK struct error *scanner_payload(struct scanner *scanner, struct cursor *ret);
/* Moves past that block. If it was @damaged, its length is not trusted either. */
void scanner_advance(struct scanner *scanner, bool damaged);
/* Jumps to a later block of the same recording, as source_skip_to() allows. */
void scanner_skip_to(struct scanner *scanner, uint64_t time_ns, uint32_t stop_flags);
/* Frees its buffers, and all of its index but the next few spans. It can still go on. */
void scanner_rest(struct scanner *scanner);
void scanner_clear(struct scanner *scanner);
