/*
 * The state of rep --browse. controls.c changes the question, browser.c has it answered and takes
 * in the answers, and screen.c draws all that.
 */
#pragma once

#include "report/browse/answers.h"

#define REFRESH_NS (200 * NS_PER_MS)

enum job_kind { JOB_SURVEY, JOB_WINDOW, JOB_TABLE, JOB_SPARKLINES, JOBS };

enum prompt { PROMPT_NONE, PROMPT_FILTER, PROMPT_TIME };

struct browser {
	struct pool pool;
	struct files files;
	const char *title;
	bool has_cpus, has_threads;

	struct question question;
	/* Those from which the user has drilled down or filtered, and the rows that were chosen
	 * there. */
	VEC(struct step_back {
		struct view view;
		char *chosen;
	}) earlier;

	struct job jobs[JOBS];
	struct survey survey;
	struct table table;
	struct sparklines sparklines;
	bool has_table; /* It answers the question, though the recording may have grown since. */
	uint64_t asked_until_ns[JOBS]; /* How far the recording went when each was last started. */
	bool keeps_length;	       /* The window that is being found is only a start. */
	char *refusal;		       /* Why the question has no table. */

	char *sorted_by; /* The name of a column, which a new table may or may not have. */
	size_t column;
	u32_vec order; /* Of the table's rows. */
	char *chosen;  /* The label of the row under the cursor; NULL to stay at the top. */
	size_t cursor, first_visible, page_rows;

	enum prompt prompt;
	struct buffer typed;
	char *notice; /* Until the next key. */
	bool shows_help, is_done;
};

/* Drops the table and asks anew; with @has_new_filter, for the sparklines too. */
void browser_ask(struct browser *browser, bool has_new_filter);
/* Sets the window to @text, as --time takes it, or to the one that starts at a single time. */
void browser_ask_time(struct browser *browser, const char *text);
/* Sorts by the column of that name, or else by the first, and finds the chosen row. */
void browser_sort(struct browser *browser);
/* Takes @error, which may be NULL, and shows it until the next key. */
void browser_tell(struct browser *browser, struct error *error);
/* The sparkline of the column that is sorted by, or NONE. */
uint32_t browser_sparkline(const struct browser *browser);
/* Reads from a job that has something to say. True if it has ended. */
bool browser_receive(struct browser *browser, enum job_kind kind);
/* Asks again for what a growing recording has outdated. Call it at least every REFRESH_NS. */
void browser_refresh(struct browser *browser);
void browser_clear(struct browser *browser);

/* In controls.c. @key is a character, or with @is_function one of ncurses's KEY_ codes. */
void browser_take_key(struct browser *browser, uint32_t key, bool is_function);
/* The flag that the filter's prompt sets. */
const char *browser_filter_flag(const struct browser *browser);

/* In screen.c. */
void browser_draw(struct browser *browser);
