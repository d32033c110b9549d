#include "report/engine/lanes.h"

typedef double f64x4 __attribute__((vector_size(32)));
typedef int64_t i64x4 __attribute__((vector_size(32)));

/* Numbers below this have sums that cannot overflow, and are far from a double's last bit. */
#define SMALL (UINT64_C(1) << 40)
/* From 2^52 on, the low bits of a double are those of an integer. */
#define BITS_OF_2_TO_52 UINT64_C(0x4330000000000000)
#define TO_DOUBLES(integers) ((f64x4)((integers) | BITS_OF_2_TO_52) - 0x1p52)
#define DELTAS(steps, cut)                                                                         \
	(*(const u64x4 *)((steps).at + (cut) + 1) - *(const u64x4 *)((steps).at + (cut)))

VECTORIZED bool lanes_add(struct lane_sums *restrict sums, size_t vectors, struct steps val_steps,
			  struct steps ena_steps, struct steps run_steps)
{
	const size_t last = LANES * vectors;
	if (((val_steps.at[last] - val_steps.at[0]) | (ena_steps.at[last] - ena_steps.at[0]) |
	     (run_steps.at[last] - run_steps.at[0])) >= SMALL)
		return false;
	for (size_t cut = 0; cut < last; cut += LANES, sums++) {
		/* A comparison gives all ones or all zeros in each lane. */
		u64x4 val = DELTAS(val_steps, cut), ena = DELTAS(ena_steps, cut),
		      run = DELTAS(run_steps, cut);
		u64x4 is_short = (u64x4)((i64x4)run < (i64x4)ena),
		      is_scaled = is_short & (u64x4)(run != 0);

		/* Rounded, the quotient is right or one too high; the remainder says which. */
		f64x4 quotient = TO_DOUBLES(val) * TO_DOUBLES(ena) / TO_DOUBLES(run);
		u64x4 count = (u64x4)(quotient + 0x1p52) ^ BITS_OF_2_TO_52;
		u64x4 is_too_large = is_scaled & (u64x4)(quotient >= (double)SMALL);
		count -= (val * ena - count * run) >> 63;

		sums->count += (count & is_scaled) | (val & ~is_short);
		sums->val += val;
		sums->ena += ena;
		sums->run += run;
		sums->flags |= (~is_short & (u64x4)((run | val) != 0) & SAW_ESTIMATE) |
			       (is_scaled & (SAW_ESTIMATE | SAW_SCALING)) |
			       (is_short & ~is_scaled & SAW_NO_ESTIMATE) |
			       (is_too_large & SAW_OVERFLOW);
		sums->cells += 1;
	}
	return true;
}

bool lanes_to_tallies(const struct lane_sums *sums, size_t vectors, struct tally *tallies)
{
	uint64_t flags = 0;
	for (const struct lane_sums *end = sums + vectors; sums < end; sums++) {
		for (int i = 0; i < LANES; i++) {
			*tallies++ = (struct tally){ sums->count[i],
						     sums->val[i],
						     sums->ena[i],
						     sums->run[i],
						     (uint32_t)sums->flags[i],
						     (uint32_t)sums->cells[i] };
			flags |= sums->flags[i];
		}
	}
	return !(flags & SAW_OVERFLOW);
}
