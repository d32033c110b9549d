#include "record/host/tracefs.h"

#include <assert.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/text.h"

static int mount_private_tracefs(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

struct error *host_need_tracefs(struct host *host)
{
	static const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };
	for (size_t i = 0; !host->tracefs && i < ARRAY_SIZE(places); i++) {
		const char *folder = pool_printf(&host->pool, "%s/%s", host->sysfs, places[i]);
		if (access(pool_printf(&host->pool, "%s/events", folder), R_OK) == 0)
			host->tracefs = folder;
	}
	if (host->tracefs)
		return NULL;
	int fd = host->is_this_machine ? mount_private_tracefs() : -1;
	if (fd < 0)
		return error_new(ERROR_INPUT,
				 "tracepoints and probes need tracefs, and %s/kernel/tracing "
				 "cannot be read; "
				 "run as root, or mount it with -o mode=755",
				 host->sysfs);
	host->tracefs_fd = fd;
	host->tracefs = pool_printf(&host->pool, "/proc/self/fd/%d", fd);
	return NULL;
}

void tracefs_find(struct host *host, const char *system_glob, const char *event_glob,
		  tracepoint_vec *found)
{
	assert(host->tracefs);
	SCOPED(pool) pool = { 0 };
	struct listing systems = file_list(&pool, "%s/events", host->tracefs);
	vec_each (system, &systems) {
		if (fnmatch(system_glob, *system, 0) != 0)
			continue;
		const char *folder = pool_printf(&pool, "%s/events/%s", host->tracefs, *system);
		struct listing events = file_list(&pool, "%s", folder);
		vec_each (event, &events) {
			if (fnmatch(event_glob, *event, 0) != 0)
				continue;
			int64_t id = file_number(-1, "%s/%s/id", folder, *event);
			if (id >= 0)
				vec_push(found,
					 { pool_printf(&host->pool, "%s:%s", *system, *event),
					   (uint64_t)id });
		}
	}
}

void tracefs_list(const struct host *host, struct pool *pool, string_vec *names)
{
	assert(host->tracefs);
	text_split(pool, file_text(pool, "%s/available_events", host->tracefs) ?: "", "\n", names);
}
