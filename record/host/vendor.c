/* Where vendor events and metrics come from: a folder of tables, or else an installed perf. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/file.h"
#include "record/host/host.h"

/* Appends what perf prints to @stream. False if it cannot be run or fails. */
static bool run_perf(struct host *host, char *const *argv, int stream, struct buffer *output)
{
	struct pool *pool = &host->pool;
	char *environment[] = { pool_printf(pool, "PERF_CPUID=%s", host->machine.cpuid),
				pool_printf(pool, "SYSFS_PATH=%s", host->sysfs),
				pool_printf(pool, "PATH=%s", getenv("PATH") ?: ""), "LC_ALL=C",
				NULL };
	int ends[2], status = -1;
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
	posix_spawn_file_actions_addopen(&actions,
					 stream == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO,
					 "/dev/null", O_WRONLY, 0);
	pid_t pid;
	bool is_running = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environment) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	OWNED(error) error = fd_read_all(ends[0], LIMIT_TABLE_BYTES, output);
	close(ends[0]);
	if (is_running)
		waitpid(pid, &status, 0);
	return !error && status == 0;
}

static struct error *ask_for_list(struct host *host)
{
	SCOPED(buffer) listing = { 0 };
	if (!run_perf(host, (char *[]){ "perf", "list", "-j", "--deprecated", NULL }, STDOUT_FILENO,
		      &listing)) {
		listing.count = 0;
		if (!run_perf(host, (char *[]){ "perf", "list", "--details", "--deprecated", NULL },
			      STDOUT_FILENO, &listing))
			return NULL;
	}
	return error_wrap(tables_add_perf_list(&host->tables, buffer_string(&listing)),
			  "the output of perf list");
}

struct error *host_need_tables(struct host *host)
{
	if (host->has_tables)
		return NULL;
	host->has_tables = true;
	return host->tables_path
		       ? tables_load(&host->tables, host->tables_path, host->machine.cpuid)
		       : ask_for_list(host);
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
	run_perf(host,
		 (char *[]){ "perf", "stat", "-vv", "-e",
			     pool_printf(&host->pool, "%s/%s/", pmu->name, event->name), "true",
			     NULL },
		 STDERR_FILENO, &log);
	const char *attr = strstr(buffer_string(&log), "perf_event_attr:");
	return !attr ? NULL
		     : pool_printf(&host->pool, "config=%llu,config1=%llu",
				   attr_field(attr, "  config "), attr_field(attr, "config1 }"));
}
