/* The events of a plan while they are being sorted into groups that the kernel will take. */
#pragma once

#include "record/plan/plan.h"

struct bundle {
	planned_vec members;
	bool is_group;
};

struct bundles {
	const struct request *request;
	struct host *host;
	VEC(struct bundle) all;
};

/* Takes @members over. A group that spans PMUs becomes one for each. */
void bundles_add(struct bundles *bundles, planned_vec *members, bool is_group);
/* Puts each topdown-* event in a group that is led by slots. */
void bundles_lead_with_slots(struct bundles *bundles);
void bundles_clear(struct bundles *bundles);

/* Adds the events of the request's metrics, and puts the definitions in the plan. */
MUST_CHECK struct error *bundles_add_metrics(struct bundles *bundles, struct plan *plan);
