/* All the counters of one trial. It reads them when told to, and gathers the results in batches. */
#pragma once

#include "record/count/cpu_counters.h"
#include "record/count/regions.h"
#include "record/count/tools.h"
#include "record/count/tracer.h"
#include "record/run/settings.h"
#include "record/run/spool.h"

struct meter {
	const struct settings *settings;
	struct layout *layout;
	struct recording recording;
	root_vec roots;
	struct cpu_counters cpus;
	struct tools tools;
	struct tracker tracker;
	struct tracer tracer;
	struct regions regions;

	struct spool *spool;
	struct batch *batch;
	struct buffer phase; /* The last mark. */
	bool is_undrained;   /* The rings may hold forks that the tracker has not seen. */
	struct intern warnings;
	uint64_t start_ns; /* Time 0, on the monotonic clock. */
	bool is_on;
	uint64_t off_ns, switched_ns;
	uint64_t ticks, missed, last_tick_ns, last_hotplug_check_ns, noted_lost;
};

/* Opens the counters, disabled. @command is a child that has not called exec yet, or 0. */
MUST_CHECK struct error *meter_open(struct meter *meter, const struct settings *settings,
				    struct layout *layout, pid_t command, const char *program);
/* Fixes time 0, and starts to count unless there is a delay. Fill in recording.run first. */
void meter_start(struct meter *meter, struct spool *spool);
/* Stores the definitions. This can wait until the command is on its way. */
void meter_announce(struct meter *meter);
uint64_t meter_now(const struct meter *meter);
void meter_switch(struct meter *meter, bool is_on);
void meter_tick(struct meter *meter);
/* Takes a tick, which starts the phase @name. */
void meter_mark(struct meter *meter, const char *name);
void meter_drain(struct meter *meter);
/* Tells the user, once, and every later reader of the file. */
PRINTF(2, 3) void meter_warn(struct meter *meter, const char *fmt, ...);
/* Hands what has been gathered to the spool. */
void meter_flush(struct meter *meter);
/* Stops counting and takes the last reads. @outcome is the command's, if it has exited. */
void meter_stop(struct meter *meter, const struct outcome *outcome);
/* Adds what we know to @outcome, and ends the recording with it. */
void meter_end(struct meter *meter, struct outcome *outcome);
void meter_clear(struct meter *meter);
