/*
 * Finds the execs at which the kernel drops a task's counters.
 *
 * begin_new_exec() (Linux 6.12) calls perf_event_exit_task() if the new program is not dumpable, as
 * when it is setuid or setgid, has file capabilities or cannot be read. The records are then those
 * of an exec and an exit. A program that really ran had its code mapped between the two. Where
 * there are no records of that, the program's name is looked up instead.
 */
#pragma once

#include "record/collect/inherit/mmap_watch.h"

/* All zeros is a new one. The caller then sets the offset, and may open the watch. */
struct execs {
	int64_t clock_offset_ns; /* Of our clock from that of the records. */
	struct mmap_watch watch;
	uint64_t exec_count, mmap_count;
	/* Those that are not yet known to have been counted. */
	VEC(struct exec {
		uint32_t tid;
		char name[COMM_SIZE];
	}) doubtful;
	uint64_t last_loss_ns;
	struct intern names;
	VEC(bool) name_drops_counters;
};

/* Appends the records of mappings up to @horizon_ns. Call before any others up to then are taken.
 */
void execs_read_mappings(struct execs *execs, uint64_t horizon_ns, ring_record_vec *records);
/* Takes the next record. True if it is such a false exit; *dropped then names the program. */
bool execs_take(struct execs *execs, const struct ring_record *record, struct exec *dropped);
void execs_clear(struct execs *execs);
