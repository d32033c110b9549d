/* Tries each event of a plan on the kernel, and bends the plan to what the kernel will take. */
#pragma once

#include "record/count/target.h"
#include "record/plan/plan.h"

/* The trial events. While they stay open, the kernel need not patch itself for each real one. */
struct fit {
	VEC(int) fds;
};

/*
 * Falls back to user mode, breaks up weak groups that do not fit, and gives the events that cannot
 * be opened their reason. It fails only if the user has to change something.
 */
MUST_CHECK struct error *fit_plan(struct fit *fit, struct plan *plan, const struct target *target,
				  struct host *host);
void fit_clear(struct fit *fit);

bool planned_is_cpu_wide(const struct planned *planned, const struct target *target);
/* Adds, to an error from opening a counter, the setting that would help. */
MUST_CHECK struct error *explain_refusal(struct error *error, const struct planned *planned,
					 const struct target *target, int paranoid);
