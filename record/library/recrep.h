/* Measuring a program from inside. Link with `pkg-config --libs recrep`. See recrep(3). */
#ifndef RECREP_H
#define RECREP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RECREP_API __attribute__((visibility("default")))

/*
 * Begin and end a named region of the calling thread. Regions nest, and the name is copied.
 * They count only under `rec --regions`, and otherwise return at once. errno is left alone.
 */
RECREP_API void recrep_begin(const char *name);
RECREP_API void recrep_end(void);

/* What the kernel holds for a counter: cumulative, and not scaled. The times are in ns. */
struct recrep_read {
	uint64_t val, ena, run;
};

struct perf_event_attr;
struct recrep_counter;

/* Opens a counter of the calling thread, which needs no recorder. NULL, with errno, on failure. */
RECREP_API struct recrep_counter *recrep_counter_open(const struct perf_event_attr *attr);
/* Returns 1 if it read without a system call, 0 if with one, and -1, with errno, on failure. */
RECREP_API int recrep_counter_read(struct recrep_counter *counter, struct recrep_read *read);
RECREP_API void recrep_counter_close(struct recrep_counter *counter);

/*
 * Estimates the count between two reads as floor(val * ena / run), exactly. @before may be NULL,
 * for the start. Returns 0, or -1 if the counter never ran, went backwards or would overflow.
 */
RECREP_API int recrep_scale(const struct recrep_read *before, const struct recrep_read *after,
			    uint64_t *count);

#ifdef __cplusplus
}

namespace recrep
{
/* A region that ends with its scope. */
struct region {
	explicit region(const char *name)
	{
		recrep_begin(name);
	}
	~region()
	{
		recrep_end();
	}
	region(const region &) = delete;
	region &operator=(const region &) = delete;
};
} // namespace recrep
#endif

#endif
