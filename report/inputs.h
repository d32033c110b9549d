/* The files being reported on, and what reading them has brought to light. */
#pragma once

#include "report/diagnostics.h"

struct inputs {
	origin_vec origins;
	struct diagnostics diagnostics; /* Shared by every pass. */
	bool is_damaged;
};

/* Takes in what the notes, or at ITEM_END the outcome, of @source say about trusting it. */
void inputs_review(struct inputs *inputs, const struct source *source, enum item item);
/* Takes in the damage that *source met, and frees it. */
void inputs_close(struct inputs *inputs, struct source **source);
void inputs_clear(struct inputs *inputs);

/*
 * For questions that the user did not ask: the same files, with findings of their own, which are
 * not printed. Damage is passed on to the inputs when the aside is cleared.
 */
struct aside {
	struct inputs inputs, *owner;
};
struct aside aside_of(struct inputs *inputs);
/* Lists up to @most of its findings that the inputs lack. They last as long as the aside. */
void aside_list_news(const struct aside *aside, size_t most, string_vec *lines);
void aside_clear(struct aside *aside);

/* Steps through every item of every recording of every origin. */
struct walk {
	struct inputs *inputs;
	struct source_options options;
	size_t origin;
	struct source *source;
	bool is_in_recording;
	uint32_t recording; /* Counts from 1, across the origins. */
};
enum step {
	STEP_END = ITEM_END,
	STEP_TICKS = ITEM_TICKS,
	STEP_PARTS = ITEM_PARTS,
	STEP_NOTES = ITEM_NOTES,
	STEP_SLICES = ITEM_SLICES,
	STEP_BEGIN,
	STEP_DONE,
};
MUST_CHECK struct error *walk_next(struct walk *walk, enum step *step);
void walk_clear(struct walk *walk);
