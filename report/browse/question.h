/* What the screen is to show, and how keys change that. */
#pragma once

#include "report/request.h"

/* The time that has been recorded. */
struct range {
	uint64_t start_ns, end_ns;
	uint64_t tick_ns; /* Never 0. */
};

/* A copy borrows the lists of the original's filter. New lists are made in a pool. */
struct question {
	struct request request;	  /* With the keys and filters, and totals only. */
	uint64_t length_ns;	  /* Of the window; 0 for the whole run. */
	uint64_t end_ns;	  /* TIME_NEVER keeps it at the end, as the recording grows. */
	uint64_t usual_length_ns; /* The user's -I, or 0. */
};

/* True if its window moves or grows with the recording. */
static inline bool question_reaches_end(const struct question *question)
{
	return !question->length_ns || question->end_ns == TIME_NEVER;
}

/* Its request, with the window that it stands for within @range. */
struct request question_request(const struct question *question, struct range range);

/* By @steps windows. From the whole run, to its first or last interval. */
void question_step(struct question *question, struct range range, int64_t steps);
/* By about a tenth of the run. */
void question_leap(struct question *question, struct range range, int direction);
/* To the window that starts at @time_ns, or the nearest. */
void question_go_to(struct question *question, struct range range, uint64_t time_ns);
void question_set_window(struct question *question, struct range range, uint64_t start_ns,
			 uint64_t end_ns);
/* Halves the window or doubles it, about its middle. */
void question_zoom(struct question *question, struct range range, bool is_in);

void question_group_by(struct question *question, enum key key);
/* The narrowest key that it keeps, of those that it can be grouped by; KEYS if there is none. */
enum key question_grouping(const struct question *question);

/* The flag by which the rows of a grouping are chosen: --comm, -G, -C, -p or -t. NULL if none is.
 */
const char *question_flag_of_rows(enum key key);
/* Gives one of those flags a value as rep takes it, or with "" drops it. */
MUST_CHECK struct error *question_filter(struct question *question, struct pool *pool,
					 const char *flag, const char *value);
