#include "common/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/text.h"

void close_fd(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

struct error *fd_read_all(int fd, size_t limit, struct buffer *into)
{
	for (size_t total = 0; total <= limit;) {
		size_t room = MAX(total, 4096);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_room(into, room), room));
		if (got < 0)
			return error_os("cannot read");
		if (got == 0)
			return NULL;
		into->count += (size_t)got;
		total += (size_t)got;
	}
	return error_new(ERROR_INPUT, "larger than the limit of %zu MiB", limit >> 20);
}

struct error *fd_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (wrote < 0)
			return error_os("cannot write");
		done += (size_t)wrote;
	}
	return NULL;
}

struct error *file_read(const char *path, size_t limit, struct buffer *into)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_os("cannot open %s", path);
	return error_wrap(fd_read_all(fd, limit, into), "%s", path);
}

static char *read_trimmed(const char *path)
{
	SCOPED(buffer) contents = { 0 };
	OWNED(error) error = file_read(path, LIMIT_SYSFS_BYTES, &contents);
	return error ? NULL : text_trim(xstrdup(buffer_string(&contents)));
}

char *file_text(struct pool *pool, const char *path_fmt, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_fmt);
	return pool_keep(pool, read_trimmed(path));
}

int64_t file_number(int64_t missing, const char *path_fmt, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_fmt);
	AUTO_FREE char *text = read_trimmed(path);
	if (!text)
		return missing;
	char *end;
	int64_t value = strtoll(text, &end, text_starts_with(text, "0x") ? 16 : 10);
	return end == text ? missing : value;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct listing file_list(struct pool *pool, const char *path_fmt, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_fmt);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_visible, versionsort);
	struct listing names = { .count = (size_t)MAX(count, 0) };
	names.at = pool_calloc(pool, names.count, sizeof(*names.at));
	for (size_t i = 0; i < names.count; i++)
		names.at[i] = ((struct dirent *)pool_keep(pool, entries[i]))->d_name;
	return names;
}

bool fd_is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, 0) == 1;
}

bool fd_is_being_written(int fd)
{
	if (flock(fd, LOCK_SH | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}

bool file_is_being_written(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && fd_is_being_written(fd);
}
