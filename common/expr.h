/* perf's language for metrics. docs/metrics.md has the grammar. */
#pragma once

#include "common/error.h"
#include "common/memory.h"
#include "common/metric.h"

enum operand_kind {
	OPERAND_EVENT,
	OPERAND_CONSTANT, /* #smt_on; the text leaves out the '#'. */
	OPERAND_HAS_EVENT,
	OPERAND_SOURCE_COUNT,
	OPERAND_CPUID, /* strcmp_cpuid_str() */
};

/* Something that the caller must supply. Event names have their escapes undone, and '/' for '@'. */
struct operand {
	enum operand_kind kind;
	const char *text;
};

/*
 * A number, and a grade whose meaning is the caller's: a result takes the highest grade of the
 * operands that it depends on. EXPR_UNKNOWN is a number that is not known yet, so that both
 * branches of a condition on it stay live.
 */
struct expr_value {
	double number;
	uint32_t grade;
};
#define EXPR_UNKNOWN UINT32_MAX

enum expr_op {
	OP_NUMBER,
	OP_OPERAND,
	OP_METRIC,
	OP_NEGATE,
	OP_IF,
	OP_OR,
	OP_XOR,
	OP_AND,
	OP_LESS,
	OP_GREATER,
	OP_AT_MOST,
	OP_AT_LEAST,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MODULO,
	OP_MIN,
	OP_MAX,
	OP_RATIO,
};

struct expr_node {
	enum expr_op op;
	uint32_t left, right, condition; /* Nodes; for OP_OPERAND, left is an operand. */
	uint32_t height;
	struct expr_value value; /* Of a number, or of a metric in evaluation number @pass. */
	uint64_t pass;
};

/* The metrics that an expression names are part of it, each once however often it is named. */
struct expr {
	struct pool pool;
	VEC(struct expr_node) nodes;
	VEC(struct operand) operands;
	VEC(const struct metric *) metrics;
	uint32_t root;
	uint64_t pass;
};

/* Finds the metric of a name, or NULL if the name is an event's. */
struct expr_scope {
	const struct metric *(*find)(const void *context, const char *name);
	const void *context;
};

/* *expr must start zeroed, and be cleared even after a failure. */
MUST_CHECK struct error *expr_parse(const char *text, struct expr_scope scope, struct expr *expr);
/* Dividing by zero gives NaN. @used, unless NULL, is set for each operand that is looked at. */
struct expr_value expr_eval(struct expr *expr, const struct expr_value *operands, bool *used);
void expr_clear(struct expr *expr);
