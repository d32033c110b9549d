/*
 * The counts of one grouping, such as by process, in every bin of the page.
 *
 * A *strand* is a run of records, each with a bin and an amount for every input. After the last bin
 * comes one more for the whole run, since estimates and lagged reads do not add up to that.
 *
 * A row usually has one strand. But rep counts a thread under the name that it has at the end of
 * the window, so one that is renamed moves from program to program as the window does. Threads that
 * have the same names in the same bins share a strand, which lists its rows over time.
 *
 * Call ranking_take() for each rowset in order, then ranking_finish(), ranking_measure() and
 * ranking_put().
 */
#pragma once

#include "report/export/html/amount.h"
#include "report/export/html/frame.h"
#include "report/output/synopsis.h"

struct ranking {
	const struct frame *frame;
	enum key key; /* KEYS for the total. */
	size_t width; /* The inputs; for hosts and regions, then their time and entries. */

	struct intern row_ids, strand_ids;
	VEC(struct ranked_row {
		struct buffer json; /* Its members. */
		double weight;
		size_t bytes;
		uint32_t number; /* In the page, or NONE if it is merged into the rest. */
	}) rows;
	VEC(struct strand {
		VEC(struct tenure { uint32_t bin, row; }) tenures;
		struct buffer records;
		uint32_t record_count;
		uint32_t open; /* Its place among the open strands, from 1; else 0. */
		double weight;
	}) strands;

	/* By input and then by bin: rows with no record there may lack counts too. */
	VEC(bool) is_doubted;

	/* The bin that is being gathered. */
	uint32_t bin;
	u32_vec open;
	VEC(struct amount) amounts;
};

struct ranking ranking_new(const struct frame *frame, enum key key);
/* @inputs is from columns_map_measures(). For programs whose threads can be renamed, an interval's
 * rowset must be by thread. */
void ranking_take(struct ranking *ranking, struct labels *labels, const uint32_t *inputs,
		  const struct rowset *rowset);
void ranking_finish(struct ranking *ranking);
/* Returns how many bytes of the page all its rows would take. */
size_t ranking_measure(struct ranking *ranking);
/* Appends JSON members, with the weightiest rows that fit @room. Returns how many were merged. */
size_t ranking_put(struct ranking *ranking, struct buffer *text, size_t room);
void ranking_clear(struct ranking *ranking);

void strand_add_record(struct strand *strand, uint32_t bin, const struct amount *amounts,
		       size_t width);
