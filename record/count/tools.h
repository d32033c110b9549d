/* duration_time, user_time and system_time, which we measure ourselves. */
#pragma once

#include "format/ticks.h"
#include "record/count/target.h"

struct cpu_times {
	uint64_t user_ns, system_ns;
};

struct tools {
	const struct target *target;
	uint32_t command_pid;
	VEC(struct tool {
		uint32_t series;
		char kind; /* The first letter of its name. */
	}) all;
	bool needs_times, is_on;
	struct cpu_times highest,
		counted; /* So far; and the part of that used while counting was on. */
};

/* Adds a series for each tool event of the recording. */
void tools_start(struct tools *tools, struct recording *recording, const struct target *target,
		 uint32_t command_pid);
void tools_switch(struct tools *tools, bool is_on);
/* @outcome gives the command's exact times once it has exited. */
void tools_read(struct tools *tools, struct tick_log *log, uint64_t counted_ns,
		const struct outcome *outcome);
void tools_clear(struct tools *tools);
