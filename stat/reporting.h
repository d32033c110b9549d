/*
 * recstat's use of rep. Call reporting_parse() and reporting_open(). Then, if the needs say that it
 * is watched, call reporting_watch() on a thread while the recording goes on. Once that is
 * complete, call reporting_conclude() if reporting_needs_file() says so.
 */
#pragma once

#include <getopt.h>

#include "stat/command_line.h"
#include "stat/terms.h"

struct reporting_half;

/* rep's long flags. */
const struct option *reporting_flags(struct pool *pool);

/* Both arguments are borrowed. *ret must be cleaned up even after a failure. */
MUST_CHECK struct error *reporting_parse(const struct command_line *line, const struct job *job,
					 struct reporting_half **ret);
struct needs reporting_needs(const struct reporting_half *half);
bool reporting_needs_file(const struct reporting_half *half);
/* Opens the place that the results will go to. */
MUST_CHECK struct error *reporting_open(struct reporting_half *half);

/* These read the recording from @fd, which they borrow, and say their own errors. */
void reporting_watch(struct reporting_half *half, int fd);
void reporting_conclude(struct reporting_half *half, int fd);
/* rep's exit status so far, and whether that is a gate's. */
int reporting_status(const struct reporting_half *half);
bool reporting_has_judged(const struct reporting_half *half);

/* perf stat report: prints the files that the command line names, and gives rep's exit status. */
int reporting_replay(struct reporting_half *half);
void reporting_half_cleanup(struct reporting_half **half);
