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

/* The two largest shares at @depth, among the rows from @first up to the next that is less deep. */
struct ranking {
	const struct row *largest, *second;
};

static struct ranking rank_shares(const struct query *query, const struct row *first,
				  const struct row *end, int depth)
{
	struct ranking ranking = { 0 };
	for (const struct row *row = first; row < end; row++) {
		int own = row_is_metric(row) ? query_formula(query, row)->depth : 0;
		if (own < depth && depth > 1)
			break;
		/* Retiring is the useful work. */
		if (own != depth || !state_has_value(row->state) || !(row->value > 0) ||
		    strstr(row->name, "retiring"))
			continue;
		if (!ranking.largest || row->value > ranking.largest->value)
			ranking = (struct ranking){ row, ranking.largest };
		else if (!ranking.second || row->value > ranking.second->value)
			ranking.second = row;
	}
	return ranking;
}

/* Shares of one whole err in opposite directions, so their margins add up in full. */
static bool is_too_close(struct ranking ranking)
{
	return ranking.second && ranking.largest->value - ranking.second->value <
					 ranking.largest->margin + ranking.second->margin;
}

/* Follows the largest share down one tree, which starts at row @first. Returns where it ends. */
static size_t mark_bottleneck(const struct query *query, const struct rowset *rowset, size_t first,
			      struct insight *insights)
{
	const struct row *rows = rowset->rows.at, *parent = NULL;
	size_t end = first;
	while (end < rowset->rows.count && rows_share_keys(&rows[end], &rows[first]))
		end++;
	struct ranking doubt = { 0 };
	for (int depth = 1;; depth++) {
		struct ranking ranking =
			rank_shares(query, parent ? parent + 1 : rows + first, rows + end, depth);
		if (!ranking.largest)
			break;
		if (!doubt.largest && is_too_close(ranking))
			doubt = ranking;
		parent = ranking.largest;
	}
	if (parent) {
		struct insight *insight = &insights[parent - rows];
		insight->is_bottleneck = true;
		insight->doubted = doubt.largest;
		insight->runner_up = doubt.second;
	}
	return end;
}

char *insight_verdict(const struct insight *insight)
{
	if (!insight->doubted)
		return xstrdup("bottleneck");
	return xasprintf("bottleneck? The margins cannot tell %s from %s", insight->doubted->name,
			 insight->runner_up->name);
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
