/* Metric expressions. The first line may name the later ones as a, b, c and so on. */
#include "common/expr.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const uint8_t *data UNUSED, size_t size UNUSED, const char *text)
{
	SCOPED(pool) pool = { 0 };
	SCOPED(library) library = { 0 };
	SCOPED(expr) expr = { 0 };
	string_vec lines = { 0 };
	text_split(&pool, text, "\n", &lines);
	pool_keep(&pool, lines.at);
	struct metric *metrics = pool_calloc(&pool, lines.count, sizeof(*metrics));
	for (size_t i = 0; i < MIN(lines.count, 27); i++) {
		metrics[i] = metric_new(pool_printf(&pool, "%c", (int)('a' - 1 + i)), lines.at[i]);
		library_add(&library, &metrics[i]);
	}
	OWNED(error) error =
		lines.count ? library_parse(&library, metrics, metrics->expr, &expr) : NULL;
	if (error || !lines.count)
		return;
	struct expr_value *values = pool_calloc(&pool, expr.operands.count, sizeof(*values));
	for (uint32_t i = 0; i < expr.operands.count; i++)
		values[i] = (struct expr_value){ i, i % 5 == 4 ? EXPR_UNKNOWN : i };
	expr_eval(&expr, values, pool_calloc(&pool, expr.operands.count, sizeof(bool)));
}
