/* Questions about the files themselves. */
#pragma once

#include "report/inputs.h"
#include "report/output/sheet.h"
#include "report/request.h"

MUST_CHECK struct error *inspect_info(struct inputs *inputs, struct out *out);
/* Reads and decodes every block. */
MUST_CHECK struct error *inspect_check(struct inputs *inputs, struct out *out);
/* The metrics that the recordings have the events for. */
MUST_CHECK struct error *inspect_list(struct inputs *inputs, const struct request *request,
				      struct out *out, enum format format);
