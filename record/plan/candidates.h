/* Planned events in the form in which the kernel is asked about them. */
#pragma once

#include "record/plan/plan.h"

typedef VEC(struct candidate) candidate_vec;

/* The first CPU on which the event will be opened, or CPU_ANY if there is none. */
int32_t plan_first_cpu(const struct plan *plan, const struct planned_event *planned);
struct candidate plan_candidate(const struct plan *plan, const struct planned_event *planned,
				bool leads);
/* Runs the groups of @candidates together for a moment. True if none had to wait. */
bool plan_all_run(struct kernel_caps *caps, candidate_vec *candidates);
