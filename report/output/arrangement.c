#include "report/output/arrangement.h"

/* The largest first, and those with no value last. */
static int compare_by_size(const struct row *a, const struct row *b)
{
	if (state_has_value(a->state) && state_has_value(b->state))
		return ORDER(b->value, a->value);
	return ORDER(state_has_value(b->state), state_has_value(a->state));
}

static int compare_by_event(const void *first, const void *second, void *by_size)
{
	const struct row *a = ((const struct entry *)first)->row,
			 *b = ((const struct entry *)second)->row;
	/* Adding one puts NONE, which is an event, before any formula. */
	int order = ORDER(a->formula + 1, b->formula + 1) ?: ORDER(a->measure, b->measure);
	if (!order && *(bool *)by_size)
		order = compare_by_size(a, b);
	return order ?: ORDER(a, b);
}

static struct entry *find_host(const struct arrangement *arrangement, const struct row *metric)
{
	uint32_t index =
		metric->measure == NONE ? NONE : arrangement->entry_of_measure.at[metric->measure];
	struct entry *entry =
		index < arrangement->entries.count ? &arrangement->entries.at[index] : NULL;
	bool is_host = entry && entry->row->place == metric->place &&
		       entry->row->measure == metric->measure && !row_is_metric(entry->row);
	return is_host ? entry : NULL;
}

void arrangement_start(struct arrangement *arrangement, const struct query *query,
		       bool only_builtins)
{
	uint32_t keeps = query_view(query)->keeps;
	*arrangement = (struct arrangement){ .query = query,
					     .only_builtins = only_builtins,
					     .is_by_size = keeps & keys_on_side(SIDE_THREAD) };
	for (enum key key = 0; key < KEYS; key++)
		if (keys_have(keeps, key) && key_table[key].lists_by_event)
			arrangement->is_by_event = !query_view(query)->metrics.topdown;
}

void arrangement_start_as_stat(struct arrangement *arrangement, const struct query *query)
{
	arrangement_start(arrangement, query, false);
	arrangement->drops_second_rates = true;
	vec_each (site, query_sites(query))
		arrangement->drops_zeros |=
			site->run.counts_cpus && (query_keeps(query) & KEEP(TID));
}

static void drop_zeros(struct arrangement *arrangement)
{
	size_t kept = 0;
	vec_each (entry, &arrangement->entries)
		if (state_has_value(entry->row->state) ? entry->row->value != 0
						       : entry->row->state != STATE_NOT_SUPPORTED)
			arrangement->entries.at[kept++] = *entry;
	arrangement->entries.count = kept;
}

static bool is_dropped(const struct arrangement *arrangement, const struct entry *host,
		       const struct row *metric)
{
	const struct builtin *builtin = query_formula(arrangement->query, metric)->builtin;
	return arrangement->drops_second_rates && host->first_metric != NONE && builtin &&
	       !builtin->label;
}

void arrange(struct arrangement *arrangement, const struct rowset *rowset)
{
	const struct query *query = arrangement->query;
	arrangement->entries.count = 0;
	vec_resize(&arrangement->next_metric, rowset->rows.count);
	vec_resize(&arrangement->entry_of_measure, query_measures(query)->count);
	vec_each (row, &rowset->rows) {
		uint32_t index = vec_index(&rowset->rows, row);
		bool attaches = row_is_metric(row) &&
				(!arrangement->only_builtins || query_formula(query, row)->builtin);
		struct entry *host = attaches ? find_host(arrangement, row) : NULL;
		arrangement->next_metric.at[index] = NONE;
		if (!host) {
			if (!row_is_metric(row))
				arrangement->entry_of_measure.at[row->measure] =
					(uint32_t)arrangement->entries.count;
			vec_push(&arrangement->entries, { row, NONE, NONE });
		} else if (state_has_value(row->state) && !is_dropped(arrangement, host, row)) {
			if (host->last_metric == NONE)
				host->first_metric = index;
			else
				arrangement->next_metric.at[host->last_metric] = index;
			host->last_metric = index;
		}
	}
	if (arrangement->drops_zeros)
		drop_zeros(arrangement);
	if (arrangement->is_by_event && arrangement->entries.count)
		qsort_r(arrangement->entries.at, arrangement->entries.count, sizeof(struct entry),
			compare_by_event, &arrangement->is_by_size);
}

void arrangement_clear(struct arrangement *arrangement)
{
	vec_free(&arrangement->entries);
	vec_free(&arrangement->next_metric);
	vec_free(&arrangement->entry_of_measure);
}
