#include "format/perfdata/rounds.h"

#include <assert.h>
#include <unistd.h>

#include "common/thread_pool.h"
#include "format/perfdata/layout.h"

/* A share's part of a round is worth a system call, and a tile of those stays in the L2 cache. */
enum { SHARE_COUNTERS = 512, TILE_BYTES = 400 << 10 };

struct rounds {
	struct rounds_request request;
	size_t count;
	struct thread_pool threads;
	struct buffer buffer_of_worker[1 + THREAD_POOL_MOST];
	VEC(struct rounds_share {
		struct job job;
		struct rounds *rounds;
		size_t first, count; /* Of the counters. */
		bool is_usual;
	}) shares;
};

/* The records of a share's counters in some rounds. */
struct tile {
	size_t stride, first, count;
};

static size_t round_size(const struct rounds_request *request)
{
	return request->counter_count * PERFDATA_STAT_SIZE + PERFDATA_ROUND_SIZE;
}

static bool take_reads(struct perfdata_counter *counter, const uint8_t *record, struct tile tile,
		       size_t capacity)
{
	const uint64_t header = perfdata_header_word(PERFDATA_STAT, PERFDATA_STAT_SIZE);
	const struct counter_key key = counter->key;
	uint64_t *restrict vals = counter->values + COLUMN_VAL * capacity + tile.first;
	uint64_t *restrict enas = counter->values + COLUMN_ENA * capacity + tile.first;
	uint64_t *restrict runs = counter->values + COLUMN_RUN * capacity + tile.first;
	uint64_t val = 0, ena = 0, run = 0;
	if (tile.first) {
		val = vals[-1];
		ena = enas[-1];
		run = runs[-1];
	}
	counter->rises |= !tile.first;
	for (size_t i = 0; i < tile.count; i++, record += tile.stride) {
		if (perfdata_word(record, WORD_HEADER) != header ||
		    perfdata_word(record, STAT_ID) != key.id ||
		    perfdata_word(record, STAT_CPU_AND_THREAD) != key.cpu_and_thread)
			return false;
		if (perfdata_word(record, STAT_VAL) < val ||
		    perfdata_word(record, STAT_ENA) < ena || perfdata_word(record, STAT_RUN) < run)
			counter->rises = false;
		vals[i] = val = perfdata_word(record, STAT_VAL);
		enas[i] = ena = perfdata_word(record, STAT_ENA);
		runs[i] = run = perfdata_word(record, STAT_RUN);
	}
	return true;
}

static bool take_times(const struct rounds_request *request, const uint8_t *record,
		       struct tile tile)
{
	const uint64_t header = perfdata_header_word(PERFDATA_STAT_ROUND, PERFDATA_ROUND_SIZE);
	for (size_t i = tile.first; i < tile.first + tile.count; i++, record += tile.stride) {
		request->times[i] = perfdata_word(record, ROUND_TIME);
		if (perfdata_word(record, WORD_HEADER) != header ||
		    request->times[i] < (i ? request->times[i - 1] : request->last_time))
			return false;
	}
	return true;
}

static bool read_tile(const struct rounds_share *share, struct tile tile, uint8_t *to)
{
	const struct rounds_request *request = &share->rounds->request;
	uint64_t offset = request->offset + tile.first * round_size(request) +
			  share->first * PERFDATA_STAT_SIZE;
	size_t size = tile.stride, pieces = tile.count;
	/* A share that has every counter finds its rounds back to back. */
	if (tile.stride == round_size(request)) {
		size *= pieces;
		pieces = 1;
	}
	for (size_t i = 0; i < pieces; i++)
		if (pread(request->fd, to + i * size, size,
			  (off_t)(offset + i * round_size(request))) != (ssize_t)size)
			return false;
	return true;
}

static void take_share(struct job *job, size_t worker)
{
	struct rounds_share *share = (struct rounds_share *)job;
	const struct rounds_request *request = &share->rounds->request;
	const size_t reads_size = share->count * PERFDATA_STAT_SIZE, rounds = share->rounds->count;
	/* What follows a share's reads is the round's time, for the last, and ignored otherwise. */
	struct tile tile = { .stride = reads_size + PERFDATA_ROUND_SIZE };
	for (; tile.first < rounds; tile.first += tile.count) {
		tile.count = MIN(rounds - tile.first, TILE_BYTES / tile.stride + 1);
		uint8_t *bytes = buffer_room(&share->rounds->buffer_of_worker[worker],
					     tile.count * tile.stride);
		if (!read_tile(share, tile, bytes))
			return;
		for (size_t i = 0; i < share->count; i++)
			if (!take_reads(&request->counters[share->first + i],
					bytes + i * PERFDATA_STAT_SIZE, tile, request->capacity))
				return;
		if (share->first + share->count == request->counter_count &&
		    !take_times(request, bytes + reads_size, tile))
			return;
	}
	share->is_usual = true;
}

struct rounds *rounds_new(void)
{
	return xcalloc(1, sizeof(struct rounds));
}

void rounds_start(struct rounds *rounds, struct rounds_request request)
{
	assert(!rounds->shares.count); /* The last request has been finished. */
	rounds->request = request;
	rounds->count = MIN((request.end - MIN(request.end, request.offset)) / round_size(&request),
			    request.capacity);
	size_t shares = rounds->count ? howmany(request.counter_count, SHARE_COUNTERS) : 0;
	vec_reset(&rounds->shares, shares);
	thread_pool_start(&rounds->threads, shares);
	for (size_t i = 0; i < shares; i++) {
		size_t first = request.counter_count * i / shares,
		       end = request.counter_count * (i + 1) / shares;
		rounds->shares.at[i] =
			(struct rounds_share){ { take_share }, rounds, first, end - first };
		thread_pool_submit(&rounds->threads, &rounds->shares.at[i].job);
	}
}

uint32_t rounds_finish(struct rounds *rounds, uint64_t *end)
{
	bool are_usual = rounds->shares.count;
	vec_each (share, &rounds->shares) {
		thread_pool_wait(&rounds->threads, &share->job);
		are_usual &= share->is_usual;
	}
	rounds->shares.count = 0;
	*end = rounds->request.offset + rounds->count * round_size(&rounds->request);
	return are_usual ? (uint32_t)rounds->count : 0;
}

void rounds_cleanup(struct rounds **rounds_pointer)
{
	struct rounds *rounds = TAKE(*rounds_pointer);
	if (!rounds)
		return;
	thread_pool_clear(&rounds->threads);
	for (size_t i = 0; i < ARRAY_SIZE(rounds->buffer_of_worker); i++)
		buffer_clear(&rounds->buffer_of_worker[i]);
	vec_free(&rounds->shares);
	free(rounds);
}
