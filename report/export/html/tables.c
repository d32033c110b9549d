#include "report/export/html/tables.h"

enum { MOST_ROWS = 1000, MOST_TABLE_BYTES = 300000 };

struct error *totals_next(struct totals *totals)
{
	TRY(query_next(totals->query, &totals->rowset));
	if (totals->rowset)
		insights_find(totals->query, totals->rowset, &totals->insights);
	return NULL;
}

struct error *totals_open(struct totals *totals, struct inputs *inputs, struct request request)
{
	TRY(query_open(inputs, &request, &totals->query));
	labels_start(&totals->labels, totals->query);
	return NULL;
}

void totals_clear(struct totals *totals)
{
	query_cleanup(&totals->query);
	labels_clear(&totals->labels);
	vec_free(&totals->insights);
}

void put_text_td(struct buffer *text, const char *value)
{
	buffer_text(text, "<td>");
	put_html(text, value, LONGEST_NAME);
}

void put_number_td(struct buffer *text, const struct row *row)
{
	const char *class = "", *mark = "";
	if (!state_has_value(row->state)) {
		class = " absent";
	} else if (row->state == STATE_SCALED) {
		class = " estimate";
		mark = "≈";
	} else if (state_is_doubtful(row->state)) {
		class = " doubt";
		mark = row->state == STATE_LAGGED ? "‡" : "†";
	}
	buffer_printf(text, "<td class=\"number%s\" title=\"%s\">%s", class, state_name(row->state),
		      mark);
	size_t start = text->count;
	if (state_has_value(row->state))
		put_event_value(text, row, decimals_for_size(row->value, 2));
	else
		buffer_text(text, "&ndash;");
	separate_thousands(text, start);
	put_margin(text, row);
}

void put_bar_td(struct buffer *text, double share)
{
	buffer_printf(text, "<td class=\"bar\"><div style=\"width:%.1f%%\"></div>",
		      isfinite(share) ? 100 * fmin(fmax(share, 0), 1) : 0);
}

struct html_table table_start(struct html_page *page, const char *id, const char *title,
			      const char *headings)
{
	buffer_printf(&page->tables,
		      "<section id=\"%s\"><h2>%s</h2><div class=\"scroll\" tabindex=\"0\"><table>"
		      "<thead><tr>%s<tbody>",
		      id, title, headings);
	return (struct html_table){ page, title, page->tables.count };
}

bool table_start_row(struct html_table *table, const char *class)
{
	struct buffer *text = &table->page->tables;
	if (table->rows == MOST_ROWS || text->count - table->start > MOST_TABLE_BYTES) {
		table->left_out++;
		return false;
	}
	table->rows++;
	buffer_printf(text, "\n<tr class=\"%s\">", class);
	return true;
}

void table_end(const struct html_table *table, const char *footnote)
{
	struct buffer *text = &table->page->tables;
	buffer_text(text, "\n</table></div>");
	if (table->left_out) {
		buffer_printf(text, "<p class=\"hint\">%zu more rows are not shown.</p>",
			      table->left_out);
		html_add_limit(table->page, "The table \"%s\" lacks %zu rows; rep prints them all.",
			       table->title, table->left_out);
	}
	if (footnote)
		buffer_printf(text, "<p class=\"hint\">%s</p>", footnote);
	buffer_text(text, "</section>\n");
}
