/* A process that runs a cleaning task when we end, even if we are killed. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct janitor {
	pid_t pid; /* 0 if it has not been started. */
	int fd;
	void (*clean)(const void *what);
	const void *what;
};

/* It sees @what as that is now. */
MUST_CHECK struct error *janitor_start(struct janitor *janitor, void (*clean)(const void *what),
				       const void *what);
/* Runs the task here, and dismisses the process. */
void janitor_clear(struct janitor *janitor);
