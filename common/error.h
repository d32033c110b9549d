/* An error is a value, NULL on success. Callers branch on its kind and add context. */
#pragma once

#include "common/compiler.h"

enum error_kind {
	ERROR_OS,
	ERROR_USAGE,
	ERROR_INPUT, /* A file or table that we cannot use, or a question that it cannot answer. */
	ERROR_CORRUPT,
	ERROR_TOO_NEW,
	ERROR_EXHAUSTED, /* Of some resource, so asking for less may work. */
};

struct error {
	enum error_kind kind;
	int code; /* The errno of an ERROR_OS. */
	char *message;
};

MUST_CHECK NEVER_NULL PRINTF(2, 3) struct error *error_new(enum error_kind kind, const char *fmt,
							   ...);
/* An ERROR_OS from errno: "what we tried: what the system said". */
MUST_CHECK NEVER_NULL PRINTF(1, 2) struct error *error_os(const char *fmt, ...);
/* These take ownership of @cause and add to its message. NULL passes through. */
MUST_CHECK PRINTF(2, 3) struct error *error_wrap(struct error *cause, const char *fmt, ...);
MUST_CHECK PRINTF(2, 3) struct error *error_hint(struct error *cause, const char *fmt, ...);
/* Returns the earlier of two errors, and frees the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *error);
void error_cleanup(struct error **error);

/* Returns from the calling function if @call fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *tried_ = (call);                                                     \
		if (tried_)                                                                        \
			return tried_;                                                             \
	} while (0)

/* Prints "program: message" on stderr. Control characters other than newline are escaped. */
PRINTF(1, 2) void say(const char *fmt, ...);
