/* The frame of a file: its header, and the header of each block. docs/format.md has the bytes. */
#pragma once

#include <zstd.h>

#include "common/bytes.h"
#include "common/error.h"

#define FILE_MAGIC "\x89RECREP\n"
#define BLOCK_MAGIC "\xb1RRB"
enum {
	FORMAT_VERSION = 2, /* Of a file with slices. Any other is still one of version 1. */
	FILE_MAGIC_SIZE = 8,
	FILE_HEADER_SIZE = 36,
	BLOCK_MAGIC_SIZE = 4,
	BLOCK_HEADER_SIZE = 28,
};

struct file_header {
	uint32_t version, size;
	uint32_t incompatible_flags; /* A reader must refuse those that it does not know. */
	uint32_t piece;		     /* The file's place in a rotated set. */
	uint64_t id;		     /* Shared by that set. */
};

enum block_type {
	BLOCK_DEFINITIONS = 1,
	BLOCK_TICKS,
	BLOCK_STANDING, /* The last tick again, with the standing read of every series. */
	BLOCK_PARTS,
	BLOCK_NOTES,
	BLOCK_OUTCOME,
	BLOCK_INDEX,
	BLOCK_TAIL, /* No payload; raw_size is the distance back to the index. */
	BLOCK_SLICES,
	BLOCK_ROSTER,	/* Every thread that later slices can refer to. */
	BLOCK_SIGNPOST, /* A span for the block of ticks that follows, so that it can be passed. */
	BLOCK_TYPES,
};

struct block_header {
	uint32_t type;
	uint32_t recording; /* Which trial of the file, from 0. */
	uint32_t sequence;  /* Counts blocks, so that a missing one shows. */
	uint32_t stored_size, raw_size;
};

/* Reasons why a span must be read even if only its end matters. */
enum span_flag {
	SPAN_ENA_FALLS = 1,
	SPAN_COUNT_FALLS = 2,
	SPAN_HAS_NOTES = 4,
	SPAN_HAS_PARTS = 8,
	SPAN_HAS_SLICES = 16,
	SPAN_HAS_LASTING_NOTES = 32, /* With slices: notes other than gaps that end in it. */
	/* No such reason. Of a signpost: the first tick has every series that has had a read. */
	SPAN_STARTS_WHOLE = 64,
};

/* An entry of the index: a keyframe (definitions, standing reads) and the blocks up to the next. */
struct span {
	uint64_t offset, time_ns;
	uint32_t recording, sequence, flags;
};

void file_header_put(struct buffer *out, const struct file_header *header);
/* These take FILE_HEADER_SIZE and BLOCK_HEADER_SIZE bytes. False if the magic or CRC is wrong. */
bool file_header_get(const uint8_t *bytes, struct file_header *ret);
bool block_header_get(const uint8_t *bytes, struct block_header *ret);
/* The same for the header at @offset of a file. */
bool block_header_read(int fd, uint64_t offset, struct block_header *ret);
void block_header_store(uint8_t *bytes, const struct block_header *header);
/* Replaces the contents of @payload. False if @frame fails its checksum. */
bool block_decompress(ZSTD_DCtx **zstd, const struct block_header *header, const uint8_t *frame,
		      struct buffer *payload);
/* The same for the block at @offset of a file, whose frame is first read into @frame. */
bool block_read_payload(int fd, uint64_t offset, const struct block_header *header,
			ZSTD_DCtx **zstd, struct buffer *frame, struct buffer *payload);
/* ERROR_TOO_NEW if any of these incompatible features is unknown to us. */
MUST_CHECK struct error *block_check_flags(uint32_t incompatible_flags);
