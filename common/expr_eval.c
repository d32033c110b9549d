#include <math.h>

#include "common/expr.h"

struct evaluation {
	struct expr *expr;
	const struct expr_value *operands;
	bool *used;
};

static double apply(enum expr_op op, double a, double b)
{
	if (op == OP_RATIO && b == 0)
		return 0;
	if (isnan(a) || isnan(b))
		return NAN;
	switch (op) {
	case OP_OR:
		return a != 0 || b != 0;
	case OP_XOR:
		return (a != 0) != (b != 0);
	case OP_AND:
		return a != 0 && b != 0;
	case OP_LESS:
		return a < b;
	case OP_GREATER:
		return a > b;
	case OP_AT_MOST:
		return a <= b;
	case OP_AT_LEAST:
		return a >= b;
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_MODULO:
		/* In integers, which spares rec the loading of libm. */
		return fabs(b) >= 1 && MAX(fabs(a), fabs(b)) < 0x1p63
			       ? (double)((int64_t)a % (int64_t)b)
			       : NAN;
	case OP_MIN:
		return a < b ? a : b;
	case OP_MAX:
		return a > b ? a : b;
	default:
		return b == 0 ? NAN : a / b;
	}
}

/* True for the 0 of "0 & x" and the 1 of "1 | x". */
static bool short_circuits(enum expr_op op, struct expr_value side)
{
	if (side.grade == EXPR_UNKNOWN || isnan(side.number))
		return false;
	return op == OP_AND ? side.number == 0 : op == OP_OR && side.number != 0;
}

static struct expr_value evaluate(const struct evaluation *evaluation, uint32_t index);

static struct expr_value evaluate_if(const struct evaluation *evaluation,
				     const struct expr_node *node)
{
	struct expr_value condition = evaluate(evaluation, node->condition);
	if (condition.grade == EXPR_UNKNOWN) {
		evaluate(evaluation, node->left);
		evaluate(evaluation, node->right);
		return condition;
	}
	/* A test of x / 0 decides nothing. Only the word NaN counts as true, as it does for perf.
	 */
	if (isnan(condition.number) && evaluation->expr->nodes.at[node->condition].op != OP_NUMBER)
		return condition;
	struct expr_value taken =
		evaluate(evaluation, condition.number != 0 ? node->left : node->right);
	return (struct expr_value){ taken.number, MAX(taken.grade, condition.grade) };
}

static struct expr_value evaluate_binary(const struct evaluation *evaluation,
					 const struct expr_node *node)
{
	struct expr_value a = evaluate(evaluation, node->left);
	if (short_circuits(node->op, a))
		return (struct expr_value){ node->op == OP_OR, a.grade };
	struct expr_value b = evaluate(evaluation, node->right);
	if (short_circuits(node->op, b))
		return (struct expr_value){ node->op == OP_OR, b.grade };
	return (struct expr_value){ apply(node->op, a.number, b.number), MAX(a.grade, b.grade) };
}

static struct expr_value evaluate(const struct evaluation *evaluation, uint32_t index)
{
	struct expr_node *node = &evaluation->expr->nodes.at[index];
	switch (node->op) {
	case OP_NUMBER:
		return node->value;
	case OP_OPERAND:
		if (evaluation->used)
			evaluation->used[node->left] = true;
		return evaluation->operands[node->left];
	case OP_METRIC:
		if (node->pass != evaluation->expr->pass)
			node->value = evaluate(evaluation, node->left);
		node->pass = evaluation->expr->pass;
		return node->value;
	case OP_NEGATE: {
		struct expr_value value = evaluate(evaluation, node->left);
		return (struct expr_value){ -value.number, value.grade };
	}
	case OP_IF:
		return evaluate_if(evaluation, node);
	default:
		return evaluate_binary(evaluation, node);
	}
}

struct expr_value expr_eval(struct expr *expr, const struct expr_value *operands, bool *used)
{
	expr->pass++;
	return evaluate(&(struct evaluation){ expr, operands, used }, expr->root);
}
