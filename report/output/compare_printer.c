/* --compare as a table: each side's mean and median, and how the others differ from the first. */
#include "report/output/compare_columns.h"
#include "report/output/conclusion.h"
#include "report/output/parameters.h"
#include "report/output/printer.h"

struct compare_printer {
	struct printer printer;
	struct labels labels;
	struct parameters parameters; /* Their columns follow that of the side. */
	struct sheet sheet;
};

static struct error *compare_start(struct printer *printer)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_start(&own->labels, printer->query);
	parameters_find(&own->parameters, printer->query);
	string_vec all = { 0 };
	for (size_t column = 0; column < COMPARE_COLUMNS; column++) {
		vec_push(&all, compare_headings[column]);
		if (column == AT_SIDE)
			vec_each (parameter, &own->parameters.columns)
				vec_push(&all, *parameter);
	}
	sheet_start(&own->sheet, printer->out, printer->style->format, all.at, all.count);
	for (size_t column = AT_MEAN; column < AT_VERDICT; column++)
		sheet_align_right(&own->sheet, own->parameters.names.count + column);
	vec_free(&all);
	return NULL;
}

static void add_row(struct compare_printer *own, const struct row *row)
{
	const struct query *query = own->printer.query;
	SCOPED(pool) pool = { 0 };
	const char *texts[COMPARE_COLUMNS];
	compare_describe(&pool, &own->labels, row, texts);
	VEC(struct datum) data = { 0 };
	for (size_t column = 0; column < COMPARE_COLUMNS; column++) {
		vec_push(&data, datum_text(texts[column]));
		if (column == AT_SIDE)
			vec_each (parameter, &own->parameters.names)
				vec_push(&data, datum_text(parameter_value(&pool, query, row,
									   *parameter)));
	}
	sheet_add(&own->sheet, data.at);
	vec_free(&data);
}

static void compare_print(struct printer *printer, const struct rowset *rowset)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	row_list rows = { 0 };
	compare_list_rows(printer->query, rowset, &rows);
	vec_each (row, &rows)
		add_row(own, *row);
	vec_free(&rows);
	sheet_finish(&own->sheet);

	struct buffer *text = &printer->out->text;
	buffer_printf(text, "\n%s\n", compare_footnote(rowset));
	SCOPED(pool) pool = { 0 };
	const char *conclusion = conclusion_of(&pool, &own->labels, rowset);
	if (conclusion)
		sheet_put_paragraph(&own->sheet, conclusion);
}

static void compare_clear(struct printer *printer)
{
	struct compare_printer *own = (struct compare_printer *)printer;
	labels_clear(&own->labels);
	parameters_clear(&own->parameters);
	sheet_clear(&own->sheet);
}

const struct printer_ops compare_printer = {
	.size = sizeof(struct compare_printer),
	.start = compare_start,
	.print = compare_print,
	.clear = compare_clear,
};
