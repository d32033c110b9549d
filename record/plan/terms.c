#include "record/plan/terms.h"

#include <ctype.h>

#include "common/text.h"
#include "record/plan/tokens.h"

/* True if the term at @text has free text for a value, in which only quotes are filler. */
static bool takes_text(const char *text)
{
	static const char *const names[] = { "name", "metric-id", "cpu", "call-graph" };
	text += filler_length(text);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_starts_with(text, names[i]) && word_length(text) == strlen(names[i]))
			return true;
	return false;
}

/* The length of the quoted value at @text, or 0. A quote that has no partner is filler. */
static size_t quoted_length(const char *text)
{
	const char *opening = text + strspn(text, BLANKS "\\");
	if (*opening != '\'' && *opening != '"')
		return 0;
	const char *closing = strchr(opening + 1, *opening);
	if (!closing)
		return 0;
	const char *end = closing + filler_length(closing);
	return !*end || strchr(",/", *end) ? (size_t)(end - text) : 0;
}

/* The length of the first term, up to one of @stops. */
static size_t term_length(const char *text, const char *stops)
{
	size_t length = strcspn(text, "=,/");
	if (text[length] == '=' && takes_text(text))
		length += 1 + quoted_length(text + length + 1);
	return length + strcspn(text + length, stops);
}

size_t terms_length(const char *text)
{
	size_t length = term_length(text, ",/");
	while (text[length] == ',')
		length += 1 + term_length(text + length + 1, ",/");
	return length;
}

/* A quote at one end whose partner is inside, as in a"b", belongs to the text. */
static char *without_quotes(char *text)
{
	char *start = text + strspn(text, BLANKS QUOTES), *end = start + strlen(start);
	while (end > start && strchr(BLANKS QUOTES, end[-1]))
		end--;
	bool is_opened = strcspn(text, "'\"") < (size_t)(start - text);
	bool is_closed = strpbrk(end, "'\"");
	if (is_opened != is_closed && strcspn(start, "'\"") < (size_t)(end - start))
		return text;
	*end = '\0';
	return start;
}

bool term_is_plain(const char *name)
{
	/* All but the first three are for sampling, and change no count. */
	static const char *const names[] = { "name", "metric-id",  "percore",	 "period",   "freq",
					     "time", "call-graph", "stack-size", "max-stack" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* Released programs may give a plain term any value. */
static bool is_kept_as_typed(const char *name, const char *value)
{
	return term_is_plain(name) && (!value[filler_length(value)] || filler_negation(value));
}

static struct error *strip_filler(char **text)
{
	TRY(filler_check(*text));
	(*text)[length_before_filler(*text)] = '\0';
	char *token = *text + filler_length(*text);
	/* These are no filler: .5 is not 5, and @sink is a setting for a tracing driver. */
	if (token > *text && (token[-1] == '@' || (token[-1] == '.' && isdigit((uint8_t)*token))))
		token--;
	*text = token;
	return NULL;
}

/* Cuts up @text, which is one term. An empty one adds nothing. */
static struct error *add_term(char *text, term_vec *terms)
{
	char *value = text, *name = strsep(&value, "=");
	if (value && strchr(name + length_before_filler(name), '!'))
		return error_new(ERROR_USAGE, "'!=' does not negate; give the value itself");
	TRY(strip_filler(&name));
	if (value && takes_text(name))
		value = without_quotes(value);
	else if (value && !is_kept_as_typed(name, value))
		TRY(strip_filler(&value));
	if (value && (!*value || !*name))
		return error_new(ERROR_USAGE, "a term is NAME or NAME=VALUE");
	if (*name)
		vec_push(terms, { name, value });
	return NULL;
}

struct error *terms_parse(struct pool *pool, const char *text, term_vec *ret)
{
	term_vec terms = { 0 };
	struct error *error = NULL;
	while (*text && !error) {
		size_t length = term_length(text, ",");
		error = add_term(pool_strndup(pool, text, length), &terms);
		text += length + (text[length] != '\0');
	}
	pool_keep(pool, terms.at);
	*ret = terms;
	return error;
}
