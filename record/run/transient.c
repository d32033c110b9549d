#include "record/run/transient.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "record/host/cgroup.h"
#include "record/host/tracefs.h"

/* With O_TRUNC, probes_open() (Linux 6.12) would remove everybody's probes. */
static struct error *send_command(const struct transient *transient, const char *command)
{
	AUTO_FREE char *path = xasprintf("%s/uprobe_events", transient->tracefs);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0)
		return error_hint(error_os("cannot open uprobe_events in tracefs"),
				  "probes need root");
	return fd_write_all(fd, command, strlen(command));
}

static void remove_all(const void *what)
{
	/* After a kill, the kernel needs a moment to close the counters that hold a probe. */
	enum { MOST_TRIES = 500 };
	const struct transient *transient = what;
	for (size_t probe = 0, tries = 0; probe < transient->probes;) {
		AUTO_FREE char *command = xasprintf("-:%s/p%zu\n", transient->probe_group, probe);
		OWNED(error) error = send_command(transient, command);
		if (error && error->code == EBUSY && tries++ < MOST_TRIES)
			clock_sleep(10 * NS_PER_MS);
		else
			probe++;
	}
	if (transient->cgroup)
		cgroup_dissolve(transient->cgroup);
}

/*
 * The uprobe PMU would need no cleaning up, but an inherited event of it makes fork() fail:
 * perf_uprobe_init() (Linux 6.12) reads the file's name from the memory of the task that forks.
 */
static struct error *create_probe(struct transient *transient, size_t number,
				  struct planned_event *planned)
{
	/* Going by descriptor allows any file name. */
	AUTO_CLOSE int file = open(planned->probe->path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (file < 0 || fstat(file, &status) != 0)
		return error_os("cannot open %s", planned->probe->path);
	vec_push(&transient->files, { planned->probe->path, status });
	vec_each (site, &planned->probe->sites) {
		SCOPED(buffer) command = { 0 };
		buffer_printf(&command, "%c:%s/p%zu /proc/self/fd/%d:0x%" PRIx64,
			      planned->probe->on_return ? 'r' : 'p', transient->probe_group, number,
			      file, site->offset);
		if (site->semaphore)
			buffer_printf(&command, "(0x%" PRIx64 ")", site->semaphore);
		TRY(send_command(transient, buffer_string(&command)));
	}
	int64_t id = file_number(-1, "%s/events/%s/p%zu/id", transient->tracefs,
				 transient->probe_group, number);
	planned->event.attr.perf.config = (uint64_t)id;
	return id < 0 ? error_os("tracefs does not show the new probe") : NULL;
}

struct error *transient_create(struct transient *transient, struct plan *plan, uint64_t id)
{
	struct host *host = plan->host;
	bool own_cgroup = plan->request->target.own_cgroup;
	transient->probe_group = pool_printf(&host->pool, "recrep_%016" PRIx64, id);
	vec_each (planned, &plan->events)
		transient->probes += planned->probe != NULL;
	if (transient->probes)
		TRY(host_need_tracefs(host));
	transient->tracefs = host->tracefs;
	if (own_cgroup) {
		const char *current;
		TRY(cgroup_of_self(&host->pool, &current));
		transient->cgroup =
			pool_printf(&host->pool, "%s/%s", current, transient->probe_group);
	}
	if (!transient->probes && !own_cgroup)
		return NULL;

	TRY(janitor_start(&transient->janitor, remove_all, transient));
	if (own_cgroup && mkdir(transient->cgroup, 0755) != 0)
		return error_hint(error_os("cannot create %s", transient->cgroup),
				  "--own-cgroup needs root, or a delegated cgroup");
	size_t number = 0;
	vec_each (planned, &plan->events) {
		if (planned->probe)
			TRY(error_wrap(create_probe(transient, number++, planned), "event '%s'",
				       planned->event.name));
		if (own_cgroup && !(planned->event.flags & (EVENT_UNCORE | EVENT_TOOL)))
			planned->cgroup_folder = transient->cgroup;
	}
	return NULL;
}

void transient_check_probes(const struct transient *transient, struct sink *sink)
{
	vec_each (file, &transient->files) {
		const struct stat *then = &file->status;
		struct stat now;
		if (stat(file->path, &now) != 0 ||
		    (now.st_ino == then->st_ino && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
		     now.st_mtim.tv_nsec == then->st_mtim.tv_nsec))
			continue;
		sink_begin_gap(
			sink, (struct gap){ 0 },
			"%s has changed since its probe was made, so the counts are partial; "
			"build it before rec starts",
			file->path);
		return;
	}
}

void transient_clear(struct transient *transient)
{
	vec_free(&transient->files);
	janitor_clear(&transient->janitor);
}
