#include "report/engine/gaps.h"

#include "common/clock.h"

static void add_gap(struct gaps *gaps, const struct note *note, uint64_t end_ns)
{
	const bool has_id = note->kind == NOTE_GAP && note->number;
	const uint64_t last_id = gaps->all.count ? gaps->all.at[gaps->all.count - 1].id : 0;
	struct known_gap gap = { .id = has_id ? note->number : last_id,
				 .has_id = has_id,
				 .start_ns = note->time_ns,
				 .end_ns = end_ns,
				 .reach = note->reach <= GAP_REGIONS ? note->reach : GAP_ALL,
				 .is_late_read = note->kind == NOTE_LATE_READ };
	for (uint32_t i = 0; i < note->series_count; i++)
		vec_push(&gap.series, note->series[i]);
	vec_push(&gaps->all, gap);
	gaps->misses_counts |= !gap.is_late_read && gap.reach != GAP_REGIONS;
}

static void add_gap_over_everything(struct gaps *gaps)
{
	add_gap(gaps, &(struct note){ .kind = NOTE_GAP }, TIME_NEVER);
}

static void end_gap(struct gaps *gaps, const struct note *note)
{
	size_t low = 0, high = gaps->all.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (gaps->all.at[middle].id < note->number)
			low = middle + 1;
		else
			high = middle;
	}
	struct known_gap *gap = low < gaps->all.count ? &gaps->all.at[low] : NULL;
	if (gap && gap->id == note->number && gap->has_id)
		gap->end_ns = note->time_ns;
}

/* The source gives each gap once, and their ids ascend. */
static void take_note(struct gaps *gaps, const struct note *note)
{
	if (note->kind == NOTE_GAP) {
		add_gap(gaps, note, TIME_NEVER);
	} else if (note->kind == NOTE_GAP_END) {
		end_gap(gaps, note);
	} else if (note->kind == NOTE_LATE_READ) {
		add_gap(gaps, note, note->time_ns);
	} else if (note->kind == NOTE_THROTTLED && !gaps->misses_counts) {
		/* A recorder that noted no gap does not say since when. */
		add_gap_over_everything(gaps);
	}
}

void gaps_take(struct gaps *gaps, const struct source *source, enum item item)
{
	if (gaps->are_all_known)
		return;
	vec_each (note, &source->notes)
		take_note(gaps, note);
	if (item == ITEM_TICKS)
		witness_take_ticks(&gaps->witness, source);
	/* A gap that is known explains the difference, and says more. */
	if (item == ITEM_END && !gaps->misses_counts && witness_judge(&gaps->witness, source))
		add_gap_over_everything(gaps);
}

bool gaps_have_piled_up(const struct gaps *gaps)
{
	enum { FEW_GAPS = 8 };
	return !gaps->are_all_known && gaps->all.count > 2 * gaps->kept + FEW_GAPS;
}

void gaps_forget(struct gaps *gaps, uint64_t time_ns)
{
	gaps->kept = 0;
	vec_each (gap, &gaps->all) {
		if (gap->end_ns < time_ns)
			vec_free(&gap->series);
		else
			gaps->all.at[gaps->kept++] = *gap;
	}
	gaps->all.count = gaps->kept;
}

void gaps_diagnose(const struct gaps *gaps, const struct recording *recording,
		   struct diagnostics *diagnostics)
{
	const struct uncounted_time times = { &recording->outcome, gaps->witness.counted_ns };
	if (gaps->witness.objects)
		diagnose(diagnostics, DIAG_TIME_UNCOUNTED, .name = recording->run.command,
			 .uncounted = &times);
}

static int compare_starts(const void *first, const void *second)
{
	return ORDER(((const struct known_gap *)first)->start_ns,
		     ((const struct known_gap *)second)->start_ns);
}

static struct error *read_recording(struct source *source, struct gaps *gaps)
{
	source->options.skip_ticks = !witness_applies(&source->recording);
	witness_fill_filter(&source->recording, &source->filter);
	for (enum item item = ITEM_NOTES; item != ITEM_END;) {
		source_skip_to(source, TIME_NEVER, SPAN_HAS_NOTES);
		TRY(source_next(source, &item));
		gaps_take(gaps, source, item);
	}
	vec_sort(&gaps->all, compare_starts);
	gaps->are_all_known = true;
	return NULL;
}

struct error *gaps_read_ahead(const struct origin *origin, gaps_vec *of_recordings)
{
	OWNED(source) source = NULL;
	TRY(source_open(origin, (struct source_options){ .skip_parts = true }, &source));
	for (bool found;;) {
		TRY(source_next_recording(source, &found));
		if (!found)
			return NULL;
		SCOPED(gaps) gaps = { 0 };
		TRY(read_recording(source, &gaps));
		/* The file may be growing, or the next pass may find other recordings in it. */
		if (source->damage_count)
			return NULL;
		vec_push(of_recordings, gaps);
		gaps = (struct gaps){ 0 };
	}
}

void gaps_clear(struct gaps *gaps)
{
	vec_each (gap, &gaps->all)
		vec_free(&gap->series);
	vec_free(&gaps->all);
	witness_clear(&gaps->witness);
	*gaps = (struct gaps){ 0 };
}
