/* The ranked table: as many rows and columns as fit, around the cursor and the sort. */
#include "report/browse/screen.h"
#include "report/output/out.h"

enum { NARROWEST_LABEL = 16 };

/* Which columns are shown, and where each ends. Numbers are never cut; labels and headings are. */
struct layout {
	int label_width;
	size_t first;
	VEC(int) ends;
};

static void layout_clear(struct layout *layout)
{
	vec_free(&layout->ends);
}

static int width_of_column(const struct browser *browser, size_t index)
{
	const struct table *table = &browser->table;
	const struct table_column *column = &table->columns.at[index];
	size_t width = MIN(MAX(printed_width(column->name) + 1, printed_width(column->unit)),
			   (size_t)COLS / 3);
	width = MAX(width, strlen(column->sum));
	vec_each (row, &browser->order)
		width = MAX(width,
			    strlen(table->cells.at[table->rows.at[*row].first_cell + index].text));
	return (int)width + 2;
}

static struct layout lay_out(const struct browser *browser)
{
	const struct table *table = &browser->table;
	struct layout layout = { NARROWEST_LABEL, browser->column };
	vec_each (row, &browser->order)
		layout.label_width =
			MAX(layout.label_width, (int)printed_width(table->rows.at[*row].label));
	int used = width_of_column(browser, browser->column);
	layout.label_width = MAX(MIN(MIN(layout.label_width, COLS * 2 / 5), COLS - used), 0);
	used += layout.label_width;
	while (layout.first && used + width_of_column(browser, layout.first - 1) <= COLS)
		used += width_of_column(browser, --layout.first);
	int end = layout.label_width;
	for (size_t column = layout.first; column < table->columns.count; column++) {
		end += width_of_column(browser, column);
		if (end > COLS)
			break;
		vec_push(&layout.ends, end);
	}
	return layout;
}

static void draw_heading(int y, int start, int end, const char *text)
{
	const int width = MIN((int)printed_width(text), end - start - 1);
	draw_text(y, end - width, width, text);
}

static void draw_headings(struct pool *pool, const struct browser *browser,
			  const struct layout *layout, int top)
{
	const struct table *table = &browser->table;
	const enum key key = question_grouping(&browser->question);
	int start = layout->label_width;
	attron(A_REVERSE);
	mvhline(top, 0, ' ' | A_REVERSE, COLS);
	mvhline(top + 1, 0, ' ' | A_REVERSE, COLS);
	draw_text(top, 0, start, key == KEYS ? "" : key_table[key].flag);
	if (layout->ends.count < table->columns.count)
		draw_text(top + 1, 0, start,
			  pool_printf(pool, "%zu of %zu columns", layout->ends.count,
				      table->columns.count));
	vec_each (end, &layout->ends) {
		const size_t index = layout->first + vec_index(&layout->ends, end);
		const struct table_column *column = &table->columns.at[index];
		draw_heading(top, start, *end,
			     pool_printf(pool, "%s%s", index == browser->column ? "*" : "",
					 column->name));
		draw_heading(top + 1, start, *end, column->unit);
		start = *end;
	}
	attroff(A_REVERSE);
}

static void draw_row(const struct browser *browser, const struct layout *layout, size_t rank, int y)
{
	const struct table_row *row = &browser->table.rows.at[browser->order.at[rank]];
	attrset(rank == browser->cursor ? A_REVERSE : A_NORMAL);
	mvhline(y, 0, ' ' | (rank == browser->cursor ? A_REVERSE : A_NORMAL), COLS);
	/* An id that is cut short would pass for another. */
	if (*draw_text(y, 0, layout->label_width, row->label))
		draw_right(y, layout->label_width, "..");
	vec_each (end, &layout->ends) {
		const size_t column = layout->first + vec_index(&layout->ends, end);
		draw_right(y, *end, browser->table.cells.at[row->first_cell + column].text);
	}
	attrset(A_NORMAL);
}

void draw_table(struct pool *pool, struct browser *browser, int top, int end)
{
	const struct table *table = &browser->table;
	SCOPED(layout) layout = lay_out(browser);
	draw_headings(pool, browser, &layout, top);
	top += 2;
	const size_t room = browser->page_rows = (size_t)MAX(end - top - 1, 1);
	size_t first =
		MIN(browser->first_visible, browser->order.count - MIN(browser->order.count, room));
	first = MAX(MIN(first, browser->cursor),
		    browser->cursor + 1 - MIN(browser->cursor + 1, room));
	browser->first_visible = first;
	for (size_t rank = first; rank < MIN(first + room, browser->order.count); rank++)
		draw_row(browser, &layout, rank, top++);
	if (top >= end)
		return;
	attron(A_BOLD);
	draw_text(top, 0, layout.label_width,
		  pool_printf(pool, "sum of %zu", (size_t)table->all_rows));
	vec_each (right, &layout.ends)
		draw_right(top, *right,
			   table->columns.at[layout.first + vec_index(&layout.ends, right)].sum);
	attroff(A_BOLD);
}
