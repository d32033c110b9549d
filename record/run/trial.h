/* Runs one recording from time 0 to its end: the ticks, and whatever happens between them. */
#pragma once

#include "record/run/control.h"
#include "record/run/meter.h"
#include "record/run/process.h"

enum ending {
	ENDING_NONE,
	ENDING_COMMAND, /* It exited. */
	ENDING_LIMIT,	/* The time or the ticks ran out, the target exited, or --control said stop.
			 */
	ENDING_SIGNAL,
	ENDING_WRITE_ERROR,
};

struct trial {
	const struct settings *settings;
	struct process *process;
	struct control *control;
	struct spool *spool;
	struct meter meter;
	struct child child;
	enum ending ending;

	int epoll_fd;
	VEC(int) own_fds; /* Of processes that we wait for, and of connections with no request yet.
			   */
	size_t targets_alive;
	VEC(const struct root *) unwatched; /* Targets whose exit will not wake us. */
	uint64_t timed_ticks;
	uint64_t next_tick_ns, next_flush_ns, enable_ns, stop_ns;
};

/* Call once the meter is open. On failure, nothing has started. */
MUST_CHECK struct error *trial_prepare(struct trial *trial);
/* Releases the child, and returns once the recording has ended. The child may still be running. */
void trial_run(struct trial *trial, struct spool *spool);
void trial_clear(struct trial *trial);
