/* Rows of typed values under named columns, as CSV, JSON lines, Markdown or an aligned table. */
#pragma once

#include <math.h>

#include "report/output/out.h"

struct datum {
	enum { DATUM_NULL, DATUM_INTEGER, DATUM_UNSIGNED, DATUM_REAL, DATUM_TEXT } type;
	union {
		int64_t integer;
		uint64_t unsigned_integer;
		double real;
		const char *text;
	};
};

#define NO_DATUM ((struct datum){ .type = DATUM_NULL })

static inline struct datum datum_integer(int64_t value)
{
	return (struct datum){ .type = DATUM_INTEGER, .integer = value };
}

static inline struct datum datum_unsigned(uint64_t value)
{
	return (struct datum){ .type = DATUM_UNSIGNED, .unsigned_integer = value };
}

/* Nothing prints NaN or infinity. */
static inline struct datum datum_real(double value)
{
	return (struct datum){ .type = isfinite(value) ? DATUM_REAL : DATUM_NULL, .real = value };
}

static inline struct datum datum_text(const char *value)
{
	return (struct datum){ .type = value ? DATUM_TEXT : DATUM_NULL, .text = value };
}

enum format {
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
	FORMAT_PERF_CSV,
	FORMAT_PERF_JSON
};

static inline bool format_is_for_people(enum format format)
{
	return format == FORMAT_TABLE || format == FORMAT_MARKDOWN;
}

static inline bool format_has_perfs_columns(enum format format)
{
	return format == FORMAT_PERF_CSV || format == FORMAT_PERF_JSON;
}

struct sheet {
	struct out *out;
	enum format format; /* Nothing of a table is printed before sheet_finish(). */
	size_t width;
	struct buffer *json_keys;
	struct aligned *table;
	struct buffer cell;
	bool has_rows;	  /* In the table. */
	bool *goes_right; /* For Markdown, until the line under the heading has said so. */
};

void sheet_start(struct sheet *sheet, struct out *out, enum format format, const char *const *names,
		 size_t width);
void sheet_add(struct sheet *sheet, const struct datum *row);
/* In a table, a column of numbers goes to the right by itself; this is for numbers held as text. */
void sheet_align_right(struct sheet *sheet, size_t column);
void sheet_finish(struct sheet *sheet);
/* After that, in a format for people. */
void sheet_put_paragraph(struct sheet *sheet, const char *text);
void sheet_clear(struct sheet *sheet);
