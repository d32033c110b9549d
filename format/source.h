/*
 * A stream of recordings: one of our files, a rotated set of them, perf stat's perf.data, or a pipe
 * that carries either. A file holds one recording for each trial.
 *
 * After source_open(), call source_next_recording(); then source_next() until it gives ITEM_END;
 * then source_next_recording() again. Each item replaces the last in the source's fields.
 *
 * Damage is no error: the source steps over it and lists what it cost. Every read that it hands out
 * is one that was recorded.
 */
#pragma once

#include "format/block.h"
#include "format/codec.h"
#include "format/input.h"
#include "format/slices.h"

/* Where a source's bytes are. Opening it again starts from the beginning. */
struct origin {
	const char *name; /* For messages. */
	VEC(struct origin_file {
		const char *path;
		int fd; /* Of a pipe or its copy. Otherwise -1: the path is opened when needed. */
		uint32_t piece;
	}) files;
	uint64_t id;
};

typedef VEC(struct origin) origin_vec;
/*
 * Appends an origin for each path ("-" is stdin), except that the files of a rotated set share one.
 * With @rereadable, pipes are copied so that they can be opened more than once.
 */
MUST_CHECK struct error *origins_find(const string_vec *paths, bool rereadable,
				      origin_vec *origins);
void origins_clear(origin_vec *origins);

enum item {
	ITEM_END, /* Of this recording. Its outcome is now filled in, if the file has one. */
	ITEM_TICKS,
	ITEM_PARTS,
	ITEM_NOTES,
	ITEM_SLICES,
};

/* Reads after from_ns and before to_ns are missing. to_ns is TIME_NEVER if nothing follows. */
struct damage {
	uint64_t offset, from_ns, to_ns;
	uint32_t recording;
	const char *what;
};

#define DAMAGE_STILL_RECORDING "still being recorded"

struct source_options {
	bool follow;
	bool skip_parts; /* Leave out threads and regions. */
	/* Leave out the reads taken at ticks, and all of slices but their threads. */
	bool skip_ticks;
	/* Leave slices packed, and leave out the rosters that can only repeat what is known. */
	bool sums_slices;
	bool is_one_of_many; /* It will be told to rest, so it is slow to begin reading ahead. */
};

struct source {
	const struct source_ops *ops;
	const struct origin *origin;
	struct source_options options;
	struct input input;
	size_t blocks_since_rest;
	uint64_t position, size;     /* For showing progress. The size of a pipe is 0. */
	struct column_filter filter; /* The caller may fill this in as each recording begins. */
	/* And this at any time. Earlier slices may be left out; with TIME_NEVER, threads too. */
	uint64_t slices_from_ns;

	/* Grows as blocks are read: series, threads and regions are only ever added. */
	struct recording recording;
	/* The last item, borrowed until the next call. */
	struct ticks ticks;
	VEC(struct part) parts;
	u32_vec threads_defined, regions_defined; /* What ITEM_PARTS defined or amended. */
	VEC(struct note) notes;
	struct pool item_pool;
	/* These last until the next ITEM_SLICES, and so through the ticks at which they end. */
	struct slices slices;

	VEC(struct damage) damage; /* The first few places. */
	size_t damage_count;
	uint64_t last_tick_ns, missed_ticks; /* So far in this recording. */
};

/* On success the caller owns *ret. @origin must outlive it. */
MUST_CHECK struct error *source_open(const struct origin *origin, struct source_options options,
				     struct source **ret);
/* Moves to the next recording, once the last has reached ITEM_END. */
MUST_CHECK struct error *source_next_recording(struct source *source, bool *found);
/* Notes, parts and slices come before the ticks that cover their times. */
MUST_CHECK struct error *source_next(struct source *source, enum item *item);
/*
 * Says that ticks before @time_ns matter only for where they leave each series, unless they are
 * marked with one of @stop_flags (enum span_flag). True if the source leaves some out.
 */
bool source_skip_to(struct source *source, uint64_t time_ns, uint32_t stop_flags);
/* True if no tick has followed the last damage. Until one does, more of it is not listed apart. */
bool source_is_amid_damage(const struct source *source);
/*
 * The caller may not be back soon, so the source closes its file and frees its buffers: the last
 * ticks too, unless it @keeps_ticks. The next call that needs them finds them again.
 */
void source_rest(struct source *source, bool keeps_ticks);
void source_cleanup(struct source **source);

/* For the readers of each format, whose structs start with a struct source. */
struct source_ops {
	const char *format;
	size_t size;
	struct error *(*next_recording)(struct source *source, bool *found);
	struct error *(*next)(struct source *source, enum item *item);
	void (*skip_to)(struct source *source, uint64_t time_ns, uint32_t stop_flags);
	void (*read_ahead)(struct source *source);
	void (*rest)(struct source *source, bool keeps_ticks);
	void (*clear)(struct source *source);
};
extern const struct source_ops recrep_source_ops, perfdata_source_ops;
bool source_wants_slices(const struct source *source);
/* True if a reader may get the next ticks ready while the caller works on these. */
bool source_reads_ahead(const struct source *source);
MUST_CHECK struct error *source_open_file(struct source *source, size_t index);
/* Notes that something is missing here. The range closes at the next tick. */
void source_add_damage(struct source *source, uint32_t recording, const char *what);
