#include <ctype.h>
#include <math.h>

#include "common/bounds.h"
#include "common/bytes.h"
#include "common/expr.h"
#include "common/intern.h"
#include "common/text.h"

struct parser {
	struct expr *expr;
	struct expr_scope scope;
	const char *text, *at;
	int depth;
	struct intern names;  /* Operands and metrics, each behind a letter for its kind. */
	u32_vec node_of_name; /* NONE while a metric is being parsed. */
};

/* Loosest first. A longer spelling comes before its prefix. */
static const struct binary {
	const char *spelling;
	enum expr_op op;
	int level;
} binaries[] = {
	{ "|", OP_OR, 1 },	 { "^", OP_XOR, 2 },	   { "&", OP_AND, 3 },
	{ "<=", OP_AT_MOST, 4 }, { ">=", OP_AT_LEAST, 4 }, { "<", OP_LESS, 4 },
	{ ">", OP_GREATER, 4 },	 { "+", OP_ADD, 5 },	   { "-", OP_SUBTRACT, 5 },
	{ "*", OP_MULTIPLY, 6 }, { "/", OP_DIVIDE, 6 },	   { "%", OP_MODULO, 6 },
};

static const struct function {
	const char *name;
	enum expr_op op;
	enum operand_kind kind;
} functions[] = {
	{ .name = "min", .op = OP_MIN },
	{ .name = "max", .op = OP_MAX },
	{ .name = "d_ratio", .op = OP_RATIO },
	{ "has_event", OP_OPERAND, OPERAND_HAS_EVENT },
	{ "source_count", OP_OPERAND, OPERAND_SOURCE_COUNT },
	{ "strcmp_cpuid_str", OP_OPERAND, OPERAND_CPUID },
};

static struct error *expected(const struct parser *parser, const char *what)
{
	if (!*parser->at)
		return error_new(ERROR_INPUT, "expected %s at the end of the expression", what);
	return error_new(ERROR_INPUT, "expected %s at '%.20s' (character %td)", what, parser->at,
			 parser->at - parser->text + 1);
}

static struct error *too_deep(void)
{
	return error_new(ERROR_INPUT, "the expression is nested deeper than the limit of %d",
			 LIMIT_EXPR_DEPTH);
}

static void skip_space(struct parser *parser)
{
	while (isspace((uint8_t)*parser->at))
		parser->at++;
}

static bool take(struct parser *parser, const char *symbol)
{
	skip_space(parser);
	bool found = text_starts_with(parser->at, symbol);
	parser->at += found ? strlen(symbol) : 0;
	return found;
}

static struct error *require(struct parser *parser, const char *symbol, const char *what)
{
	return take(parser, symbol) ? NULL : expected(parser, what);
}

/* Between the @s of pmu@terms@, tables do not always escape an '='. */
static size_t name_length(const char *text)
{
	size_t length = 0;
	for (bool is_in_terms = false; text[length]; length++) {
		char c = text[length];
		is_in_terms ^= c == '@';
		if (c == '\\' && text[length + 1])
			length++;
		else if (!isalnum((uint8_t)c) && !strchr(is_in_terms ? "_.:@?=" : "_.:@?", c))
			break;
	}
	return length;
}

static size_t number_length(const char *text)
{
	static const char digits[] = "0123456789";
	size_t length = strspn(text, digits);
	if (text[length] == '.' && (length || isdigit((uint8_t)text[1])))
		length += 1 + strspn(text + length + 1, digits);
	if (length && tolower((uint8_t)text[length]) == 'e') {
		size_t sign = text[length + 1] == '-' || text[length + 1] == '+';
		size_t exponent = strspn(text + length + 1 + sign, digits);
		length += exponent ? 1 + sign + exponent : 0;
	}
	return length;
}

static bool take_word(struct parser *parser, const char *word)
{
	skip_space(parser);
	size_t length = strlen(word);
	bool found =
		strncasecmp(parser->at, word, length) == 0 && name_length(parser->at) == length;
	parser->at += found ? length : 0;
	return found;
}

static struct error *take_name(struct parser *parser, const char **ret)
{
	skip_space(parser);
	const char *end = parser->at + name_length(parser->at);
	if (end == parser->at)
		return expected(parser, "a name, a number or '('");
	struct buffer name = { 0 };
	for (; parser->at < end; parser->at++) {
		bool is_slash = *parser->at == '@';
		parser->at += *parser->at == '\\';
		buffer_byte(&name, is_slash ? '/' : (uint8_t)*parser->at);
	}
	*ret = pool_keep(&parser->expr->pool, buffer_take_string(&name));
	return NULL;
}

static struct error *add_node(struct parser *parser, struct expr_node node, uint32_t *ret)
{
	const struct expr_node *nodes = parser->expr->nodes.at;
	if (node.op > OP_OPERAND)
		node.height = 1 + nodes[node.left].height;
	if (node.op >= OP_IF)
		node.height = MAX(node.height, 1 + nodes[node.right].height);
	if (node.op == OP_IF)
		node.height = MAX(node.height, 1 + nodes[node.condition].height);
	*ret = (uint32_t)parser->expr->nodes.count;
	vec_push(&parser->expr->nodes, node);
	return node.height > LIMIT_EXPR_DEPTH ? too_deep() : NULL;
}

/* True if the name has been met before. */
static bool look_up(struct parser *parser, int kind, const char *name, uint32_t *index)
{
	AUTO_FREE char *key = xasprintf("%c%s", 'a' + kind, name);
	*index = intern_name(&parser->names, key);
	bool is_known = *index < parser->node_of_name.count;
	if (!is_known)
		vec_push(&parser->node_of_name, NONE);
	return is_known;
}

static struct error *add_operand(struct parser *parser, enum operand_kind kind, const char *name,
				 uint32_t *ret)
{
	uint32_t index;
	if (!look_up(parser, (int)kind, name, &index)) {
		struct expr_node node = { .op = OP_OPERAND,
					  .left = (uint32_t)parser->expr->operands.count };
		vec_push(&parser->expr->operands, { kind, name });
		TRY(add_node(parser, node, &parser->node_of_name.at[index]));
	}
	*ret = parser->node_of_name.at[index];
	return NULL;
}

static struct error *parse_text(struct parser *parser, const char *text, uint32_t *ret);
static struct error *parse_if(struct parser *parser, uint32_t *ret);

static struct error *add_metric(struct parser *parser, const struct metric *metric, uint32_t *ret)
{
	enum { KIND_METRIC = OPERAND_CPUID + 1 };
	uint32_t index;
	if (!look_up(parser, KIND_METRIC, metric->name, &index)) {
		struct expr_node node = { .op = OP_METRIC };
		vec_push(&parser->expr->metrics, metric);
		TRY(error_wrap(parse_text(parser, metric->expr, &node.left), "in %s",
			       metric->name));
		TRY(add_node(parser, node, &parser->node_of_name.at[index]));
	}
	*ret = parser->node_of_name.at[index];
	return *ret != NONE ? NULL
			    : error_new(ERROR_INPUT, "%s is defined by itself", metric->name);
}

static struct error *parse_call(struct parser *parser, const struct function *function,
				uint32_t *ret)
{
	TRY(require(parser, "(", "'('"));
	if (function->op == OP_OPERAND) {
		const char *name = "";
		TRY(take_name(parser, &name));
		TRY(add_operand(parser, function->kind, name, ret));
	} else {
		struct expr_node node = { .op = function->op };
		TRY(parse_if(parser, &node.left));
		TRY(require(parser, ",", "','"));
		TRY(parse_if(parser, &node.right));
		TRY(add_node(parser, node, ret));
	}
	return require(parser, ")", "')'");
}

static struct error *parse_atom(struct parser *parser, uint32_t *ret)
{
	if (take(parser, "(")) {
		TRY(parse_if(parser, ret));
		return require(parser, ")", "')'");
	}
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (take_word(parser, functions[i].name))
			return parse_call(parser, &functions[i], ret);
	if (take_word(parser, "NaN"))
		return add_node(parser, (struct expr_node){ .value.number = NAN }, ret);
	size_t length = number_length(parser->at);
	if (length && length >= name_length(parser->at)) {
		double number = strtod(parser->at, NULL);
		parser->at += length;
		return add_node(parser, (struct expr_node){ .value.number = number }, ret);
	}

	bool is_constant = take(parser, "#");
	const char *name = "";
	TRY(take_name(parser, &name));
	const struct metric *metric = parser->scope.find && !is_constant
					      ? parser->scope.find(parser->scope.context, name)
					      : NULL;
	if (metric)
		return add_metric(parser, metric, ret);
	return add_operand(parser, is_constant ? OPERAND_CONSTANT : OPERAND_EVENT, name, ret);
}

static struct error *parse_unary(struct parser *parser, uint32_t *ret)
{
	size_t negations = 0;
	while (take(parser, "-"))
		negations++;
	TRY(parse_atom(parser, ret));
	return negations % 2
		       ? add_node(parser, (struct expr_node){ .op = OP_NEGATE, .left = *ret }, ret)
		       : NULL;
}

static const struct binary *take_binary(struct parser *parser, int loosest)
{
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		if (binaries[i].level >= loosest && take(parser, binaries[i].spelling))
			return &binaries[i];
	return NULL;
}

static struct error *parse_binary(struct parser *parser, int loosest, uint32_t *ret)
{
	TRY(parse_unary(parser, ret));
	for (const struct binary *binary; (binary = take_binary(parser, loosest));) {
		struct expr_node node = { .op = binary->op, .left = *ret };
		TRY(parse_binary(parser, binary->level + 1, &node.right));
		TRY(add_node(parser, node, ret));
	}
	return NULL;
}

static struct error *parse_if(struct parser *parser, uint32_t *ret)
{
	if (++parser->depth > LIMIT_EXPR_DEPTH)
		return too_deep();
	TRY(parse_binary(parser, 0, ret));
	if (take_word(parser, "if")) {
		struct expr_node node = { .op = OP_IF, .left = *ret };
		TRY(parse_binary(parser, 0, &node.condition));
		if (!take_word(parser, "else"))
			return expected(parser, "'else'");
		TRY(parse_if(parser, &node.right));
		TRY(add_node(parser, node, ret));
	}
	parser->depth--;
	return NULL;
}

static struct error *parse_text(struct parser *parser, const char *text, uint32_t *ret)
{
	const char *outer_text = parser->text, *outer_at = parser->at;
	if (strlen(text) > LIMIT_EXPR_BYTES)
		return error_new(ERROR_INPUT, "the expression is longer than the limit of %d bytes",
				 LIMIT_EXPR_BYTES);
	parser->text = parser->at = text;
	TRY(parse_if(parser, ret));
	skip_space(parser);
	if (*parser->at)
		return expected(parser, "an operator");
	parser->text = outer_text;
	parser->at = outer_at;
	return NULL;
}

struct error *expr_parse(const char *text, struct expr_scope scope, struct expr *expr)
{
	struct parser parser = { .expr = expr, .scope = scope };
	struct error *error = parse_text(&parser, text, &expr->root);
	intern_clear(&parser.names);
	vec_free(&parser.node_of_name);
	return error;
}

void expr_clear(struct expr *expr)
{
	vec_free(&expr->nodes);
	vec_free(&expr->operands);
	vec_free(&expr->metrics);
	pool_clear(&expr->pool);
}
