/*
 * Appends recordings to a file or pipe. It adds the keyframes and the index by itself.
 *
 * For each recording: writer_begin(); then, as often as needed and in this order, new definitions,
 * notes, parts, slices and the ticks that cover them; then writer_end(). Blocks gather in memory
 * until writer_flush(). After an error the file is whole up to some block, and the writer is
 * useless.
 */
#pragma once

#include "format/block.h"
#include "format/slices.h"
#include "format/ticks.h"

struct writer;

/* Descriptors are borrowed. With -1, there are only copies. */
struct writer *writer_new(int fd, uint64_t id);
/* Before the first flush: every byte goes to @fd too. */
void writer_copy_to(struct writer *writer, int fd);
/* @definitions are from definitions_put(). @anchor's piece is 0 unless files are missing. */
void writer_begin(struct writer *writer, const struct buffer *definitions, struct anchor anchor);
void writer_amend(struct writer *writer, const struct buffer *definitions);
/* Sets the pair of times that the next keyframe will carry. */
void writer_set_wall_clock(struct writer *writer, uint64_t time_ns, uint64_t wall_ns);
/* @type is BLOCK_NOTES or BLOCK_PARTS. Does nothing if there are no @records. */
void writer_records(struct writer *writer, enum block_type type, const struct buffer *records);
/* Notes that are all of gaps which end by the next block's last tick, so a seek can pass them. */
void writer_brief_gaps(struct writer *writer, const struct buffer *records);
/* Those that end at the next block's ticks; or a roster, for a copy that lacks what came before. */
void writer_slices(struct writer *writer, const struct slices *slices);
void writer_ticks(struct writer *writer, const struct ticks *ticks);
void writer_end(struct writer *writer, const struct outcome *outcome);
MUST_CHECK struct error *writer_flush(struct writer *writer);
/* Writes the index, which makes the file complete. */
MUST_CHECK struct error *writer_finish(struct writer *writer);
/* Completes this file and carries the recording on in @fd, which can be read without it. */
MUST_CHECK struct error *writer_rotate(struct writer *writer, int fd);
/* Bytes in the current file, flushed or not. */
uint64_t writer_size(const struct writer *writer);
void writer_cleanup(struct writer **writer);
