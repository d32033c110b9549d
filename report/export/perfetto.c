/* Trace-event JSON: a counter track for each row, on the monotonic clock, as other traces are. */
#include "report/export/export.h"
#include "report/output/labels.h"

struct trace {
	struct out out;
	struct labels labels;
	struct intern names;
	u64_vec open_until; /* For each track, where its last value ends; 0 once it is back at 0. */
};

static void trace_clear(struct trace *trace)
{
	out_clear(&trace->out);
	labels_clear(&trace->labels);
	intern_clear(&trace->names);
	vec_free(&trace->open_until);
}

static struct buffer *start_event(struct trace *trace, const char *phase, const char *name,
				  uint64_t time_ns)
{
	struct buffer *text = &trace->out.text;
	out_drain(&trace->out);
	buffer_printf(text, ",\n{\"ph\":\"%s\",\"pid\":1,\"ts\":%zu.%03zu,\"name\":", phase,
		      (size_t)time_ns / 1000, (size_t)time_ns % 1000);
	put_json_string(text, name);
	return text;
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
		uint64_t zero_ns = query_monotonic_start(query);
		vec_each (row, &rowset->rows)
			if (state_has_value(row->state))
				put_row(&trace, row, zero_ns + rowset->start_ns,
					zero_ns + rowset->end_ns);
	}
	for (uint32_t track = 0; track < trace.open_until.count; track++)
		close_track(&trace, track);
	TRY(put_marks(&trace, inputs));
	buffer_text(&trace.out.text, "\n]}\n");
	return out_flush(&trace.out);
}
