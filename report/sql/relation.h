/*
 * The tables that SQL sees, as cursors that know nothing of SQLite.
 *
 * relation_open() gives a cursor that stands before the first row. Call its relation's step() until
 * it sets is_done, and value() between steps. Every cursor makes its own pass over the inputs.
 */
#pragma once

#include "report/output/schema.h"

struct relation_context {
	struct inputs *inputs;
	const struct request *request;
	bool is_export; /* A table that the file cannot answer is empty, not an error. */
};

/* Hints: a cursor may leave out rows that fail them, and need not. */
struct narrowing {
	const char *name;
	int64_t cpu, event; /* -1 is any. */
	uint64_t from_ns, to_ns;
};

struct relation_cursor {
	const struct relation *relation;
	struct relation_context *context;
	struct narrowing narrowing;
	bool is_done;
};

struct relation_column {
	const char *name;
	const char *type; /* "" where a value past 2^63 must stay exact as text. */
};

enum { MOST_COLUMNS = FIELDS };

/* Each relation's own cursor starts with a struct relation_cursor, and begins zeroed. */
struct relation {
	const char *name;
	size_t cursor_size;
	/* Returns how many. */
	size_t (*describe)(const struct relation *relation, const struct view *view,
			   struct relation_column *columns);
	/* Moves to the first row, then to each next one, or sets is_done. */
	struct error *(*step)(struct relation_cursor *cursor);
	struct datum (*value)(const struct relation_cursor *cursor, size_t column);
	void (*clear)(struct relation_cursor *cursor);
	const void *detail;
};

extern const struct relation recordings_relation, events_relation, cpus_relation, threads_relation,
	marks_relation, gaps_relation, reads_relation, deltas_relation, thread_deltas_relation,
	results_relation;

struct relation_cursor *relation_open(const struct relation *relation,
				      struct relation_context *context, struct narrowing narrowing);
void relation_cursor_cleanup(struct relation_cursor **cursor);
/* Prints every row. */
MUST_CHECK struct error *relation_print(const struct relation *relation,
					struct relation_context *context, struct out *out,
					enum format format);
/* For a describe(): copies @list, which ends with a NULL name. */
size_t relation_copy_columns(const struct relation_column *list, struct relation_column *columns);
#define NO_NARROWING ((struct narrowing){ .cpu = -1, .event = -1, .to_ns = UINT64_MAX })
