/* Gives every run of a command the same standard input, or finds out that it cannot. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"

/* Our own, which the commands share with us unless --input names another. */
struct shared_stdin {
	off_t start; /* Of a file; else -1. */
	bool is_pipe;
	bool had_ended; /* These two are as the pipe was when the last run began. */
	int waiting;
};

/* Call before the first run. */
void stdin_survey(struct shared_stdin *in);
/* Call before each run. False if earlier runs have taken input that this one will lack. */
bool stdin_restore(struct shared_stdin *in, bool is_first);
/* Opens the file of --input. */
MUST_CHECK struct error *stdin_open(const char *path, int *fd);
