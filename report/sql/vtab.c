#include "report/sql/vtab.h"

#include <inttypes.h>

#include "common/text.h"

const struct relation *const relations[] = {
	&recordings_relation,
	&events_relation,
	&cpus_relation,
	&threads_relation,
	&marks_relation,
	&reads_relation,
	&deltas_relation,
	&thread_deltas_relation,
	&results_relation,
	&gaps_relation,
	NULL,
};

struct table {
	sqlite3_vtab base;
	const struct relation *relation;
	struct relation_context *context;
};

struct scan {
	sqlite3_vtab_cursor base;
	struct relation_cursor *cursor;
	sqlite3_int64 row;
};

/* A plan is a string with one of these for each constraint that is handed to us. */
enum hint {
	HINT_NONE,
	HINT_NAME = 'n',
	HINT_CPU = 'c',
	HINT_EVENT = 'e',
	HINT_FROM = '>',
	HINT_TO = '<',
	HINT_AT = '='
};

char *relation_sql_columns(const struct relation *relation, const struct view *view)
{
	struct relation_column columns[MOST_COLUMNS];
	struct buffer sql = { 0 };
	size_t count = relation->describe(relation, view, columns);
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
	AUTO_FREE char *columns =
		relation_sql_columns(table->relation, &table->context->request->view);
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
	struct relation_column columns[MOST_COLUMNS];
	SCOPED(buffer) plan = { 0 };
	table->relation->describe(table->relation, &table->context->request->view, columns);
	int constraints = table->context->takes_no_hints ? 0 : info->nConstraint;
	for (int i = 0; i < constraints; i++) {
		const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
		if (!constraint->usable || constraint->iColumn < 0 ||
		    strcmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
			continue;
		enum hint hint = hint_of(columns[constraint->iColumn].name, constraint->op);
		if (hint != HINT_NONE) {
			buffer_byte(&plan, (uint8_t)hint);
			info->aConstraintUsage[i].argvIndex = (int)plan.count;
		}
	}
	info->idxStr = sqlite3_mprintf("%s", buffer_string(&plan));
	info->needToFreeIdxStr = true;
	/*
	 * Every scan replays the file, so IN lists and joins are best left to SQLite. It asks with
	 * and without them, always with the constants, and takes the plan that promises fewest
	 * rows.
	 */
	info->estimatedCost = 1e9;
	info->estimatedRows = 250000 * (4 + (sqlite3_int64)plan.count);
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

static int scan_next(sqlite3_vtab_cursor *base)
{
	struct scan *scan = (struct scan *)base;
	struct relation_context *context = scan->cursor->context;
	scan->row++;
	struct error *error = scan->cursor->relation->step(scan->cursor);
	if (error)
		context->error = error_first(context->error, error);
	return error ? SQLITE_ERROR : SQLITE_OK;
}

static void narrow(struct narrowing *narrowing, enum hint hint, sqlite3_value *value)
{
	if (hint == HINT_NAME && sqlite3_value_type(value) == SQLITE_TEXT)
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
	for (int i = 0; i < argc; i++)
		narrow(&narrowing, (enum hint)plan[i], argv[i]);
	relation_cursor_cleanup(&scan->cursor);
	scan->cursor = relation_open(table->relation, table->context, narrowing);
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

static int scan_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	*rowid = ((struct scan *)base)->row;
	return SQLITE_OK;
}

int vtabs_register(sqlite3 *db, const char *prefix, struct relation_context *context)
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
	int status = SQLITE_OK;
	for (const struct relation *const *relation = relations; *relation && status == SQLITE_OK;
	     relation++) {
		AUTO_FREE char *name = xasprintf("%s%s", prefix, (*relation)->name);
		struct table *template = xcalloc(1, sizeof(*template));
		*template = (struct table){ .relation = *relation, .context = context };
		status = sqlite3_create_module_v2(db, name, &module, template, free);
	}
	return status;
}
