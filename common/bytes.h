/* Building bytes (buffer) and taking them apart (cursor). Fixed-size integers are little-endian. */
#pragma once

#include <endian.h>

#include "common/memory.h"

struct buffer {
	uint8_t *at;
	size_t count, capacity;
};

/* Makes room for @size more bytes and returns where they go. The caller advances count. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
	vec_reserve(buffer, buffer->count + size);
	return buffer->at + buffer->count;
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_room(buffer, size), data, size);
	buffer->count += size;
}

static inline void buffer_byte(struct buffer *buffer, uint8_t byte)
{
	*buffer_room(buffer, 1) = byte;
	buffer->count++;
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

void buffer_fixed(struct buffer *buffer, uint64_t value, size_t size);
/* Seven bits a byte, lowest first; the top bit says that more follow. 300 is ac 02. */
void buffer_varint(struct buffer *buffer, uint64_t value);
PRINTF(2, 3) void buffer_printf(struct buffer *buffer, const char *fmt, ...);
/* The contents as a string, borrowed until the next change. */
const char *buffer_string(struct buffer *buffer);
/* The contents as a string that the caller frees. The buffer is left empty. */
char *buffer_take_string(struct buffer *buffer);
void buffer_clear(struct buffer *buffer);

/* Folds the sign into the lowest bit, so that 0, -1, 1, -2 become 0, 1, 2, 3. */
static inline uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ (0 - (value & 1));
}

/*
 * File bytes are reached only through a cursor. A read past the end gives zeros, leaves pos alone
 * and sets failed, which stays set: decode a whole record, then check once before using it.
 */
struct cursor {
	const uint8_t *data;
	size_t size, pos;
	bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->pos;
}

/* Steps over @size bytes and returns the first, or NULL if they are not all there. */
const uint8_t *cursor_take(struct cursor *cursor, uint64_t size);
/* The same as a cursor of its own, which has failed already if they are not all there. */
struct cursor cursor_slice(struct cursor *cursor, uint64_t size);
uint64_t cursor_fixed(struct cursor *cursor, size_t size);

static inline uint8_t cursor_byte(struct cursor *cursor)
{
	cursor->failed = !cursor_left(cursor);
	return cursor->failed ? 0 : cursor->data[cursor->pos++];
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
	if (cursor_left(cursor) && cursor->data[cursor->pos] < 0x80)
		return cursor->data[cursor->pos++];
	uint64_t value = 0;
	for (size_t i = 0, most = MIN(cursor_left(cursor), 10); i < most; i++) {
		uint8_t byte = cursor->data[cursor->pos + i];
		value |= (uint64_t)(byte & 0x7f) << (7 * i);
		if (byte < 0x80) {
			cursor->pos += i + 1;
			return value;
		}
	}
	cursor->failed = true;
	return 0;
}

enum { VARINT_MOST_BYTES = 10 };

/*
 * For hot loops, which take room for several from a cursor at once. It steps over a varint, and may
 * look at VARINT_MOST_BYTES bytes. Lengths vary too much for a branch at each byte.
 */
static inline uint64_t varint_take(const uint8_t **at)
{
	if (**at < 0x80)
		return *(*at)++;
	uint64_t bits, high = 0;
	memcpy(&bits, *at, sizeof(bits));
	bits = le64toh(bits);
	const uint64_t ends = ~bits & UINT64_C(0x8080808080808080);
	if (ends) {
		*at += (unsigned)__builtin_ctzll(ends) / 8 + 1;
		bits &= ends ^ (ends - 1);
	} else {
		const uint8_t ninth = (*at)[8], has_tenth = ninth >> 7;
		high = (uint64_t)(ninth & 0x7f) << 56 | (uint64_t)((*at)[9] & has_tenth) << 63;
		*at += 9 + has_tenth;
	}
	bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
	bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
	return (bits & 0x0fffffff) | (bits & UINT64_C(0x0fffffff00000000)) >> 4 | high;
}

/* The text in the next @size bytes, up to any NUL. Never NULL. */
const char *cursor_text(struct cursor *cursor, uint64_t size, struct pool *pool);
