#include "report/output/sheet.h"

#include <libsmartcols/libsmartcols.h>
#include <locale.h>

#include "common/intern.h"
#include "common/text.h"

static void put_number(struct buffer *text, const struct datum *datum)
{
	if (datum->type == DATUM_REAL) {
		put_real(text, datum->real);
	} else if (datum->type == DATUM_INTEGER && datum->integer < 0) {
		buffer_byte(text, '-');
		put_u64(text, 0 - datum->unsigned_integer);
	} else if (datum->type != DATUM_NULL) {
		put_u64(text, datum->unsigned_integer);
	}
}

static void add_csv(struct sheet *sheet, const struct datum *row)
{
	struct buffer *text = &sheet->out->text;
	for (size_t i = 0; i < sheet->width; i++) {
		if (row[i].type == DATUM_TEXT)
			put_csv_field(text, row[i].text, ",");
		else
			put_number(text, &row[i]);
		buffer_byte(text, i + 1 < sheet->width ? ',' : '\n');
	}
}

static void add_json(struct sheet *sheet, const struct datum *row)
{
	struct buffer *text = &sheet->out->text;
	for (size_t i = 0; i < sheet->width; i++) {
		buffer_put(text, sheet->json_keys[i].at, sheet->json_keys[i].count);
		if (row[i].type == DATUM_TEXT)
			put_json_string(text, row[i].text);
		else if (row[i].type == DATUM_NULL)
			buffer_text(text, "null");
		else
			put_number(text, &row[i]);
	}
	buffer_text(text, "}\n");
}

/* The first @row, if there is one, shows which columns hold numbers. */
static void end_markdown_heading(struct sheet *sheet, const struct datum *row)
{
	if (!sheet->goes_right)
		return;
	for (size_t i = 0; i < sheet->width; i++) {
		bool is_number = row && row[i].type != DATUM_TEXT && row[i].type != DATUM_NULL;
		buffer_text(&sheet->out->text,
			    is_number || sheet->goes_right[i] ? "|---:" : "|---");
	}
	buffer_text(&sheet->out->text, "|\n");
	free(TAKE(sheet->goes_right));
}

static void add_markdown(struct sheet *sheet, const struct datum *row)
{
	struct buffer *text = &sheet->out->text;
	end_markdown_heading(sheet, row);
	for (size_t i = 0; i < sheet->width; i++) {
		buffer_text(text, "| ");
		if (row[i].type == DATUM_TEXT)
			put_markdown(text, row[i].text);
		else
			put_number(text, &row[i]);
		buffer_text(text, i + 1 < sheet->width ? " " : " |\n");
	}
}

void sheet_align_right(struct sheet *sheet, size_t column)
{
	if (sheet->goes_right)
		sheet->goes_right[column] = true;
	if (sheet->table)
		scols_column_set_flags(scols_table_get_column(sheet->table, column),
				       SCOLS_FL_RIGHT);
}

static void add_to_table(struct sheet *sheet, const struct datum *row)
{
	struct libscols_line *line = scols_table_new_line(sheet->table, NULL);
	SCOPED(buffer) text = { 0 };
	for (size_t i = 0; i < sheet->width; i++) {
		text.count = 0;
		if (row[i].type == DATUM_TEXT) {
			put_printable(&text, row[i].text);
		} else if (row[i].type != DATUM_NULL) {
			put_number(&text, &row[i]);
			sheet_align_right(sheet, i);
		}
		scols_line_set_data(line, i, buffer_string(&text));
	}
}

void sheet_start(struct sheet *sheet, struct out *out, enum format format, const char *const *names,
		 size_t width)
{
	*sheet = (struct sheet){ .out = out, .format = format, .width = width };
	sheet->json_keys = xcalloc(width, sizeof(*sheet->json_keys));
	SCOPED(intern) seen = { 0 };
	if (format == FORMAT_TABLE) {
		sheet->table = scols_new_table();
		scols_table_set_termforce(sheet->table, SCOLS_TERMFORCE_NEVER);
		scols_table_set_column_separator(sheet->table, "  ");
	}
	if (format == FORMAT_MARKDOWN)
		sheet->goes_right = xcalloc(width, sizeof(*sheet->goes_right));
	for (size_t i = 0; i < width; i++) {
		if (format == FORMAT_TABLE) {
			AUTO_FREE char *name = text_escape(names[i], ESCAPE_LINE);
			scols_table_new_column(sheet->table, name, 0, 0);
		} else if (format == FORMAT_MARKDOWN) {
			buffer_text(&out->text, "| ");
			put_markdown(&out->text, names[i]);
			buffer_text(&out->text, i + 1 < width ? " " : " |\n");
		} else if (format == FORMAT_CSV) {
			put_csv_field(&out->text, names[i], ",");
			buffer_byte(&out->text, i + 1 < width ? ',' : '\n');
		} else {
			/* A reader would keep only one of two keys that are alike. */
			uint32_t before = intern_count(&seen);
			AUTO_FREE char *name = intern_text(&seen, names[i]) == before
						       ? xstrdup(names[i])
						       : xasprintf("%s:%zu", names[i], i + 1);
			buffer_byte(&sheet->json_keys[i], i ? ',' : '{');
			put_json_string(&sheet->json_keys[i], name);
			buffer_byte(&sheet->json_keys[i], ':');
		}
	}
}

void sheet_add(struct sheet *sheet, const struct datum *row)
{
	if (sheet->format == FORMAT_TABLE)
		add_to_table(sheet, row);
	else if (sheet->format == FORMAT_CSV)
		add_csv(sheet, row);
	else if (sheet->format == FORMAT_MARKDOWN)
		add_markdown(sheet, row);
	else
		add_json(sheet, row);
	out_drain(sheet->out);
}

void sheet_finish(struct sheet *sheet)
{
	AUTO_FREE char *table = NULL;
	end_markdown_heading(sheet, NULL);
	if (!sheet->table)
		return;
	/* libsmartcols 2.38 can loop for ever on text that it neither decodes nor escapes. */
	scols_table_enable_noencoding(sheet->table, setlocale(LC_CTYPE, "C.UTF-8") != NULL);
	int status = scols_print_table_to_string(sheet->table, &table);
	setlocale(LC_CTYPE, "C");
	if (status != 0)
		return;
	for (char *rest = table; rest && *rest;) {
		const char *line = strsep(&rest, "\n");
		buffer_text(&sheet->out->text, line);
		end_line(&sheet->out->text);
	}
}

void sheet_put_paragraph(struct sheet *sheet, const char *text)
{
	buffer_byte(&sheet->out->text, '\n');
	if (sheet->format == FORMAT_MARKDOWN)
		put_markdown(&sheet->out->text, text);
	else
		put_printable(&sheet->out->text, text);
	buffer_byte(&sheet->out->text, '\n');
}

void sheet_clear(struct sheet *sheet)
{
	free(sheet->goes_right);
	for (size_t i = 0; i < sheet->width; i++)
		buffer_clear(&sheet->json_keys[i]);
	free(sheet->json_keys);
	scols_unref_table(sheet->table);
}
