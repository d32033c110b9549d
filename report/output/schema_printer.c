/* --format=csv and --format=json: the columns of the schema that apply to the query. */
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
