#include "record/run/fixtures.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "record/host/cgroup.h"

/* Without O_APPEND, opening this file would remove everybody's probes. */
static struct error *send_command(const struct fixtures *fixtures, const char *command)
{
	AUTO_FREE char *path = xasprintf("%s/uprobe_events", fixtures->tracefs);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	return fd < 0 ? error_hint(error_os("cannot open uprobe_events in tracefs"),
				   "probes need root")
		      : fd_write_all(fd, command, strlen(command));
}

static void remove_all(const void *what)
{
	/* After a kill, the kernel needs a moment to close the counters that hold a probe. */
	enum { MOST_TRIES = 500 };
	const struct fixtures *fixtures = what;
	for (size_t probe = 0, tries = 0; probe < fixtures->probes;) {
		AUTO_FREE char *command = xasprintf("-:%s/p%zu\n", fixtures->probe_group, probe);
		OWNED(error) error = send_command(fixtures, command);
		if (error && error->code == EBUSY && tries++ < MOST_TRIES)
			clock_sleep(10 * NS_PER_MS);
		else
			probe++;
	}
	if (fixtures->cgroup)
		cgroup_dissolve(fixtures->cgroup);
}

/* The uprobe PMU would need no cleaning up, but an inherited event of it makes fork() fail. */
static struct error *create_probe(const struct fixtures *fixtures, size_t number,
				  struct planned *planned)
{
	/* Going by descriptor allows any file name. */
	AUTO_CLOSE int file = open(planned->probe->path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return error_os("cannot open %s", planned->probe->path);
	vec_each (site, &planned->probe->sites) {
		SCOPED(buffer) command = { 0 };
		buffer_printf(&command, "%c:%s/p%zu /proc/self/fd/%d:0x%" PRIx64,
			      planned->probe->on_return ? 'r' : 'p', fixtures->probe_group, number,
			      file, site->offset);
		if (site->semaphore)
			buffer_printf(&command, "(0x%" PRIx64 ")", site->semaphore);
		TRY(send_command(fixtures, buffer_string(&command)));
	}
	int64_t id = file_number(-1, "%s/events/%s/p%zu/id", fixtures->tracefs,
				 fixtures->probe_group, number);
	planned->event.attr.perf.config = (uint64_t)id;
	return id < 0 ? error_os("tracefs does not show the new probe") : NULL;
}

struct error *fixtures_create(struct fixtures *fixtures, struct plan *plan, struct host *host,
			      bool own_cgroup, uint64_t id)
{
	fixtures->probe_group = pool_printf(&host->pool, "recrep_%016" PRIx64, id);
	vec_each (planned, &plan->events)
		fixtures->probes += planned->probe != NULL;
	if (fixtures->probes)
		TRY(host_need_tracefs(host));
	fixtures->tracefs = host->tracefs;
	if (own_cgroup) {
		const char *current;
		TRY(cgroup_of_self(&host->pool, &current));
		fixtures->cgroup =
			pool_printf(&host->pool, "%s/%s", current, fixtures->probe_group);
	}
	if (!fixtures->probes && !own_cgroup)
		return NULL;

	TRY(janitor_start(&fixtures->janitor, remove_all, fixtures));
	if (own_cgroup && mkdir(fixtures->cgroup, 0755) != 0)
		return error_hint(error_os("cannot create %s", fixtures->cgroup),
				  "--own-cgroup needs root, or a delegated cgroup");
	size_t number = 0;
	vec_each (planned, &plan->events) {
		if (planned->probe)
			TRY(error_wrap(create_probe(fixtures, number++, planned), "event '%s'",
				       planned->event.name));
		if (own_cgroup && !(planned->event.flags & (EVENT_UNCORE | EVENT_TOOL)))
			planned->cgroup_folder = fixtures->cgroup;
	}
	return NULL;
}

void fixtures_clear(struct fixtures *fixtures)
{
	janitor_clear(&fixtures->janitor);
}
