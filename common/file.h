/* Small files, folders and descriptors. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

void close_fd(int *fd); /* Closes *fd unless it is negative, and sets it to -1. */
#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

/* True if poll() would not wait for @events. With none, true if @fd has hung up or failed. */
bool fd_is_ready(int fd, short events);

/* Appends all that @fd gives. More than @limit bytes is an error. */
MUST_CHECK struct error *fd_read_all(int fd, size_t limit, struct buffer *into);
MUST_CHECK struct error *fd_write_all(int fd, const void *data, size_t size);
MUST_CHECK struct error *file_read(const char *path, size_t limit, struct buffer *into);

/* True if a recorder holds its lock on this regular file. */
bool fd_is_being_written(int fd);
bool file_is_being_written(const char *path);

/* The trimmed text of a sysfs or procfs file, or NULL if it cannot be read. */
PRINTF(2, 3) char *file_text(struct pool *pool, const char *path_fmt, ...);
/* The number that such a file starts with, or @missing. */
PRINTF(2, 3) int64_t file_number(int64_t missing, const char *path_fmt, ...);
/* The names in a folder, without hidden ones, in natural order (imc_2 before imc_10). */
struct listing {
	const char **at;
	size_t count;
};
PRINTF(2, 3) struct listing file_list(struct pool *pool, const char *path_fmt, ...);
