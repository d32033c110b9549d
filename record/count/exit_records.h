/* Does this kernel report the true totals of a thread that exits with inherited counters? */
#pragma once

#include <stdbool.h>

/* May fork, and reap, a child. */
bool exit_records_work(void);
