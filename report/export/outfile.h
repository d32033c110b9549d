/* An export. It takes its name only once it is whole, so a failure leaves the old file alone. */
#pragma once

#include "report/inputs.h"

struct outfile {
	const char *path;
	char *temporary; /* NULL when writing straight to stdout, a pipe or a device. */
	int fd;
};

/* Refuses to replace one of the @inputs. "-" is stdout. *file must be cleared in any case. */
MUST_CHECK struct error *outfile_open(struct outfile *file, const char *path,
				      const struct inputs *inputs);
MUST_CHECK struct error *outfile_commit(struct outfile *file);
void outfile_clear(struct outfile *file);
MUST_CHECK struct error *refuse_overwriting(const char *path, const struct inputs *inputs);
/* An error if two of @paths are one file, under any names. */
MUST_CHECK struct error *refuse_sharing(const string_vec *paths);
