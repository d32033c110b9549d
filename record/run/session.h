/* One run of rec: it gets ready, records each trial, and completes the file. */
#pragma once

#include "record/plan/plan.h"
#include "record/run/process.h"
#include "record/run/settings.h"

struct session;

/*
 * Completes @plan, which has been resolved, and records by it. Reports its own errors, since the
 * command may run on after one. From here on, the signals that ask us to stop are blocked.
 */
struct session *session_record(const struct settings *settings, struct plan *plan);
bool session_has_trials(const struct session *session);
/* The first signal that asked us to stop, or 0. */
int session_stop_signal(const struct session *session);
/* Waits for a command that has outlived its recording, frees @session, and gives the exit status.
 */
int session_finish(struct session *session);
