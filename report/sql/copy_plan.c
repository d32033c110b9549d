#include "report/sql/copy_plan.h"

#include "common/text.h"

enum { PLAN_ID, PLAN_PARENT, PLAN_LINE = 3 };

/* A line of the plan, with what its children have shown so far. They come outermost first. */
struct plan_node {
	int id;
	bool repeats, has_loop;
	uint32_t keyed_table; /* The bit of its outer loop's table, if an equality joins that. */
};

struct plan_reader {
	VEC(struct plan_node) path; /* From the root to the last line. */
	const struct vtabs *vtabs;
	struct copy_plan *plan;
};

static void take_scan(struct copy_plan *plan, struct plan_node *parent,
		      const struct vtab_scan *scan)
{
	if (parent->repeats || parent->has_loop) {
		plan->tables |= 1U << scan->relation;
		if (scan->key_length && (parent->repeats || scan->is_joined_by_range))
			vec_push(&plan->indexes, *scan);
	} else if (scan->is_joined_by_equality) {
		parent->keyed_table = 1U << scan->relation;
	}
}

static void take_line(struct plan_reader *reader, int id, int parent_id, const char *line)
{
	while (reader->path.count > 1 && reader->path.at[reader->path.count - 1].id != parent_id)
		reader->path.count--;
	struct plan_node *parent = &reader->path.at[reader->path.count - 1];
	const bool is_scan = text_starts_with(line, "SCAN ");
	const bool is_by_parts = text_starts_with(line, "MULTI-INDEX ");
	const struct vtab_scan *scan = vtabs_find_scan(reader->vtabs, line);
	if (scan) {
		take_scan(reader->plan, parent, scan);
	} else if (is_scan && !strstr(line, " VIRTUAL TABLE ")) {
		/* As in a.x = b.x + 1, where only an index on the outer table can help. */
		reader->plan->tables |= parent->keyed_table;
	}
	parent->has_loop |= is_scan || is_by_parts || text_starts_with(line, "SEARCH ");
	const bool repeats = parent->repeats || is_by_parts ||
			     text_starts_with(line, "CORRELATED ") ||
			     text_starts_with(line, "RECURSIVE STEP");
	vec_push(&reader->path, { .id = id, .repeats = repeats });
}

void copy_plan_make(struct copy_plan *plan, const struct vtabs *vtabs, sqlite3_stmt *statement)
{
	/* Some pragmas act as they are prepared, so they must not be explained. */
	if (!vtabs->scans.count)
		return;
	/* A user who asks for the plan sees the one with the copies. */
	const char *explain = sqlite3_stmt_isexplain(statement) == 2 ? "" : "EXPLAIN QUERY PLAN ";
	AUTO_FREE char *sql = xasprintf("%s%s", explain, sqlite3_sql(statement));
	sqlite3_stmt *lines;
	if (sqlite3_prepare_v2(sqlite3_db_handle(statement), sql, -1, &lines, NULL) != SQLITE_OK)
		return;
	struct plan_reader reader = { .vtabs = vtabs, .plan = plan };
	vec_push(&reader.path, { 0 });
	while (sqlite3_step(lines) == SQLITE_ROW)
		take_line(&reader, sqlite3_column_int(lines, PLAN_ID),
			  sqlite3_column_int(lines, PLAN_PARENT),
			  (const char *)sqlite3_column_text(lines, PLAN_LINE) ?: "");
	sqlite3_finalize(lines);
	vec_free(&reader.path);
	vec_each (scan, &vtabs->scans)
		plan->columns[scan->relation] |= scan->columns;
}

void copy_plan_clear(struct copy_plan *plan)
{
	vec_free(&plan->indexes);
}
