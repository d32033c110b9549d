/*
 * Shows the relations to SQLite as virtual tables. Each scan of one replays the inputs, narrowed
 * by the constants in its conditions.
 */
#pragma once

#include <sqlite3.h>

#include "report/sql/relation.h"

enum { RELATIONS = 10 };
/* Roughly from the fewest rows to the most. */
extern const struct relation *const relations[RELATIONS];

/* A way to scan a table that SQLite has asked about. */
struct vtab_scan {
	size_t relation;
	uint64_t columns; /* A bit for each that is read. */
	bool is_joined_by_equality, is_joined_by_range;
	/* The columns of an index that would serve its conditions. */
	uint8_t key[MOST_COLUMNS], key_length;
};

struct vtabs {
	struct relation_context context;
	/* These two gather as a statement is prepared. Reset them before the next. */
	VEC(struct vtab_scan) scans;
	bool reads_rowid;
	struct error *error; /* What stopped the last statement, if it was ours. */
};

/* Those of these that give an int give SQLite's status. @vtabs must outlive @db. */
int vtabs_register(sqlite3 *db, struct vtabs *vtabs);
void vtabs_clear(struct vtabs *vtabs);
/* The scan that a line of EXPLAIN QUERY PLAN speaks of, or NULL. */
const struct vtab_scan *vtabs_find_scan(const struct vtabs *vtabs, const char *line);
/* Makes a real table, which hides ours. Columns without a bit in @columns are left NULL. */
int vtabs_copy(sqlite3 *db, const struct vtabs *vtabs, size_t relation, uint64_t columns);
/* Indexes that copy by the key of @scan. */
int vtabs_index_copy(sqlite3 *db, const struct vtabs *vtabs, const struct vtab_scan *scan);
