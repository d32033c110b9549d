#include "report/output/insights.h"

#include <math.h>

struct region_row {
	struct place place;
	uint32_t measure;
};

static void add_inclusive_totals(const struct query *query, const struct rowset *rowset,
				 struct insight *insights)
{
	SCOPED(intern) rows = { 0 };
	u32_vec index_of = { 0 };
	vec_each (row, &rowset->rows)
		if (!row_is_metric(row) && state_has_value(row->state) &&
		    intern_add(&rows, &(struct region_row){ *row->place, row->measure },
			       sizeof(struct region_row)) == index_of.count)
			vec_push(&index_of, vec_index(&rowset->rows, row));
	vec_each (index, &index_of) {
		const struct row *row = &rowset->rows.at[*index];
		const char *path = query_row_text(query, row, KEY_REGION);
		for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
			struct region_row outer = { *row->place, row->measure };
			outer.place.id[KEY_REGION] =
				query_find_text(query, path, (size_t)(slash - path));
			uint32_t found = intern_find(&rows, &outer, sizeof(outer));
			if (found == NONE)
				continue;
			double *sum = &insights[index_of.at[found]].inclusive;
			*sum = (isnan(*sum) ? rowset->rows.at[index_of.at[found]].value : *sum) +
			       row->value;
		}
	}
	vec_free(&index_of);
}

/* Follows the largest share down one tree, which starts at row @first. Returns where it ends. */
static size_t mark_bottleneck(const struct query *query, const struct rowset *rowset, size_t first,
			      struct insight *insights)
{
	const struct row *rows = rowset->rows.at;
	size_t end = first, parent = SIZE_MAX;
	while (end < rowset->rows.count && rows_share_keys(&rows[end], &rows[first]))
		end++;
	for (int depth = 1;; depth++) {
		size_t largest = SIZE_MAX;
		for (size_t i = parent == SIZE_MAX ? first : parent + 1; i < end; i++) {
			int own =
				row_is_metric(&rows[i]) ? query_formula(query, &rows[i])->depth : 0;
			if (own < depth && depth > 1)
				break;
			/* Retiring is the useful work. */
			if (own == depth && state_has_value(rows[i].state) && rows[i].value > 0 &&
			    !strstr(rows[i].name, "retiring") &&
			    (largest == SIZE_MAX || rows[i].value > rows[largest].value))
				largest = i;
		}
		if (largest == SIZE_MAX)
			break;
		parent = largest;
	}
	if (parent != SIZE_MAX)
		insights[parent].is_bottleneck = true;
	return end;
}

void insights_find(const struct query *query, const struct rowset *rowset, insight_vec *insights)
{
	insights->count = 0;
	while (insights->count < rowset->rows.count)
		vec_push(insights, { .inclusive = NAN });
	if (query_keeps(query) & KEEP(REGION))
		add_inclusive_totals(query, rowset, insights->at);
	if (!query_view(query)->metrics.topdown)
		return;
	for (size_t first = 0; first < rowset->rows.count;)
		first = mark_bottleneck(query, rowset, first, insights->at);
}
