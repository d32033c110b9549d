/*
 * Finds the tables that a statement would replay more than once for one mention of them: those in
 * the inner loop of a join, in a correlated subquery, or in a recursive step. SQLite indexes no
 * virtual table, so these must be copied to real ones.
 *
 * This reads EXPLAIN QUERY PLAN. A line that it misreads costs time, and changes no result.
 */
#pragma once

#include "report/sql/vtab.h"

struct copy_plan {
	uint32_t tables;	     /* A bit for each of `relations`. */
	uint64_t columns[RELATIONS]; /* A bit for each that the statement reads. */
	/* SQLite makes indexes of its own only for the equalities of a join. These need others. */
	VEC(struct vtab_scan) indexes;
};

/* @statement must be the last that was prepared. If it cannot be explained, nothing is copied. */
void copy_plan_make(struct copy_plan *plan, const struct vtabs *vtabs, sqlite3_stmt *statement);
void copy_plan_clear(struct copy_plan *plan);
