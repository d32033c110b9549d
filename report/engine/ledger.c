#include "report/engine/ledger.h"

#include "common/id_hash.h"
#include "format/roster.h"
#include "report/engine/claims.h"
#include "report/engine/departed.h"

/* Ids count up, so those of living threads seldom collide. */
enum { RECENT_ENTRIES = 1 << 13 };

struct entry {
	uint64_t id;
	struct account account;
	struct departed departed; /* Of a process's first thread. */
	UT_hash_handle hh;
};

struct ledger {
	const struct scope *scope;
	bool lists_every_thread, has_margins;
	struct slice_layouts layouts;
	struct claims claims;
	struct roster roster;
	struct entry *entries;
	struct recent {
		uint64_t id;
		struct entry *entry;
		struct share *share; /* The last that it had in its thread's own cgroup, or NULL. */
		uint32_t layout;
	} recent[RECENT_ENTRIES];

	/* How far it has come in the source's slices. */
	size_t next_thread;
	struct slice_reader reader;
	const uint64_t *next_slice, *chunk_end;
	bool has_more;
	uint64_t first_tick_ns; /* Of the current block of ticks. */

	/* From damage until the next roster, what it knows of threads may be out of date. */
	size_t damage_count;
	uint64_t stale_after_ns;

	/* Of the open segment. */
	uint64_t start_ns, end_ns;
	bool is_wanted, is_in_doubt;

	claim_vec scratch;
	struct rate *rates;
};

struct ledger *ledger_new(const struct scope *scope, struct bin *bin, bool is_total,
			  bool has_margins)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));
	ledger->scope = scope;
	ledger->lists_every_thread =
		is_total && !scope->by_cpu && !scope->recording->run.counts_cpus;
	ledger->has_margins = has_margins;
	ledger->claims.scope = scope;
	ledger->claims.layouts = &ledger->layouts;
	ledger->claims.bin = bin;
	ledger->damage_count = scope->source->damage_count;
	ledger->stale_after_ns = TIME_NEVER;
	ledger->rates = xcalloc(scope->recording->events.count, sizeof(*ledger->rates));
	return ledger;
}

static struct entry *find_entry(struct ledger *ledger, uint64_t id)
{
	struct recent *recent = &ledger->recent[id % RECENT_ENTRIES];
	if (recent->id == id)
		return recent->entry;
	struct entry *entry;
	HASH_FIND(hh, ledger->entries, &id, sizeof(id), entry);
	if (entry)
		*recent = (struct recent){ id, entry };
	return entry;
}

static struct entry *add_entry(struct ledger *ledger, uint64_t id)
{
	struct entry *entry = find_entry(ledger, id);
	if (entry)
		return entry;
	entry = xcalloc(1, sizeof(*entry));
	entry->id = id;
	HASH_ADD(hh, ledger->entries, id, sizeof(id), entry);
	ledger->recent[id % RECENT_ENTRIES] = (struct recent){ id, entry };
	return entry;
}

static void free_entry(struct ledger *ledger, struct entry *entry)
{
	struct recent *recent = &ledger->recent[entry->id % RECENT_ENTRIES];
	if (recent->entry == entry)
		*recent = (struct recent){ 0 };
	account_clear(&entry->account);
	departed_clear(&entry->departed);
	free(entry);
}

static void remove_entry(struct ledger *ledger, struct entry *entry)
{
	HASH_DEL(ledger->entries, entry);
	free_entry(ledger, entry);
}

static const struct thread *find_parent(const void *roster, const struct thread *process)
{
	return roster_find(roster, process->parent);
}

static struct owner owner_of(const struct ledger *ledger, const struct thread *thread)
{
	const struct thread *process = thread->process == thread->id
					       ? NULL
					       : roster_find(&ledger->roster, thread->process);
	return (struct owner){ .thread = thread,
			       .process = process ?: thread,
			       .find_parent = find_parent,
			       .context = &ledger->roster };
}

static uint32_t flags_of(const struct ledger *ledger, const struct thread *thread)
{
	bool is_uncounted =
		(thread->flags & THREAD_UNCOUNTED) && thread->uncounted_ns <= ledger->end_ns;
	return is_uncounted ? SAW_GAP : 0;
}

/* Fills the scratch. */
static void estimate(struct ledger *ledger, const struct thread *thread, const struct entry *entry)
{
	vec_each (claim, &ledger->scratch)
		scatter_clear(&claim->scatter);
	ledger->scratch.count = 0;
	if (entry)
		account_estimate(&entry->account, ledger->scope, &ledger->layouts, ledger->rates,
				 &ledger->scratch);
	bool has_lived = !(thread->flags & (THREAD_IDLE | THREAD_FOREIGN | THREAD_UNWATCHED)) &&
			 (!(thread->flags & THREAD_EXITED) || thread->exit_ns >= ledger->start_ns);
	if (!ledger->scratch.count && ledger->lists_every_thread && has_lived)
		vec_each (cell, &ledger->layouts.one_per_measure)
			vec_push(&ledger->scratch, { .cell = *cell, .cgroup = thread->cgroup });
	vec_each (claim, &ledger->scratch)
		claim->tally.flags |= flags_of(ledger, thread);
}

static void add_claims(struct ledger *ledger, const struct thread *thread,
		       const struct entry *entry)
{
	const struct owner owner = owner_of(ledger, thread);
	estimate(ledger, thread, entry);
	claims_add(&ledger->claims, owner, &ledger->scratch);
	if (entry)
		departed_claim(&entry->departed, &ledger->claims, owner);
}

/* Call while the roster still has it, and its process. */
static void forget(struct ledger *ledger, const struct thread *thread)
{
	struct entry *entry = find_entry(ledger, thread->id);
	if (!entry && !(ledger->is_wanted && ledger->lists_every_thread))
		return;
	const bool is_first = owner_of(ledger, thread).process == thread ||
			      (entry && entry->departed.kinds.count);
	if (is_first || !departed_must_wait(ledger->scope->view)) {
		add_claims(ledger, thread, entry);
	} else {
		estimate(ledger, thread, entry);
		departed_add(&add_entry(ledger, thread->process)->departed, ledger->scope->view,
			     thread, &ledger->scratch);
	}
	if (entry)
		remove_entry(ledger, entry);
}

static void note_cgroup(struct ledger *ledger, const struct thread *thread)
{
	struct entry *entry = find_entry(ledger, thread->id);
	if (!entry)
		return;
	account_note_cgroup(&entry->account, thread->cgroup);
	ledger->recent[thread->id % RECENT_ENTRIES].share = NULL;
}

static void take_thread(struct ledger *ledger, const struct thread *thread)
{
	if (thread->flags & THREAD_FORGOTTEN) {
		const struct thread *known = roster_find(&ledger->roster, thread->id);
		if (known)
			forget(ledger, known);
	} else {
		note_cgroup(ledger, thread);
	}
	roster_put(&ledger->roster, thread);
}

/* A roster differs from ours only if something was lost or skipped. */
static void take_roster(struct ledger *ledger, const struct slices *slices)
{
	SCOPED(roster) fresh = { 0 };
	vec_each (thread, &slices->threads) {
		roster_put(&fresh, thread);
		note_cgroup(ledger, thread);
	}
	for (const struct thread *thread = NULL; (thread = roster_next(&ledger->roster, thread));) {
		struct entry *entry = find_entry(ledger, thread->id);
		if (!entry || roster_find(&fresh, thread->id))
			continue;
		add_claims(ledger, thread, entry);
		remove_entry(ledger, entry);
	}
	SWAP(ledger->roster, fresh);
}

void ledger_feed(struct ledger *ledger, enum item item)
{
	const struct source *source = ledger->scope->source;
	slice_layouts_update(&ledger->layouts, ledger->scope);
	bool has_lost = source->damage_count != ledger->damage_count ||
			(item == ITEM_SLICES && ledger->has_more);
	vec_each (note, &source->notes)
		has_lost |= note->kind == NOTE_THREADS_LOST;
	if (has_lost)
		ledger->stale_after_ns = MIN(ledger->stale_after_ns, ledger->end_ns);
	ledger->damage_count = source->damage_count;
	if (item == ITEM_TICKS)
		ledger->first_tick_ns = source->ticks.column[TICK_TIME][0];
	if (item != ITEM_SLICES)
		return;
	ledger->next_thread = ledger->reader.done = 0;
	ledger->next_slice = ledger->chunk_end = NULL;
	ledger->has_more = !source->slices.is_roster;
	if (!source->slices.is_roster)
		return;
	take_roster(ledger, &source->slices);
	/* Its keyframe's tick was lost, so it may be from later than the open segment. */
	if (ledger->stale_after_ns != TIME_NEVER && source_is_amid_damage(source))
		ledger->is_in_doubt = true;
	else
		ledger->stale_after_ns = TIME_NEVER;
}

/* A thread that is forgotten at a tick can still have slices there. */
static void take_threads(struct ledger *ledger, uint64_t time_ns, bool is_after_slices)
{
	const struct slices *slices = &ledger->scope->source->slices;
	for (; ledger->next_thread < slices->threads.count; ledger->next_thread++) {
		const struct thread *thread = &slices->threads.at[ledger->next_thread];
		if (thread->since_ns > time_ns ||
		    (thread->since_ns == time_ns && !is_after_slices &&
		     (thread->flags & THREAD_FORGOTTEN)))
			return;
		take_thread(ledger, thread);
	}
}

/* The usual case, or NULL. */
static inline struct share *recent_share(struct ledger *ledger, const uint64_t *slice,
					 uint32_t layout)
{
	struct recent *recent = &ledger->recent[slice[SLICE_THREAD] % RECENT_ENTRIES];
	if (recent->id != slice[SLICE_THREAD] || slice[SLICE_CGROUP])
		return NULL;
	if (recent->entry && (!recent->share || recent->layout != layout)) {
		recent->share = account_find_share(&recent->entry->account, layout);
		recent->layout = layout;
	}
	return recent->share;
}

/* NULL if its thread is not known. */
static struct share *find_share(struct ledger *ledger, const uint64_t *slice, uint32_t layout)
{
	const struct thread *thread = roster_find(&ledger->roster, slice[SLICE_THREAD]);
	if (!thread)
		return NULL;
	const uint64_t cgroup = slice[SLICE_CGROUP];
	const char *path =
		cgroup ? ledger->scope->source->slices.cgroups.at[cgroup - 1] : thread->cgroup;
	return account_share(&add_entry(ledger, thread->id)->account, &ledger->layouts, layout,
			     path, thread);
}

static inline void add_values(uint64_t *restrict own, uint64_t *restrict all,
			      const uint64_t *restrict values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i += 4) {
		const u64x4 more = *(const u64x4 *)(values + i);
		*(u64x4 *)(own + i) += more;
		*(u64x4 *)(all + i) += more;
	}
}

/* Thousands of threads do not stay in the cache. */
static inline void prefetch_share(const struct ledger *ledger, const uint64_t *slice)
{
	const struct share *share = ledger->recent[slice[SLICE_THREAD] % RECENT_ENTRIES].share;
	if (!share)
		return;
	__builtin_prefetch(share->sums, 1);
	__builtin_prefetch(share->sums + 8, 1);
}

/* Takes in the slices from @slice to @end, which are of one tick. */
VECTORIZED static void take_tick(struct ledger *ledger, const uint64_t *slice, const uint64_t *end,
				 uint64_t time_ns)
{
	const size_t width = ledger->scope->source->slices.width;
	const struct slice_layout *layouts = ledger->layouts.all.at;
	const uint32_t *layout_of_series = ledger->layouts.of_series.at;
	for (const uint64_t *ahead = slice; ahead < end; ahead += width)
		prefetch_share(ledger, ahead);
	for (; slice < end; slice += width) {
		const uint32_t index = layout_of_series[slice[SLICE_SERIES]];
		const struct slice_layout *layout = &layouts[index];
		if (!layout->width)
			continue;
		struct share *share = recent_share(ledger, slice, layout->kin)
					      ?: find_share(ledger, slice, layout->kin);
		if (!share)
			continue;
		if (slice[SLICE_FLAGS] & SLICE_MIXED)
			share->is_mixed = true;
		add_values(share->sums, layout->claimed, slice + SLICE_VALUES, layout->width);
		if (layout->may_multiplex && ledger->has_margins)
			share_add_step(share, layout, slice + SLICE_VALUES, time_ns,
				       ledger->scope->recording->run.interval_ns,
				       slice[SLICE_THREAD] << 16 | index);
	}
}

/* False if the block has no slice left. */
static bool has_slice(struct ledger *ledger)
{
	const struct slices *slices = &ledger->scope->source->slices;
	if (ledger->next_slice != ledger->chunk_end)
		return true;
	const size_t count = slice_reader_next(&ledger->reader, slices);
	if (!count)
		return false;
	ledger->next_slice = ledger->reader.rows.at;
	ledger->chunk_end = ledger->next_slice + count * slices->width;
	return true;
}

static void take_slices(struct ledger *ledger)
{
	const struct slices *slices = &ledger->scope->source->slices;
	while (has_slice(ledger)) {
		const uint64_t *first = ledger->next_slice, *end = ledger->chunk_end;
		const uint64_t time_ns = slices->times.at[first[SLICE_TICK]];
		if (time_ns > ledger->end_ns)
			break;
		take_threads(ledger, time_ns, false);
		if ((end - slices->width)[SLICE_TICK] != first[SLICE_TICK])
			for (end = first; end[SLICE_TICK] == first[SLICE_TICK];)
				end += slices->width;
		/* If its tick was lost, the series may not show it until a later segment. */
		if (ledger->is_wanted && time_ns >= ledger->first_tick_ns)
			take_tick(ledger, first, end, time_ns);
		ledger->next_slice = end;
	}
	take_threads(ledger, ledger->end_ns, true);
	ledger->has_more = has_slice(ledger) || ledger->next_thread < slices->threads.count;
}

static void reach(struct ledger *ledger, uint64_t end_ns, bool is_wanted)
{
	ledger->is_in_doubt |= end_ns > MAX(ledger->stale_after_ns, ledger->end_ns);
	ledger->end_ns = end_ns;
	ledger->is_wanted = is_wanted;
	if (ledger->has_more)
		take_slices(ledger);
}

void ledger_advance(struct ledger *ledger, uint64_t start_ns, uint64_t end_ns, int32_t phase)
{
	ledger->start_ns = start_ns;
	ledger->claims.phase = phase;
	reach(ledger, end_ns, true);
}

void ledger_pass(struct ledger *ledger, uint64_t end_ns)
{
	reach(ledger, end_ns, false);
}

void ledger_cut(struct ledger *ledger, const struct segment *segment)
{
	const struct roster *roster = &ledger->roster;
	if (ledger->lists_every_thread) {
		for (const struct thread *thread = NULL; (thread = roster_next(roster, thread));)
			add_claims(ledger, thread, find_entry(ledger, thread->id));
	} else {
		for (const struct entry *entry = ledger->entries; entry; entry = entry->hh.next)
			add_claims(ledger, roster_find(roster, entry->id), entry);
	}
	claims_finish(&ledger->claims, segment, ledger->is_in_doubt);
	ledger_drop(ledger);
}

void ledger_drop(struct ledger *ledger)
{
	struct entry *entry = ledger->entries;
	HASH_CLEAR(hh, ledger->entries);
	while (entry) {
		struct entry *next = entry->hh.next;
		free_entry(ledger, entry);
		entry = next;
	}
	vec_each (layout, &ledger->layouts.all)
		memset(layout->claimed, 0, layout->width * sizeof(*layout->claimed));
	claims_clear(&ledger->claims);
	ledger->is_in_doubt = false;
}

void ledger_note_skip(struct ledger *ledger)
{
	ledger_drop(ledger);
	roster_clear(&ledger->roster);
	ledger->has_more = false;
}

void ledger_cleanup(struct ledger **ledger_pointer)
{
	struct ledger *ledger = TAKE(*ledger_pointer);
	if (!ledger)
		return;
	ledger_drop(ledger);
	vec_each (claim, &ledger->scratch)
		scatter_clear(&claim->scatter);
	vec_free(&ledger->scratch);
	slice_reader_clear(&ledger->reader);
	slice_layouts_clear(&ledger->layouts);
	roster_clear(&ledger->roster);
	free(ledger->rates);
	free(ledger);
}
