/*
 * One printer for each way of showing the rowsets of a query.
 *
 * Call printer_open() on an open query, printer_print() for each rowset, and printer_finish() after
 * the last. A printer only lays out numbers that the rows already hold; choose_printer() alone
 * decides which one runs.
 */
#pragma once

#include "report/output/schema.h"

struct style {
	enum format format;
	const char *separator; /* Of -x. */
	uint64_t top;	       /* How many threads a table shows of each event; 0 is all. */
	bool plain_numbers, no_csv_summary;
	/* recstat's: text as perf stat prints it, for any question that perf could be asked. */
	struct {
		bool is_on;
		const char *subject; /* Of the title, with its quotes; NULL for the recording's. */
		uint64_t delay_ns;   /* The times of intervals count from its end. */
		bool has_variance;   /* With -r, -x has that field even for an interval. */
		bool lists_runs, clears_screen;
	} stat;
};

struct printer {
	const struct printer_ops *ops;
	struct out *out;
	const struct style *style;
	const struct query *query;
};

/* Each printer's own struct starts with a struct printer, and begins zeroed. */
struct printer_ops {
	size_t size;
	struct error *(*start)(struct printer *printer);
	void (*print)(struct printer *printer, const struct rowset *rowset);
	void (*finish)(struct printer *printer); /* May be NULL. */
	void (*clear)(struct printer *printer);
};
extern const struct printer_ops schema_printer, table_printer, perf_printer, pivot_printer,
	compare_printer, markdown_printer, stat_printer;

MUST_CHECK struct error *printer_open(struct out *out, const struct style *style,
				      const struct query *query, struct printer **ret);
void printer_print(struct printer *printer, const struct rowset *rowset);
void printer_finish(struct printer *printer);
void printer_cleanup(struct printer **printer);
