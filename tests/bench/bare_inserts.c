/* bare_inserts FROM TO: prints the seconds that SQLite needs just to store FROM's rows anew. */
#include <sqlite3.h>
#include <stdio.h>

#include "common/bytes.h"
#include "common/clock.h"

enum { ROWS_PER_STATEMENT = 64 };

static sqlite3_stmt *prepare(sqlite3 *db, const char *sql)
{
	sqlite3_stmt *statement;
	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
		abort();
	return statement;
}

static sqlite3_stmt *prepare_insert(sqlite3 *db, const char *table, int width)
{
	SCOPED(buffer) sql = { 0 };
	buffer_printf(&sql, "INSERT INTO %s VALUES ", table);
	for (int i = 0; i < ROWS_PER_STATEMENT * width; i++)
		buffer_printf(&sql, "%s?%s",
			      i % width ? ","
			      : i	? ",("
					: "(",
			      (i + 1) % width ? "" : ")");
	return prepare(db, buffer_string(&sql));
}

/* Only binding and stepping are timed. The last few rows, which fill no statement, are left out. */
static uint64_t copy_table(sqlite3 *from, sqlite3 *to, const char *table)
{
	AUTO_FREE char *sql = xasprintf("SELECT * FROM %s", table);
	sqlite3_stmt *rows = prepare(from, sql);
	int width = sqlite3_column_count(rows), held = 0;
	sqlite3_stmt *insert = prepare_insert(to, table, width);
	AUTO_FREE sqlite3_value **values =
		xcalloc((size_t)width * ROWS_PER_STATEMENT, sizeof(sqlite3_value *));
	uint64_t spent = 0;
	while (sqlite3_step(rows) == SQLITE_ROW) {
		for (int i = 0; i < width; i++, held++) {
			sqlite3_value_free(values[held]);
			values[held] = sqlite3_value_dup(sqlite3_column_value(rows, i));
		}
		if (held < width * ROWS_PER_STATEMENT)
			continue;
		uint64_t start = clock_now();
		for (int i = 0; i < held; i++)
			if (sqlite3_value_type(values[i]) == SQLITE_TEXT)
				sqlite3_bind_text(insert, i + 1,
						  (const char *)sqlite3_value_text(values[i]),
						  sqlite3_value_bytes(values[i]), SQLITE_STATIC);
			else
				sqlite3_bind_value(insert, i + 1, values[i]);
		sqlite3_step(insert);
		sqlite3_reset(insert);
		spent += clock_now() - start;
		held = 0;
	}
	return spent;
}

int main(int argc, char **argv)
{
	sqlite3 *from, *to;
	if (argc != 3 || sqlite3_open(argv[1], &from) != SQLITE_OK ||
	    sqlite3_open_v2(argv[2], &to,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return 2;
	uint64_t spent = 0;
	sqlite3_exec(to,
		     "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = "
		     "OFF; BEGIN",
		     NULL, NULL, NULL);
	for (sqlite3_stmt *tables = prepare(from, "SELECT name, sql FROM sqlite_schema");
	     sqlite3_step(tables) == SQLITE_ROW;) {
		sqlite3_exec(to, (const char *)sqlite3_column_text(tables, 1), NULL, NULL, NULL);
		spent += copy_table(from, to, (const char *)sqlite3_column_text(tables, 0));
	}
	printf("%f\n", clock_seconds(spent));
	return 0;
}
