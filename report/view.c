#include "report/view.h"

const struct grouping groupings[] = {
	{ "socket", KEEP(SOCKET) },
	{ "die", KEEP(SOCKET) | KEEP(DIE) },
	{ "cluster", KEEP(SOCKET) | KEEP(DIE) | KEEP(CLUSTER) },
	{ "cache", KEEP(SOCKET) | KEEP(DIE) | KEEP(CACHE) },
	{ "core", KEEP(SOCKET) | KEEP(DIE) | KEEP(CLUSTER) | KEEP(CORE) },
	{ "node", KEEP(NODE) },
	{ "cpu", KEEP(CPU) },
	{ "pmu", KEEP(PMU) },
	{ "thread", KEEP(PID) | KEEP(TID) | KEEP(COMM) },
	{ "process", KEEP(PID) | KEEP(COMM) },
	{ "comm", KEEP(COMM) },
	{ "region", KEEP(REGION) },
	{ "trial", KEEP(TRIAL) },
	{ "host", KEEP(HOST) },
	{ 0 },
};
