/*
 * OpenMetrics text, for `promtool tsdb create-blocks-from openmetrics`. It wants each time series
 * in one piece, and we get them tick by tick, so a temporary database puts them in order.
 */
#include <sqlite3.h>

#include "common/clock.h"
#include "report/export/export.h"
#include "report/export/label_set.h"

enum family { FAMILY_EVENTS, FAMILY_METRIC, FAMILY_MARGIN };

static const struct {
	const char *sample_name, *heading;
} families[] = {
	[FAMILY_EVENTS] = { SERIES_OF_EVENTS, "# TYPE recrep_events counter\n# HELP "
					      "recrep_events Events counted since the "
					      "recording began. Times are CLOCK_REALTIME.\n" },
	[FAMILY_METRIC] = { SERIES_OF_METRICS, "# TYPE recrep_metric gauge\n# HELP recrep_metric A "
					       "metric over the interval "
					       "that ends here. Times are CLOCK_REALTIME.\n" },
	[FAMILY_MARGIN] = { SERIES_OF_MARGINS,
			    "# TYPE recrep_margin gauge\n# HELP recrep_margin Half the width of "
			    "the 95% "
			    "interval of a count or metric, over the interval that ends here.\n" },
};

struct points {
	sqlite3 *db;
	sqlite3_stmt *add, *list;
	struct intern label_sets; /* Each one's name and labels. */
	u64_vec totals;
	struct buffer text;
};

static void points_clear(struct points *points)
{
	sqlite3_finalize(points->add);
	sqlite3_finalize(points->list);
	sqlite3_close(points->db);
	intern_clear(&points->label_sets);
	vec_free(&points->totals);
	buffer_clear(&points->text);
}

static struct error *sorting_failed(const struct points *points)
{
	return error_new(ERROR_OS, "cannot sort the samples: %s; TMPDIR says where that is done",
			 sqlite3_errmsg(points->db));
}

static struct error *points_open(struct points *points)
{
	/* Prometheus keeps one sample a millisecond; with max(), the other columns are the last
	 * one's. */
	if (sqlite3_open("", &points->db) != SQLITE_OK ||
	    sqlite3_exec(points->db,
			 "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE samples (family, "
			 "series, ms, value)",
			 NULL, NULL, NULL) != SQLITE_OK ||
	    sqlite3_prepare_v2(points->db, "INSERT INTO samples VALUES (?, ?, ?, ?)", -1,
			       &points->add, NULL) != SQLITE_OK ||
	    sqlite3_prepare_v2(points->db,
			       "SELECT family, series, ms, value, max(rowid) FROM samples GROUP "
			       "BY 1, 2, 3 ORDER BY 1, 2, 3",
			       -1, &points->list, NULL) != SQLITE_OK)
		return sorting_failed(points);
	return NULL;
}

static uint32_t label_set_of(struct points *points, enum family family, const struct query *query,
			     const struct rowset *rowset, const struct row *row)
{
	struct buffer *text = &points->text;
	text->count = 0;
	buffer_printf(text, "%s{", families[family].sample_name);
	put_name_label(text, row);
	put_key_labels(text, query, rowset, row, UINT32_MAX);
	buffer_byte(text, '}');
	return intern_add(&points->label_sets, text->at, text->count);
}

static struct error *add_point(struct points *points, enum family family, uint32_t label_set,
			       double gauge, uint64_t wall_ns)
{
	struct buffer *text = &points->text;
	text->count = 0;
	if (family != FAMILY_EVENTS)
		put_real(text, gauge);
	else
		put_u64(text, points->totals.at[label_set]);
	sqlite3_bind_int(points->add, 1, (int)family);
	sqlite3_bind_int64(points->add, 2, label_set);
	sqlite3_bind_int64(points->add, 3, (sqlite3_int64)(wall_ns / NS_PER_MS));
	sqlite3_bind_text(points->add, 4, buffer_string(text), -1, SQLITE_TRANSIENT);
	sqlite3_step(points->add);
	return sqlite3_reset(points->add) == SQLITE_OK ? NULL : sorting_failed(points);
}

static struct error *add_row(struct points *points, const struct query *query,
			     const struct rowset *rowset, const struct row *row)
{
	enum family family = row_is_metric(row) ? FAMILY_METRIC : FAMILY_EVENTS;
	uint32_t label_set = label_set_of(points, family, query, rowset, row);
	bool is_new = label_set == points->totals.count;
	vec_resize(&points->totals, intern_count(&points->label_sets));
	if (!row_is_metric(row)) {
		if (is_new)
			TRY(add_point(points, family, label_set, 0,
				      query_wall_time(query, rowset->start_ns)));
		counter_add_row(&points->totals.at[label_set], query, row);
	}
	return add_point(points, family, label_set, row->value,
			 query_wall_time(query, rowset->end_ns));
}

static struct error *add_margin(struct points *points, const struct query *query,
				const struct rowset *rowset, const struct row *row)
{
	if (!query_view(query)->has_margins || !isfinite(row->margin))
		return NULL;
	uint32_t label_set = label_set_of(points, FAMILY_MARGIN, query, rowset, row);
	vec_resize(&points->totals, intern_count(&points->label_sets));
	return add_point(points, FAMILY_MARGIN, label_set, exported_margin(query, row),
			 query_wall_time(query, rowset->end_ns));
}

/* Prometheus multiplies the seconds by 1000 and truncates, which can lose a millisecond. */
static void put_timestamp(struct buffer *text, uint64_t ms)
{
	size_t start = text->count;
	buffer_printf(text, "%zu.%03zu", (size_t)ms / 1000, (size_t)ms % 1000);
	if ((uint64_t)(strtod(buffer_string(text) + start, NULL) * 1000) != ms)
		buffer_byte(text, '1');
}

static struct error *put_points(struct points *points, struct out *out)
{
	sqlite3_stmt *list = points->list;
	int last_kind = -1;
	while (sqlite3_step(list) == SQLITE_ROW) {
		int kind = sqlite3_column_int(list, 0);
		if (kind != last_kind)
			buffer_text(&out->text, families[kind].heading);
		last_kind = kind;
		buffer_printf(&out->text, "%s %s ",
			      (const char *)intern_key(&points->label_sets,
						       (uint32_t)sqlite3_column_int64(list, 1)),
			      sqlite3_column_text(list, 3));
		put_timestamp(&out->text, (uint64_t)sqlite3_column_int64(list, 2));
		buffer_byte(&out->text, '\n');
		out_drain(out);
	}
	buffer_text(&out->text, "# EOF\n");
	return sqlite3_reset(list) == SQLITE_OK ? out_flush(out) : sorting_failed(points);
}

struct error *export_openmetrics(struct inputs *inputs, const struct request *request,
				 const struct outfile *file)
{
	struct request over_time = request_over_time(request);
	over_time.view.keeps |= KEEP(HOST);
	OWNED(query) query = NULL;
	TRY(query_open(inputs, &over_time, &query));
	vec_each (site, query_sites(query))
		if (!site->run.wall_ns)
			return error_new(
				ERROR_INPUT,
				"%s has no time of day, as perf.data never does; record with rec",
				site->name);
	SCOPED(points) points = { 0 };
	TRY(points_open(&points));
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset)
			break;
		vec_each (row, &rowset->rows)
			if (state_has_value(row->state))
				TRY(add_row(&points, query, rowset, row)
					    ?: add_margin(&points, query, rowset, row));
	}
	SCOPED(out) out = { .fd = file->fd };
	return put_points(&points, &out);
}
