#include "common/bytes.h"

#include <endian.h>

void buffer_fixed(struct buffer *buffer, uint64_t value, size_t size)
{
	uint64_t little = htole64(value);
	buffer_put(buffer, &little, size);
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
	uint8_t *out = buffer_room(buffer, 10);
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	buffer->count = (size_t)(out - buffer->at);
}

void buffer_printf(struct buffer *buffer, const char *fmt, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(fmt);
	buffer_text(buffer, text);
}

const char *buffer_string(struct buffer *buffer)
{
	*buffer_room(buffer, 1) = '\0';
	return (const char *)buffer->at;
}

char *buffer_take_string(struct buffer *buffer)
{
	buffer_string(buffer);
	buffer->count = buffer->capacity = 0;
	return (char *)TAKE(buffer->at);
}

void buffer_clear(struct buffer *buffer)
{
	vec_free(buffer);
}

const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor_left(cursor)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->pos += size;
	return cursor->data + cursor->pos - size;
}

struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	const uint8_t *data = cursor_take(cursor, size);
	return (struct cursor){ .data = data, .size = data ? size : 0, .failed = !data };
}

uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
	const uint8_t *data = cursor_take(cursor, size);
	uint64_t little = 0;
	if (data)
		memcpy(&little, data, size);
	return le64toh(little);
}

const char *cursor_text(struct cursor *cursor, uint64_t size, struct pool *pool)
{
	const uint8_t *data = cursor_take(cursor, size);
	return data && size ? pool_strndup(pool, (const char *)data, size) : "";
}
