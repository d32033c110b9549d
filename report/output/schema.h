/* The columns of results, as CSV, JSON and SQL all name them. */
#pragma once

#include "report/output/sheet.h"
#include "report/query/query.h"

enum field {
	FIELD_BIN,
	FIELD_START,
	FIELD_END,
	FIELD_KEYS, /* One for each enum key. */
	FIELD_KIND = FIELD_KEYS + KEYS,
	FIELD_NAME,
	FIELD_LEVELS,
	FIELD_COUNT,
	FIELD_VALUE,
	FIELD_UNIT,
	FIELD_VAL,
	FIELD_ENA,
	FIELD_RUN,
	FIELD_STATE,
	FIELD_N,
	FIELD_STDDEV,
	FIELD_ENTRIES,
	FIELD_BASE,
	FIELD_CHANGE,
	FIELD_CI_LOW,
	FIELD_CI_HIGH,
	FIELD_P,
	FIELD_VERDICT,
	FIELD_MARGIN,
	FIELD_ENTRY_MEAN,
	FIELD_ENTRY_MAX,
	FIELD_REMAINDER,
	FIELD_ARGS,
	FIELD_PARENT_PID,
	FIELD_DEPTH,
	FIELD_INCLUSIVE,
	FIELD_INCLUSIVE_STATE,
	FIELD_WALL,
	FIELD_MEDIAN,
	FIELD_PAIRED_CHANGE,
	FIELD_PAIRED_P,
	FIELD_DETECTABLE,
	FIELDS,
};

static inline bool field_is_key(enum field field)
{
	return field >= FIELD_KEYS && field < FIELD_KEYS + KEYS;
}

static inline enum key field_key(enum field field)
{
	return (enum key)(field - FIELD_KEYS);
}

const char *field_name(enum field field);
/* "" where a value past 2^63 must stay exact as text. */
const char *field_sql_type(enum field field);
const char *verdict_name(enum verdict verdict); /* NULL for none. */
bool field_applies(const struct query *query, enum field field);
struct datum field_value(const struct query *query, const struct rowset *rowset,
			 const struct row *row, enum field field);
/* The values of several. */
void field_values(const struct query *query, const struct rowset *rowset, const struct row *row,
		  const enum field *fields, size_t count, struct datum *values);
