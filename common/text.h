/* Reading numbers and lists that people type, and making any bytes safe to show. */
#pragma once

#include "common/error.h"
#include "common/memory.h"

#define TEXT_BOM "\xef\xbb\xbf"

enum escape {
	ESCAPE_INVALID,	 /* Only bytes that are not UTF-8. */
	ESCAPE_CONTROLS, /* Those, and control characters other than newline and tab. */
	ESCAPE_LINE,	 /* Those, and newline and tab. */
};

/* A copy of @text in which each such byte reads \xNN. The caller frees it. */
char *text_escape(const char *text, enum escape level);
/* The length of the UTF-8 character at @text, or 0 if the bytes there are not one. */
size_t text_utf8_length(const char *text);
/* The words as one command line that a shell would split back into them. The caller frees it. */
char *text_shell_join(const char *const *words, size_t count);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Cuts white space from both ends, in place. */
char *text_trim(char *text);
/* Appends the trimmed, non-empty pieces of @text between any of @separators. */
void text_split(struct pool *pool, const char *text, const char *separators, string_vec *pieces);
/* The same for event names, where a comma between a PMU's slashes separates nothing. */
void text_split_events(struct pool *pool, const char *text, string_vec *pieces);

/* "did you mean a, b?" for the @candidates that are closest to @typed, or NULL if none is close. */
const char *text_suggest(struct pool *pool, const char *typed, const string_vec *candidates);

/* Decimal or 0x hex. False unless all of @text is one number that fits. */
bool text_to_u64(const char *text, uint64_t *ret);
bool text_to_double(const char *text, double *ret);

/* Values of command line flags. An error names @flag and what it takes. */
MUST_CHECK struct error *flag_u64(const char *flag, const char *text, uint64_t min, uint64_t max,
				  uint64_t *ret);
/* A count of @unit_ns, perhaps with a fraction, as nanoseconds. */
MUST_CHECK struct error *flag_duration(const char *flag, const char *text, uint64_t unit_ns,
				       uint64_t *ret);
/* Appends the ids in a list such as "12,34". */
MUST_CHECK struct error *flag_ids(const char *flag, const char *text, u32_vec *ids);
