/* Shows the relations to SQLite as virtual tables. */
#pragma once

#include <sqlite3.h>

#include "report/sql/relation.h"

extern const struct relation *const relations[]; /* Ends with NULL. */

/* Makes each readable as @prefix and its name. @context must outlive @db. */
int vtabs_register(sqlite3 *db, const char *prefix, struct relation_context *context);
/* "(name TYPE, ...)". The caller frees it. */
char *relation_sql_columns(const struct relation *relation, const struct view *view);
