#include "report/export/label_set.h"

static void put_label(struct buffer *text, const char *name, struct datum value)
{
	SCOPED(buffer) plain = { 0 };
	if (value.type == DATUM_NULL)
		return;
	if (value.type == DATUM_TEXT)
		put_printable(&plain, value.text);
	else
		put_u64(&plain, value.unsigned_integer);
	const bool is_first = !text->count || text->at[text->count - 1] == '{';
	buffer_printf(text, "%s%s=\"", is_first ? "" : ",", name);
	vec_each (c, &plain) {
		if (*c == '"' || *c == '\\')
			buffer_byte(text, '\\');
		buffer_byte(text, *c);
	}
	buffer_byte(text, '"');
}

void put_name_label(struct buffer *text, const struct row *row)
{
	put_label(text, row_is_metric(row) ? "metric" : "event", datum_text(row->name));
}

void put_key_labels(struct buffer *text, const struct query *query, const struct rowset *rowset,
		    const struct row *row, uint32_t keys)
{
	bool passes_for_remainder = false;
	for (enum field field = FIELD_KEYS; field_is_key(field); field++) {
		const enum key key = field_key(field);
		if (!keys_have(keys, key))
			continue;
		put_label(text, field_name(field), field_value(query, rowset, row, field));
		passes_for_remainder |=
			query_passes_for_remainder(query, key, row_key_id(row, key));
	}
	/* The remainder keeps its labels, so a real name that is the same gets one more. */
	if (passes_for_remainder)
		put_label(text, field_name(FIELD_REMAINDER), datum_integer(0));
}

void counter_add_row(uint64_t *counter, const struct query *query, const struct row *row)
{
	if (query_measure(query, row)->event.flags & EVENT_SNAPSHOT)
		*counter = 0;
	*counter += row->tally.count;
	if (*counter > UINT64_C(1) << 53)
		diagnose(query_diagnostics(query), DIAG_PROMETHEUS_ROUNDS, .name = row->name);
	if (row->state == STATE_SCALED)
		diagnose(query_diagnostics(query), DIAG_OPENMETRICS_ESTIMATE, .name = row->name);
	else if (row->state == STATE_PARTIAL)
		diagnose(query_diagnostics(query), DIAG_OPENMETRICS_PARTIAL, .name = row->name);
}

double exported_margin(const struct query *query, const struct row *row)
{
	return row->margin / (row_is_metric(row) ? 1 : query_measure(query, row)->event.scale);
}
