#include "report/keys.h"

#include <fnmatch.h>

#include "common/machine.h"

const struct key_info key_table[KEYS] = {
	[KEY_HOST] = {
		.name = "host",
		.type = TYPE_TEXT,
		.side = SIDE_RUN,
		.label = { " ", "" },
		.flag = "host",
	},
	/* The first command is the baseline of a comparison. */
	[KEY_COMMAND] = {
		.name = "command",
		.type = TYPE_TEXT_AS_GIVEN,
		.side = SIDE_RUN,
		.label = { " ", "" },
	},
	[KEY_TRIAL] = {
		.name = "trial",
		.type = TYPE_NUMBER,
		.side = SIDE_RUN,
		.label = { " ", "trial " },
		.flag = "trial",
	},
	[KEY_SOCKET] = {
		.name = "socket",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { " ", "S" },
		.flag = "socket",
		.in_perf = IN_PERF_WITH_CELLS,
		.cpu_field = offsetof(struct cpu, socket),
	},
	[KEY_DIE] = {
		.name = "die",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { "-", "D" },
		.flag = "die",
		.implies = KEEP(SOCKET),
		.in_perf = IN_PERF_WITH_CELLS,
		.cpu_field = offsetof(struct cpu, die),
	},
	[KEY_CLUSTER] = {
		.name = "cluster",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { "-", "CLS" },
		.flag = "cluster",
		.implies = KEEP(SOCKET) | KEEP(DIE),
		.in_perf = IN_PERF_WITH_CELLS,
		.cpu_field = offsetof(struct cpu, cluster),
	},
	[KEY_CACHE] = {
		.name = "cache",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { "-", "ID" },
		.flag = "cache",
		.implies = KEEP(SOCKET) | KEEP(DIE),
		.in_perf = IN_PERF_WITH_CELLS,
		.cpu_field = offsetof(struct cpu, cache),
		.has_levels = true,
	},
	[KEY_CORE] = {
		.name = "core",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { "-", "C" },
		.flag = "core",
		.implies = KEEP(SOCKET) | KEEP(DIE) | KEEP(CLUSTER),
		.in_perf = IN_PERF_WITH_CELLS,
		.cpu_field = offsetof(struct cpu, core),
	},
	[KEY_NODE] = {
		.name = "node",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { " ", "N" },
		.flag = "node",
		.in_perf = IN_PERF_WITH_CELLS,
		.cpu_field = offsetof(struct cpu, node),
	},
	[KEY_CPU] = {
		.name = "cpu",
		.type = TYPE_NUMBER,
		.side = SIDE_CPU,
		.label = { " ", "CPU" },
		.flag = "cpu",
		.in_perf = IN_PERF_AS_NUMBER,
		.cpu_field = offsetof(struct cpu, number),
		.lists_by_event = true,
	},
	[KEY_PID] = {
		.name = "pid",
		.type = TYPE_NUMBER,
		.side = SIDE_THREAD,
		.label = { "-", "" },
		.flag = "process",
		.implies = KEEP(COMM),
		.is_task_id = true,
		.lists_by_event = true,
	},
	[KEY_TID] = {
		.name = "tid",
		.type = TYPE_NUMBER,
		.side = SIDE_THREAD,
		.label = { "-", "" },
		.flag = "thread",
		.implies = KEEP(PID) | KEEP(COMM),
		.in_perf = IN_PERF_AS_LABEL,
		.is_reused = true,
		.is_task_id = true,
		.lists_by_event = true,
	},
	[KEY_COMM] = {
		.name = "comm",
		.type = TYPE_TEXT,
		.side = SIDE_THREAD,
		.label = { " ", "" },
		.flag = "comm",
		.remainder = "other",
		.lists_by_event = true,
	},
	[KEY_CGROUP] = {
		.name = "cgroup",
		.type = TYPE_TEXT,
		.side = SIDE_THREAD,
		.label = { " ", "" },
		.flag = "cgroup",
		.remainder = "other",
		.lists_by_event = true,
	},
	[KEY_PMU] = {
		.name = "pmu",
		.type = TYPE_TEXT,
		.side = SIDE_EVENT,
		.flag = "pmu",
	},
	[KEY_REGION] = {
		.name = "region",
		.type = TYPE_TEXT,
		.side = SIDE_REGION,
		.label = { " ", "" },
		.flag = "region",
		.remainder = "(none)",
		.lists_by_event = true,
	},
};

uint32_t keys_on_side(enum key_side side)
{
	uint32_t keys = 0;
	for (enum key key = 0; key < KEYS; key++)
		if (key_table[key].side == side)
			keys |= 1U << key;
	return keys;
}

uint32_t keys_of_flag(enum key key)
{
	return 1U << key | key_table[key].implies;
}

bool keys_have_task_id(uint32_t keys)
{
	for (enum key key = 0; key < KEYS; key++)
		if (keys_have(keys, key) && key_table[key].is_task_id)
			return true;
	return false;
}

struct place place_absent(void)
{
	struct place place = { 0 };
	for (enum key key = 0; key < KEYS; key++)
		place.id[key] = ID_ABSENT;
	return place;
}

bool comm_stands_for(const char *comm, const char *name)
{
	enum { LONGEST_COMM = 15 }; /* TASK_COMM_LEN, less the NUL. */
	return strcmp(comm, name) == 0 ||
	       (strlen(comm) == LONGEST_COMM && strncmp(comm, name, LONGEST_COMM) == 0);
}

/* People type a program's whole name, of which the kernel keeps only the start. */
bool comm_matches_any(const string_vec *patterns, const char *comm)
{
	vec_each (pattern, patterns)
		if (comm_stands_for(comm, *pattern) || fnmatch(*pattern, comm, FNM_NOESCAPE) == 0)
			return true;
	return false;
}
