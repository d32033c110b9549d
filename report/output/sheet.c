#include "report/output/sheet.h"

#include "common/intern.h"
#include "report/output/aligned.h"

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
		aligned_set_right(sheet->table, column);
}

static void add_cell(struct sheet *sheet, size_t column, struct datum datum)
{
	sheet->cell.count = 0;
	if (datum.type == DATUM_TEXT) {
		put_printable(&sheet->cell, datum.text);
	} else if (datum.type != DATUM_NULL) {
		put_number(&sheet->cell, &datum);
		sheet_align_right(sheet, column);
	}
	aligned_add(sheet->table, &sheet->cell);
}

static void add_to_table(struct sheet *sheet, const struct datum *row)
{
	sheet->has_rows = true;
	for (size_t i = 0; i < sheet->width; i++)
		add_cell(sheet, i, row[i]);
}

void sheet_start(struct sheet *sheet, struct out *out, enum format format, const char *const *names,
		 size_t width)
{
	*sheet = (struct sheet){ .out = out, .format = format, .width = width };
	sheet->json_keys = xcalloc(width, sizeof(*sheet->json_keys));
	SCOPED(intern) seen = { 0 };
	if (format == FORMAT_TABLE)
		sheet->table = aligned_new(out, width);
	if (format == FORMAT_MARKDOWN)
		sheet->goes_right = xcalloc(width, sizeof(*sheet->goes_right));
	for (size_t i = 0; i < width; i++) {
		if (format == FORMAT_TABLE) {
			add_cell(sheet, i, datum_text(names[i]));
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
	end_markdown_heading(sheet, NULL);
	/* A table with no rows has no heading either. */
	if (sheet->has_rows)
		aligned_print(sheet->table);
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
	aligned_cleanup(&sheet->table);
	buffer_clear(&sheet->cell);
}
