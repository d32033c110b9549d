#include "record/plan/syntax.h"

#include <ctype.h>

#include "common/bytes.h"
#include "common/text.h"
#include "record/plan/tokens.h"

/* Reads the text of one event. */
struct parser {
	struct pool *pool;
	const char *at;
	struct buffer taken; /* The tokens so far, which become the event's name. */
	struct event_spec *spec;
};

static void parser_clear(struct parser *parser)
{
	buffer_clear(&parser->taken);
}

static const char *after_filler(const char *text)
{
	return text + filler_length(text);
}

static char peek(const struct parser *parser)
{
	return *after_filler(parser->at);
}

/* The text after the punctuation that peek() sees. */
static const char *peek_further(const struct parser *parser)
{
	return after_filler(after_filler(parser->at) + 1);
}

/* Takes @length bytes that follow any filler. */
static const char *take(struct parser *parser, size_t length)
{
	const char *token = pool_strndup(parser->pool, after_filler(parser->at), length);
	parser->at = after_filler(parser->at) + length;
	buffer_text(&parser->taken, token);
	return token;
}

static bool take_if(struct parser *parser, char punctuation)
{
	if (peek(parser) != punctuation)
		return false;
	take(parser, 1);
	return true;
}

/* A name, or "". There may be filler around its hyphens. */
static const char *take_word(struct parser *parser)
{
	size_t start = parser->taken.count;
	const char *piece = take(parser, word_length(after_filler(parser->at)));
	while (*piece && (text_ends_with(piece, "-") || take_if(parser, '-')))
		piece = take(parser, word_length(after_filler(parser->at)));
	return pool_strdup(parser->pool, buffer_string(&parser->taken) + start);
}

static struct error *take_number(struct parser *parser, const char **ret)
{
	*ret = take(parser, number_length(after_filler(parser->at)));
	/* Or 4040e would be 4040 with the modifier e. */
	if (**ret && isxdigit((uint8_t)*parser->at))
		return error_new(ERROR_USAGE,
				 "write 0x before a hexadecimal number, and ':' before modifiers");
	return NULL;
}

static struct error *bad_modifiers(const char *text, size_t length)
{
	return error_new(ERROR_USAGE, "'%.*s' holds no valid modifiers; they are " MODIFIERS,
			 (int)length, text);
}

/* Adds to the event's modifiers. They may be absent, and so may the colon before them. */
static struct error *take_modifiers(struct parser *parser)
{
	bool needs_colon = !take_if(parser, ':');
	const char *text = after_filler(parser->at);
	size_t length = word_length(text);
	if (!length)
		return NULL;
	if (strspn(text, MODIFIERS) < length && needs_colon && text > parser->at)
		return error_new(ERROR_USAGE, "a comma is missing before '%.*s'", (int)length,
				 text);
	if (strspn(text, MODIFIERS) < length)
		return bad_modifiers(text, length);
	TRY(filler_check(parser->at));
	if (needs_colon && !text_ends_with(buffer_string(&parser->taken), "/"))
		buffer_byte(&parser->taken, ':');
	parser->spec->modifiers =
		pool_printf(parser->pool, "%s%s", parser->spec->modifiers, take(parser, length));
	return NULL;
}

/* perf names a hybrid machine's events like cpu_core/cycles:u/, and reads that back. */
static struct error *move_inner_modifiers(struct pool *pool, struct event_spec *spec)
{
	if (spec->terms.count != 1 || spec->terms.at[0].value)
		return NULL;
	struct term *term = spec->terms.at;
	const char *colon = strchr(term->name, ':');
	if (!colon || colon[1 + strspn(colon + 1, MODIFIERS)])
		return NULL;
	if (*spec->modifiers)
		return error_new(ERROR_USAGE,
				 "modifiers are given twice; put them all after the last '/'");
	spec->modifiers = colon + 1;
	spec->has_inner_modifiers = true;
	term->name = pool_strndup(pool, term->name, (size_t)(colon - term->name));
	return NULL;
}

/* What may follow any event: [:MODIFIERS][/TERMS/[MODIFIERS]]. */
static struct error *take_suffix(struct parser *parser)
{
	TRY(take_modifiers(parser));
	if (!take_if(parser, '/'))
		return NULL;
	if (parser->spec->kind == SPEC_NAME)
		parser->spec->kind = SPEC_PMU;
	const char *terms = pool_strndup(parser->pool, parser->at, terms_length(parser->at));
	buffer_text(&parser->taken, terms);
	parser->at += strlen(terms);
	if (!take_if(parser, '/'))
		return error_new(ERROR_USAGE, "the closing '/' is missing");
	TRY(terms_parse(parser->pool, terms, &parser->spec->terms));
	TRY(take_modifiers(parser));
	return move_inner_modifiers(parser->pool, parser->spec);
}

/* mem:ADDRESS[/LENGTH][:ACCESS] */
static struct error *take_breakpoint(struct parser *parser)
{
	struct event_spec *spec = parser->spec;
	spec->kind = SPEC_BREAKPOINT;
	spec->words[1] = spec->words[2] = "";
	take(parser, strlen("mem:"));
	TRY(take_number(parser, &spec->words[0]));
	if (!*spec->words[0])
		return error_new(ERROR_USAGE, "write it as mem:0xADDRESS[/LENGTH][:rwx]");
	if (peek(parser) == '/' && number_length(peek_further(parser))) {
		take_if(parser, '/');
		TRY(take_number(parser, &spec->words[1]));
	}
	if (peek(parser) == ':' && strspn(peek_further(parser), "rwx")) {
		take_if(parser, ':');
		TRY(filler_check(parser->at));
		spec->words[2] = take(parser, strspn(after_filler(parser->at), "rwx"));
	}
	return take_suffix(parser);
}

static bool is_numeric(const char *text)
{
	const char *colon = after_filler(text + number_length(text));
	return number_length(text) && *colon == ':' && number_length(after_filler(colon + 1));
}

/* TYPE:CONFIG */
static struct error *take_numeric(struct parser *parser)
{
	parser->spec->kind = SPEC_NUMERIC;
	TRY(take_number(parser, &parser->spec->words[0]));
	take_if(parser, ':');
	TRY(take_number(parser, &parser->spec->words[1]));
	return take_suffix(parser);
}

/* True if @text, which follows NAME:, names a tracepoint and is not NAME's modifiers. */
static bool is_tracepoint_name(const char *text)
{
	size_t length = word_length(text);
	return strspn(text, MODIFIERS) < length || (length && *after_filler(text + length) == ':');
}

/* NAME, PMU or SYSTEM:NAME */
static struct error *take_named(struct parser *parser)
{
	struct event_spec *spec = parser->spec;
	spec->kind = SPEC_NAME;
	spec->words[0] = take_word(parser);
	if (!*spec->words[0])
		return error_new(ERROR_USAGE,
				 "write it as NAME[:MODIFIERS] or PMU/TERMS/[MODIFIERS]");
	if (peek(parser) == ':' && is_tracepoint_name(peek_further(parser))) {
		spec->kind = SPEC_TRACEPOINT;
		take_if(parser, ':');
		spec->words[1] = take_word(parser);
	}
	return take_suffix(parser);
}

/* KIND:FILE:..., with @count words after KIND. A path or symbol may hold filler and slashes. */
static struct error *take_probe(struct parser *parser, size_t count, const char *shape)
{
	size_t length = strcspn(parser->at, ",{}");
	while (strchr(BLANKS QUOTES, parser->at[length - 1]))
		length--;
	char *text = pool_strdup(parser->pool, take(parser, length));
	strsep(&text, ":");
	for (size_t i = 0; i < count; i++) {
		parser->spec->words[i] = strsep(&text, ":");
		if (!parser->spec->words[i] || !*parser->spec->words[i])
			return error_new(ERROR_USAGE, "write it as %s", shape);
	}
	if (text && text[strspn(text, MODIFIERS)])
		return bad_modifiers(text, strlen(text));
	parser->spec->modifiers = text ?: "";
	return NULL;
}

static struct error *take_event(struct parser *parser)
{
	if (text_starts_with(parser->at, "uprobe:")) {
		parser->spec->kind = SPEC_UPROBE;
		return take_probe(parser, 2, "uprobe:FILE:FUNCTION");
	}
	if (text_starts_with(parser->at, "uretprobe:")) {
		parser->spec->kind = SPEC_URETPROBE;
		return take_probe(parser, 2, "uretprobe:FILE:FUNCTION");
	}
	if (text_starts_with(parser->at, "usdt:")) {
		parser->spec->kind = SPEC_USDT;
		return take_probe(parser, 3, "usdt:FILE:PROVIDER:NAME");
	}
	if (text_starts_with(parser->at, "mem:"))
		return take_breakpoint(parser);
	return is_numeric(parser->at) ? take_numeric(parser) : take_named(parser);
}

/* These parse a part of the list, and move *at to the punctuation or the end that follows it. */

static struct error *parse_event(struct pool *pool, const char **at, struct event_spec *spec)
{
	/* As in perf, slashes before an event are filler too. */
	const char *start = after_filler(*at + strspn(*at, "/"));
	if (!*start)
		return error_new(ERROR_USAGE, "an event is missing at the end");
	if (*start == ',' || *start == '}')
		return error_new(ERROR_USAGE, "an event is missing before '%s'", start);
	*spec = (struct event_spec){ .modifiers = "" };
	SCOPED(parser) parser = { .pool = pool, .at = start, .spec = spec };
	struct error *error = take_event(&parser);
	*at = after_filler(parser.at);
	if (error) {
		const char *end = *at + strcspn(*at, ",{}");
		return error_wrap(error, "event '%.*s'", (int)(end - start), start);
	}
	spec->text = pool_strdup(pool, buffer_string(&parser.taken));
	return NULL;
}

static struct error *parse_group_modifiers(struct pool *pool, const char **at,
					   struct event_item *item)
{
	struct event_spec group = { .modifiers = "" };
	SCOPED(parser) parser = { .pool = pool, .at = *at, .spec = &group };
	TRY(take_modifiers(&parser));
	*at = after_filler(parser.at);
	vec_each (member, item)
		member->modifiers = pool_printf(pool, "%s%s", member->modifiers, group.modifiers);
	return NULL;
}

static struct error *parse_group(struct pool *pool, const char **at, struct event_item *item)
{
	VEC(struct event_spec) members = { 0 };
	struct error *error;
	do {
		(*at)++;
		error = parse_event(pool, at, vec_push(&members, { 0 }));
	} while (!error && **at == ',');
	*item = (struct event_item){ pool_keep(pool, members.at), members.count, true };
	if (**at == '{')
		return error_first(error_new(ERROR_USAGE, "groups cannot be nested"), error);
	TRY(error);
	if (!**at)
		return error_new(ERROR_USAGE, "a group's closing '}' is missing");
	if (**at != '}')
		return error_new(ERROR_USAGE, "unexpected '%s' in a group", *at);
	(*at)++;
	return parse_group_modifiers(pool, at, item);
}

static struct error *parse_item(struct pool *pool, const char **at, struct event_item *item)
{
	/* As in perf, a brace that closes nothing is filler here. */
	*at += strspn(*at, "}");
	/* A group's name is only a label. */
	size_t label = strcspn(*at, ",{/");
	if ((*at)[label] == '{') {
		*at += label;
		return parse_group(pool, at, item);
	}
	*item = (struct event_item){ .at = pool_calloc(pool, 1, sizeof(*item->at)), .count = 1 };
	return parse_event(pool, at, item->at);
}

struct error *syntax_parse(struct pool *pool, const char *text, item_vec *items)
{
	for (const char *at = text;; at++) {
		struct event_item item;
		TRY(parse_item(pool, &at, &item));
		vec_push(items, item);
		if (!*at)
			return NULL;
		if (*at != ',')
			return error_new(ERROR_USAGE, "unexpected '%s' in the list of events", at);
	}
}
