#include "record/host/vendor.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/file.h"
#include "common/text.h"

enum { LONGEST_QUOTE = 1000 };

/* Sends @stream to @wanted, and the other of stdout and stderr to @other. Returns an errno. */
static int start_perf(struct host *host, char *const *argv, int stream, int wanted, int other,
		      pid_t *pid)
{
	struct pool *pool = &host->pool;
	char *environment[] = { pool_printf(pool, "PERF_CPUID=%s", host->machine.cpuid),
				pool_printf(pool, "SYSFS_PATH=%s", host->sysfs),
				pool_printf(pool, "PATH=%s", getenv("PATH") ?: ""), "LC_ALL=C",
				NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, wanted, stream);
	posix_spawn_file_actions_adddup2(&actions, other,
					 stream == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO);
	int code = posix_spawnp(pid, argv[0], &actions, NULL, argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

/* How perf ended, and the start of what it printed. say() escapes the rest of its controls. */
static struct error *perf_failed(const char *command, int status, const struct buffer *words)
{
	SCOPED(buffer) quote = { 0 };
	for (size_t i = 0; i < MIN(words->count, LONGEST_QUOTE); i++) {
		if (words->at[i])
			buffer_byte(&quote, words->at[i]);
		else
			buffer_text(&quote, "\\x00");
	}
	AUTO_FREE char *text = text_trim(buffer_take_string(&quote));
	AUTO_FREE char *end = WIFSIGNALED(status)
				      ? xasprintf("was killed by signal %d", WTERMSIG(status))
				      : xasprintf("failed with status %d", WEXITSTATUS(status));
	return error_new(ERROR_INPUT, "perf %s %s%s%s%s", command, end,
			 *text ? ", and said:\n" : "", text,
			 words->count > LONGEST_QUOTE ? "..." : "");
}

/* Appends what perf prints to @stream, even if it then fails. */
static struct error *run_perf(struct host *host, char *const *argv, int stream,
			      struct buffer *output)
{
	int wanted[2], other[2];
	if (pipe2(wanted, O_CLOEXEC) != 0)
		return error_os("cannot run perf");
	AUTO_CLOSE int wanted_in = wanted[0], wanted_out = wanted[1];
	/* This one is read only at the end, so it must drop what does not fit. */
	if (pipe2(other, O_CLOEXEC | O_NONBLOCK) != 0)
		return error_os("cannot run perf");
	AUTO_CLOSE int other_in = other[0], other_out = other[1];
	pid_t pid;
	errno = start_perf(host, argv, stream, wanted_out, other_out, &pid);
	if (errno)
		return error_os("cannot run perf");

	close_fd(&wanted_out);
	struct error *error = fd_read_all(wanted_in, LIMIT_TABLE_BYTES, output);
	close_fd(&wanted_in);
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_first(error, error_os("cannot wait for perf"));
	if (error || status == 0)
		return error_wrap(error, "the output of perf %s", argv[1]);
	SCOPED(buffer) words = { 0 };
	ssize_t got = read(other_in, buffer_room(&words, LONGEST_QUOTE + 1), LONGEST_QUOTE + 1);
	words.count = (size_t)MAX(got, 0);
	return perf_failed(argv[1], status, words.count ? &words : output);
}

static struct error *add_listing(struct tables *tables, const char *text)
{
	SCOPED(tables) listed = { 0 };
	size_t before = tables->metrics.count;
	TRY(tables_add_perf_list(&listed, text));
	TRY(tables_add_below(tables, &listed));
	tables->listed_metrics = tables->metrics.count - before;
	return NULL;
}

/* Most requests can do without tables, so a perf that fails is only noted in them. */
static struct error *ask_for_list(struct host *host)
{
	/* Newest first: perf has had -j since 6.2, and --deprecated since 5.5. */
	char *const commands[][5] = { { "perf", "list", "-j", "--deprecated" },
				      { "perf", "list", "--details", "--deprecated" },
				      { "perf", "list", "--details" } };
	OWNED(error) failure = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		SCOPED(buffer) listing = { 0 };
		error_free(failure);
		failure = run_perf(host, commands[i], STDOUT_FILENO, &listing);
		if (!failure)
			return error_wrap(add_listing(&host->tables, buffer_string(&listing)),
					  "the output of perf list");
		if (failure->code == ENOENT)
			return NULL;
	}
	if (!host->tables.fault)
		host->tables.fault = pool_strdup(&host->pool, failure->message);
	return NULL;
}

struct error *host_need_first_tables(struct host *host)
{
	if (host->has_tables || host->tables.paths)
		return NULL;
	if (!host->table_paths.count) {
		host->has_tables = true;
		return ask_for_list(host);
	}
	TRY(tables_load_layers(&host->tables, &host->table_paths, host->machine.cpuid));
	host->has_tables = host->tables.has_event_folder;
	return NULL;
}

struct error *host_need_tables(struct host *host)
{
	TRY(host_need_first_tables(host));
	if (host->has_tables)
		return NULL;
	host->has_tables = true;
	return ask_for_list(host);
}

/* perf leaves out a field that is 0. */
static unsigned long long attr_field(const char *attr, const char *label)
{
	const char *line = strstr(attr, label), *end = strstr(attr, "\n---");
	return line && (!end || line < end) ? strtoull(line + strlen(label), NULL, 0) : 0;
}

const char *host_event_terms(struct host *host, const struct pmu *pmu,
			     const struct table_event *event)
{
	if (!event->may_lack_bits)
		return event->terms;
	/* It shows the attr before it tries to open it, so it does not matter if that fails. */
	SCOPED(buffer) log = { 0 };
	OWNED(error) failure =
		run_perf(host,
			 (char *[]){ "perf", "stat", "-vv", "-e",
				     pool_printf(&host->pool, "%s/%s/", pmu->name, event->name),
				     "true", NULL },
			 STDERR_FILENO, &log);
	const char *attr = strstr(buffer_string(&log), "perf_event_attr:");
	if (!attr && failure)
		host->tables.fault = pool_strdup(&host->pool, failure->message);
	return !attr ? NULL
		     : pool_printf(&host->pool, "config=%llu,config1=%llu",
				   attr_field(attr, "  config "), attr_field(attr, "config1 }"));
}
