#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/clock.h"
#include "common/file.h"

/* Small enough to stay in the L2 cache. */
enum { CHUNK_SIZE = 32 << 10 };

void input_start(struct input *input, int fd, bool follows)
{
	struct stat status;
	*input = (struct input){ .fd = fd, .follows = follows };
	input->is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	input->size = input->is_file ? (uint64_t)status.st_size : 0;
	input->inode = input->is_file ? status.st_ino : 0;
	vec_reserve(&input->buffer, CHUNK_SIZE);
}

bool input_is_being_written(const struct input *input)
{
	return input->is_file && fd_is_being_written(input->fd);
}

/* True if it is worth reading again. Once the recorder has gone, that is so one last time. */
static bool wait_for_more(struct input *input)
{
	if (!input->follows || !input->is_file)
		return false;
	if (!input_is_being_written(input))
		input->follows = false;
	else
		clock_sleep(20 * NS_PER_MS);
	return true;
}

size_t input_fill(struct input *input, size_t wanted)
{
	struct buffer *buffer = &input->buffer;
	memmove(buffer->at, buffer->at + input->pos, input_buffered(input));
	buffer->count -= input->pos;
	input->pos = 0;
	while (buffer->count < wanted && !input->error) {
		/* Growing with what arrives, so that a false size costs no memory. */
		size_t room = MAX(CHUNK_SIZE, MIN(wanted - buffer->count, buffer->count));
		uint8_t *to = buffer_room(buffer, room);
		off_t offset = (off_t)(input->offset + buffer->count);
		ssize_t got = TEMP_FAILURE_RETRY(input->is_file ? pread(input->fd, to, room, offset)
								: read(input->fd, to, room));
		if (got < 0)
			input->error = error_os("cannot read");
		else if (got == 0 && !wait_for_more(input))
			break;
		else
			buffer->count += (size_t)got;
	}
	return buffer->count;
}

void input_seek(struct input *input, uint64_t offset)
{
	input->offset = offset;
	input->buffer.count = input->pos = 0;
}

struct cursor input_section(struct input *input, uint64_t offset, uint64_t size)
{
	if (offset > input->size || size > input->size - offset || size > LIMIT_BLOCK_BYTES)
		return (struct cursor){ .failed = true };
	input_seek(input, offset);
	const uint8_t *data = input_peek(input, size);
	return (struct cursor){ .data = data, .size = size, .failed = !data };
}

struct error *input_spool(struct input *input)
{
	const char *folder = getenv("TMPDIR") ?: P_tmpdir;
	AUTO_CLOSE int copy = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (copy < 0)
		return error_hint(error_os("cannot make a temporary file in %s", folder),
				  "set TMPDIR");
	while (input_peek(input, 1)) {
		size_t size = input_buffered(input);
		TRY(error_wrap(fd_write_all(copy, input_peek(input, size), size), "%s", folder));
		input_skip(input, size);
	}
	TRY(TAKE(input->error));
	input_clear(input);
	input_start(input, copy, false);
	copy = -1;
	return NULL;
}

void input_rest(struct input *input)
{
	if (!input->path || !input->is_file)
		return;
	close_fd(&input->fd);
	buffer_clear(&input->buffer);
	input_seek(input, input->offset);
}

struct error *input_wake(struct input *input)
{
	if (input->buffer.at)
		return NULL;
	struct stat status;
	AUTO_CLOSE int fd = open(input->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_os("cannot open %s again", input->path);
	if (status.st_ino != input->inode || (uint64_t)status.st_size < input->size)
		return error_new(
			ERROR_INPUT,
			"%s was replaced while it was being read; ask again, or read a copy",
			input->path);
	SWAP(input->fd, fd);
	vec_reserve(&input->buffer, CHUNK_SIZE);
	return NULL;
}

void input_clear(struct input *input)
{
	if (input->buffer.at)
		close_fd(&input->fd);
	buffer_clear(&input->buffer);
	error_cleanup(&input->error);
}
