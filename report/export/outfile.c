#include "report/export/outfile.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

/* Only one export is open at a time. */
static const char *volatile unfinished;

static void remove_and_die(int number)
{
	if (unfinished)
		unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

/* A copy made by --convert has no id, and can be made again. */
static bool is_original_recording(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t bytes[FILE_HEADER_SIZE];
	struct file_header header;
	return fd >= 0 && read(fd, bytes, sizeof(bytes)) == sizeof(bytes) &&
	       file_header_get(bytes, &header) && header.id;
}

struct error *refuse_overwriting(const char *path, const struct inputs *inputs)
{
	struct stat target, input;
	if (stat(path, &target) != 0 || !S_ISREG(target.st_mode))
		return NULL;
	vec_each (origin, &inputs->origins)
		vec_each (file, &origin->files)
			if ((file->fd >= 0 ? fstat(file->fd, &input) : stat(file->path, &input)) ==
				    0 &&
			    input.st_dev == target.st_dev && input.st_ino == target.st_ino)
				return error_new(
					ERROR_USAGE,
					"%s is the recording being read; write to another name",
					path);
	return !is_original_recording(path) && !file_is_being_written(path)
		       ? NULL
		       : error_new(ERROR_USAGE,
				   "%s is a recording, and would be overwritten; to read it, name "
				   "it on its own: rep %s ...",
				   path, path);
}

/* Text that is the same for every name of one file. NULL for a device, such as /dev/null. */
static const char *identify(struct pool *pool, const char *path)
{
	struct stat status;
	const char *name = "";
	bool exists =
		(strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;
	if (exists && S_ISCHR(status.st_mode))
		return NULL;
	if (!exists) {
		name = basename(pool_strdup(pool, path));
		if (stat(dirname(pool_strdup(pool, path)), &status) != 0)
			return NULL;
	}
	return pool_printf(pool, "%ju %ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
			   name);
}

struct error *refuse_sharing(const string_vec *paths)
{
	SCOPED(pool) pool = { 0 };
	SCOPED(intern) files = { 0 };
	vec_each (path, paths) {
		const char *identity = identify(&pool, *path);
		uint32_t before = intern_count(&files);
		if (identity && intern_text(&files, identity) < before)
			return error_new(ERROR_USAGE,
					 "two outputs would go to %s; give each a file of its own",
					 strcmp(*path, "-") ? *path : "stdout");
	}
	return NULL;
}

struct error *outfile_open(struct outfile *file, const char *path, const struct inputs *inputs)
{
	struct stat status;
	*file = (struct outfile){ .path = path, .fd = -1 };
	TRY(refuse_overwriting(path, inputs));
	if (strcmp(path, "-") == 0) {
		file->fd = dup(STDOUT_FILENO);
	} else if (stat(path, &status) == 0 &&
		   (!S_ISREG(status.st_mode) ||
		    strncmp(path, "/dev/std", strlen("/dev/std")) == 0)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		AUTO_FREE char *name = xasprintf("%s%s.XXXXXX", path[0] == '/' ? "" : "./", path);
		file->fd = mkostemp(name, O_CLOEXEC);
		if (file->fd >= 0)
			unfinished = file->temporary = TAKE(name);
		const int signals[] = { SIGINT, SIGTERM, SIGHUP };
		for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
			signal(signals[i], remove_and_die);
		signal(SIGXFSZ, SIG_IGN);
	}
	return file->fd >= 0 ? NULL : error_os("cannot create %s", path);
}

struct error *outfile_commit(struct outfile *file)
{
	if (!file->temporary)
		return NULL;
	mode_t mask = umask(0);
	umask(mask);
	if (fchmod(file->fd, 0666 & ~mask) != 0 || rename(file->temporary, file->path) != 0)
		return error_os("cannot create %s", file->path);
	unfinished = NULL;
	free(TAKE(file->temporary));
	return NULL;
}

void outfile_clear(struct outfile *file)
{
	if (!file->path)
		return;
	close_fd(&file->fd);
	if (file->temporary)
		unlink(file->temporary);
	unfinished = NULL;
	free(TAKE(file->temporary));
}
