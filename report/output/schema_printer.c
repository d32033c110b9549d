/* --format=csv and --format=json: the columns of the schema that apply to the query. */
#include "report/output/parameters.h"
#include "report/output/printer.h"

struct schema_printer {
	struct printer printer;
	struct sheet sheet;
	enum field fields[FIELDS];
	size_t field_count;
	struct parameters parameters; /* Their columns come last. */
};

static struct error *schema_start(struct printer *printer)
{
	struct schema_printer *own = (struct schema_printer *)printer;
	string_vec names = { 0 };
	for (enum field field = 0; field < FIELDS; field++) {
		if (!field_applies(printer->query, field))
			continue;
		own->fields[own->field_count++] = field;
		vec_push(&names, field_name(field));
	}
	parameters_find(&own->parameters, printer->query);
	vec_each (column, &own->parameters.columns)
		vec_push(&names, *column);
	sheet_start(&own->sheet, printer->out, printer->style->format, names.at, names.count);
	vec_free(&names);
	return NULL;
}

static void schema_print(struct printer *printer, const struct rowset *rowset)
{
	struct schema_printer *own = (struct schema_printer *)printer;
	AUTO_FREE struct datum *values = xcalloc(own->sheet.width, sizeof(*values));
	SCOPED(pool) pool = { 0 };
	vec_each (row, &rowset->rows) {
		field_values(printer->query, rowset, row, own->fields, own->field_count, values);
		struct datum *value = values + own->field_count;
		vec_each (name, &own->parameters.names)
			*value++ = datum_text(parameter_value(&pool, printer->query, row, *name));
		sheet_add(&own->sheet, values);
	}
}

static void schema_clear(struct printer *printer)
{
	struct schema_printer *own = (struct schema_printer *)printer;
	sheet_clear(&own->sheet);
	parameters_clear(&own->parameters);
}

const struct printer_ops schema_printer = {
	.size = sizeof(struct schema_printer),
	.start = schema_start,
	.print = schema_print,
	.clear = schema_clear,
};
