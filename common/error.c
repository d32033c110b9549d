#include "common/error.h"

#include <errno.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/progress.h"
#include "common/text.h"

struct error *error_new(enum error_kind kind, const char *fmt, ...)
{
	struct error *error = xcalloc(1, sizeof(*error));
	error->kind = kind;
	error->message = FORMAT_ARGS(fmt);
	return error;
}

struct error *error_os(const char *fmt, ...)
{
	int code = errno;
	AUTO_FREE char *attempt = FORMAT_ARGS(fmt);
	struct error *error = error_new(ERROR_OS, "%s: %s", attempt, strerror(code));
	error->code = code;
	return error;
}

struct error *error_wrap(struct error *cause, const char *fmt, ...)
{
	if (!cause)
		return NULL;
	AUTO_FREE char *context = FORMAT_ARGS(fmt);
	AUTO_FREE char *old = cause->message;
	cause->message = xasprintf("%s: %s", context, old);
	return cause;
}

struct error *error_hint(struct error *cause, const char *fmt, ...)
{
	if (!cause)
		return NULL;
	AUTO_FREE char *hint = FORMAT_ARGS(fmt);
	AUTO_FREE char *old = cause->message;
	cause->message = xasprintf("%s; %s", old, hint);
	return cause;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

void error_cleanup(struct error **error)
{
	error_free(TAKE(*error));
}

void say(const char *fmt, ...)
{
	AUTO_FREE char *message = FORMAT_ARGS(fmt);
	AUTO_FREE char *safe = text_escape(message, ESCAPE_CONTROLS);
	progress_hide();
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
}
