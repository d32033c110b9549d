/*
 * Follows a command's threads with ptrace. Nothing is inherited: each thread is stopped at birth
 * and gets counters of its own, and the root's series hold the sums over all of them.
 */
#pragma once

#include "record/count/tracee.h"
#include "record/count/tracker.h"

struct traced;

struct tracer {
	const struct layout *layout; /* NULL if nothing is traced. */
	struct tracker *tracker;     /* It keeps the threads' names, and stores what we tell it. */
	struct root *root;
	bool is_on;
	bool is_idle; /* No report was waiting when we last looked. */

	struct traced *by_tid, *first; /* The first is the root's, and outlasts its death. */
	/* New tasks that stay stopped until their parents have told us of them. */
	VEC(struct early_birth {
		struct tracee_report report;
		uint64_t time_ns;
	}) early;
	size_t width;	/* Of the reads of all a thread's counters, end to end. */
	uint64_t *sums; /* Over all threads. */
	struct tick_log scratch;

	uint64_t uncounted;    /* Threads whose counters could not be opened. */
	struct error *refusal; /* Why, for the first of them. */
};

/* Call once the root has been seized and @tracker has started. */
void tracer_start(struct tracer *tracer, const struct layout *layout, struct tracker *tracker,
		  bool is_on);
/* Call after SIGCHLD. True if the command has died, and has been reaped into *death. */
bool tracer_serve(struct tracer *tracer, struct tracee_report *death);
/* Call now and then: a parent that is killed while it forks never tells us of its child. */
void tracer_adopt_orphans(struct tracer *tracer);
/* Switches the counters of all but the root. */
void tracer_enable(struct tracer *tracer, bool is_on);
/* Adds the sums to the log, and gives the tracker the reads of the threads that have run. */
void tracer_read(struct tracer *tracer, struct tick_log *log, uint64_t time_ns);
/* Call after the last read. Every tracee is let go, or will report soon and must then be detached.
 */
void tracer_finish(struct tracer *tracer);
void tracer_clear(struct tracer *tracer);
