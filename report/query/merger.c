#include "report/query/merger.h"

#include <malloc.h>
#include <uthash.h>

/* Bins of one rank are added up. It is hashed as bytes. */
struct rank {
	uint64_t edge;
	uint32_t is_total, apart;
	int32_t host, command, trial, padding;
};

struct player {
	struct replay *replay;
	struct rank passed; /* That of its last bin. */
};

struct bin_sum {
	struct rank rank;
	struct merged merged;
	struct bin bin;
	uint64_t longest_ns; /* For which any one of the recordings counted. */
	UT_hash_handle hh;
};

static int compare_times(const struct rank *a, const struct rank *b)
{
	return ORDER(a->is_total, b->is_total) ?: ORDER(a->edge, b->edge);
}

static int compare_players(const void *first, const void *second)
{
	const struct player *a = first, *b = second;
	return compare_times(&a->passed, &b->passed) ?: ORDER(a, b);
}

static int compare_sums(const void *first, const void *second)
{
	const struct bin_sum *a = first, *b = second;
	const struct scope *scope = &a->merged.replay->scope;
	return compare_times(&a->rank, &b->rank) ?:
	       catalog_compare_places(scope->catalog, &scope->place, &b->merged.replay->scope.place) ?:
	       ORDER(a->rank.apart, b->rank.apart);
}

void merger_add(struct merger *merger, struct replay *replay)
{
	merger->behind.compare = compare_players;
	merger->waiting.compare = compare_sums;
	vec_push(&merger->players, { replay });
}

static struct merged merged_of(const struct replay *replay, struct bin *bin)
{
	const bool is_total = bin && bin->is_total;
	return (struct merged){ bin, replay,
				is_total ? replay->total_zero_wall_ns
					 : recording_wall_time(replay->scope.recording, 0) };
}

/* Machines run side by side, so a phase lasts as long as it does on the one that takes longest. */
static void add_machine(struct bin *sum, struct bin *bin)
{
	sum->start_ns = MIN(sum->start_ns, bin->start_ns);
	sum->end_ns = MAX(sum->end_ns, bin->end_ns);
	sum->off_ns = MIN(sum->off_ns, bin->off_ns);
	for (uint32_t i = 0; i < bin->phase_ns.count; i++) {
		const int32_t *phase = intern_key(&bin->phases, i);
		uint64_t *time_ns = bin_phase_time(sum, *phase);
		*time_ns = MAX(*time_ns, bin->phase_ns.at[i]);
	}
	bin_add(sum, bin);
}

static void add_bin(struct merger *merger, struct player *player, struct bin *bin)
{
	const struct replay *replay = player->replay;
	const int32_t *ids = replay->scope.place.id;
	player->passed =
		(struct rank){ bin->edge,
			       bin->is_total,
			       merger->keeps_apart ? vec_index(&merger->players, player) : 0,
			       ids[KEY_HOST],
			       ids[KEY_COMMAND],
			       ids[KEY_TRIAL] };
	const uint64_t counted_ns = bin_duration(bin, ID_ABSENT);
	struct bin_sum *sum;
	HASH_FIND(hh, merger->sums, &player->passed, sizeof(player->passed), sum);
	if (sum) {
		add_machine(&sum->bin, bin);
		sum->longest_ns = MAX(sum->longest_ns, counted_ns);
		if (replay < sum->merged.replay)
			sum->merged = merged_of(replay, &sum->bin);
		return;
	}
	sum = xcalloc(1, sizeof(*sum));
	sum->rank = player->passed;
	sum->bin = bin_take(bin);
	sum->merged = merged_of(replay, &sum->bin);
	sum->longest_ns = counted_ns;
	HASH_ADD(hh, merger->sums, rank, sizeof(sum->rank), sum);
	heap_push(&merger->waiting, sum);
}

static struct error *take_turn(struct merger *merger, struct player *player)
{
	struct replay *replay = player->replay;
	/* Rows by process take names and arguments from the catalog, which a later bin changes. */
	const bool goes_on = !view_is_by_process(replay->scope.view);
	struct bin *bin;
	do {
		TRY(replay_next(replay, &bin));
		if (bin)
			add_bin(merger, player, bin);
	} while (bin && goes_on && !replay_is_at_end_of_block(replay));
	if (bin)
		heap_push(&merger->behind, player);
	replay_rest(replay);
	return NULL;
}

static struct error *take_first_turns(struct merger *merger)
{
	/* Each turn frees what the next needs, and fresh pages would cost a third of the time. */
	if (merger->players.at->replay->source->options.is_one_of_many) {
		mallopt(M_MMAP_THRESHOLD, 16 << 20);
		mallopt(M_TRIM_THRESHOLD, 64 << 20);
	}
	merger->has_begun = true;
	vec_each (player, &merger->players)
		TRY(take_turn(merger, player));
	return NULL;
}

/*
 * Machines do not tick together, so their intervals reach past the edges on either side. Rates must
 * not be spread over all of that: only over the longest, or else over what lies between the edges.
 */
static void leave_out_overhang(struct bin_sum *sum)
{
	struct bin *bin = &sum->bin;
	const struct time_grid grid = scope_grid(&sum->merged.replay->scope, false);
	if (bin->is_total || !grid.interval_ns || bin->edge <= grid.start_ns)
		return;
	const uint64_t last_edge_ns =
		bin->edge - 1 - (bin->edge - 1 - grid.start_ns) % grid.interval_ns;
	const uint64_t start_ns = MAX(bin->start_ns, last_edge_ns) + bin->off_ns,
		       end_ns = MIN(bin->end_ns, bin->edge);
	const uint64_t whole_ns = bin_duration(bin, ID_ABSENT);
	bin->overhang_ns =
		whole_ns - MIN(whole_ns, MAX(sum->longest_ns, end_ns - MIN(end_ns, start_ns)));
}

static bool needs_turn(const struct merger *merger)
{
	const struct player *player = heap_least(&merger->behind);
	const struct bin_sum *sum = heap_least(&merger->waiting);
	return player && (!sum || compare_times(&player->passed, &sum->rank) < 0);
}

static void free_sum(struct bin_sum *sum)
{
	if (sum)
		bin_clear(&sum->bin);
	free(sum);
}

struct error *merger_next(struct merger *merger, struct merged *merged)
{
	*merged = (struct merged){ 0 };
	if (merger->players.count == 1) {
		struct bin *bin;
		TRY(replay_next(merger->players.at->replay, &bin));
		*merged = merged_of(merger->players.at->replay, bin);
		return NULL;
	}
	free_sum(TAKE(merger->given));
	if (!merger->has_begun)
		TRY(take_first_turns(merger));
	while (needs_turn(merger))
		TRY(take_turn(merger, heap_pop(&merger->behind)));
	struct bin_sum *sum = merger->given = heap_pop(&merger->waiting);
	if (!sum)
		return NULL;
	HASH_DEL(merger->sums, sum);
	leave_out_overhang(sum);
	bin_spread_doubts(&sum->bin, sum->merged.replay->scope.catalog);
	*merged = sum->merged;
	return NULL;
}

bool merger_is_at_end_of_block(const struct merger *merger)
{
	return merger->players.count == 1 ? replay_is_at_end_of_block(merger->players.at->replay)
					  : needs_turn(merger);
}

void merger_clear(struct merger *merger)
{
	HASH_CLEAR(hh, merger->sums);
	vec_each (sum, &merger->waiting.items)
		free_sum(*sum);
	free_sum(merger->given);
	vec_free(&merger->waiting.items);
	vec_free(&merger->behind.items);
	vec_free(&merger->players);
	*merger = (struct merger){ 0 };
}
