#include "report/output/printer.h"

struct schema_printer {
	struct printer printer;
	struct sheet sheet;
	enum field fields[FIELDS];
};

static struct error *schema_start(struct printer *printer)
{
	struct schema_printer *own = (struct schema_printer *)printer;
	const char *names[FIELDS];
	size_t count = 0;
	for (enum field field = 0; field < FIELDS; field++) {
		own->fields[count] = field;
		names[count] = field_name(field);
		count += field_applies(printer->query, field);
	}
	sheet_start(&own->sheet, printer->out, printer->style->format, names, count);
	return NULL;
}

static void schema_print(struct printer *printer, const struct rowset *rowset)
{
	struct schema_printer *own = (struct schema_printer *)printer;
	struct datum values[FIELDS];
	vec_each (row, &rowset->rows) {
		field_values(printer->query, rowset, row, own->fields, own->sheet.width, values);
		sheet_add(&own->sheet, values);
	}
}

static void schema_clear(struct printer *printer)
{
	sheet_clear(&((struct schema_printer *)printer)->sheet);
}

const struct printer_ops schema_printer = {
	.size = sizeof(struct schema_printer),
	.start = schema_start,
	.print = schema_print,
	.clear = schema_clear,
};

static const struct printer_ops *choose_printer(enum format format, const struct query *query)
{
	const struct view *view = &query->view;
	if (format == FORMAT_CSV || format == FORMAT_JSON)
		return &schema_printer;
	if (format == FORMAT_TABLE && query->modes.compare)
		return &compare_printer;
	if (view->metrics.hides_events && !(format == FORMAT_TABLE && view->metrics.topdown))
		return &pivot_printer;
	return format == FORMAT_TABLE ? &table_printer : &perf_printer;
}

struct error *printer_open(struct out *out, const struct style *style, const struct query *query,
			   struct printer **ret)
{
	const struct printer_ops *ops = choose_printer(style->format, query);
	OWNED(printer) printer = xcalloc(1, ops->size);
	*printer = (struct printer){ ops, out, style, query };
	TRY(ops->start(printer));
	*ret = TAKE(printer);
	return NULL;
}

void printer_cleanup(struct printer **printer)
{
	if (*printer)
		(*printer)->ops->clear(*printer);
	free(TAKE(*printer));
}
