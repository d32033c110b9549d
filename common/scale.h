/*
 * The one definition of an estimate. Every scaled count comes from scale_estimate(), or from
 * report/engine/lanes.c, which tests/unit/lanes_test.c holds to it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum estimate {
	ESTIMATE_EXACT, /* It had a counter for all the time that it was enabled. */
	ESTIMATE_SCALED,
	ESTIMATE_NONE,	    /* It never had one. */
	ESTIMATE_TOO_LARGE, /* Scaled, it needs more than 64 bits. */
};

/* floor(val * ena / run) for run > 0, exactly. False if the result needs more than 64 bits. */
static inline bool scale_count(uint64_t val, uint64_t ena, uint64_t run, uint64_t *ret)
{
	uint64_t product;
	if (!__builtin_mul_overflow(val, ena, &product)) {
		*ret = product / run;
		return true;
	}
	unsigned __int128 wide = (unsigned __int128)val * ena / run;
	*ret = (uint64_t)wide;
	return wide <= UINT64_MAX;
}

/* What the times alone say, which is never ESTIMATE_TOO_LARGE. */
static inline enum estimate scale_kind(uint64_t ena, uint64_t run)
{
	if (run >= ena)
		return ESTIMATE_EXACT;
	return run ? ESTIMATE_SCALED : ESTIMATE_NONE;
}

/* Estimates a count from the deltas of a read. *count is 0 with ESTIMATE_NONE. */
static inline enum estimate scale_estimate(uint64_t val, uint64_t ena, uint64_t run,
					   uint64_t *count)
{
	enum estimate kind = scale_kind(ena, run);
	if (kind == ESTIMATE_SCALED)
		return scale_count(val, ena, run, count) ? ESTIMATE_SCALED : ESTIMATE_TOO_LARGE;
	*count = kind == ESTIMATE_EXACT ? val : 0;
	return kind;
}
