/*
 * The latest values, in Prometheus's text format, for node_exporter's textfile collector.
 *
 * A *subject* is a place, such as a process, with a series for each *line*: an event or a metric.
 * Only so many subjects have a seat. What the others count goes to the overflow of their host, so
 * that no counter ever falls and sums stay right. When seats are short, a subject that has long
 * counted nothing gives up its own, and its counts move to a family that rate() does not see.
 */
#include <uthash.h>

#include "report/export/export.h"
#include "report/export/label_set.h"
#include "report/window.h"

/* Prometheus looks back as far, so by then every scrape has had a subject's last counts. */
#define LONGEST_IDLE_NS (300 * NS_PER_S)

enum family { FAMILY_EVENTS, FAMILY_RETIRED, FAMILY_METRICS, FAMILY_MARGINS, FAMILIES };

static const struct {
	const char *name, *type, *help;
} families[FAMILIES] = {
	{ SERIES_OF_EVENTS, "counter", "Events counted so far." },
	{ "recrep_retired_events_total", "counter", "What series had counted that were dropped." },
	{ SERIES_OF_METRICS, "gauge", "A metric over the latest interval." },
	{ SERIES_OF_MARGINS, "gauge",
	  "Half the width of the 95% interval of a count or metric, over the latest interval." },
};

struct reading {
	bool has_count;
	uint64_t count;
	uint64_t interval; /* The number of that which gave the next two; 0 for none. */
	double metric, margin;
};

struct subject {
	char *labels;
	const char *host; /* Its label. */
	enum { WAITING, SEATED, OVERFLOW, RETIRED } standing;
	uint64_t active_ns;	      /* When it last counted anything. */
	double share;		      /* The largest that it has of any event. */
	VEC(struct reading) readings; /* By line. */
	UT_hash_handle hh;
};

struct exposition {
	struct query *query;
	uint64_t most_series;
	struct intern lines, hosts; /* Their labels. */
	struct subject *subjects;
	size_t seated;
	uint64_t interval, edge_ns, now_ns;
	struct buffer scratch;
};

static void free_subject(struct subject *subject)
{
	free(subject->labels);
	vec_free(&subject->readings);
	free(subject);
}

static void exposition_clear(struct exposition *exposition)
{
	struct subject *subject = exposition->subjects;
	HASH_CLEAR(hh, exposition->subjects);
	while (subject) {
		struct subject *next = subject->hh.next;
		free_subject(subject);
		subject = next;
	}
	query_cleanup(&exposition->query);
	intern_clear(&exposition->lines);
	intern_clear(&exposition->hosts);
	buffer_clear(&exposition->scratch);
}

static uint32_t keys_of_lines(const struct query *query)
{
	return view_keeps_cgroups(query_view(query)) ? KEEP(PMU) : KEYS_BESIDE_EVENT;
}

static size_t series_of_subject(const struct query *query)
{
	const struct view *view = query_view(query);
	size_t lines = query_formulas(query)->count;
	vec_each (measure, query_measures(query))
		lines += measure->is_shown && measure->is_supported && !view->metrics.hides_events;
	return MAX(lines, 1) * (view->has_margins ? 2 : 1);
}

/* Each host needs room for its overflow and for what has retired, unless it is the only subject. */
static size_t subjects_set_aside(const struct query *query)
{
	SCOPED(intern) hosts = { 0 };
	vec_each (site, query_sites(query))
		intern_text(&hosts, site->machine.host);
	const bool is_split = query_view(query)->keeps & ~(KEEP(HOST) | KEEP(PMU));
	return is_split ? 2 * (size_t)intern_count(&hosts) : intern_count(&hosts) - 1;
}

static struct error *exposition_open(struct exposition *exposition, struct inputs *inputs,
				     const struct request *request)
{
	struct request over_time = request_over_time(request);
	over_time.view.keeps |= KEEP(HOST);
	TRY(query_open(inputs, &over_time, &exposition->query));
	const struct query *query = exposition->query;
	exposition->most_series = request->most_series;
	const size_t least = series_of_subject(query) * (subjects_set_aside(query) + 1);
	if (query_sites(query)->count && least > request->most_series)
		return error_new(ERROR_USAGE,
				 "these events and metrics need --max-series %zu or more; raise "
				 "it, or choose fewer with -e",
				 least);
	return NULL;
}

/* Finds or adds it. */
static struct subject *subject_of(struct exposition *exposition, const char *labels)
{
	struct subject *subject;
	HASH_FIND_STR(exposition->subjects, labels, subject);
	if (subject)
		return subject;
	subject = xcalloc(1, sizeof(*subject));
	subject->labels = xstrdup(labels);
	HASH_ADD_KEYPTR(hh, exposition->subjects, subject->labels, strlen(labels), subject);
	return subject;
}

static const char *spell_keys(struct exposition *exposition, const struct rowset *rowset,
			      const struct row *row, uint32_t keys)
{
	exposition->scratch.count = 0;
	put_key_labels(&exposition->scratch, exposition->query, rowset, row, keys);
	return buffer_string(&exposition->scratch);
}

static void add_row(struct exposition *exposition, struct subject *subject,
		    const struct rowset *rowset, const struct row *row)
{
	const struct query *query = exposition->query;
	struct buffer *text = &exposition->scratch;
	text->count = 0;
	put_name_label(text, row);
	put_key_labels(text, query, rowset, row, keys_of_lines(query));
	const uint32_t line = intern_add(&exposition->lines, text->at, text->count);
	vec_resize(&subject->readings, MAX(subject->readings.count, line + 1));
	struct reading *reading = &subject->readings.at[line];
	reading->interval = exposition->interval;
	reading->metric = row_is_metric(row) ? row->value : NAN;
	reading->margin = query_view(query)->has_margins ? exported_margin(query, row) : NAN;
	if (row_is_metric(row))
		return;
	reading->has_count = true;
	counter_add_row(&reading->count, query, row);
	if (row->tally.count)
		subject->active_ns = rowset->end_ns;
}

static void add_rowset(struct exposition *exposition, const struct rowset *rowset)
{
	/* Each host has a rowset of its own for the same interval. */
	if (!exposition->interval || rowset->edge_ns != exposition->edge_ns)
		exposition->interval++;
	exposition->edge_ns = rowset->edge_ns;
	exposition->now_ns = rowset->end_ns;
	const uint32_t keys = ~keys_of_lines(exposition->query);
	for (const struct row *first = NULL, *end = NULL;
	     rowset_next_place(rowset, &first, &end);) {
		struct subject *subject =
			subject_of(exposition, spell_keys(exposition, rowset, first, keys));
		if (!subject->host)
			subject->host = intern_key(
				&exposition->hosts,
				intern_text(&exposition->hosts,
					    spell_keys(exposition, rowset, first, KEEP(HOST))));
		for (const struct row *row = first; row < end; row++)
			if (state_has_value(row->state))
				add_row(exposition, subject, rowset, row);
	}
}

/* Drops @subject, and adds its counts to the overflow of its host, or to what has retired there. */
static void fold(struct exposition *exposition, struct subject *subject)
{
	const bool retires = subject->standing == SEATED;
	AUTO_FREE char *labels = xasprintf("%s%s%s=\"1\"", subject->host, *subject->host ? "," : "",
					   retires ? "retired" : "overflow");
	struct subject *sum = subject_of(exposition, labels);
	sum->standing = retires ? RETIRED : OVERFLOW;
	sum->host = subject->host;
	vec_resize(&sum->readings, MAX(sum->readings.count, subject->readings.count));
	vec_each (reading, &subject->readings) {
		struct reading *total = &sum->readings.at[vec_index(&subject->readings, reading)];
		total->has_count |= reading->has_count;
		total->count += reading->count;
	}
	exposition->seated -= retires;
	HASH_DEL(exposition->subjects, subject);
	free_subject(subject);
}

typedef VEC(struct subject *) subject_vec;

static int compare_shares(const void *first, const void *second)
{
	const struct subject *a = *(struct subject *const *)first,
			     *b = *(struct subject *const *)second;
	return ORDER(b->share, a->share) ?: strcmp(a->labels, b->labels);
}

static void rank(subject_vec *waiting, size_t lines)
{
	AUTO_FREE double *totals = xcalloc(lines, sizeof(*totals));
	vec_each (subject, waiting)
		for (size_t line = 0; line < (*subject)->readings.count; line++)
			totals[line] += (double)(*subject)->readings.at[line].count;
	vec_each (subject, waiting)
		for (size_t line = 0; line < (*subject)->readings.count; line++)
			(*subject)->share = fmax((*subject)->share,
						 (double)(*subject)->readings.at[line].count /
							 fmax(totals[line], 1));
	vec_sort(waiting, compare_shares);
}

/* Seats the largest of those that have come since the last time, and folds the others. */
static void give_seats(struct exposition *exposition)
{
	const size_t room = exposition->most_series / series_of_subject(exposition->query);
	const size_t seats = room - MIN(room, subjects_set_aside(exposition->query));
	subject_vec waiting = { 0 }, idle = { 0 };
	for (struct subject *subject = exposition->subjects; subject; subject = subject->hh.next) {
		if (subject->standing == WAITING)
			vec_push(&waiting, subject);
		else if (subject->standing == SEATED &&
			 subject->active_ns + LONGEST_IDLE_NS < exposition->now_ns)
			vec_push(&idle, subject);
	}
	vec_each (subject, &idle)
		if (exposition->seated + waiting.count > seats)
			fold(exposition, *subject);
	rank(&waiting, intern_count(&exposition->lines));
	vec_each (subject, &waiting) {
		if (exposition->seated < seats) {
			(*subject)->standing = SEATED;
			exposition->seated++;
		} else {
			diagnose(query_diagnostics(exposition->query), DIAG_TOO_MANY_SERIES);
			fold(exposition, *subject);
		}
	}
	vec_free(&waiting);
	vec_free(&idle);
}

/* Appends nothing if @reading has no sample in @family. */
static void put_value(struct buffer *text, const struct exposition *exposition,
		      const struct subject *subject, const struct reading *reading,
		      enum family family)
{
	const double gauge = family == FAMILY_METRICS ? reading->metric : reading->margin;
	if (family >= FAMILY_METRICS) {
		if (reading->interval == exposition->interval && isfinite(gauge))
			put_real(text, gauge);
	} else if (reading->has_count &&
		   (family == FAMILY_RETIRED) == (subject->standing == RETIRED)) {
		put_u64(text, reading->count);
	}
}

static void put_family(struct exposition *exposition, struct out *out, enum family family)
{
	const char *name = families[family].name;
	struct buffer *value = &exposition->scratch;
	bool has_heading = false;
	for (struct subject *subject = exposition->subjects; subject; subject = subject->hh.next) {
		const char *labels = subject->standing == RETIRED ? subject->host : subject->labels;
		vec_each (reading, &subject->readings) {
			value->count = 0;
			put_value(value, exposition, subject, reading, family);
			if (!value->count)
				continue;
			if (!has_heading)
				buffer_printf(&out->text, "# HELP %s %s\n# TYPE %s %s\n", name,
					      families[family].help, name, families[family].type);
			has_heading = true;
			const char *line = intern_key(&exposition->lines,
						      vec_index(&subject->readings, reading));
			buffer_printf(&out->text, "%s{%s%s%s} %s\n", name, line, *labels ? "," : "",
				      labels, buffer_string(value));
		}
		out_drain(out);
	}
}

static struct error *write_all(struct exposition *exposition, const struct outfile *file)
{
	SCOPED(out) out = { .fd = file->fd };
	give_seats(exposition);
	for (enum family family = 0; family < FAMILIES; family++)
		put_family(exposition, &out, family);
	return out_flush(&out);
}

struct error *export_prometheus(struct inputs *inputs, const struct request *request,
				const struct outfile *file)
{
	SCOPED(exposition) exposition = { 0 };
	TRY(exposition_open(&exposition, inputs, request));
	for (const struct rowset *rowset;;) {
		TRY(query_next(exposition.query, &rowset));
		if (!rowset)
			return write_all(&exposition, file);
		add_rowset(&exposition, rowset);
	}
}

static struct error *publish(struct exposition *exposition, const struct inputs *inputs,
			     const char *path)
{
	SCOPED(outfile) file = { 0 };
	TRY(outfile_open(&file, path, inputs));
	TRY(error_wrap(write_all(exposition, &file), "%s", path));
	return outfile_commit(&file);
}

/* What a file holds already is not published block by block, or rate() would take it for a burst.
 */
static struct error *find_present(const struct inputs *inputs, const struct request *request,
				  uint64_t *present_ns)
{
	struct extent extent;
	*present_ns = 0;
	vec_each (origin, &inputs->origins)
		if (origin->files.at[0].fd >= 0)
			return NULL;
	TRY(extent_find(&inputs->origins, &extent));
	const uint64_t step_ns = MAX(extent.longest_interval_ns, request->view.time.interval_ns);
	*present_ns = extent.last.time_ns - MIN(extent.last.time_ns, step_ns + step_ns / 2);
	return NULL;
}

struct error *prometheus_follow(struct inputs *inputs, const struct request *request,
				const char *path)
{
	SCOPED(exposition) exposition = { 0 };
	uint64_t present_ns;
	TRY(exposition_open(&exposition, inputs, request));
	TRY(find_present(inputs, request, &present_ns));
	for (const struct rowset *rowset;;) {
		TRY(query_next(exposition.query, &rowset));
		if (!rowset)
			return publish(&exposition, inputs, path);
		add_rowset(&exposition, rowset);
		if (rowset->end_ns >= present_ns && query_is_at_end_of_block(exposition.query))
			TRY(publish(&exposition, inputs, path));
	}
}
