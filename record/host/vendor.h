/* Where vendor events and metrics come from: the user's tables, and under them an installed perf.
 */
#pragma once

#include "record/host/host.h"

/*
 * Loads the user's tables, the first time, or what perf lists if there are none. Running perf takes
 * time, so under the user's tables that is left to host_need_tables(), for a name that they lack.
 */
MUST_CHECK struct error *host_need_first_tables(struct host *host);
