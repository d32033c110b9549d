#include "report/output/aligned.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"

enum { MOST_HELD = 1 << 20, READ_SIZE = 1 << 16 };

struct aligned_column {
	size_t width;
	bool goes_right;
};

struct aligned {
	struct out *out;
	struct aligned_column *columns;
	size_t column_count, next_column;
	struct buffer held; /* Cells, each ended by a NUL. Those in the file come before them. */
	int file;
};

struct aligned *aligned_new(struct out *out, size_t columns)
{
	struct aligned *table = xcalloc(1, sizeof(*table));
	*table = (struct aligned){ .out = out,
				   .columns = xcalloc(columns, sizeof(*table->columns)),
				   .column_count = columns,
				   .file = -1 };
	return table;
}

static void note_failure(struct aligned *table, struct error *error)
{
	error = error_hint(error_wrap(error, "a long table needs a temporary file"),
			   "set TMPDIR to a folder with room, or use --format=csv");
	table->out->error = error_first(table->out->error, error);
}

static struct error *spill(struct aligned *table)
{
	const char *folder = getenv("TMPDIR") ?: P_tmpdir;
	const size_t size = table->held.count;
	table->held.count = 0;
	if (table->file < 0)
		table->file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (table->file < 0)
		return error_os("%s", folder);
	return fd_write_all(table->file, table->held.at, size);
}

void aligned_add(struct aligned *table, const struct buffer *cell)
{
	struct aligned_column *column = &table->columns[table->next_column];
	column->width = MAX(column->width, width_since(cell, 0));
	table->next_column = (table->next_column + 1) % table->column_count;
	buffer_put(&table->held, cell->at, cell->count);
	buffer_byte(&table->held, '\0');
	if (table->held.count >= MOST_HELD)
		note_failure(table, spill(table));
}

void aligned_set_right(struct aligned *table, size_t column)
{
	table->columns[column].goes_right = true;
}

static void print_cell(struct aligned *table, const char *cell)
{
	struct buffer *text = &table->out->text;
	const struct aligned_column *column = &table->columns[table->next_column++];
	const size_t start = text->count;
	buffer_text(text, cell);
	if (column->goes_right)
		pad_left(text, start, column->width);
	else
		pad_right(text, start, column->width);
	if (table->next_column < table->column_count) {
		buffer_text(text, "  ");
		return;
	}
	table->next_column = 0;
	end_line(text);
	out_drain(table->out);
}

/* A cell whose end has not been read yet stays held. */
static void print_held(struct aligned *table)
{
	struct buffer *held = &table->held;
	size_t start = 0;
	for (const uint8_t *end;
	     start < held->count && (end = memchr(held->at + start, '\0', held->count - start));) {
		print_cell(table, (const char *)held->at + start);
		start = (size_t)(end - held->at) + 1;
	}
	held->count -= start;
	if (held->count)
		memmove(held->at, held->at + start, held->count);
}

static struct error *print_file(struct aligned *table)
{
	TRY(spill(table));
	for (off_t offset = 0; !table->out->error;) {
		ssize_t size =
			pread(table->file, buffer_room(&table->held, READ_SIZE), READ_SIZE, offset);
		if (size < 0)
			return error_os("cannot read");
		if (size == 0)
			break;
		offset += size;
		table->held.count += (size_t)size;
		print_held(table);
	}
	return NULL;
}

void aligned_print(struct aligned *table)
{
	if (table->out->error)
		return;
	if (table->file < 0)
		print_held(table);
	else
		note_failure(table, print_file(table));
}

void aligned_cleanup(struct aligned **table)
{
	if (!*table)
		return;
	close_fd(&(*table)->file);
	buffer_clear(&(*table)->held);
	free((*table)->columns);
	free(TAKE(*table));
}
