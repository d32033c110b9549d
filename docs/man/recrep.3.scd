recrep(3)

# NAME

recrep - named regions and raw counter reads

# SYNOPSIS

```
#include <recrep.h>

void recrep_begin(const char *name);
void recrep_end(void);

struct recrep_read { uint64_t val, ena, run; };
struct recrep_counter *recrep_counter_open(const struct perf_event_attr *attr);
int recrep_counter_read(struct recrep_counter *counter, struct recrep_read *read);
void recrep_counter_close(struct recrep_counter *counter);
int recrep_scale(const struct recrep_read *before,
                 const struct recrep_read *after, uint64_t *count);
```

Link with *pkg-config --libs recrep*.

# DESCRIPTION

*recrep_begin*() and *recrep_end*() enter and leave a region of the calling thread. Regions nest
by thread, so a coroutine must end its region before it yields. They
count only under *rec --regions*, and otherwise return at once. A thread's first call waits for the
recorder, and so is not for a signal handler. A child of *fork*(2) starts outside every region. In C++,
a *recrep::region* ends with its scope.

*recrep_counter_open*() opens a counter of the calling thread, enabled, with no recorder. An ordinary
user usually needs _exclude_kernel_ set.
*recrep_counter_read*() gives its cumulative count and times. It needs no system call when the kernel
allows that and the caller is the thread that opened it; on arm64, set bit 1 of _config1_.
*recrep_counter_close*() frees it.

*recrep_scale*() estimates the count between two reads as floor(val \* ena / run). _before_ may be NULL.

# RETURN VALUE

*recrep_counter_open*() returns NULL and sets _errno_ on failure. *recrep_counter_read*() returns 1 if it
used no system call, 0 if it did, and -1 on failure. *recrep_scale*() returns 0, or -1 if the counter
never ran, went backwards or would overflow.

# SEE ALSO

*rec*(1), *rep*(1), *perf_event_open*(2)
