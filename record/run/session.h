/* One run of rec: it gets ready, records each trial, and completes the file. */
#pragma once

#include "record/plan/plan.h"
#include "record/run/process.h"
#include "record/run/settings.h"

/*
 * Completes @plan, which has been resolved, and records by it. Reports its own errors, since the
 * command may run on after one. Returns the exit status.
 */
int session_run(const struct settings *settings, struct plan *plan);
