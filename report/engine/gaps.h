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
	uint64_t start_ns, end_ns; /* end_ns is TIME_NEVER until it has ended. */
	enum gap_reach reach;
	bool is_late_read; /* At the tick start_ns. Nothing is missing, but it is in the next bin.
			    */
	u32_vec series;	   /* Empty is all that have counters. */
};

/* All zeros is an empty one. */
struct gaps {
	VEC(struct known_gap) all; /* Only ever appended to, and roughly in order of time. */
	bool are_all_known;	   /* So gaps_take() has no more to do. */
	bool misses_counts;
	struct intern ids;
	u32_vec index_of_id;
	struct witness witness;
};
typedef VEC(struct gaps) gaps_vec;

void gaps_take(struct gaps *gaps, const struct source *source, enum item item);
/* At the end of the recording: says what no note in it does. */
void gaps_diagnose(const struct gaps *gaps, const struct recording *recording,
		   struct diagnostics *diagnostics);
/* Appends the gaps of each recording of @origin, which must be one that can be read twice. */
MUST_CHECK struct error *gaps_read_ahead(const struct origin *origin, gaps_vec *of_recordings);
void gaps_clear(struct gaps *gaps);
