/*
 * What the explorer can chart and sort by. A *column* is an event or a metric that is shown. An
 * *input* is an event whose counts the page holds, shown or not. A metric goes into the page as its
 * formula, since no sum of its values over bins is its value over a window.
 */
#pragma once

#include "report/export/html/page.h"

struct frame;

enum { METRIC_SETS = 2 }; /* The user's, and the top-down tree. */

struct columns {
	struct metric_set {
		struct request request;
		struct query *query; /* NULL if the recordings cannot answer it. */
		u32_vec column_of_formula;
	} sets[METRIC_SETS];
	struct aside aside;

	struct intern input_ids, names;
	VEC(bool) is_level; /* For each input. */
	VEC(struct column {
		struct buffer json;    /* Its members. */
		struct buffer margins; /* Of a metric's total, by bin, as members too. */
	}) all;
	/* The operands that depend on a row's CPUs, such as #num_cpus. */
	VEC(struct size_operand {
		const struct formula *formula;
		const struct binding *binding;
	}) sizes;
	struct buffer inputs_json, trees_json;
	size_t formula_bytes;
	uint32_t first;	  /* The column that the page opens with. */
	bool has_cgroups; /* Some events were opened for a cgroup. */
};

/* *columns must start zeroed, and be cleared even after a failure. */
MUST_CHECK struct error *columns_find(struct columns *columns, struct html_page *page);
/* The input of each measure of any query that has the page's keys of events; NONE if it has none.
 */
const uint32_t *columns_map_measures(const struct columns *columns, const struct query *query,
				     struct pool *pool);
/* Takes the margins of metrics from rep, which knows which inputs were counted together. */
MUST_CHECK struct error *columns_find_margins(struct columns *columns, const struct frame *frame);
void columns_put(struct columns *columns, struct buffer *text);
void columns_clear(struct columns *columns);
