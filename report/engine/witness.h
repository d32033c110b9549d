/*
 * Checks the time for which a command was counted against its user and system time, which the
 * kernel keeps apart from any counter. That finds missing counts whatever their cause, if they are
 * many.
 */
#pragma once

#include "format/source.h"

/* All zeros is a new one. */
struct witness {
	u64_vec time_of_series; /* For how long each has had the command, so far. */
	bool was_paused;
	/* From witness_judge(). */
	uint64_t counted_ns;
	bool objects;
};

/* True if the counters were meant to see all that the command's times hold. */
bool witness_applies(const struct recording *recording);
/* Lets through the columns that it needs, and no others. */
void witness_fill_filter(const struct recording *recording, struct column_filter *filter);
void witness_take_ticks(struct witness *witness, const struct source *source);
/* At the end of the recording. True if the command used more time than can be explained. */
bool witness_judge(struct witness *witness, const struct source *source);
void witness_clear(struct witness *witness);
