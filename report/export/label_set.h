/* The names, labels and values that --openmetrics and --prometheus share. */
#pragma once

#include "report/output/schema.h"

#define SERIES_OF_EVENTS "recrep_events_total"
#define SERIES_OF_METRICS "recrep_metric"
#define SERIES_OF_MARGINS "recrep_margin"

/* These append labels, with a comma before each that is not the first. */
void put_name_label(struct buffer *text, const struct row *row);
/* Those of the row's keys that are in the set @keys. */
void put_key_labels(struct buffer *text, const struct query *query, const struct rowset *rowset,
		    const struct row *row, uint32_t keys);

/* Brings the counter of an event up to the end of the row's interval. */
void counter_add_row(uint64_t *counter, const struct query *query, const struct row *row);
/* An event is exported as its count, whatever its unit, and so is its margin. */
double exported_margin(const struct query *query, const struct row *row);
