/*
 * Where a recording may lack counts: what its notes say, and what the command's times show.
 *
 * Give gaps_take() every item of the recording. Some gaps are known only at its end, so a reader
 * that cuts it into bins finds them beforehand if it can, with gaps_read_ahead().
 */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/witness.h"

struct known_gap {
	uint64_t id;		   /* One that has none repeats the last. */
	uint64_t start_ns, end_ns; /* end_ns is TIME_NEVER until it has ended. */
	enum gap_reach reach;
	bool has_id;
	bool is_late_read; /* At the tick start_ns. Nothing is missing, but it is in the next bin.
			    */
	u32_vec series;	   /* Empty is all that have counters. */
};

/* All zeros is an empty one. */
struct gaps {
	VEC(struct known_gap) all; /* By id; once all are known, by start. */
	bool are_all_known;	   /* So gaps_take() has no more to do. */
	bool misses_counts;
	size_t kept; /* By the last gaps_forget(). */
	struct witness witness;
};
typedef VEC(struct gaps) gaps_vec;

void gaps_take(struct gaps *gaps, const struct source *source, enum item item);
/* A virtual machine can have brief gaps at every tick. True if it is time to forget some. */
bool gaps_have_piled_up(const struct gaps *gaps);
/* Drops those that ended before @time_ns, which moves the others. */
void gaps_forget(struct gaps *gaps, uint64_t time_ns);
/* At the end of the recording: says what no note in it does. */
void gaps_diagnose(const struct gaps *gaps, const struct recording *recording,
		   struct diagnostics *diagnostics);
/* Appends the gaps of each recording of @origin, which must be one that can be read twice. */
MUST_CHECK struct error *gaps_read_ahead(const struct origin *origin, gaps_vec *of_recordings);
void gaps_clear(struct gaps *gaps);
