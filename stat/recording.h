/*
 * recstat's use of rec. Call recording_parse(), recording_plan(), recording_run() and
 * recording_finish(), in that order.
 */
#pragma once

#include "stat/command_line.h"
#include "stat/terms.h"

struct recording_half;

/* *ret must be cleaned up even after a failure. */
MUST_CHECK struct error *recording_parse(const struct command_line *line,
					 struct recording_half **ret);
const struct job *recording_job(const struct recording_half *half);
MUST_CHECK struct error *recording_plan(struct recording_half *half, struct needs needs);
/* Writes the recording to each of @fds, and says its own errors. True if it holds a trial. */
bool recording_run(struct recording_half *half, const u32_vec *fds);
/* Waits for the command, if that still runs, and gives rec's exit status. */
int recording_finish(struct recording_half *half);
void recording_half_cleanup(struct recording_half **half);
