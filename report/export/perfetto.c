/*
 * Trace-event JSON, on the monotonic clock as other traces are: a counter track for each row, and
 * a slice for each phase, process and thread.
 */
#include "report/export/export.h"
#include "report/export/history.h"
#include "report/output/labels.h"

/* Counters and phases belong to a made-up process, so the real pid 1 gets an id that no task has.
 */
enum { OWN_PID = 1, PID_MAX_LIMIT = 1 << 22 };

struct trace {
	struct out out;
	struct labels labels;
	struct intern names;
	u64_vec open_until; /* For each track, where its last value ends; 0 once it is back at 0. */
	struct history history;
	/* One for each round of the query. */
	VEC(struct covered { uint64_t zero_ns, start_ns, end_ns; }) rounds;
};

static void trace_clear(struct trace *trace)
{
	out_clear(&trace->out);
	labels_clear(&trace->labels);
	intern_clear(&trace->names);
	vec_free(&trace->open_until);
	history_clear(&trace->history);
	vec_free(&trace->rounds);
}

static void put_microseconds(struct buffer *text, const char *name, uint64_t ns)
{
	buffer_printf(text, ",\"%s\":%zu.%03zu", name, (size_t)ns / 1000, (size_t)ns % 1000);
}

static struct buffer *start_event_of(struct trace *trace, uint32_t pid, const char *type,
				     const char *name, uint64_t time_ns)
{
	struct buffer *text = &trace->out.text;
	out_drain(&trace->out);
	buffer_printf(text, ",\n{\"ph\":\"%s\",\"pid\":%u", type, pid);
	put_microseconds(text, "ts", time_ns);
	buffer_text(text, ",\"name\":");
	put_json_string(text, name);
	return text;
}

static struct buffer *start_event(struct trace *trace, const char *type, const char *name,
				  uint64_t time_ns)
{
	return start_event_of(trace, OWN_PID, type, name, time_ns);
}

/* A counter keeps its value until the next, so a track that has no next must be brought down. */
static void close_track(struct trace *trace, uint32_t track)
{
	if (trace->open_until.at[track])
		buffer_text(start_event(trace, "C", intern_key(&trace->names, track),
					trace->open_until.at[track]),
			    ",\"args\":{\"value\":0}}");
	trace->open_until.at[track] = 0;
}

static void put_row(struct trace *trace, const struct row *row, uint64_t start_ns, uint64_t end_ns)
{
	const char *cgroup = query_row_text(trace->labels.query, row, KEY_CGROUP);
	AUTO_FREE char *place = xstrdup(label_row(&trace->labels, row));
	AUTO_FREE char *name = xasprintf("%s%s%s%s%s", label_event(&trace->labels, row),
					 *cgroup ? " " : "", cgroup, *place ? " " : "", place);
	uint32_t track = intern_text(&trace->names, name);
	vec_resize(&trace->open_until, intern_count(&trace->names));
	if (trace->open_until.at[track] < start_ns)
		close_track(trace, track);
	struct buffer *text = start_event(trace, "C", name, start_ns);
	buffer_text(text, ",\"args\":{\"value\":");
	if (row->is_count)
		put_u64(text, row->tally.count);
	else
		put_real(text, row->value);
	if (query_view(trace->labels.query)->has_margins && isfinite(row->margin)) {
		buffer_text(text, ",\"margin\":");
		put_real(text, row->margin);
	}
	buffer_text(text, "}}");
	trace->open_until.at[track] = end_ns;
}

static struct error *put_marks(struct trace *trace, struct inputs *inputs)
{
	SCOPED(walk) walk = { .inputs = inputs, .options.skip_parts = true };
	for (enum step step; inputs->origins.count == 1;) {
		TRY(walk_next(&walk, &step));
		if (step == STEP_DONE)
			break;
		vec_each (note, &walk.source->notes)
			if (step == STEP_NOTES && note->kind == NOTE_MARK)
				buffer_text(start_event(trace, "i", note->text,
							walk.source->recording.run.monotonic_ns +
								note->time_ns),
					    ",\"s\":\"g\"}");
		if (walk.is_in_recording)
			source_skip_to(walk.source, UINT64_MAX, SPAN_HAS_NOTES);
	}
	return NULL;
}

struct slice {
	const char *category, *name;
	uint32_t pid, tid;
	uint32_t round;
	uint64_t start_ns, end_ns;
};

static void name_track(struct trace *trace, const struct slice *slice, const char *kind,
		       const char *name)
{
	struct buffer *text = start_event_of(trace, slice->pid, "M", kind, 0);
	buffer_printf(text, ",\"tid\":%u,\"args\":{\"name\":", slice->tid);
	put_json_string(text, name);
	buffer_text(text, "}}");
}

/* Writes the part that the counters cover, and leaves its args open. False if there is none. */
static bool start_slice(struct trace *trace, const struct slice *slice)
{
	if (slice->round > trace->rounds.count)
		return false;
	const struct covered *covered = &trace->rounds.at[slice->round - 1];
	const uint64_t start_ns = MAX(slice->start_ns, covered->start_ns);
	const uint64_t end_ns = MIN(slice->end_ns, covered->end_ns);
	if (start_ns >= end_ns)
		return false;
	struct buffer *text =
		start_event_of(trace, slice->pid, "X", slice->name, covered->zero_ns + start_ns);
	put_microseconds(text, "dur", end_ns - start_ns);
	buffer_printf(text, ",\"tid\":%u,\"cat\":\"%s\",\"args\":{", slice->tid, slice->category);
	return true;
}

/* The phases of several files would overlap, so each file has a track. */
static void put_phases(struct trace *trace)
{
	uint32_t named = NONE;
	vec_each (notice, &trace->history.notices) {
		const struct slice slice = {
			"phase",       notice->text,
			OWN_PID,       notice->origin ? PID_MAX_LIMIT + notice->origin : OWN_PID,
			notice->round, notice->time_ns,
			notice->end_ns
		};
		if (notice->kind != NOTE_MARK || !start_slice(trace, &slice))
			continue;
		buffer_text(&trace->out.text, "}}");
		if (named != slice.tid)
			name_track(trace, &slice, "thread_name", "phases");
		named = slice.tid;
	}
}

/* One that is not exact is a text, which says so. */
static void put_total(struct buffer *text, struct labels *labels, const struct row *row)
{
	SCOPED(buffer) name = { 0 };
	buffer_text(&name, label_in_full(labels, "", row));
	put_word(&name, row->unit);
	buffer_byte(text, ',');
	put_json_string(text, buffer_string(&name));
	buffer_text(text, row->state > STATE_EXACT ? ":\"" : ":");
	put_event_value(text, row, 6);
	if (row->state > STATE_EXACT)
		buffer_printf(text, " (%s)\"", state_name(row->state));
}

static uint32_t id_in_trace(uint32_t id)
{
	return id == OWN_PID ? PID_MAX_LIMIT : id;
}

/* A process lies on the track of its first thread, around that thread's slice. */
static void put_task(struct trace *trace, struct labels *labels, const struct row *first,
		     const struct row *end)
{
	const struct query *query = labels->query;
	const struct life *life = history_find(&trace->history, query, first);
	if (!life || !life->tid)
		return;
	const bool is_process = view_is_by_process(query_view(query));
	const struct slice slice = { is_process ? "process" : "thread",
				     query_row_text(query, first, KEY_COMM),
				     id_in_trace(life->pid),
				     id_in_trace(is_process ? life->pid : life->tid),
				     query_round(query),
				     life->birth_ns,
				     is_process ? life->process_exit_ns : life->exit_ns };
	struct buffer *text = &trace->out.text;
	if (!start_slice(trace, &slice))
		return;
	buffer_printf(text, "\"pid\":%u", life->pid);
	if (is_process && *life->args) {
		buffer_text(text, ",\"arguments\":");
		put_json_string(text, life->args);
	}
	for (const struct row *row = first; row < end; row++)
		if (!row_is_metric(row) && state_has_value(row->state))
			put_total(text, labels, row);
	buffer_text(text, "}}");
	name_track(trace, &slice, is_process ? "process_name" : "thread_name", slice.name);
}

static struct error *put_tasks(struct trace *trace, struct inputs *inputs, struct request request,
			       enum key key)
{
	SCOPED(aside) aside = aside_of(inputs);
	request = request_for_totals(&request, keys_of_flag(key) | KEEP(TRIAL) |
						       (request.view.keeps & KEEP(PMU)));
	request.modes.skips_unanswerable = true;
	OWNED(query) query = NULL;
	TRY(query_open(&aside.inputs, &request, &query));
	SCOPED(labels) labels = { 0 };
	labels_start(&labels, query);
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset)
			return NULL;
		for (const struct row *first = NULL, *end = NULL;
		     rowset_next_place(rowset, &first, &end);)
			put_task(trace, &labels, first, end);
	}
}

static struct error *put_slices(struct trace *trace, struct inputs *inputs,
				const struct request *request)
{
	TRY(history_read(&trace->history, inputs, trace->labels.query, UINT32_MAX));
	put_phases(trace);
	bool has_threads = false;
	vec_each (site, query_sites(trace->labels.query))
		has_threads |= site->run.keeps_threads;
	if (!has_threads)
		return NULL;
	TRY(put_tasks(trace, inputs, *request, KEY_PID));
	return put_tasks(trace, inputs, *request, KEY_TID);
}

static void cover(struct trace *trace, const struct query *query, const struct rowset *rowset)
{
	while (trace->rounds.count < query_round(query))
		vec_push(&trace->rounds, { .start_ns = TIME_NEVER });
	struct covered *covered = &trace->rounds.at[trace->rounds.count - 1];
	covered->zero_ns = query_monotonic_start(query);
	covered->start_ns = MIN(covered->start_ns, rowset->start_ns);
	covered->end_ns = MAX(covered->end_ns, rowset->end_ns);
}

struct error *export_perfetto(struct inputs *inputs, const struct request *request,
			      const struct outfile *file)
{
	struct request over_time = request_over_time(request);
	OWNED(query) query = NULL;
	TRY(query_open(inputs, &over_time, &query));
	SCOPED(trace) trace = { .out.fd = file->fd };
	labels_start(&trace.labels, query);
	buffer_text(&trace.out.text, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"clock\":\"CLOCK_"
				     "MONOTONIC\"},\"traceEvents\":[\n"
				     "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{"
				     "\"name\":\"recrep\"}}");
	for (const struct rowset *rowset;;) {
		TRY(query_next(query, &rowset));
		if (!rowset)
			break;
		cover(&trace, query, rowset);
		uint64_t zero_ns = query_monotonic_start(query);
		vec_each (row, &rowset->rows)
			if (state_has_value(row->state))
				put_row(&trace, row, zero_ns + rowset->start_ns,
					zero_ns + rowset->end_ns);
	}
	for (uint32_t track = 0; track < trace.open_until.count; track++)
		close_track(&trace, track);
	TRY(put_marks(&trace, inputs));
	TRY(put_slices(&trace, inputs, &over_time));
	buffer_text(&trace.out.text, "\n]}\n");
	return out_flush(&trace.out);
}
