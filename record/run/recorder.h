/*
 * The collectors of one trial, and their sink. It takes a tick when it is told to, and keeps
 * account of the time for which counting has been off. When to do what is for trial.c to say.
 *
 * In order: recorder_open(), recorder_start(), recorder_announce(), then anything from
 * recorder_enable() to recorder_flush(), then recorder_stop() and sink_end().
 */
#pragma once

#include "record/collect/collectors.h"
#include "record/run/sink_owner.h"

struct recorder {
	struct plan *plan;
	struct collectors collectors;
	struct sink *sink;
	struct spool *spool;

	bool is_on;
	uint64_t paused_ns; /* When counting was last switched off. */
	uint64_t off_ns;    /* For how long it had been off before that. */
	uint64_t ticks, last_tick_ns;
	uint64_t missed; /* Ticks; the caller counts them. */
};

/*
 * Opens the plan's collectors, disabled, and shrinks the plan if it must. @model gives them all but
 * their plan and sink. *recorder must start zeroed, and be cleared even after a failure.
 */
MUST_CHECK struct error *recorder_open(struct recorder *recorder, struct plan *plan,
				       struct collector model,
				       const struct sink_settings *settings);
/* Fixes time 0, and starts to count if @is_on. */
void recorder_start(struct recorder *recorder, struct spool *spool, bool is_on);
/* Stores the definitions. This can wait until the command is on its way. */
void recorder_announce(struct recorder *recorder);

void recorder_enable(struct recorder *recorder, bool is_on);
/* The same for the groups that the event @name leads, alone. An error says why it cannot be. */
MUST_CHECK struct error *recorder_enable_event(struct recorder *recorder, const char *name,
					       bool is_on);
/* With a @mark, the tick starts a phase of that name. */
void recorder_tick(struct recorder *recorder, const char *mark);
/* Has the collectors take in what has happened between ticks. */
void recorder_drain(struct recorder *recorder);
/* Does that, and hands what has been gathered to the spool. */
void recorder_flush(struct recorder *recorder);

/* Stops counting and takes the last reads. @death is the command's if it has exited, else NULL. */
void recorder_stop(struct recorder *recorder, const struct outcome *death);
void recorder_clear(struct recorder *recorder);
