#include "record/plan/tokens.h"

#include <ctype.h>

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool starts_word(char c)
{
	return isalnum((uint8_t)c) || is_one_of(c, "_*?[]");
}

static bool continues_word(char before, char c)
{
	/* In a glob, [!a] and [^a] are anything but a. */
	if (c == '!' || c == '^')
		return before == '[';
	return starts_word(c) || c == '-' || (c == '.' && before != '-');
}

static bool is_filler(char c)
{
	return c && !starts_word(c) && !is_one_of(c, ",/:={}-");
}

size_t filler_length(const char *text)
{
	size_t length = 0;
	while (is_filler(text[length]))
		length++;
	return length;
}

size_t word_length(const char *text)
{
	if (!starts_word(*text))
		return 0;
	size_t length = 1;
	while (continues_word(text[length - 1], text[length]))
		length++;
	return length;
}

size_t number_length(const char *text)
{
	if (strncasecmp(text, "0x", 2) == 0 && isxdigit((uint8_t)text[2]))
		return 2 + strspn(text + 2, "0123456789abcdefABCDEF");
	return strspn(text, "0123456789");
}

size_t length_before_filler(const char *text)
{
	size_t end = 0;
	for (size_t at = filler_length(text); text[at]; at = end + filler_length(text + end)) {
		/* A name may end in '.', and a number may not. */
		size_t token = number_length(text + at) ?: word_length(text + at);
		end = at + MAX(token, 1);
	}
	return end;
}

char filler_negation(const char *text)
{
	size_t length = filler_length(text);
	for (size_t i = 0; text[length] && i < length; i++)
		if (is_one_of(text[i], "!~^"))
			return text[i];
	return '\0';
}

struct error *filler_check(const char *text)
{
	char negation = filler_negation(text);
	if (!negation)
		return NULL;
	return error_new(
		ERROR_USAGE,
		"'%c' does not negate; leave out what is not wanted, or give the value itself",
		negation);
}
