#include "format/block.h"

#include <unistd.h>
#include <zlib.h>

#include "format/model.h"

enum { CRC_SIZE = 4 };

static void put_crc(struct buffer *out, size_t header_size)
{
	size_t covered = header_size - CRC_SIZE;
	buffer_fixed(out, crc32_z(0, out->at + out->count - covered, covered), CRC_SIZE);
}

/* A cursor after the magic, which has failed unless the magic and the closing CRC are right. */
static struct cursor verify(const uint8_t *bytes, size_t size, const char *magic)
{
	struct cursor crc = { .data = bytes, .size = size, .pos = size - CRC_SIZE };
	bool valid = memcmp(bytes, magic, strlen(magic)) == 0 &&
		     cursor_fixed(&crc, CRC_SIZE) == crc32_z(0, bytes, size - CRC_SIZE);
	return (struct cursor){
		.data = bytes, .size = size, .pos = strlen(magic), .failed = !valid
	};
}

void file_header_put(struct buffer *out, const struct file_header *header)
{
	buffer_text(out, FILE_MAGIC);
	buffer_fixed(out, header->incompatible_flags & INCOMPATIBLE_SLICES ? FORMAT_VERSION : 1, 2);
	buffer_fixed(out, FILE_HEADER_SIZE, 2);
	buffer_fixed(out, 0, 4); /* No compatible features are defined. */
	buffer_fixed(out, header->incompatible_flags, 4);
	buffer_fixed(out, header->piece, 4);
	buffer_fixed(out, header->id, 8);
	put_crc(out, FILE_HEADER_SIZE);
}

bool file_header_get(const uint8_t *bytes, struct file_header *ret)
{
	struct cursor in = verify(bytes, FILE_HEADER_SIZE, FILE_MAGIC);
	ret->version = (uint32_t)cursor_fixed(&in, 2);
	ret->size = (uint32_t)cursor_fixed(&in, 2);
	cursor_take(&in, 4);
	ret->incompatible_flags = (uint32_t)cursor_fixed(&in, 4);
	ret->piece = (uint32_t)cursor_fixed(&in, 4);
	ret->id = cursor_fixed(&in, 8);
	return !in.failed && ret->size >= FILE_HEADER_SIZE;
}

void block_header_store(uint8_t *bytes, const struct block_header *header)
{
	SCOPED(buffer) out = { 0 };
	vec_reserve(&out, BLOCK_HEADER_SIZE);
	buffer_text(&out, BLOCK_MAGIC);
	buffer_fixed(&out, header->type, 4);
	buffer_fixed(&out, header->recording, 4);
	buffer_fixed(&out, header->sequence, 4);
	buffer_fixed(&out, header->stored_size, 4);
	buffer_fixed(&out, header->raw_size, 4);
	put_crc(&out, BLOCK_HEADER_SIZE);
	memcpy(bytes, out.at, BLOCK_HEADER_SIZE);
}

bool block_header_get(const uint8_t *bytes, struct block_header *ret)
{
	struct cursor in = verify(bytes, BLOCK_HEADER_SIZE, BLOCK_MAGIC);
	ret->type = (uint32_t)cursor_fixed(&in, 4);
	ret->recording = (uint32_t)cursor_fixed(&in, 4);
	ret->sequence = (uint32_t)cursor_fixed(&in, 4);
	ret->stored_size = (uint32_t)cursor_fixed(&in, 4);
	ret->raw_size = (uint32_t)cursor_fixed(&in, 4);
	return !in.failed;
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
	return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

bool block_header_read(int fd, uint64_t offset, struct block_header *ret)
{
	uint8_t bytes[BLOCK_HEADER_SIZE];
	return read_at(fd, bytes, sizeof(bytes), offset) && block_header_get(bytes, ret);
}

bool block_decompress(ZSTD_DCtx **zstd, const struct block_header *header, const uint8_t *frame,
		      struct buffer *payload)
{
	*zstd = *zstd ?: ZSTD_createDCtx();
	vec_reserve(payload, header->raw_size);
	size_t size = ZSTD_decompressDCtx(*zstd, payload->at, header->raw_size, frame,
					  header->stored_size);
	payload->count = header->raw_size;
	return !ZSTD_isError(size) && size == header->raw_size;
}

bool block_read_payload(int fd, uint64_t offset, const struct block_header *header,
			ZSTD_DCtx **zstd, struct buffer *frame, struct buffer *payload)
{
	vec_reserve(frame, header->stored_size);
	return read_at(fd, frame->at, header->stored_size, offset + BLOCK_HEADER_SIZE) &&
	       block_decompress(zstd, header, frame->at, payload);
}

struct error *block_check_flags(uint32_t incompatible_flags)
{
	uint32_t unknown =
		incompatible_flags & ~(uint32_t)(INCOMPATIBLE_UNBOUND_GROUPS | INCOMPATIBLE_SLICES);
	if (!unknown)
		return NULL;
	return error_new(ERROR_TOO_NEW,
			 "too new: it uses features (0x%x) that this version cannot read; "
			 "install a later recrep",
			 unknown);
}
