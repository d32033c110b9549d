#include "record/host/host.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "common/file.h"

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
			const string_vec *table_paths)
{
	struct pool *pool = &host->pool;
	struct machine *machine = &host->machine;
	*host = (struct host){ .sysfs = sysfs ?: "/sys",
			       .is_this_machine = !sysfs,
			       .table_paths = *table_paths };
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
	if (!cpuid)
		cpuid = getenv("PERF_CPUID");
	if (cpuid)
		machine->cpuid = cpuid;
	return NULL;
}

bool host_has_nmi_watchdog(const struct host *host)
{
	return host->is_this_machine && file_number(0, "/proc/sys/kernel/nmi_watchdog");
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
