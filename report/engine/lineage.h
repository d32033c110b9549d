/*
 * What a recording's list of threads says about who belongs to whom. A root is a task on which
 * counters were opened; its series count it and all its descendants, which make its tree.
 *
 * The list grows as the source is read, so call lineage_update() before asking about new threads.
 */
#pragma once

#include "report/engine/scope.h"

struct lineage {
	const struct scope *scope;
	VEC(struct kin {
		uint32_t root, process; /* Threads; a process is known by its first. */
		uint64_t first_fork_ns; /* For a root. TIME_NEVER if it has no descendants. */
	}) kin;
	bool has_descendants;
	bool may_lack_threads; /* Records have been lost, so far. */
	u32_vec living;	       /* After lineage_find_living(). */
	uint32_t born;
	struct intern root_pids;
	u32_vec leader_of_pid;
};

/* Takes in the threads that have been defined since the last call. */
void lineage_update(struct lineage *lineage);
/* Takes in what the source's current notes say of lost records, and of earlier files. */
void lineage_take_notes(struct lineage *lineage);
/* True if the root had no descendants when the reads of this tick were over. */
bool lineage_is_childless(const struct lineage *lineage, uint32_t root, uint64_t tick_end_ns);
/* Lists the threads that lived between the two times, which must never go back. */
void lineage_find_living(struct lineage *lineage, uint64_t start_ns, uint64_t end_ns);
const struct thread *lineage_thread(const struct lineage *lineage, uint32_t thread);
/* Sets the kept thread keys; NONE is the remainder. False if -p or -t leaves the thread out. */
bool lineage_set_keys(const struct lineage *lineage, uint32_t thread, struct place *place);
void lineage_clear(struct lineage *lineage);
