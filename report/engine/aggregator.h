/*
 * Turns the items of one recording into bins: either its intervals, or its one total.
 *
 * Feed it every item of the scope's source. After each, call aggregator_next() until it gives NULL,
 * and only then move the source on: bins are summed from the source's ticks in place.
 *
 * For a block of ticks, edges.c chooses the cuts, cells.c takes each column's deltas between them,
 * and scaler.c scales those and sums them by slot. If threads or regions are wanted, the cuts are
 * taken one at a time, and each segment is shared out by the reads that parts.c has kept, or by the
 * slices that ledger.c has summed.
 */
#pragma once

#include "report/engine/bin.h"
#include "report/engine/scope.h"

struct aggregator;

struct aggregator *aggregator_new(const struct scope *scope, bool is_total);
/* Takes in the source's current item. */
void aggregator_feed(struct aggregator *aggregator, enum item item);
/* The next bin that has ended, borrowed until the next call. The caller may add to it. */
struct bin *aggregator_next(struct aggregator *aggregator);
/* True if the item that was last fed ends no more bins. */
bool aggregator_is_drained(const struct aggregator *aggregator);
/* No tick before this time of the recording will end a bin. */
uint64_t aggregator_horizon(const struct aggregator *aggregator);
/* Nor will any slice before this time be summed. */
uint64_t aggregator_slices_horizon(const struct aggregator *aggregator);
/* True if it has no use for the ticks between those at the edges of its grid. */
bool aggregator_needs_only_edges(const struct aggregator *aggregator);
bool aggregator_is_in_window(const struct aggregator *aggregator);
/* Says that the source has left out some ticks before the next. */
void aggregator_note_skip(struct aggregator *aggregator);
/* Call when it is drained, before gaps_forget() is given the last tick's time. */
void aggregator_remember_gaps(struct aggregator *aggregator);
/* Once it is drained: leaves the source's block, and frees what it can make again. */
void aggregator_rest(struct aggregator *aggregator);
void aggregator_cleanup(struct aggregator **aggregator);
