/*
 * Finds the execs at which the kernel drops a task's counters.
 *
 * begin_new_exec() (Linux 6.12) calls perf_event_exit_task() if the new program is not dumpable, as
 * when it is setuid or setgid, has file capabilities or cannot be read. The records are then those
 * of an exec and an exit. A program that really ran had its code mapped between the two. Where
 * records of that would cost too much, the program's name is looked up instead.
 */
#pragma once

#include "record/kernel/ring.h"

/* The caller sets the first field, and zeroes the rest. */
struct execs {
	bool has_mmap_records;
	/* Those that are not yet known to have been counted. */
	VEC(struct exec {
		uint32_t tid;
		char name[COMM_SIZE];
	}) doubtful;
	uint64_t last_loss_ns;
	struct intern names;
	VEC(bool) name_drops_counters;
};

/* Some records up to @time_ns, on their clock, are missing. Call before any of the rest is taken.
 */
void execs_lose_records(struct execs *execs, uint64_t time_ns);
/* Takes the next record. True if it is such a false exit; *dropped then names the program. */
bool execs_take(struct execs *execs, const struct ring_record *record, struct exec *dropped);
void execs_clear(struct execs *execs);
