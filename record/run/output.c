#include "record/run/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

enum { NUMBER_DIGITS = 6 };

/* The numbers of FILE.NNNNNN, ascending. */
static u64_vec list_rotated(const char *path, struct pool *pool)
{
	u64_vec numbers = { 0 };
	const char *prefix = pool_printf(pool, "%s.", basename(pool_strdup(pool, path)));
	struct listing names = file_list(pool, "%s", dirname(pool_strdup(pool, path)));
	vec_each (name, &names) {
		const char *suffix = text_starts_with(*name, prefix) ? *name + strlen(prefix) : "";
		uint64_t number;
		if (text_to_u64(suffix, &number) &&
		    strcmp(suffix, pool_printf(pool, "%0*" PRIu64, NUMBER_DIGITS, number)) == 0)
			vec_push(&numbers, number);
	}
	vec_sort(&numbers, compare_u64);
	pool_keep(pool, numbers.at);
	return numbers;
}

static struct error *move_aside(const struct output_settings *settings)
{
	SCOPED(pool) pool = { 0 };
	const char *path = settings->path, *older = pool_printf(&pool, "%s.old", path);
	if (output_rotates(settings)) {
		u64_vec numbers = list_rotated(path, &pool);
		older = pool_printf(&pool, "%s.%0*" PRIu64, path, NUMBER_DIGITS,
				    numbers.count ? numbers.at[numbers.count - 1] + 1 : 1);
	}
	if (rename(path, older) != 0)
		return error_hint(error_os("cannot rename %s to %s", path, older),
				  "choose another name with -o");
	/* The file about to be written is one of those that are kept. */
	u64_vec numbers = settings->keep ? list_rotated(path, &pool) : (u64_vec){ 0 };
	for (size_t i = 0; i + settings->keep <= numbers.count && i < numbers.count; i++)
		unlink(pool_printf(&pool, "%s.%0*" PRIu64, path, NUMBER_DIGITS, numbers.at[i]));
	return NULL;
}

/* The links that the system keeps to our own descriptors. */
static bool is_descriptor_name(const char *path)
{
	return (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/dev/std") ||
		text_starts_with(path, "/proc/self/fd/")) &&
	       !strstr(path, "..");
}

static struct error *open_stream(const struct output_settings *settings, int *fd)
{
	const char *path = settings->path;
	if (output_rotates(settings))
		return error_new(ERROR_USAGE, "only a regular file can be rotated, and %s is none",
				 path);
	*fd = strcmp(path, "-") == 0
		      ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
		      : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY |
					   (is_descriptor_name(path) ? 0 : O_NOFOLLOW));
	if (*fd < 0)
		return error_os("cannot open %s", path);
	if (!isatty(*fd))
		return NULL;
	close_fd(fd);
	return error_new(ERROR_USAGE,
			 "a recording is binary, and %s is a terminal; pipe it to: rep - --follow",
			 strcmp(path, "-") ? path : "stdout");
}

struct error *output_create(const struct output_settings *settings, int *fd)
{
	const char *path = settings->path;
	struct stat old;
	bool exists = lstat(path, &old) == 0;
	if (strcmp(path, "-") == 0 || is_descriptor_name(path))
		return open_stream(settings, fd);
	if (exists && S_ISDIR(old.st_mode))
		return error_new(ERROR_USAGE, "%s is a folder; -o takes the name of a file", path);
	/* Somebody else's FIFO could be there to read the recording, or to stall it. */
	if (exists && !S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode) &&
	    (old.st_uid == 0 || old.st_uid == geteuid()))
		return open_stream(settings, fd);
	if (exists)
		TRY(move_aside(settings));
	*fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (*fd < 0)
		return error_hint(error_os("cannot create %s", path),
				  "choose another place with -o");
	/* For as long as we hold this, rep --follow waits for more. */
	flock(*fd, LOCK_EX | LOCK_NB);
	if (settings->syncs) {
		AUTO_FREE char *copy = xstrdup(path);
		AUTO_CLOSE int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		fsync(folder);
	}
	return NULL;
}
