/*
 * A slice is what one thread counted on one CPU, in one cgroup, between two ticks. It holds
 * differences, not running totals, so a thread that did not run has none and costs nothing.
 *
 * The series of that CPU are the running sums of its slices. What a series has beyond them could
 * not be given to any thread.
 */
#pragma once

#include "common/bytes.h"
#include "format/model.h"

enum slice_column {
	SLICE_TICK,   /* At which it ends: an index in slices.times. */
	SLICE_SERIES, /* The first of its CPU's. */
	SLICE_THREAD, /* An id. */
	SLICE_CGROUP, /* 0 for the thread's own at that tick, else a place in slices.cgroups + 1. */
	SLICE_FLAGS,
	/* Then ena, run and each val of each of those series, and zeros up to the width. */
	SLICE_VALUES,
};

enum slice_flag {
	/* A switch went unseen, so it holds counts of another thread, or lost some to one. */
	SLICE_MIXED = 1 << 0,
};

/* The recorder's note of a gap and rep's own remark are the same words, so that one is printed. */
#define SLICES_WERE_MIXED                                                                          \
	"a context switch or a move to another cgroup went unseen, so partial rows may "           \
	"have traded a turn on a CPU with other threads; rep --ticks shows when"

/* How a column of slices is predicted, and where its residuals are. */
struct packed_slice_column {
	/* How many words back its reference is: 0 for none, the width for the value above. */
	uint64_t distance;
	uint64_t bias;
	uint8_t planes;
	size_t offset; /* Of its first plane. */
};
typedef VEC(struct packed_slice_column) slice_column_vec;

/* The slices that end at the ticks of one block, and what has become known of threads by each. */
struct slices {
	bool is_roster; /* It has no slices, and @threads replaces all that were known. */
	u64_vec times;	/* Of ticks, ascending. */
	VEC(struct thread) threads; /* By ascending since_ns. */
	string_vec cgroups;
	uint32_t width;
	u64_vec words; /* Slices of @width words, by ascending tick. A thread may have several. */
	/* The same as they are in a file, where a reader has left them so. */
	struct {
		size_t count;
		slice_column_vec columns;
		struct buffer payload;
		const uint8_t *planes;
	} packed;
	struct pool pool;
};

static inline size_t slices_count(const struct slices *slices)
{
	return slices->width ? slices->words.count / slices->width : 0;
}

static inline const uint64_t *slices_at(const struct slices *slices, size_t index)
{
	return slices->words.at + index * slices->width;
}

/* How many series a slice covers whose SLICE_SERIES is @first. 0 if no slice can begin there. */
uint32_t slice_series_count(const struct recording *recording, uint64_t first);

/* Copies @thread. */
void slices_add_thread(struct slices *slices, const struct thread *thread);
/* Empties it, and keeps its memory. */
void slices_reset(struct slices *slices);
void slices_clear(struct slices *slices);

/* A block's payload, in pieces that compress best apart. */
struct slice_sections {
	struct buffer layout, planes;
	VEC(struct buffer) views; /* The layout, and then each plane; they own nothing. */
};

void slices_encode(const struct slices *slices, struct slice_sections *sections);
void slice_sections_clear(struct slice_sections *sections);
/* Sets their offsets, for @count slices. Returns the size of all planes. */
size_t slice_columns_place(slice_column_vec *columns, size_t count);

/*
 * Checks the slices, and leaves them packed. If all its ticks are before @from_ns, they are left
 * out. @payload may be exchanged for another buffer. A failure spoils @slices.
 */
MUST_CHECK struct error *slices_decode(struct buffer *payload, const struct recording *recording,
				       uint64_t from_ns, struct slices *slices);
/* Fills slices->words. */
void slices_unpack(struct slices *slices);

/*
 * Unpacks a few slices at a time. A block's are too many for a cache, so it is much quicker to sum
 * each chunk where it is made. All zeros is at the start, as is a reader whose @done is set to 0.
 */
struct slice_reader {
	size_t done;
	u64_vec columns, rows;
};

/* How many slices are now in reader->rows, before three spare words; 0 after the last. */
size_t slice_reader_next(struct slice_reader *reader, const struct slices *slices);
void slice_reader_clear(struct slice_reader *reader);
