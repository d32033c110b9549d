#include "report/sql/sql.h"

#include "common/text.h"
#include "report/sql/vtab.h"

struct database {
	sqlite3 *db;
	struct relation_context context;
};

static void database_clear(struct database *database)
{
	sqlite3_close(database->db);
	error_free(database->context.error);
}

static struct error *database_error(struct database *database)
{
	if (database->context.error)
		return TAKE(database->context.error);
	const char *message = sqlite3_errmsg(database->db);
	struct error *error = error_new(ERROR_INPUT, "SQL: %s", message);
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

static struct error *database_open(struct database *database, const char *path, const char *prefix)
{
	if (sqlite3_open_v2(path, &database->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK ||
	    vtabs_register(database->db, prefix, &database->context) != SQLITE_OK)
		return database_error(database);
	return NULL;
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

struct error *sql_print(struct inputs *inputs, const struct request *request, const char *sql,
			struct out *out, enum format format)
{
	SCOPED(database) database = { .context = { inputs, request } };
	/* A narrowed scan numbers its rows anew, and these joins match up two scans by rowid. */
	static const char *const uses_of_rowid[] = { "rowid", "oid", "right", "full" };
	for (size_t i = 0; i < ARRAY_SIZE(uses_of_rowid); i++)
		database.context.takes_no_hints |= strcasestr(sql, uses_of_rowid[i]) != NULL;
	TRY(database_open(&database, ":memory:", ""));
	while (*sql) {
		sqlite3_stmt *statement;
		if (sqlite3_prepare_v2(database.db, sql, -1, &statement, &sql) != SQLITE_OK)
			return database_error(&database);
		struct error *error =
			statement ? print_rows(&database, statement, out, format) : NULL;
		sqlite3_finalize(statement);
		TRY(error);
	}
	return NULL;
}

struct error *sql_export(struct inputs *inputs, const struct request *request, const char *path)
{
	SCOPED(database) database = { .context = { inputs, request, .is_export = true } };
	SCOPED(buffer) sql = { 0 };
	/* The file gets its name only when it is whole, so it needs no journal. */
	buffer_text(&sql, "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous "
			  "= OFF; BEGIN;");
	for (const struct relation *const *relation = relations; *relation; relation++) {
		AUTO_FREE char *columns = relation_sql_columns(*relation, &request->view);
		const char *name = (*relation)->name;
		buffer_printf(&sql, "CREATE TABLE %s %s; INSERT INTO %s SELECT * FROM live_%s;",
			      name, columns, name, name);
	}
	buffer_text(&sql, "COMMIT;");
	TRY(database_open(&database, path, "live_"));
	return sqlite3_exec(database.db, buffer_string(&sql), NULL, NULL, NULL) == SQLITE_OK
		       ? NULL
		       : database_error(&database);
}
