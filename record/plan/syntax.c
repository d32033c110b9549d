#include "record/plan/syntax.h"

#include "common/text.h"

#define MODIFIERS "ukhGHIDeWpPSbRX"
#define SPACE " \t\r\n"

/* The length of @text up to the first of @stops that is outside single quotes. */
static size_t span_unquoted(const char *text, const char *stops)
{
	size_t length = 0;
	for (bool is_quoted = false; text[length] && (is_quoted || !strchr(stops, text[length]));
	     length++)
		is_quoted ^= text[length] == '\'';
	return length;
}

struct error *syntax_parse_terms(struct pool *pool, const char *text, term_vec *ret)
{
	term_vec terms = { 0 };
	bool is_valid = true;
	while (*text) {
		size_t length = span_unquoted(text, ",");
		char *name = pool_strndup(pool, text, length), *value = strchr(name, '=');
		text += length + (text[length] != '\0');
		if (value) {
			*value++ = '\0';
			length = strlen(text_trim(value));
			if (length >= 2 && value[0] == '\'' && value[length - 1] == '\'')
				value = pool_strndup(pool, value + 1, length - 2);
			is_valid &= *value && *name;
		}
		if (*text_trim(name))
			vec_push(&terms, { name, value });
	}
	pool_keep(pool, terms.at);
	*ret = terms;
	return is_valid ? NULL : error_new(ERROR_USAGE, "a term is NAME or NAME=VALUE");
}

static bool are_modifiers(const char *text)
{
	return !text[strspn(text, MODIFIERS)];
}

static struct error *check_modifiers(const char *text)
{
	if (are_modifiers(text))
		return NULL;
	return error_new(ERROR_USAGE, "'%s' holds no valid modifiers; they are " MODIFIERS, text);
}

/* Splits @text at colons into @count words. Whatever follows is modifiers. */
static struct error *take_words(struct event_spec *spec, char *text, size_t count,
				const char *shape)
{
	for (size_t i = 0; i < count; i++) {
		spec->words[i] = strsep(&text, ":");
		if (!spec->words[i] || !*spec->words[i])
			return error_new(ERROR_USAGE, "write it as %s", shape);
	}
	spec->modifiers = text ?: spec->modifiers;
	return NULL;
}

static struct error *parse_breakpoint(struct pool *pool, struct event_spec *spec, char *text)
{
	/* mem:ADDR[/LEN][:ACCESS][/TERMS/][:MODIFIERS]; only a length starts with a digit. */
	char *opening = strchr(text, '/');
	if (opening && opening[1] >= '0' && opening[1] <= '9')
		opening = strchr(opening + 1, '/');
	if (opening) {
		*opening++ = '\0';
		const char *terms = strsep(&opening, "/");
		TRY(syntax_parse_terms(pool, terms, &spec->terms));
		spec->modifiers = opening ? opening + (*opening == ':') : "";
	}
	char *place = strsep(&text, ":");
	spec->words[0] = strsep(&place, "/");
	spec->words[1] = place ?: "";
	spec->words[2] = text && *text && strchr("rwx", *text) ? strsep(&text, ":") : "";
	spec->modifiers = text ?: spec->modifiers;
	return NULL;
}

static struct error *parse_named(struct pool *pool, struct event_spec *spec, char *text)
{
	char *opening = strchr(text, '/');
	if (opening) {
		*opening++ = '\0';
		size_t length = span_unquoted(opening, "/");
		if (!opening[length])
			return error_new(ERROR_USAGE, "the closing '/' is missing");
		spec->modifiers = opening + length + 1 + (opening[length + 1] == ':');
		TRY(syntax_parse_terms(pool, pool_strndup(pool, opening, length), &spec->terms));
	}
	const char *colon = strchr(text, ':');
	if (colon && !are_modifiers(colon + 1)) {
		spec->kind = SPEC_TRACEPOINT;
		return take_words(spec, text, 2, "SYSTEM:NAME");
	}
	spec->kind = opening ? SPEC_PMU : SPEC_NAME;
	return take_words(spec, text, 1, "NAME[:MODIFIERS] or PMU/TERMS/[MODIFIERS]");
}

static struct error *parse_spec(struct pool *pool, struct event_spec *spec)
{
	char *text = pool_strdup(pool, spec->text), *rest = strchr(text, ':');
	rest = rest ? rest + 1 : text;
	spec->modifiers = "";
	if (text_starts_with(text, "mem:")) {
		spec->kind = SPEC_BREAKPOINT;
		TRY(parse_breakpoint(pool, spec, rest));
	} else if (text_starts_with(text, "uprobe:") || text_starts_with(text, "uretprobe:")) {
		spec->kind = text[1] == 'p' ? SPEC_UPROBE : SPEC_URETPROBE;
		TRY(take_words(spec, rest, 2, "uprobe:FILE:FUNCTION"));
	} else if (text_starts_with(text, "usdt:")) {
		spec->kind = SPEC_USDT;
		TRY(take_words(spec, rest, 3, "usdt:FILE:PROVIDER:NAME"));
	} else {
		TRY(parse_named(pool, spec, text));
	}
	return check_modifiers(spec->modifiers);
}

/* Slashes enclose terms, with their commas, except in a path and before a breakpoint's length. */
static size_t spec_length(const char *text)
{
	if (text_starts_with(text, "uprobe:") || text_starts_with(text, "uretprobe:") ||
	    text_starts_with(text, "usdt:"))
		return strcspn(text, ",{}");
	size_t length = strcspn(text, ",{}/");
	if (text_starts_with(text, "mem:") && text[length] == '/' && text[length + 1] >= '0' &&
	    text[length + 1] <= '9')
		length += 1 + strcspn(text + length + 1, ",{}/");
	if (text[length] == '/') {
		length += 1 + span_unquoted(text + length + 1, "/");
		length += strcspn(text + length, ",{}");
	}
	return length;
}

static struct error *take_spec(struct pool *pool, const char **at, struct event_spec *spec)
{
	*at += strspn(*at, SPACE);
	size_t length = spec_length(*at);
	*spec = (struct event_spec){ .text = text_trim(pool_strndup(pool, *at, length)) };
	*at += length;
	if (!*spec->text)
		return error_new(ERROR_USAGE, "an event is missing %s",
				 **at ? pool_printf(pool, "before '%s'", *at) : "at the end");
	return error_wrap(parse_spec(pool, spec), "event '%s'", spec->text);
}

static struct error *take_group(struct pool *pool, const char **at, struct event_item *item)
{
	VEC(struct event_spec) members = { 0 };
	struct error *error;
	do {
		(*at)++;
		error = take_spec(pool, at, vec_push(&members, { 0 }));
	} while (!error && **at == ',');
	*item = (struct event_item){ pool_keep(pool, members.at), members.count, true };
	if (**at == '{')
		return error_first(error_new(ERROR_USAGE, "groups cannot be nested"), error);
	TRY(error);
	if (**at != '}')
		return error_new(ERROR_USAGE, "a group's closing '}' is missing");
	*at += 1 + ((*at)[1] == ':');
	size_t length = strcspn(*at, ",");
	const char *modifiers = text_trim(pool_strndup(pool, *at, length));
	*at += length;
	vec_each (member, item)
		member->modifiers = pool_printf(pool, "%s%s", member->modifiers, modifiers);
	return check_modifiers(modifiers);
}

struct error *syntax_parse(struct pool *pool, const char *text, item_vec *items)
{
	for (const char *at = text;; at++) {
		struct event_item item = { .count = 1 };
		/* A group's name is only a label. */
		size_t label = strcspn(at, ",{/");
		if (at[label] == '{') {
			at += label;
			TRY(take_group(pool, &at, &item));
		} else {
			item.at = pool_calloc(pool, 1, sizeof(*item.at));
			TRY(take_spec(pool, &at, item.at));
		}
		vec_push(items, item);
		if (!*at)
			return NULL;
		if (*at != ',')
			return error_new(ERROR_USAGE, "unexpected '%s' in the list of events", at);
	}
}
