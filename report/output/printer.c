#include "report/output/printer.h"

#include "report/output/stat_frame.h"

static const struct printer_ops *choose_printer(const struct style *style,
						const struct query *query)
{
	const enum format format = style->format;
	const struct view *view = query_view(query);
	if (format == FORMAT_CSV || format == FORMAT_JSON)
		return &schema_printer;
	if (format_is_for_people(format) && query_compares(query))
		return &compare_printer;
	if (format == FORMAT_MARKDOWN)
		return &markdown_printer;
	if (stat_frame_applies(style, query))
		return view->metrics.hides_events ? &pivot_printer : &stat_printer;
	if (view->metrics.hides_events && !(format == FORMAT_TABLE && view->metrics.topdown))
		return &pivot_printer;
	return format == FORMAT_TABLE ? &table_printer : &perf_printer;
}

struct error *printer_open(struct out *out, const struct style *style, const struct query *query,
			   struct printer **ret)
{
	const struct printer_ops *ops = choose_printer(style, query);
	OWNED(printer) printer = xcalloc(1, ops->size);
	*printer = (struct printer){ ops, out, style, query };
	TRY(ops->start(printer));
	*ret = TAKE(printer);
	return NULL;
}

void printer_print(struct printer *printer, const struct rowset *rowset)
{
	printer->ops->print(printer, rowset);
}

void printer_finish(struct printer *printer)
{
	if (printer->ops->finish)
		printer->ops->finish(printer);
}

void printer_cleanup(struct printer **printer)
{
	if (*printer)
		(*printer)->ops->clear(*printer);
	free(TAKE(*printer));
}
