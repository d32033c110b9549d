#include "report/engine/slice_layout.h"

static void add_cells(struct slice_layout *layout, const struct scope *scope, uint32_t index,
		      uint32_t times)
{
	const struct series *series = &scope->recording->series.at[index];
	for (uint32_t member = 0; member < series->member_count; member++) {
		const uint32_t event = series->members[member];
		const struct slice_cell cell = {
			.series = index,
			.member = member,
			.event = event,
			.measure = scope_measure(scope, series, member),
			.times = times,
			.val = times + COLUMN_VAL + member,
			.may_multiplex = scope_may_multiplex(scope, series),
		};
		bool is_needed = scope->catalog->measures.at[scope->measure_of.at[event]].is_needed;
		if (cell.measure == NONE && !(is_needed && cell.may_multiplex))
			continue;
		vec_push(&layout->cells, cell);
		layout->width = (cell.val / 4 + 1) * 4;
		layout->may_multiplex |= cell.may_multiplex;
	}
}

static bool have_same_cells(const struct slice_layout *a, const struct slice_layout *b)
{
	if (a->cells.count != b->cells.count)
		return false;
	vec_each (cell, &a->cells) {
		const struct slice_cell *other = &b->cells.at[vec_index(&a->cells, cell)];
		if (cell->event != other->event || cell->measure != other->measure ||
		    cell->times != other->times || cell->val != other->val)
			return false;
	}
	return true;
}

/* Each CPU is scaled alone, so CPUs are summed early only if nothing can need scaling. */
static uint32_t find_kin(const struct slice_layouts *layouts, const struct scope *scope,
			 const struct slice_layout *layout)
{
	if (!scope->by_cpu && !layout->may_multiplex)
		vec_each (other, &layouts->all)
			if (!other->may_multiplex && have_same_cells(layout, other))
				return vec_index(&layouts->all, other);
	return (uint32_t)layouts->all.count;
}

static void add_measures(struct slice_layouts *layouts, const struct slice_layout *layout)
{
	vec_each (cell, &layout->cells) {
		bool is_new = cell->measure != NONE;
		vec_each (listed, &layouts->one_per_measure)
			is_new &= listed->measure != cell->measure;
		if (is_new)
			vec_push(&layouts->one_per_measure, *cell);
	}
}

void slice_layouts_update(struct slice_layouts *layouts, const struct scope *scope)
{
	const struct recording *recording = scope->recording;
	while (layouts->of_series.count < recording->series.count) {
		const uint32_t first = (uint32_t)layouts->of_series.count;
		const uint32_t count = slice_series_count(recording, first);
		if (!count) {
			vec_push(&layouts->of_series, NONE);
			continue;
		}
		struct slice_layout layout = { 0 };
		for (uint32_t series = first, times = 0; series < first + count; series++) {
			add_cells(&layout, scope, series, times);
			times += series_width(&recording->series.at[series]);
			vec_push(&layouts->of_series, (uint32_t)layouts->all.count);
		}
		layout.kin = find_kin(layouts, scope, &layout);
		layout.claimed = xcalloc_lines(layout.width * sizeof(*layout.claimed));
		add_measures(layouts, &layout);
		vec_push(&layouts->all, layout);
	}
}

void slice_layouts_clear(struct slice_layouts *layouts)
{
	vec_each (layout, &layouts->all) {
		vec_free(&layout->cells);
		free(layout->claimed);
	}
	vec_free(&layouts->all);
	vec_free(&layouts->of_series);
	vec_free(&layouts->one_per_measure);
}
