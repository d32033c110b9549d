#include "report/sql/relation.h"

struct relation_cursor *relation_open(const struct relation *relation,
				      struct relation_context *context, struct narrowing narrowing)
{
	struct relation_cursor *cursor = xcalloc(1, relation->cursor_size);
	*cursor = (struct relation_cursor){ relation, context, narrowing, false };
	cursor->narrowing.name = narrowing.name ? xstrdup(narrowing.name) : NULL;
	return cursor;
}

void relation_cursor_cleanup(struct relation_cursor **cursor)
{
	if (!*cursor)
		return;
	(*cursor)->relation->clear(*cursor);
	free((char *)(*cursor)->narrowing.name);
	free(TAKE(*cursor));
}

size_t relation_copy_columns(const struct relation_column *list, struct relation_column *columns)
{
	size_t count = 0;
	for (; list[count].name; count++)
		columns[count] = list[count];
	return count;
}

struct error *relation_print(const struct relation *relation, struct relation_context *context,
			     struct out *out, enum format format)
{
	struct relation_column columns[MOST_COLUMNS];
	const char *names[MOST_COLUMNS];
	struct datum row[MOST_COLUMNS];
	size_t width = relation->describe(relation, &context->request->view, columns);
	for (size_t i = 0; i < width; i++)
		names[i] = columns[i].name;
	OWNED(relation_cursor) cursor = relation_open(relation, context, NO_NARROWING);
	TRY(relation->step(cursor));
	SCOPED(sheet) sheet = { 0 };
	sheet_start(&sheet, out, format, names, width);
	while (!cursor->is_done && !out->error) {
		for (size_t i = 0; i < width; i++)
			row[i] = relation->value(cursor, i);
		sheet_add(&sheet, row);
		TRY(relation->step(cursor));
	}
	sheet_finish(&sheet);
	return NULL;
}
