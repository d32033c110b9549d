#include "report/inspect.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/progress.h"
#include "format/roster.h"
#include "report/engine/gaps.h"
#include "report/query/query.h"

struct census {
	uint64_t ticks, reads, parts, longest_sweep_ns;
	struct buffer notes;
	struct gaps gaps;
	uint64_t slices, mixed_slices, threads_gone;
	struct roster roster;
};

static void census_clear(struct census *census)
{
	buffer_clear(&census->notes);
	gaps_clear(&census->gaps);
	roster_clear(&census->roster);
}

static void census_add_slices(struct census *census, const struct slices *slices)
{
	SCOPED(slices) gone = { 0 };
	roster_follow(&census->roster, slices, &gone);
	census->threads_gone += gone.threads.count;
	census->slices += slices_count(slices);
	for (size_t i = 0, count = slices_count(slices); i < count; i++)
		census->mixed_slices += (slices_at(slices, i)[SLICE_FLAGS] & SLICE_MIXED) != 0;
}

static void census_add(struct census *census, const struct source *source, enum step step)
{
	enum { NOTES_SHOWN_BYTES = 4096 };
	census->parts += source->parts.count;
	gaps_take(&census->gaps, source, (enum item)step);
	if (gaps_have_piled_up(&census->gaps))
		gaps_forget(&census->gaps, TIME_NEVER);
	vec_each (note, &source->notes) {
		if (census->notes.count > NOTES_SHOWN_BYTES)
			break;
		buffer_printf(&census->notes, "  %12.6f s  %s ", clock_seconds(note->time_ns),
			      note_kind_name(note->kind));
		put_printable(&census->notes, note->text);
		buffer_text(&census->notes, *note->text ? " " : "");
		if (note->kind == NOTE_LOST || note->kind == NOTE_REGION_COST ||
		    note->kind == NOTE_HAD_FORKED || note->kind == NOTE_CPU_OFFLINE ||
		    note->kind == NOTE_CPU_ONLINE || note->kind == NOTE_GAP ||
		    note->kind == NOTE_GAP_END)
			put_u64(&census->notes, note->number);
		end_line(&census->notes);
		if (census->notes.count > NOTES_SHOWN_BYTES)
			buffer_text(&census->notes, "  ... the SQL table marks has them all\n");
	}
	if (step == STEP_SLICES)
		census_add_slices(census, &source->slices);
	if (step == STEP_END)
		census_add_slices(census, &(struct slices){ .is_roster = true });
	if (step != STEP_TICKS)
		return;
	census->ticks += source->ticks.count;
	vec_each (track, &source->ticks.tracks)
		census->reads += (uint64_t)track->count * (track->width - COLUMN_VAL);
	for (uint32_t i = 0; i < source->ticks.count; i++)
		census->longest_sweep_ns =
			MAX(census->longest_sweep_ns, source->ticks.column[TICK_SWEEP][i]);
}

PRINTF(3, 4) static void put_fact(struct buffer *text, const char *name, const char *fmt, ...)
{
	AUTO_FREE char *value = FORMAT_ARGS(fmt);
	if (!*value)
		return;
	buffer_printf(text, "%-14s", name);
	put_printable(text, value);
	end_line(text);
}

static void put_machine(struct buffer *text, const struct machine *machine)
{
	SCOPED(pool) pool = { 0 };
	struct cpus online = machine_online(machine, &pool);
	struct machine_size size = machine_measure(machine, online);
	put_fact(text, "host", "%s", machine->host);
	if (*machine->kernel)
		put_fact(text, "kernel", "%s %s", machine->kernel, machine->arch);
	put_fact(text, "cpu", "%s%s%s", machine->cpuid, *machine->model ? "  " : "",
		 machine->model);
	if (online.count)
		put_fact(text, "topology", "CPUs %s in %u cores, %u dies, %u sockets",
			 cpus_format(&pool, online), size.cores, size.dies, size.packages);
}

static const char *split_name(const struct run *run)
{
	if (run->keeps_cpus)
		return run->keeps_threads ? "cpu,thread" : "cpu";
	return run->keeps_threads ? "thread" : "none";
}

static void put_run(struct buffer *text, const struct source *source)
{
	const struct run *run = &source->recording.run;
	const struct outcome *outcome = &source->recording.outcome;
	put_fact(text, "command", "%s", run->command);
	put_fact(text, "recorded by", "%s", run->command_line);
	put_fact(text, "build id", "%s", run->build_id);
	if (run->has_trials)
		put_fact(text, "trial", "%u", run->trial);
	struct tm date;
	char when[64];
	if (run->wall_ns && gmtime_r(&(time_t){ (time_t)(run->wall_ns / NS_PER_S) }, &date) &&
	    strftime(when, sizeof(when), "%F %T", &date)) {
		put_fact(text, "start", "%s UTC", when);
		put_fact(text, "clocks",
			 "time 0 is CLOCK_REALTIME %" PRIu64 " ns and CLOCK_MONOTONIC %" PRIu64
			 " ns",
			 run->wall_ns, run->monotonic_ns);
		put_fact(text, "paranoid", "%d", source->recording.machine.paranoid);
	}
	put_fact(text, "time", "%.6f s to %.6f s, every %g ms",
		 clock_seconds(source->recording.start_ns), clock_seconds(source->last_tick_ns),
		 (double)run->interval_ns / 1e6);
	put_fact(text, "split", "%s", split_name(run));
	if (*run->collector)
		put_fact(text, "collector", "%s%s%s", run->collector,
			 *run->collector_reason ? ": " : "", run->collector_reason);
	put_fact(text, "read by", "%s", run->read_method);
	if (outcome->has_command)
		put_fact(text, "exit status", "%u, after %.6f s user and %.6f s sys",
			 outcome->status, clock_seconds(outcome->user_ns),
			 clock_seconds(outcome->system_ns));
	if (outcome->signal)
		put_fact(text, "killed by", "signal %u", outcome->signal);
	if (outcome->continues)
		put_fact(text, "continues", "in the next file of its set");
	if (outcome->switches)
		put_fact(text, "switches", "%" PRIu64 ", each read in %" PRIu64 " ns",
			 outcome->switches, outcome->switch_cost_ns);
	if (outcome->region_cost_ns)
		put_fact(text, "region cost", "%" PRIu64 " ns for each begin and end",
			 outcome->region_cost_ns);
}

static void put_events(struct buffer *text, const struct recording *recording)
{
	vec_each (event, &recording->events) {
		const struct perf_event_attr *attr = &event->attr.perf;
		SCOPED(buffer) more = { 0 };
		if (event->group != NONE)
			buffer_printf(&more, " group=%u", event->group);
		if (*event->cgroup)
			buffer_printf(&more, " cgroup=%s", event->cgroup);
		if (*event->filter)
			buffer_printf(&more, " filter=%s", event->filter);
		if (event->flags & (EVENT_FITTED | EVENT_MULTIPLEXED))
			buffer_printf(&more, " fitted=%s",
				      event->flags & EVENT_FITTED ? "yes" : "no");
		if (*event->failure)
			buffer_printf(&more, "  not supported: %s", event->failure);
		put_fact(text, "event",
			 "%u %s  pmu=%s type=%u config=0x%llx config1=0x%llx config2=0x%llx "
			 "levels=%s%s",
			 vec_index(&recording->events, event), event->name, event->pmu, attr->type,
			 attr->config, attr->config1, attr->config2, event_levels(event),
			 buffer_string(&more));
	}
	vec_each (metric, &recording->metrics)
		put_fact(text, "metric", "%s = %s", metric->name, metric->expr);
}

static void put_info(struct buffer *text, const struct source *source, const struct census *census,
		     bool is_first)
{
	put_fact(text, "file", "%s (%s)", source->origin->name, source->ops->format);
	if (is_first)
		put_machine(text, &source->recording.machine);
	put_run(text, source);
	put_fact(text, "ticks",
		 "%" PRIu64 ", %" PRIu64 " missed; the longest sweep took %" PRIu64 " ns",
		 census->ticks, source->missed_ticks, census->longest_sweep_ns);
	put_fact(text, "reads",
		 "%" PRIu64 " at ticks in %zu series; %" PRIu64 " of threads and regions",
		 census->reads, source->recording.series.count, census->parts);
	if (source->recording.run.has_slices)
		put_fact(text, "slices", "%" PRIu64 ", %" PRIu64 " mixed", census->slices,
			 census->mixed_slices);
	put_fact(text, "threads", "%" PRIu64,
		 source->recording.threads.count + census->threads_gone);
	if (is_first)
		put_events(text, &source->recording);
	if (census->notes.count)
		buffer_text(text, "notes\n");
	buffer_put(text, census->notes.at, census->notes.count);
}

static struct error *survey(struct inputs *inputs, struct out *out, bool in_full)
{
	SCOPED(walk) walk = { .inputs = inputs };
	SCOPED(census) census = { 0 };
	size_t described = SIZE_MAX;
	for (enum step step;;) {
		TRY(walk_next(&walk, &step));
		if (step == STEP_DONE)
			return NULL;
		progress_show(walk.source->origin->name, walk.source->position, walk.source->size);
		if (step != STEP_BEGIN) {
			census_add(&census, walk.source, step);
			inputs_review(inputs, walk.source, (enum item)step);
		}
		if (step != STEP_END)
			continue;
		gaps_diagnose(&census.gaps, &walk.source->recording, &inputs->diagnostics);
		if (in_full) {
			buffer_text(&out->text, walk.recording > 1 ? "\n" : "");
			put_info(&out->text, walk.source, &census, described != walk.origin);
		} else {
			put_printable(&out->text, walk.source->origin->name);
			buffer_printf(&out->text,
				      ": recording %u has %" PRIu64 " ticks and %" PRIu64
				      " reads up to %.6f s\n",
				      walk.recording, census.ticks,
				      census.reads + census.parts + census.slices,
				      clock_seconds(walk.source->last_tick_ns));
		}
		described = walk.origin;
		census_clear(&census);
		census = (struct census){ 0 };
		out_drain(out);
	}
}

struct error *inspect_info(struct inputs *inputs, struct out *out)
{
	return survey(inputs, out, true);
}

struct error *inspect_check(struct inputs *inputs, struct out *out)
{
	TRY(survey(inputs, out, false));
	buffer_text(&out->text, inputs->is_damaged ? "incomplete\n" : "ok\n");
	return NULL;
}

static void list_metric(struct sheet *sheet, struct intern *listed, const struct metric *metric)
{
	const char *unit;
	uint32_t before = intern_count(listed);
	scale_unit_parse(metric->scale_unit, &unit);
	if (intern_name(listed, metric->name) == before)
		sheet_add(sheet, (struct datum[]){ datum_text(metric->name), datum_text(unit),
						   datum_text(metric->groups),
						   datum_text(metric->description) });
}

struct error *inspect_list(struct inputs *inputs, const struct request *request, struct out *out,
			   enum format format)
{
	static const char *const names[] = { "metric", "unit", "groups", "description" };
	OWNED(query) query = NULL;
	TRY(query_open(inputs, request, &query));
	SCOPED(sheet) sheet = { 0 };
	SCOPED(intern) listed = { 0 };
	sheet_start(&sheet, out, format, names, ARRAY_SIZE(names));
	metric_list metrics = { 0 };
	query_list_metrics(query, &metrics);
	vec_each (metric, &metrics)
		list_metric(&sheet, &listed, *metric);
	vec_free(&metrics);
	sheet_finish(&sheet);
	return NULL;
}
