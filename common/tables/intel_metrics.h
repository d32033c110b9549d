/* The metric files of Intel's perfmon, which for servers are the only ones to have top-down. */
#pragma once

#include "common/tables/entry.h"

/* Adds those in @list, a file's "Metrics". Anything of another shape is passed over. */
MUST_CHECK struct error *intel_metrics_add(const struct table_loader *loader, const json_t *list);
