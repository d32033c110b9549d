/* Reads taken at ticks: row by row as they arrive (tick_log), and in columns (ticks). */
#pragma once

#include "format/model.h"

enum tick_column {
	TICK_TIME,
	TICK_SWEEP,  /* How long its reads took. */
	TICK_MISSED, /* Deadlines missed since the start. */
	TICK_OFF,    /* Time since the start for which counting was switched off. */
	TICK_COLUMNS,
};

/* The reads of one series within a block. */
struct track {
	uint32_t series, width, count;
	bool rises; /* It is known that no column goes backwards within the block. */
	/* The tick of each read, ascending; NULL if every tick has one. Thinning repeats some. */
	const uint64_t *ticks;
	/* @width columns of @count cumulative values. One that was filtered out may be NULL. */
	const uint64_t *const *columns;
};

struct ticks {
	uint32_t count;
	const uint64_t *column[TICK_COLUMNS];
	VEC(struct track) tracks;      /* By ascending series. */
	VEC(const uint64_t *) columns; /* All of them, in the order of the file. */
	u64_vec storage, renumbered;
};

static inline uint32_t track_tick(const struct track *track, uint32_t read)
{
	return track->ticks ? (uint32_t)track->ticks[read] : read;
}

/* How many values the block holds, given its count and the counts and widths of its tracks. */
size_t ticks_size(const struct ticks *ticks);
/* Makes room for those values, and for the list of columns, which the caller then fills. */
void ticks_reserve(struct ticks *ticks);
/* Points the block and its tracks at their entries in that list. */
void ticks_link(struct ticks *ticks);
void ticks_clear(struct ticks *ticks);
/* True if any value is less than the one before. */
bool column_falls(const uint64_t *values, size_t count);

/* Each read is a word that holds its series and width, and then its values. */
struct tick_log {
	u64_vec words;
	VEC(struct logged_tick {
		uint64_t column[TICK_COLUMNS];
		size_t end; /* Where its reads end in words. */
	}) ticks;
};

static inline uint64_t tick_log_tag(uint32_t series, uint32_t width)
{
	return (uint64_t)width << 32 | series;
}

/* Adds a read to the open tick, and returns where its values go. One read a series and tick. */
static inline uint64_t *tick_log_add(struct tick_log *log, uint32_t series, uint32_t width)
{
	vec_reserve(&log->words, log->words.count + 1 + width);
	uint64_t *read = log->words.at + log->words.count;
	log->words.count += 1 + width;
	read[0] = tick_log_tag(series, width);
	return read + 1;
}

void tick_log_close_tick(struct tick_log *log, const uint64_t column[TICK_COLUMNS]);
/* Adds the reads of each of @ticks to the open tick, and closes it. */
void tick_log_add_ticks(struct tick_log *log, const struct ticks *ticks);
/* True when the log holds enough for a block that compresses well. */
bool tick_log_is_full(const struct tick_log *log);
/* Moves the closed ticks into @ticks, and empties the log. */
void tick_log_transpose(struct tick_log *log, struct ticks *ticks);
void tick_log_clear(struct tick_log *log);
