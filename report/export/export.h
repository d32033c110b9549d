/* Writing recordings in other forms. Each export makes its own pass over the inputs. */
#pragma once

#include "report/export/outfile.h"
#include "report/request.h"

typedef struct error *export_fn(struct inputs *inputs, const struct request *request,
				const struct outfile *file);

/* Our own format: a clean copy of whatever can be read. */
MUST_CHECK export_fn export_convert;
MUST_CHECK export_fn export_sqlite;
MUST_CHECK export_fn export_perf_data;
MUST_CHECK export_fn export_perfetto;
MUST_CHECK export_fn export_openmetrics;
MUST_CHECK export_fn export_prometheus;
MUST_CHECK export_fn export_html;

/* The same as export_prometheus(), anew after each block of a recording that is being written. */
MUST_CHECK struct error *prometheus_follow(struct inputs *inputs, const struct request *request,
					   const char *path);
