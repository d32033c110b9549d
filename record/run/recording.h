/* What a file says about its machine, its events and its run, as they follow from the plan. */
#pragma once

#include "record/plan/plan.h"

/* All the definitions but the roots and series. @run says which trial of which command it is. */
void recording_describe(struct recording *recording, const struct plan *plan,
			const struct run *run);
void recording_copy_topology(struct recording *recording, const struct machine *machine);
