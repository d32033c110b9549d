/* --dry-run and --list: what could be counted, without counting. */
#pragma once

#include "record/plan/plan.h"

/* Prints the plan and the machine's topology as JSON. */
void describe_plan(const struct plan *plan);
/* Prints the events and metrics whose names hold or match @pattern, which may be NULL. */
MUST_CHECK struct error *describe_choices(struct host *host, const char *pattern);
