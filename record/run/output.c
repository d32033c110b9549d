#include "record/run/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

enum { NUMBER_DIGITS = 6 };

/* Appends what the '%' at *at stands for, and moves to the last character of that. */
static struct error *expand_one(const char **at, struct buffer *path)
{
	const char *text = *at, *closing = strchr(text, '}');
	struct utsname names;
	if (text[1] == 'q' && text[2] == '{' && closing) {
		AUTO_FREE char *name = xstrndup(text + 3, (size_t)(closing - text - 3));
		const char *value = getenv(name);
		if (!value || !*value)
			return error_new(ERROR_USAGE,
					 "-o names the variable '%s', which has no value; set it, "
					 "or use %%p",
					 name);
		buffer_text(path, value);
		*at = closing;
		return NULL;
	}
	if (text[1] == 'h' && uname(&names) == 0)
		buffer_text(path, names.nodename);
	else if (text[1] == 'p')
		buffer_printf(path, "%d", getpid());
	else
		buffer_byte(path, '%');
	if (text[1] && strchr("hp%", text[1]))
		++*at;
	return NULL;
}

struct error *output_expand(struct pool *pool, const char *pattern, const char **path)
{
	SCOPED(buffer) expanded = { 0 };
	for (const char *at = pattern; *at; at++) {
		if (*at == '%')
			TRY(expand_one(&at, &expanded));
		else
			buffer_byte(&expanded, (uint8_t)*at);
	}
	*path = pool_strdup(pool, buffer_string(&expanded));
	return NULL;
}

/* A link is moved or replaced itself, whatever it leads to. */
static bool is_in_use(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && file_is_being_written(path);
}

static struct error *in_use(const char *path)
{
	return error_new(
		ERROR_USAGE,
		"another rec is writing %s; give each its own file, as with -o run.%%p.dat, "
		"or under mpirun -o run.%%q{OMPI_COMM_WORLD_RANK}.dat",
		path);
}

static struct error *refuse_if_in_use(const char *path)
{
	return is_in_use(path) ? in_use(path) : NULL;
}

struct error *output_check(const struct output_settings *settings)
{
	return !settings->path || output_is_stdout(settings) ? NULL
							     : refuse_if_in_use(settings->path);
}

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
	TRY(refuse_if_in_use(older));
	if (rename(path, older) != 0)
		return error_hint(error_os("cannot rename %s to %s", path, older),
				  "choose another name with %s", settings->flag);
	/* The file about to be written is one of those that are kept. */
	u64_vec numbers = settings->keep ? list_rotated(path, &pool) : (u64_vec){ 0 };
	for (size_t i = 0; i + settings->keep <= numbers.count && i < numbers.count; i++) {
		const char *oldest =
			pool_printf(&pool, "%s.%0*" PRIu64, path, NUMBER_DIGITS, numbers.at[i]);
		/* With --keep 1, the one that we are about to end goes too. */
		if (strcmp(oldest, older) == 0 || !is_in_use(oldest))
			unlink(oldest);
	}
	return NULL;
}

/* The links that the system keeps to our own descriptors. */
static bool is_descriptor_name(const char *path)
{
	return (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/dev/std") ||
		text_starts_with(path, "/proc/self/fd/")) &&
	       !strstr(path, "..");
}

/* False if somebody keeps it. Readers, and recorders that start, hold one for a moment only. */
static bool lock(int fd)
{
	enum { MOST_WAITS = 1000 };
	for (int waits = 0; waits < MOST_WAITS; waits++) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return true;
		clock_sleep(NS_PER_MS);
	}
	return false;
}

/* Waiting for a FIFO's reader is left to the caller, who can hear signals meanwhile. */
static int open_without_waiting(const char *path)
{
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	int fd = open(path, is_descriptor_name(path) ? flags : flags | O_NOFOLLOW);
	struct stat status;
	if (fd >= 0)
		fcntl(fd, F_SETFL, 0);
	else if (errno == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		errno = EAGAIN;
	return fd;
}

/* For a file that the shell has made, as with -o - >FILE. */
static struct error *make_private(int fd, const char *name)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || fchmod(fd, 0600) == 0)
		return NULL;
	return error_hint(error_os("--all-args cannot give %s the mode 0600", name),
			  "name a file of your own with -o");
}

static struct error *open_stream(const struct output_settings *settings, int *fd)
{
	const char *path = settings->path;
	if (output_rotates(settings))
		return error_new(ERROR_USAGE, "only a regular file can be rotated, and %s is none",
				 path);
	*fd = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
				     : open_without_waiting(path);
	if (*fd < 0)
		return error_os("cannot open %s", path);
	const char *name = strcmp(path, "-") ? path : "stdout";
	if (isatty(*fd)) {
		close_fd(fd);
		return error_new(
			ERROR_USAGE,
			"a recording is binary, and %s is a terminal; pipe it to: rep - --follow",
			name);
	}
	struct stat status;
	bool has_one_writer =
		fstat(*fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode));
	struct error *error = has_one_writer && !lock(*fd) ? in_use(name) : NULL;
	if (!error && settings->is_private)
		error = make_private(*fd, name);
	if (error)
		close_fd(fd);
	return error;
}

static bool is_same_file(const struct stat *file, int fd)
{
	struct stat other;
	return fstat(fd, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static struct error *create_file(const struct output_settings *settings, int own_fd, int *fd)
{
	const char *path = settings->path;
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_CLOSE int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* Recorders that start together take turns, until the new file has its own lock. */
	lock(folder);
	struct stat old;
	if (lstat(path, &old) == 0) {
		if (!is_same_file(&old, own_fd))
			TRY(refuse_if_in_use(path));
		TRY(move_aside(settings));
	}
	*fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		   settings->is_private ? 0600 : 0644);
	if (*fd < 0)
		return error_hint(error_os("cannot create %s", path),
				  "choose another place with %s", settings->flag);
	/* While we hold this, rep --follow waits for more, and no recorder moves the file. */
	lock(*fd);
	if (settings->syncs)
		fsync(folder);
	return NULL;
}

struct error *output_create(const struct output_settings *settings, int own_fd, int *fd)
{
	const char *path = settings->path;
	struct stat old;
	bool exists = lstat(path, &old) == 0;
	if (strcmp(path, "-") == 0 || is_descriptor_name(path))
		return open_stream(settings, fd);
	if (exists && S_ISDIR(old.st_mode))
		return error_new(ERROR_USAGE, "%s is a folder; %s takes the name of a file", path,
				 settings->flag);
	/* Somebody else's FIFO could be there to read the recording, or to stall it. */
	if (exists && !S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode) &&
	    (old.st_uid == 0 || old.st_uid == geteuid()))
		return open_stream(settings, fd);
	return create_file(settings, own_fd, fd);
}
