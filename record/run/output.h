/* The file or pipe that a recording goes to, and the older files beside it. */
#pragma once

#include "common/error.h"
#include "common/memory.h"

struct output_settings {
	const char *path; /* NULL if only the copies are wanted. */
	const char *flag; /* That names it, for messages. */
	u32_vec copies;	  /* Descriptors that get the same bytes. They are borrowed. */
	bool syncs;
	bool is_private;			/* Only its owner may read a regular file. */
	uint64_t rotate_bytes, rotate_ns, keep; /* 0 is no limit. */
};

static inline bool output_rotates(const struct output_settings *settings)
{
	return settings->rotate_bytes || settings->rotate_ns;
}

static inline bool output_is_stdout(const struct output_settings *settings)
{
	return settings->path && strcmp(settings->path, "-") == 0;
}

/* Puts the host, our pid, a variable and '%' in place of %h, %p, %q{VAR} and %%. */
MUST_CHECK struct error *output_expand(struct pool *pool, const char *pattern, const char **path);
/* Refuses a file that another recorder is writing. So does output_create(), with no race. */
MUST_CHECK struct error *output_check(const struct output_settings *settings);
/*
 * Gives a descriptor for a new, locked file. One that is there already becomes FILE.old, or when
 * rotating FILE.000001 and so on. A symbolic link is moved aside like a file, never followed.
 * @own_fd is the file that we are writing, or -1. A FIFO with no reader gives the code EAGAIN.
 */
MUST_CHECK struct error *output_create(const struct output_settings *settings, int own_fd, int *fd);
