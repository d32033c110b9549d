/* What all rankings of a page share: its bins, and what happened in them apart from counts. */
#pragma once

#include "report/export/history.h"
#include "report/export/html/columns.h"

struct frame {
	const struct columns *columns;
	const struct history *history;
	uint64_t interval_ns;
	bool has_files, has_hosts; /* More than one. */
	bool shares_hosts;	   /* Some files are of one host. */
	bool has_regions;	   /* Of the library, beside any phases. */

	/* frame_take() fills in the rest. */
	struct intern edges; /* The edge_ns of each bin. */
	u64_vec ends_ns;
	VEC(struct page_bin { uint64_t start_ns, counted_ns, overhang_ns, wall_ns; }) bins;
	/* For each input: its most in one bin, and its total. Rows are weighed against these. */
	VEC(struct heft { double peak, whole; }) hefts;
};

static inline size_t frame_inputs(const struct frame *frame)
{
	return frame->columns->is_level.count;
}

/* The whole run is stored as if it were a bin after the last. */
static inline uint32_t frame_bin_of_total(const struct frame *frame)
{
	return intern_count(&frame->edges);
}

/* Takes each rowset of the query that keeps no key apart, and the input of each measure. */
void frame_take(struct frame *frame, const uint32_t *inputs, const struct rowset *rowset);
/* NONE if the frame has no such bin. */
uint32_t frame_bin_of(const struct frame *frame, const struct rowset *rowset);
/* The first bin that ends at or after @time_ns; one past the last if none does. */
uint32_t frame_bin_at(const struct frame *frame, uint64_t time_ns);
/* Appends JSON members to the page's data. There must be a bin. */
void frame_put(const struct frame *frame, struct html_page *page);
void frame_clear(struct frame *frame);
