/* What a typed event means on a machine: one event for each PMU or tracepoint that it names. */
#pragma once

#include "record/plan/encode.h"

/* @extra_modifiers apply if the event names no level of its own. Appends at least one event. */
MUST_CHECK struct error *resolve_event(struct host *host, const struct event_spec *typed,
				       const char *extra_modifiers, planned_event_vec *events);
