/* What recstat's two halves must know of each other. Neither includes the other's headers. */
#pragma once

#include "common/memory.h"

/* What is to be counted. Its texts are borrowed. */
struct job {
	const char *subject; /* For the title. */
	uint64_t interval_ns, delay_ns;
	bool has_sides, repeats, is_endless;
	bool may_stay_off;  /* A delay or --control decides when events count. */
	string_vec metrics; /* Of -M. */
	int stop_signal;    /* Once it has run: the one that cut it short, or 0. */
	string_vec events;  /* Of -e, once the recording has been planned. */
};

/* What the question needs to have recorded. */
struct needs {
	bool cpus, threads, regions, ticks;
	bool is_open_ended;  /* It would take all of those, and can do with less. */
	bool is_watched;     /* Rows are printed while the recording goes on. */
	bool is_for_program; /* They will be parsed, so nothing else should be printed. */
};
