/* The file or pipe that a recording goes to, and the older files beside it. */
#pragma once

#include "common/error.h"
#include "common/memory.h"

struct output_settings {
	const char *path;
	bool syncs;
	uint64_t rotate_bytes, rotate_ns, keep; /* 0 is no limit. */
};

static inline bool output_rotates(const struct output_settings *settings)
{
	return settings->rotate_bytes || settings->rotate_ns;
}

/*
 * Gives a descriptor for a new, locked file. One that is there already becomes FILE.old, or when
 * rotating FILE.000001 and so on. A symbolic link is moved aside like a file, never followed.
 */
MUST_CHECK struct error *output_create(const struct output_settings *settings, int *fd);
