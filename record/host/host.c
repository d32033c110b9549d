#include "record/host/host.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

static void read_pmus(struct host *host)
{
	struct pool *pool = &host->pool;
	struct listing names = file_list(pool, "%s/bus/event_source/devices", host->sysfs);
	vec_each (name, &names) {
		struct pmu pmu = { .name = *name,
				   .path = pool_printf(pool, "%s/bus/event_source/devices/%s",
						       host->sysfs, *name) };
		int64_t type = file_number(-1, "%s/type", pmu.path);
		if (type < 0 || type > UINT32_MAX)
			continue;
		pmu.type = (uint32_t)type;
		pmu.cpus = cpus_read(pool, "%s/cpumask", pmu.path);
		pmu.is_uncore = pmu.cpus.count > 0;
		if (pmu.is_uncore)
			pmu.alias = file_text(pool, "%s/alias", pmu.path);
		else
			pmu.cpus = cpus_read(pool, "%s/cpus", pmu.path);
		pmu.is_core = !pmu.is_uncore && (pmu.cpus.count || strcmp(*name, "cpu") == 0);
		host->core_pmus += pmu.is_core;
		vec_push(&host->pmus, pmu);
		if (pmu.is_core && !host->machine.slots)
			host->machine.slots = (uint64_t)file_number(0, "%s/caps/slots", pmu.path);
	}
	/* perf lists the big cores first. */
	for (size_t i = 1; i < host->pmus.count; i++) {
		struct pmu pmu = host->pmus.at[i];
		if (strcmp(pmu.name, "cpu_core") == 0) {
			host->pmus.at[i] = host->pmus.at[i - 1];
			host->pmus.at[i - 1] = pmu;
		}
	}
}

struct error *host_open(struct host *host, const char *sysfs, const char *cpuid,
			const char *tables_path)
{
	struct pool *pool = &host->pool;
	struct machine *machine = &host->machine;
	*host = (struct host){ .sysfs = sysfs ?: "/sys",
			       .is_this_machine = !sysfs,
			       .tables_path = tables_path };
	struct utsname names;
	uname(&names);
	*machine = (struct machine){
		.host = pool_strdup(pool, names.nodename),
		.kernel = pool_strdup(pool, names.release),
		.arch = pool_strdup(pool, names.machine),
		.cpuid = "",
		.model = "",
		.paranoid = (int32_t)file_number(2, "/proc/sys/kernel/perf_event_paranoid"),
		.smt_on = file_number(0, "%s/devices/system/cpu/smt/active", host->sysfs) == 1,
		.has_pmem = access(pool_printf(pool, "%s/firmware/acpi/tables/NFIT", host->sysfs),
				   F_OK) == 0,
	};
	host_read_topology(host);
	if (!machine->cpus.count)
		return error_new(ERROR_INPUT, "%s/devices/system/cpu/online lists no CPUs; %s",
				 host->sysfs,
				 sysfs ? "--sysfs takes a folder that stands for /sys"
				       : "is sysfs mounted?");
	read_pmus(host);
	host_identify_cpu(host);
	machine->cpuid = cpuid ?: getenv("PERF_CPUID") ?: machine->cpuid;
	return NULL;
}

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
	for (size_t i = 0; !host->tracefs && i < ARRAY_SIZE(places); i++)
		if (access(pool_printf(&host->pool, "%s/%s/events", host->sysfs, places[i]),
			   R_OK) == 0)
			host->tracefs = pool_printf(&host->pool, "%s/%s", host->sysfs, places[i]);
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

static bool is_instance_suffix(const char *suffix)
{
	suffix += *suffix == '_';
	size_t length = strlen(suffix);
	return length && (strspn(suffix, "0123456789") == length ||
			  (length >= 3 && strspn(suffix, "0123456789abcdef") == length));
}

static bool name_matches(const char *name, const char *pattern)
{
	name += strncasecmp(name, "uncore_", strlen("uncore_")) == 0 ? strlen("uncore_") : 0;
	pattern += strncasecmp(pattern, "uncore_", strlen("uncore_")) == 0 ? strlen("uncore_") : 0;
	size_t length = strlen(pattern);
	/* imc_1 is not imc_10. */
	bool is_instance = length && isdigit((uint8_t)pattern[length - 1]);
	if (strncasecmp(name, pattern, length) == 0 &&
	    (!name[length] ||
	     ((!is_instance || name[length] == '_') && is_instance_suffix(name + length))))
		return true;
	return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	SCOPED(pool) pool = { 0 };
	const char *comma = strchr(pattern, ',');
	/* HiSilicon's "hisi_sccl,ddrc" is hisi_sccl1_ddrc0 and its kin. */
	if (comma)
		pattern =
			pool_printf(&pool, "%.*s*%s*", (int)(comma - pattern), pattern, comma + 1);
	if (name_matches(pmu->name, pattern))
		return true;
	if (!pmu->is_uncore)
		return pmu->is_core && strcasecmp(pattern, "cpu") == 0;
	return pmu->alias && name_matches(pmu->alias, pattern);
}

void host_clear(struct host *host)
{
	if (host->tracefs_fd > 0)
		close(host->tracefs_fd);
	vec_free(&host->machine.cpus);
	vec_free(&host->pmus);
	tables_clear(&host->tables);
	pool_clear(&host->pool);
}
