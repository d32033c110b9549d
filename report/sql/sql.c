#include "report/sql/sql.h"

#include "common/text.h"
#include "report/sql/copy_plan.h"

struct database {
	sqlite3 *db;
	struct vtabs vtabs;
	uint32_t copies; /* A bit for each of `relations` that a real table hides. */
};

static void database_clear(struct database *database)
{
	sqlite3_close(database->db);
	vtabs_clear(&database->vtabs);
}

static struct error *database_error(struct database *database)
{
	if (database->vtabs.error)
		return TAKE(database->vtabs.error);
	const char *message = sqlite3_errmsg(database->db);
	struct error *error = error_new(ERROR_INPUT, "SQL: %s", message);
	const int code = sqlite3_errcode(database->db);
	if (!database->vtabs.context.is_export && (code == SQLITE_FULL || code == SQLITE_IOERR))
		return error_hint(
			error,
			"joins and sorts use temporary files; set TMPDIR to a folder with room");
	if (text_starts_with(message, "no such table"))
		return error_hint(error, "the tables are recordings, events, cpus, threads, marks, "
					 "gaps, reads, deltas, thread_deltas and results");
	if (strcasecmp(message, "no such column: margin") == 0)
		return error_hint(error, "add --margins");
	if (text_starts_with(message, "no such column"))
		return error_hint(error,
				  "--sql 'pragma table_info(TABLE)' lists a table's columns");
	return error;
}

static struct error *database_open(struct database *database, const char *path)
{
	if (sqlite3_open_v2(path, &database->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK ||
	    vtabs_register(database->db, &database->vtabs) != SQLITE_OK)
		return database_error(database);
	return NULL;
}

static struct error *database_run(struct database *database, const char *sql)
{
	return sqlite3_exec(database->db, sql, NULL, NULL, NULL) == SQLITE_OK
		       ? NULL
		       : database_error(database);
}

static struct datum column_value(sqlite3_stmt *statement, int column)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_INTEGER:
		return datum_integer(sqlite3_column_int64(statement, column));
	case SQLITE_FLOAT:
		return datum_real(sqlite3_column_double(statement, column));
	default:
		return datum_text((const char *)sqlite3_column_text(statement, column));
	}
}

static struct error *print_rows(struct database *database, sqlite3_stmt *statement, struct out *out,
				enum format format)
{
	int status = sqlite3_step(statement), width = sqlite3_column_count(statement);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		return database_error(database);
	AUTO_FREE const char **names = xcalloc((size_t)width, sizeof(*names));
	AUTO_FREE struct datum *row = xcalloc((size_t)width, sizeof(*row));
	for (int i = 0; i < width; i++)
		names[i] = sqlite3_column_name(statement, i);
	SCOPED(sheet) sheet = { 0 };
	sheet_start(&sheet, out, format, names, (size_t)width);
	for (; status == SQLITE_ROW && !out->error; status = sqlite3_step(statement)) {
		for (int i = 0; i < width; i++)
			row[i] = column_value(statement, i);
		sheet_add(&sheet, row);
	}
	if (status != SQLITE_DONE && !out->error)
		return database_error(database);
	sheet_finish(&sheet);
	return NULL;
}

/* They have only the columns that their statement read. */
static struct error *drop_copies(struct database *database)
{
	SCOPED(buffer) sql = { 0 };
	for (size_t i = 0; i < RELATIONS; i++)
		if (database->copies >> i & 1)
			buffer_printf(&sql, "DROP TABLE IF EXISTS main.%s;", relations[i]->name);
	database->copies = 0;
	return database_run(database, buffer_string(&sql));
}

static struct error *make_copies(struct database *database, const struct copy_plan *plan)
{
	database->copies |= plan->tables;
	for (size_t i = 0; i < RELATIONS; i++)
		if (plan->tables >> i & 1 &&
		    vtabs_copy(database->db, &database->vtabs, i, plan->columns[i]) != SQLITE_OK)
			return database_error(database);
	vec_each (scan, &plan->indexes)
		if (vtabs_index_copy(database->db, &database->vtabs, scan) != SQLITE_OK)
			return database_error(database);
	return NULL;
}

/*
 * Prepares the first statement of @sql, with copies of the tables that it would replay again and
 * again. *ret is NULL if there is only a comment.
 */
static struct error *prepare(struct database *database, const char *sql, sqlite3_stmt **ret,
			     const char **rest)
{
	for (;;) {
		database->vtabs.scans.count = 0;
		database->vtabs.reads_rowid = false;
		if (sqlite3_prepare_v2(database->db, sql, -1, ret, rest) != SQLITE_OK)
			return database_error(database);
		SCOPED(copy_plan) plan = { 0 };
		copy_plan_make(&plan, &database->vtabs, *ret);
		plan.tables &= ~database->copies;
		if (!plan.tables)
			return NULL;
		sqlite3_finalize(TAKE(*ret));
		TRY(make_copies(database, &plan));
	}
}

struct error *sql_print(struct inputs *inputs, const struct request *request, const char *sql,
			struct out *out, enum format format)
{
	SCOPED(database) database = { .vtabs.context = { inputs, request } };
	/* A database with no name moves to a temporary file when it outgrows its cache. */
	TRY(database_open(&database, ""));
	TRY(database_run(&database, "PRAGMA secure_delete = OFF"));
	/* EXPLAIN cannot stand before an empty statement. */
	while (*(sql += strspn(sql, "; \t\r\n"))) {
		TRY(drop_copies(&database));
		sqlite3_stmt *statement;
		TRY(prepare(&database, sql, &statement, &sql));
		struct error *error =
			statement ? print_rows(&database, statement, out, format) : NULL;
		sqlite3_finalize(statement);
		TRY(error);
	}
	return NULL;
}

struct error *sql_export(struct inputs *inputs, const struct request *request, const char *path)
{
	SCOPED(database) database = { .vtabs.context = { inputs, request, .is_export = true } };
	TRY(database_open(&database, path));
	/* The file gets its name only when it is whole, so it needs no journal. */
	TRY(database_run(&database, "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; "
				    "PRAGMA synchronous = OFF; BEGIN"));
	for (size_t i = 0; i < RELATIONS; i++)
		if (vtabs_copy(database.db, &database.vtabs, i, UINT64_MAX) != SQLITE_OK)
			return database_error(&database);
	return database_run(&database, "COMMIT");
}
