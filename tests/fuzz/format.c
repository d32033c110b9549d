/*
 * Our own format. Checksums would stop nearly every change at the door, so an input that does not
 * start like a file is taken as bare blocks (type, recording, 16-bit size, payload) and framed
 * here.
 */
#include <zstd.h>

#include "format/block.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const uint8_t *data, size_t size, const char *text)
{
	static ZSTD_CCtx *zstd;
	SCOPED(buffer) file = { 0 };
	struct cursor in = { .data = data, .size = size };
	if (text[0] == FILE_MAGIC[0]) {
		fuzz_report(fuzz_file(data, size));
		return;
	}
	zstd = zstd ?: ZSTD_createCCtx();
	file_header_put(&file, &(struct file_header){ 0 });
	for (uint32_t sequence = 0; cursor_left(&in) >= 4; sequence++) {
		struct block_header header = { .sequence = sequence };
		header.type = (uint32_t)cursor_fixed(&in, 1);
		header.recording = (uint32_t)cursor_fixed(&in, 1);
		size_t claimed = cursor_fixed(&in, 2), raw = MIN(claimed, cursor_left(&in)),
		       room = ZSTD_compressBound(raw);
		uint8_t *block = buffer_room(&file, BLOCK_HEADER_SIZE + room);
		header.raw_size = (uint32_t)raw;
		header.stored_size = (uint32_t)ZSTD_compressCCtx(
			zstd, block + BLOCK_HEADER_SIZE, room, cursor_take(&in, raw), raw, -7);
		block_header_store(block, &header);
		file.count += BLOCK_HEADER_SIZE + header.stored_size;
	}
	fuzz_report(fuzz_file(file.at, file.count));
}
