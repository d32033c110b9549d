/* The events of a plan while they are being sorted into groups that the kernel will take. */
#pragma once

#include "record/plan/plan.h"
#include "record/plan/resolve.h"

struct draft_group {
	planned_event_vec members;
	bool is_group;
};

struct draft {
	const struct request *request;
	struct host *host;
	VEC(struct draft_group) groups;
	size_t typed; /* So many groups come before those that metrics added. */
};

/* Takes @members over. A group that spans PMUs becomes one for each. */
void draft_add(struct draft *draft, planned_event_vec *members, bool is_group);
/*
 * Puts each topdown-* event in a group that is led by slots. The kernel refuses a group that has
 * one of these counters twice, so a metric shares it, and a second event that was typed goes
 * elsewhere.
 */
void draft_lead_with_slots(struct draft *draft);
void draft_clear(struct draft *draft);

/* Adds the events of the request's metrics, and puts the definitions in the plan. */
MUST_CHECK struct error *draft_add_metrics(struct draft *draft, struct plan *plan);
