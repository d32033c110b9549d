#include "report/sql/vtab.h"

#include <inttypes.h>

#include "common/text.h"

const struct relation *const relations[RELATIONS] = {
	&recordings_relation, &events_relation,	       &cpus_relation,	  &marks_relation,
	&gaps_relation,	      &threads_relation,       &results_relation, &reads_relation,
	&deltas_relation,     &thread_deltas_relation,
};

_Static_assert(MOST_COLUMNS < 64, "SQLite's colUsed has a bit for each of 63 columns");

/* Each table is also there with this before its name, for when a copy hides it. */
#define LIVE "recrep_live_"

struct table {
	sqlite3_vtab base;
	size_t relation;
	struct vtabs *vtabs;
};

struct scan {
	sqlite3_vtab_cursor base;
	struct relation_cursor *cursor;
	sqlite3_int64 row;
	bool is_narrowed;
};

/*
 * A plan is a string with one of these for each constraint that is handed to us, then SCAN_MARK
 * and its index among the scans.
 */
enum hint {
	HINT_NONE = '-',
	HINT_NAME = 'n',
	HINT_CPU = 'c',
	HINT_EVENT = 'e',
	HINT_FROM = '>',
	HINT_TO = '<',
	HINT_AT = '='
};

enum { SCAN_MARK = '@' };

static size_t describe(const struct vtabs *vtabs, size_t relation, struct relation_column *columns)
{
	return relations[relation]->describe(relations[relation], &vtabs->context.request->view,
					     columns);
}

/* "(name TYPE, ...)". The caller frees it. */
static char *declare_columns(const struct vtabs *vtabs, size_t relation)
{
	struct relation_column columns[MOST_COLUMNS];
	struct buffer sql = { 0 };
	size_t count = describe(vtabs, relation, columns);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&sql, "%s%s%s%s", i ? ", " : "(", columns[i].name,
			      *columns[i].type ? " " : "", columns[i].type);
	buffer_byte(&sql, ')');
	return buffer_take_string(&sql);
}

static int table_connect(sqlite3 *db, void *template, int argc UNUSED,
			 const char *const *argv UNUSED, sqlite3_vtab **ret, char **message UNUSED)
{
	const struct table *table = template;
	AUTO_FREE char *columns = declare_columns(table->vtabs, table->relation);
	AUTO_FREE char *sql = xasprintf("CREATE TABLE x%s", columns);
	int status = sqlite3_declare_vtab(db, sql);
	if (status == SQLITE_OK)
		*ret = memcpy(xcalloc(1, sizeof(struct table)), template, sizeof(struct table));
	return status;
}

static int table_disconnect(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static bool is_equality(int op)
{
	return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS;
}

static bool is_range(int op)
{
	return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ||
	       op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
}

/* Adds up to @most columns that have such a constraint. True if there is one. */
static bool extend_key(struct vtab_scan *scan, const sqlite3_index_info *info, bool (*is_op)(int),
		       bool is_usable, size_t most)
{
	size_t found = 0;
	for (int i = 0; i < info->nConstraint && found < most; i++) {
		const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
		if (constraint->iColumn < 0 || !is_op(constraint->op) ||
		    !!constraint->usable != is_usable)
			continue;
		found++;
		if (!memchr(scan->key, constraint->iColumn, scan->key_length))
			scan->key[scan->key_length++] = (uint8_t)constraint->iColumn;
	}
	return found > 0;
}

/* A constraint is not usable if it compares with a table that is joined to this one. */
static struct vtab_scan describe_scan(size_t relation, const sqlite3_index_info *info)
{
	struct vtab_scan scan = { .relation = relation, .columns = info->colUsed };
	extend_key(&scan, info, is_equality, true, SIZE_MAX);
	scan.is_joined_by_equality = extend_key(&scan, info, is_equality, false, SIZE_MAX);
	scan.is_joined_by_range = extend_key(&scan, info, is_range, false, 1);
	if (!scan.is_joined_by_range)
		extend_key(&scan, info, is_range, true, 1);
	return scan;
}

static enum hint hint_of(const char *column, int op)
{
	bool is_equal = op == SQLITE_INDEX_CONSTRAINT_EQ;
	if (is_equal && strcmp(column, "name") == 0)
		return HINT_NAME;
	if (is_equal && strcmp(column, "cpu") == 0)
		return HINT_CPU;
	if (is_equal && strcmp(column, "event") == 0)
		return HINT_EVENT;
	if (strcmp(column, "start_ns") != 0 && strcmp(column, "end_ns") != 0 &&
	    strcmp(column, "time_ns") != 0)
		return HINT_NONE;
	if (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE)
		return HINT_FROM;
	if (op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE)
		return HINT_TO;
	return is_equal ? HINT_AT : HINT_NONE;
}

/* SQLite still checks every constraint; ours only spare it rows. */
static int table_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct table *table = (const struct table *)base;
	struct vtabs *vtabs = table->vtabs;
	struct relation_column columns[MOST_COLUMNS];
	describe(vtabs, table->relation, columns);
	SCOPED(buffer) plan = { 0 };
	for (int i = 0; i < info->nConstraint; i++) {
		const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
		if (!constraint->usable || constraint->iColumn < 0 ||
		    !(is_equality(constraint->op) || is_range(constraint->op)))
			continue;
		/* One that we cannot use is taken too, or SQLite would not say if it is a join's.
		 */
		enum hint hint = HINT_NONE;
		if (!vtabs->reads_rowid && strcmp(sqlite3_vtab_collation(info, i), "BINARY") == 0)
			hint = hint_of(columns[constraint->iColumn].name, constraint->op);
		buffer_byte(&plan, (uint8_t)hint);
		info->aConstraintUsage[i].argvIndex = (int)plan.count;
	}
	/*
	 * Every scan replays the file, so IN lists and joins are best left to SQLite. It asks with
	 * and without them, always with the constants, and takes the plan that promises fewest
	 * rows. The costs put the largest table of a join in its outer loop.
	 */
	info->estimatedRows = 250000 * (4 + (sqlite3_int64)plan.count);
	info->estimatedCost = ldexp(1e8, (int)table->relation);
	info->idxStr =
		sqlite3_mprintf("%s%c%d", buffer_string(&plan), SCAN_MARK, (int)vtabs->scans.count);
	info->needToFreeIdxStr = true;
	vec_push(&vtabs->scans, describe_scan(table->relation, info));
	return SQLITE_OK;
}

const struct vtab_scan *vtabs_find_scan(const struct vtabs *vtabs, const char *line)
{
	const char *plan = strstr(line, " VIRTUAL TABLE INDEX ");
	const char *mark = plan ? strrchr(plan, SCAN_MARK) : NULL;
	size_t index = mark ? strtoul(mark + 1, NULL, 10) : SIZE_MAX;
	return index < vtabs->scans.count ? &vtabs->scans.at[index] : NULL;
}

/* A narrowed scan numbers its rows anew, so a statement that reads those numbers gets none. */
static int notice_rowid(void *vtabs, int action, const char *table, const char *column,
			const char *schema UNUSED, const char *trigger UNUSED)
{
	if (action != SQLITE_READ || strcmp(column, "ROWID") != 0)
		return SQLITE_OK;
	for (size_t i = 0; i < RELATIONS; i++)
		((struct vtabs *)vtabs)->reads_rowid |= text_ends_with(table, relations[i]->name);
	return SQLITE_OK;
}

static int scan_open(sqlite3_vtab *table UNUSED, sqlite3_vtab_cursor **ret)
{
	*ret = xcalloc(1, sizeof(struct scan));
	return SQLITE_OK;
}

static int scan_close(sqlite3_vtab_cursor *base)
{
	relation_cursor_cleanup(&((struct scan *)base)->cursor);
	free(base);
	return SQLITE_OK;
}

static int scan_fail(sqlite3_vtab_cursor *base, struct error *error)
{
	struct vtabs *vtabs = ((struct table *)base->pVtab)->vtabs;
	vtabs->error = error_first(vtabs->error, error);
	return SQLITE_ERROR;
}

static int scan_next(sqlite3_vtab_cursor *base)
{
	struct scan *scan = (struct scan *)base;
	scan->row++;
	struct error *error = scan->cursor->relation->step(scan->cursor);
	return error ? scan_fail(base, error) : SQLITE_OK;
}

static void narrow(struct narrowing *narrowing, enum hint hint, sqlite3_value *value)
{
	/* A backslash may stand for a byte that is not UTF-8. */
	if (hint == HINT_NAME && sqlite3_value_type(value) == SQLITE_TEXT &&
	    !strchr((const char *)sqlite3_value_text(value), '\\'))
		narrowing->name = (const char *)sqlite3_value_text(value);
	if (sqlite3_value_type(value) != SQLITE_INTEGER &&
	    sqlite3_value_type(value) != SQLITE_FLOAT)
		return;
	int64_t number = sqlite3_value_int64(value);
	if (hint == HINT_CPU)
		narrowing->cpu = number;
	if (hint == HINT_EVENT)
		narrowing->event = number;
	uint64_t time_ns = (uint64_t)MAX(number, 0);
	if (hint == HINT_FROM || hint == HINT_AT)
		narrowing->from_ns = MAX(narrowing->from_ns, time_ns);
	if (hint == HINT_TO || hint == HINT_AT)
		narrowing->to_ns = MIN(narrowing->to_ns, time_ns);
}

static int scan_start(sqlite3_vtab_cursor *base, int number UNUSED, const char *plan, int argc,
		      sqlite3_value **argv)
{
	struct scan *scan = (struct scan *)base;
	const struct table *table = (const struct table *)base->pVtab;
	struct narrowing narrowing = NO_NARROWING;
	for (int i = 0; i < argc; i++) {
		narrow(&narrowing, (enum hint)plan[i], argv[i]);
		scan->is_narrowed |= plan[i] != HINT_NONE;
	}
	relation_cursor_cleanup(&scan->cursor);
	scan->cursor = relation_open(relations[table->relation], &table->vtabs->context, narrowing);
	scan->row = 0;
	return scan_next(base);
}

static int scan_is_done(sqlite3_vtab_cursor *base)
{
	return ((struct scan *)base)->cursor->is_done;
}

static void give_text(sqlite3_context *result, const char *text, bool stays)
{
	size_t length = 0;
	while (text[length] && (uint8_t)text[length] < 0x80)
		length++;
	if (text[length])
		sqlite3_result_text(result, text_escape(text, ESCAPE_INVALID), -1, free);
	else
		sqlite3_result_text(result, text, (int)length,
				    stays ? SQLITE_STATIC : SQLITE_TRANSIENT);
}

static int scan_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	const struct relation_cursor *cursor = ((struct scan *)base)->cursor;
	struct datum datum = cursor->relation->value(cursor, (size_t)column);
	if (datum.type == DATUM_TEXT)
		/* An export stores each row before it asks for the next. */
		give_text(result, datum.text, cursor->context->is_export);
	else if (datum.type == DATUM_REAL)
		sqlite3_result_double(result, datum.real);
	else if (datum.type == DATUM_UNSIGNED && datum.integer < 0)
		sqlite3_result_text(result, xasprintf("%" PRIu64, datum.unsigned_integer), -1,
				    free);
	else if (datum.type != DATUM_NULL)
		sqlite3_result_int64(result, datum.integer);
	return SQLITE_OK;
}

/* SQLite also asks for its own ends, as for the inner table of a FULL JOIN, which is a copy. */
static int scan_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	const struct scan *scan = (const struct scan *)base;
	if (scan->is_narrowed)
		return scan_fail(base, error_new(ERROR_INPUT,
						 "SQL: this query needs a stored copy of %s; run "
						 "it on the file that --sqlite writes",
						 scan->cursor->relation->name));
	*rowid = scan->row;
	return SQLITE_OK;
}

static int register_table(sqlite3 *db, struct vtabs *vtabs, size_t relation, const char *prefix)
{
	/* With no xCreate, each table simply exists under the name of its module. */
	static const sqlite3_module module = {
		.xConnect = table_connect,
		.xBestIndex = table_plan,
		.xDisconnect = table_disconnect,
		.xOpen = scan_open,
		.xClose = scan_close,
		.xFilter = scan_start,
		.xNext = scan_next,
		.xEof = scan_is_done,
		.xColumn = scan_column,
		.xRowid = scan_rowid,
	};
	AUTO_FREE char *name = xasprintf("%s%s", prefix, relations[relation]->name);
	struct table *template = xcalloc(1, sizeof(*template));
	*template = (struct table){ .relation = relation, .vtabs = vtabs };
	return sqlite3_create_module_v2(db, name, &module, template, free);
}

int vtabs_register(sqlite3 *db, struct vtabs *vtabs)
{
	int status = sqlite3_set_authorizer(db, notice_rowid, vtabs);
	for (size_t i = 0; i < RELATIONS && status == SQLITE_OK; i++)
		status = register_table(db, vtabs, i, "") ?: register_table(db, vtabs, i, LIVE);
	return status;
}

void vtabs_clear(struct vtabs *vtabs)
{
	vec_free(&vtabs->scans);
	error_free(vtabs->error);
}

int vtabs_copy(sqlite3 *db, const struct vtabs *vtabs, size_t relation, uint64_t columns)
{
	const char *name = relations[relation]->name;
	AUTO_FREE char *declared = declare_columns(vtabs, relation);
	SCOPED(buffer) sql = { 0 };
	buffer_printf(&sql, "CREATE TABLE %s %s; INSERT INTO main.%s SELECT ", name, declared,
		      name);
	struct relation_column all[MOST_COLUMNS];
	size_t count = describe(vtabs, relation, all);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&sql, "%s%s", i ? ", " : "", columns >> i & 1 ? all[i].name : "NULL");
	buffer_printf(&sql, " FROM " LIVE "%s", name);
	return sqlite3_exec(db, buffer_string(&sql), NULL, NULL, NULL);
}

int vtabs_index_copy(sqlite3 *db, const struct vtabs *vtabs, const struct vtab_scan *scan)
{
	const char *name = relations[scan->relation]->name;
	struct relation_column all[MOST_COLUMNS];
	describe(vtabs, scan->relation, all);
	SCOPED(buffer) key = { 0 };
	for (size_t i = 0; i < scan->key_length; i++)
		buffer_printf(&key, "%s%s", i ? "," : "", all[scan->key[i]].name);
	const char *list = buffer_string(&key);
	/* Without statistics, SQLite would trust it even where only a poor prefix of it applies. */
	AUTO_FREE char *sql = xasprintf(
		"CREATE INDEX IF NOT EXISTS main.[%s by %s] ON %s (%s); ANALYZE main.[%s by %s]",
		name, list, name, list, name, list);
	return sqlite3_exec(db, sql, NULL, NULL, NULL);
}
