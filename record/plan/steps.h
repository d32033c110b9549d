/* The steps of plan_complete(), in order. Only plan.c calls them. */
#pragma once

#include "record/plan/plan.h"

/*
 * fit.c: falls back to user mode, breaks up weak groups that do not fit, and gives the events that
 * cannot be opened their reason. It fails only if the user has to change something.
 */
MUST_CHECK struct error *plan_fit_events(struct plan *plan, struct kernel_caps *caps);

/* groups.c: sorts the events that can be opened into groups. */
void plan_make_groups(struct plan *plan);

/* choice.c: chooses how to count with @split. It can be called again, with a coarser one. */
void plan_choose_collectors(struct plan *plan, unsigned split);

/* budget.c: sizes the rings, or says which limit the choice would exceed. */
MUST_CHECK struct error *plan_check_budget(struct plan *plan, size_t roots);
enum { FEWEST_RING_PAGES = 2 };

/* As --split spells it. */
const char *split_name(unsigned split);
