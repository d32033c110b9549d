#include "record/run/stdin.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

static bool is_stream(const struct stat *status)
{
	return S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode);
}

void stdin_survey(struct shared_stdin *in)
{
	struct stat status = { 0 };
	fstat(STDIN_FILENO, &status);
	*in = (struct shared_stdin){ .start = -1, .is_pipe = is_stream(&status) };
	if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
		in->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
}

/*
 * Most commands never read the pipe that a script or a CI runner leaves them, and deserve no
 * warning. One that did has left less in it, or has read until its writer was done.
 */
bool stdin_restore(struct shared_stdin *in, bool is_first)
{
	if (in->start >= 0 && !is_first)
		return lseek(STDIN_FILENO, in->start, SEEK_SET) >= 0;
	if (!in->is_pipe)
		return true;
	const struct shared_stdin before = *in;
	in->had_ended = fd_is_ready(STDIN_FILENO, 0);
	ioctl(STDIN_FILENO, FIONREAD, &in->waiting);
	const bool was_emptied = in->had_ended && !before.had_ended && !in->waiting;
	return is_first || !(in->waiting < before.waiting || was_emptied);
}

struct error *stdin_open(const char *path, int *fd)
{
	struct stat status;
	if (stat(path, &status) == 0 && (is_stream(&status) || S_ISDIR(status.st_mode)))
		return error_new(
			ERROR_USAGE,
			"--input takes a file that every trial can read anew, and %s is a %s", path,
			S_ISDIR(status.st_mode) ? "folder" : "pipe; save it first");
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return *fd >= 0 ? NULL : error_os("--input: cannot open %s", path);
}
