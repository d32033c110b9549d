/* Buffered bytes from a file or a pipe, with look-ahead. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

struct input {
	int fd;
	const char *path; /* By which it can be opened again, or NULL. */
	uint64_t inode;
	bool is_file; /* It can seek, and has a size. */
	bool follows; /* At the end, wait for as long as a recorder holds the file's lock. */
	uint64_t size;
	uint64_t offset; /* Of the next byte. */
	struct buffer buffer;
	size_t pos;
	struct error *error; /* A failed read looks like the end, and leaves this. */
};

/* Takes @fd over. */
void input_start(struct input *input, int fd, bool follows);
size_t input_fill(struct input *input, size_t wanted);
/* True while a recorder holds the file's lock. */
bool input_is_being_written(const struct input *input);
void input_seek(struct input *input, uint64_t offset);
/* Closes a file that has a path. Call input_wake() before any other use. */
void input_rest(struct input *input);
MUST_CHECK struct error *input_wake(struct input *input);
void input_clear(struct input *input);

static inline size_t input_buffered(const struct input *input)
{
	return input->buffer.count - input->pos;
}

/* The next @size bytes, valid until the next peek or seek; NULL if the input ends first. */
static inline const uint8_t *input_peek(struct input *input, size_t size)
{
	if (input_buffered(input) < size && input_fill(input, size) < size)
		return NULL;
	return input->buffer.at + input->pos;
}

/* True if @size more bytes are there. Those of a file need not be read to tell. */
static inline bool input_has(struct input *input, size_t size)
{
	return input->offset + size <= input->size || input_peek(input, size);
}

/* Steps over bytes that are known to be there. */
static inline void input_skip(struct input *input, size_t size)
{
	input->pos += MIN(size, input_buffered(input));
	input->offset += size;
}

/* @size bytes at @offset of a file, as a cursor that has failed if they are not there. */
struct cursor input_section(struct input *input, uint64_t offset, uint64_t size);
/* Copies the rest of a pipe into a file with no name, and goes on from that. */
MUST_CHECK struct error *input_spool(struct input *input);
