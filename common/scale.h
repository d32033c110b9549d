/* The one piece of arithmetic behind every estimate. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
