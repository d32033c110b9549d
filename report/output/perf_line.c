#include "report/output/perf_line.h"

enum { TIME_WIDTH = 16 };

struct error *perf_find_key(uint32_t keeps, const struct key_info **key)
{
	keeps &= ~KEYS_BESIDE_EVENT;
	*key = NULL;
	for (enum key each = 0; each < KEYS; each++)
		if (key_table[each].in_perf != IN_PERF_NEVER && keys_of_flag(each) == keeps)
			*key = &key_table[each];
	if (*key || !keeps)
		return NULL;
	return error_new(ERROR_USAGE,
			 "-x and -j have perf's columns, and perf has none for these keys; "
			 "use --format=csv or --format=json");
}

struct error *perf_line_start(struct perf_line *line, const struct printer *printer)
{
	*line = (struct perf_line){ .printer = printer,
				    .is_json = printer->style->format == FORMAT_PERF_JSON };
	labels_start(&line->labels, printer->query);
	line->labels.repeats_names = printer->style->stat.is_on;
	return perf_find_key(query_keeps(printer->query), &line->key);
}

struct buffer *perf_line_field(struct perf_line *line, const char *json_key)
{
	struct buffer *text = &line->printer->out->text;
	if (line->is_json) {
		buffer_text(text, line->fields ? ", " : "{");
		put_json_string(text, json_key);
		buffer_text(text, " : ");
	} else if (line->fields) {
		buffer_text(text, line->printer->style->separator);
	}
	line->fields++;
	return text;
}

void perf_line_text(struct perf_line *line, const char *json_key, const char *value)
{
	struct buffer *text = perf_line_field(line, json_key);
	if (line->is_json)
		put_json_string(text, value);
	else
		put_csv_field(text, value, line->printer->style->separator);
}

void perf_line_put_time(const struct perf_line *line, const struct rowset *rowset)
{
	const struct style *style = line->printer->style;
	struct buffer *text = &line->printer->out->text;
	const size_t start = text->count;
	if (rowset->is_total)
		put_csv_field(text, "summary", style->separator);
	else
		put_seconds(text, rowset->end_ns - MIN(style->stat.delay_ns, rowset->end_ns));
	if (style->stat.is_on && !line->is_json)
		pad_left(text, start, TIME_WIDTH);
}

/* perf puts what has no place, such as duration_time, at the first. */
const char *perf_line_label(struct perf_line *line, const struct rowset *rowset,
			    const struct row *row)
{
	const char *label = label_row(&line->labels, row);
	if (*label || !line->printer->style->stat.is_on)
		return label;
	return label_row(&line->labels, rowset->rows.at);
}

void perf_line_lead(struct perf_line *line, const struct rowset *rowset, const struct row *row)
{
	const struct printer *printer = line->printer;
	if (!rowset->is_total || (view_has_intervals(query_view(printer->query)) &&
				  !line->is_json && !printer->style->no_csv_summary)) {
		perf_line_field(line, "interval");
		perf_line_put_time(line, rowset);
	}
	if (!line->key)
		return;
	const char *label = perf_line_label(line, rowset, row);
	if (line->is_json && *label && line->key->in_perf == IN_PERF_AS_NUMBER &&
	    strcmp(label, LABEL_UNATTRIBUTED) != 0)
		label += strlen(line->key->label.prefix);
	perf_line_text(line, line->key->flag, label);
	if (line->key->in_perf == IN_PERF_WITH_CELLS)
		put_u64(perf_line_field(line, "aggregate-number"), row->tally.cells);
}

static void put_wall_time(struct perf_line *line, const struct rowset *rowset)
{
	const char *name = field_name(FIELD_WALL);
	struct buffer *text = perf_line_field(line, name);
	if (!rowset)
		buffer_text(text, name);
	else if (rowset->wall_ns)
		put_u64(text, rowset->wall_ns);
	else if (line->is_json)
		buffer_text(text, "null");
}

void perf_line_end(struct perf_line *line, const struct rowset *rowset)
{
	if (query_view(line->printer->query)->has_wall_clock)
		put_wall_time(line, rowset);
	buffer_text(&line->printer->out->text, line->is_json ? "}\n" : "\n");
	line->fields = 0;
	out_drain(line->printer->out);
}
