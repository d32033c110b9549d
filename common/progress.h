/* A progress bar on stderr, with the time that is left. It appears only on a terminal, and only
 * once the work has been slow. */
#pragma once

#include <stdint.h>

/* Until this is called, the others do nothing. The bar first shows after @delay_ns. */
void progress_enable(uint64_t delay_ns);
/* A @total of 0 is unknown. */
void progress_show(const char *label, uint64_t done, uint64_t total);
/* Wipes the bar, so that other text can be written. */
void progress_hide(void);
