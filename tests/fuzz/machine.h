/* A small made-up sysfs, for the targets that plan. */
#pragma once

#include "common/text.h"
#include "record/plan/plan.h"
#include "tests/fuzz/fuzz.h"

#define CPU_FOLDER "devices/system/cpu/"
#define PMU_FOLDER "bus/event_source/devices/"

static const char *const machine_files[][2] = {
	{ CPU_FOLDER "online", "0-1" },
	{ CPU_FOLDER "present", "0-3" },
	{ CPU_FOLDER "cpu0/topology/core_id", "7" },
	{ CPU_FOLDER "cpu0/cache/index0/level", "1" },
	{ CPU_FOLDER "cpu0/cache/index0/shared_cpu_map", "00,00000003" },
	{ CPU_FOLDER "cpu0/regs/identification/midr_el1", "0x410fd0c0" },
	{ "devices/system/node/node0/cpulist", "0-1" },
	{ PMU_FOLDER "cpu/type", "4" },
	{ PMU_FOLDER "cpu/format/event", "config:0-7,32-35" },
	{ PMU_FOLDER "cpu/format/umask", "config:8-15" },
	{ PMU_FOLDER "cpu/events/slots", "event=0,umask=4" },
	{ PMU_FOLDER "cpu/events/topdown-retiring", "event=0,umask=0x80" },
	{ PMU_FOLDER "uncore_imc_0/type", "12" },
	{ PMU_FOLDER "uncore_imc_0/cpumask", "0" },
	{ PMU_FOLDER "uncore_imc_0/format/event", "config1:0-7" },
	{ PMU_FOLDER "uncore_imc_0/events/reads", "event=4" },
	{ PMU_FOLDER "uncore_imc_0/events/reads.scale", "6.1e-5" },
	{ "kernel/tracing/events/sched/sched_switch/id", "316" },
};

/* Line n of @text, unless it is empty, replaces file n. */
static inline void write_machine(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(machine_files); i++) {
		size_t length = strcspn(text, "\n");
		fuzz_write(machine_files[i][0], length ? text : machine_files[i][1],
			   length ?: strlen(machine_files[i][1]));
		text += length + (text[length] != '\0');
	}
}

static inline void plan_events(const char *events)
{
	SCOPED(host) host = { 0 };
	SCOPED(plan) plan = { 0 };
	struct event_list list = { .text = events };
	struct request request = { .event_lists = { &list, 1, 1 }, .levels = "" };
	OWNED(error) error = host_open(&host, fuzz_folder(), NULL, &(string_vec){ 0 });
	host.has_tables = true; /* So that perf is never run. */
	if (!error)
		error = plan_resolve(&plan, &request, &host);
}
