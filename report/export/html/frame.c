#include "report/export/html/frame.h"

enum { MOST_NOTES = 400 }; /* Of marks, and as many of other kinds. */

void frame_take(struct frame *frame, const uint32_t *inputs, const struct rowset *rowset)
{
	if (!rowset->is_total) {
		intern_add(&frame->edges, &rowset->edge_ns, sizeof(rowset->edge_ns));
		vec_push(&frame->ends_ns, rowset->end_ns);
		vec_push(&frame->bins, { rowset->start_ns, rowset->counted_ns, rowset->overhang_ns,
					 rowset->wall_ns });
	}
	vec_resize(&frame->hefts, frame_inputs(frame));
	vec_each (row, &rowset->rows) {
		if (inputs[row->measure] == NONE)
			continue;
		struct heft *heft = &frame->hefts.at[inputs[row->measure]];
		if (rowset->is_total)
			heft->whole = (double)row->tally.count;
		else
			heft->peak = fmax(heft->peak, (double)row->tally.count);
	}
}

uint32_t frame_bin_of(const struct frame *frame, const struct rowset *rowset)
{
	if (rowset->is_total)
		return frame_bin_of_total(frame);
	return intern_find(&frame->edges, &rowset->edge_ns, sizeof(rowset->edge_ns));
}

uint32_t frame_bin_at(const struct frame *frame, uint64_t time_ns)
{
	uint32_t low = 0, high = (uint32_t)frame->ends_ns.count;
	while (low < high) {
		const uint32_t middle = (low + high) / 2;
		if (frame->ends_ns.at[middle] < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* What a clock on the wall showed, in milliseconds, as if it were set to UTC. */
static int64_t local_ms(uint64_t wall_ns)
{
	return (int64_t)(wall_ns / NS_PER_MS) + clock_local_time(wall_ns).tm_gmtoff * 1000;
}

/* A cut is what --time must say for a window to end with the bin. Several files have ticks of their
 * own. */
static void put_bins(struct html_page *page, const struct frame *frame)
{
	const struct view_time *time = &page->request->view.time;
	struct buffer *text = &page->data;
	buffer_printf(text, ",\"firstCut\":%zu,\"bins\":[", (size_t)time->window_start_ns);
	vec_each (bin, &frame->bins) {
		const uint32_t index = vec_index(&frame->bins, bin);
		const uint64_t *edge_ns = intern_key(&frame->edges, index);
		uint64_t cut_ns =
			page->inputs->origins.count > 1 ? *edge_ns : frame->ends_ns.at[index];
		if (index + 1 == frame->bins.count)
			cut_ns = time->window_end_ns;
		put_comma(text);
		buffer_printf(text, "{\"start\":%zu,\"end\":%zu,\"counted\":%zu",
			      (size_t)bin->start_ns, (size_t)frame->ends_ns.at[index],
			      (size_t)bin->counted_ns);
		if (bin->overhang_ns)
			buffer_printf(text, ",\"overhang\":%zu", (size_t)bin->overhang_ns);
		if (cut_ns != TIME_NEVER)
			buffer_printf(text, ",\"cut\":%zu", (size_t)cut_ns);
		if (bin->wall_ns)
			buffer_printf(text, ",\"clock\":%lld", (long long)local_ms(bin->wall_ns));
		buffer_byte(text, '}');
	}
	buffer_printf(text, "],\"showsClock\":%s",
		      page->request->view.has_wall_clock ? "true" : "false");
}

static bool changes_verdict(const struct html_page *page, const struct naming *naming)
{
	const struct view_filter *filter = &page->request->view.filter;
	const struct naming *before = naming - 1;
	/* Beside files without slices, programs go by their names in each bin, as a filter does. */
	return !page->has_slices || (filter->tids.count && before->tid != naming->tid) ||
	       comm_matches_any(&filter->comms, before->comm) !=
		       comm_matches_any(&filter->comms, naming->comm);
}

/*
 * rep filters a thread by the name that it has when the window ends. If it gains or loses a name
 * that passes, the bins before that one do not add up to a window that goes on past it.
 */
static void put_renamings(struct html_page *page, const struct frame *frame)
{
	struct buffer *text = &page->data;
	AUTO_FREE bool *has_renaming = xcalloc(frame->bins.count + 1, sizeof(*has_renaming));
	vec_each (life, &frame->history->lives) {
		const uint32_t first_bin = frame_bin_at(frame, life->names.at->since_ns);
		for (size_t i = 1; i < life->names.count; i++) {
			const uint32_t bin = frame_bin_at(frame, life->names.at[i].since_ns);
			has_renaming[bin] |=
				bin > first_bin && changes_verdict(page, &life->names.at[i]);
		}
	}
	buffer_text(text, ",\"renamings\":[");
	for (size_t bin = 0; bin < frame->bins.count; bin++) {
		if (has_renaming[bin]) {
			put_comma(text);
			put_u64(text, bin);
		}
	}
	buffer_byte(text, ']');
}

/* NULL for one that tells a reader nothing. */
static const char *word_notice(struct pool *pool, const struct notice *notice)
{
	switch (notice->kind) {
	case NOTE_MARK:
	case NOTE_WARNING:
	case NOTE_GAP:
		return notice->text;
	case NOTE_ENABLED:
		return "counting was turned on";
	case NOTE_DISABLED:
		return "counting was turned off";
	case NOTE_LOST:
	case NOTE_THREADS_LOST:
		return "records of threads were lost";
	case NOTE_THROTTLED:
		return "the kernel throttled samples";
	case NOTE_CPU_OFFLINE:
		return pool_printf(pool, "CPU %zu went offline", (size_t)notice->number);
	case NOTE_CPU_ONLINE:
		return pool_printf(pool, "CPU %zu came online", (size_t)notice->number);
	default:
		return NULL;
	}
}

static void put_notes(struct html_page *page, const struct frame *frame)
{
	const uint64_t start_ns = frame->bins.at->start_ns;
	const uint64_t end_ns = frame->ends_ns.at[frame->bins.count - 1];
	struct buffer *text = &page->data;
	SCOPED(pool) pool = { 0 };
	SCOPED(intern) said = { 0 };
	size_t counts[2] = { 0 };
	buffer_text(text, ",\"notes\":[");
	vec_each (notice, &frame->history->notices) {
		const bool is_phase = notice->kind == NOTE_MARK;
		const char *words = word_notice(&pool, notice);
		const uint64_t last_ns = is_phase ? notice->end_ns - 1 : notice->time_ns;
		if (!words || notice->time_ns > end_ns || last_ns < start_ns)
			continue;
		/* A note that is repeated within a bin is one note. */
		const uint32_t before = intern_count(&said);
		const size_t bin = notice->time_ns / frame->interval_ns;
		if (!is_phase &&
		    intern_text(&said, pool_printf(&pool, "%zu %s", bin, words)) < before)
			continue;
		if (++counts[is_phase] > MOST_NOTES)
			continue;
		put_comma(text);
		buffer_printf(text, "\n{\"time\":%zu,\"text\":", (size_t)notice->time_ns);
		put_json_name(text, words, is_phase ? LONGEST_NAME / 4 : LONGEST_NAME);
		if (is_phase)
			buffer_printf(text, ",\"end\":%zu", (size_t)MIN(notice->end_ns, end_ns));
		buffer_byte(text, '}');
	}
	buffer_byte(text, ']');
	for (size_t is_phase = 0; is_phase < ARRAY_SIZE(counts); is_phase++)
		if (counts[is_phase] > MOST_NOTES)
			html_add_limit(
				page, "Only the first %d of %zu %s are drawn; --time shows others.",
				MOST_NOTES, counts[is_phase], is_phase ? "phases" : "notes");
}

void frame_put(const struct frame *frame, struct html_page *page)
{
	put_bins(page, frame);
	put_renamings(page, frame);
	put_notes(page, frame);
}

void frame_clear(struct frame *frame)
{
	intern_clear(&frame->edges);
	vec_free(&frame->ends_ns);
	vec_free(&frame->bins);
	vec_free(&frame->hefts);
}
