/*
 * Turns a bin into rows: puts its sums in order, and works out the metrics of each place.
 *
 * Call row_builder_plan() after the catalog's measures or the formulas have changed, and before the
 * next row_builder_fill().
 */
#pragma once

#include "report/diagnostics.h"
#include "report/engine/bin.h"
#include "report/engine/catalog.h"
#include "report/query/row.h"

struct row_builder;

/* All four are borrowed. */
struct row_builder *row_builder_new(struct catalog *catalog, const struct modes *modes,
				    const formula_vec *formulas, struct diagnostics *diagnostics);
void row_builder_plan(struct row_builder *builder);
/*
 * The result is borrowed until the next call. @place is that of the rows if the bin has none, as
 * when no event could be opened.
 */
struct rowset *row_builder_fill(struct row_builder *builder, struct bin *bin,
				const struct place *place);
/* With modes.takes_pages, the next rows of that bin; NULL after the last. */
struct rowset *row_builder_turn_page(struct row_builder *builder);
/* The value at @place of an operand that is FROM_SIZE, such as #num_cpus. */
double row_builder_size_at(struct row_builder *builder, const struct place *place,
			   const struct formula *formula, const struct binding *binding);
void row_builder_cleanup(struct row_builder **builder);
