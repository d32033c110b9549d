#include "report/engine/account.h"

struct share_steps {
	uint64_t start_ns, last_step_ns;
	size_t count;
	struct stepped_cell {
		struct deltas open_step;
		struct variation variation;
	} cells[];
};

struct share *account_share(struct account *account, const struct slice_layouts *layouts,
			    uint32_t layout, const char *cgroup, const struct thread *thread)
{
	if (layout >= account->shares.count)
		vec_resize(&account->shares, layout + 1);
	struct share **first = &account->shares.at[layout];
	for (struct share *share = *first; share; share = share->next)
		if (strcmp(share->cgroup, cgroup) == 0)
			return share;
	const uint32_t width = layouts->all.at[layout].width;
	const size_t size = strlen(cgroup) + 1;
	struct share *share = xcalloc_lines(sizeof(*share) + width * sizeof(uint64_t) + size);
	share->cgroup = memcpy(share->sums + width, cgroup, size);
	share->is_in_last_cgroup = strcmp(cgroup, thread->cgroup) == 0;
	share->next = *first;
	*first = share;
	return share;
}

void account_note_cgroup(struct account *account, const char *cgroup)
{
	vec_each (first, &account->shares)
		for (struct share *share = *first; share; share = share->next)
			share->is_in_last_cgroup = strcmp(share->cgroup, cgroup) == 0;
}

void share_add_step(struct share *share, const struct slice_layout *layout, const uint64_t *values,
		    uint64_t time_ns, uint64_t interval_ns, uint64_t stream)
{
	if (!share->steps) {
		share->steps =
			xcalloc(1, sizeof(struct share_steps) +
					   layout->cells.count * sizeof(struct stepped_cell));
		share->steps->count = layout->cells.count;
		share->steps->start_ns = share->steps->last_step_ns = time_ns;
	}
	struct share_steps *steps = share->steps;
	const bool ends_step = margin_step_is_due(steps->start_ns, steps->last_step_ns, time_ns);
	vec_each (cell, &layout->cells) {
		if (!cell->may_multiplex || cell->measure == NONE)
			continue;
		struct stepped_cell *own = &steps->cells[vec_index(&layout->cells, cell)];
		const struct deltas more = slice_cell_read(cell, values);
		own->open_step.val += more.val;
		own->open_step.ena += more.ena;
		own->open_step.run += more.run;
		if (!ends_step)
			continue;
		variation_add_step(&own->variation, own->open_step,
				   time_ns / (interval_ns ?: TIME_NEVER), stream);
		own->open_step = (struct deltas){ 0 };
	}
	if (ends_step)
		steps->last_step_ns = time_ns;
}

static void add_rates(const struct share *share, const struct slice_layout *layout,
		      struct rate *rates)
{
	vec_each (cell, &layout->cells) {
		const struct deltas deltas = slice_cell_read(cell, share->sums);
		rates[cell->event].val += deltas.run ? deltas.val : 0;
		rates[cell->event].run += deltas.run;
		rates[cell->event].ena += deltas.ena;
	}
}

/* On which CPU a thread happened to be says little of what it did, so its other cells can speak. */
static void borrow_rate(struct claim *claim, struct rate rate)
{
	struct tally *tally = &claim->tally;
	if (!rate.run) {
		claim->unrated_ns = tally->ena;
		tally->ena = tally->flags = 0;
		return;
	}
	rate_lend(rate, tally);
}

static void add_claims(const struct share *share, const struct scope *scope,
		       const struct slice_layout *layout, const struct rate *rates,
		       claim_vec *claims)
{
	const bool scales = !scope->view->no_scale;
	vec_each (cell, &layout->cells) {
		if (cell->measure == NONE)
			continue;
		const struct deltas deltas = slice_cell_read(cell, share->sums);
		struct claim *claim = vec_push(claims, { .cell = *cell, .cgroup = share->cgroup });
		claim->tally = tally_of_cell(deltas.val, deltas.ena, deltas.run, scales);
		if (claim->tally.flags == SAW_NO_ESTIMATE && scales)
			borrow_rate(claim, rates[cell->event]);
		else if (scales)
			rate_mend_glimpse(rates[cell->event], &claim->tally);
		claim->tally.flags |= share->is_mixed ? SAW_GAP | SAW_MIXED_SLICE : 0;
		claim->has_scatter = share->steps && cell->may_multiplex;
		if (claim->has_scatter)
			scatter_add_cell(
				&claim->scatter,
				&share->steps->cells[vec_index(&layout->cells, cell)].variation,
				&claim->tally,
				scope_group(scope, &scope->recording->series.at[cell->series]));
	}
}

void account_estimate(const struct account *account, const struct scope *scope,
		      const struct slice_layouts *layouts, struct rate *rates, claim_vec *claims)
{
	const struct slice_layout *all = layouts->all.at;
	for (size_t i = 0; i < account->shares.count; i++)
		for (const struct share *share = account->shares.at[i];
		     share && all[i].may_multiplex; share = share->next)
			add_rates(share, &all[i], rates);
	for (size_t i = 0; i < account->shares.count; i++)
		for (const struct share *share = account->shares.at[i]; share; share = share->next)
			add_claims(share, scope, &all[i], rates, claims);
	for (size_t i = 0; i < account->shares.count; i++)
		if (account->shares.at[i])
			vec_each (cell, &all[i].cells)
				rates[cell->event] = (struct rate){ 0 };
}

void account_clear(struct account *account)
{
	vec_each (first, &account->shares) {
		while (*first) {
			struct share *share = *first;
			*first = share->next;
			for (size_t i = 0; share->steps && i < share->steps->count; i++)
				variation_clear(&share->steps->cells[i].variation);
			free(share->steps);
			free(share);
		}
	}
	vec_free(&account->shares);
}
