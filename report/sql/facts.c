/* recordings, events, cpus, threads, marks and gaps: what a recording says about itself. */
#include "common/clock.h"
#include "format/roster.h"
#include "report/engine/cgroups.h"
#include "report/output/parameters.h"
#include "report/sql/relation.h"

struct facts_cursor {
	struct relation_cursor cursor;
	struct walk walk;
	size_t next, count;
	struct pool pool;
	bool_vec is_nested; /* For each event. */
	u32_vec process_of; /* For each thread, the index of its process's first, or NONE. */
	/* With slices, a thread is listed when it is forgotten, so that few are held. */
	struct roster roster;
	struct slices gone;
	struct datum row[MOST_COLUMNS];
};

/* The first column of each is the recording, which fill() need not set. */
struct facts {
	const struct relation_column *columns;
	enum step when;
	size_t (*count)(const struct source *source);
	void (*fill)(struct facts_cursor *own, const struct source *source, size_t index);
	bool (*is_left_out)(const struct source *source, size_t index); /* May be NULL. */
};

#define SET_ROW(own, ...)                                                                          \
	memcpy((own)->row + 1, (struct datum[]){ __VA_ARGS__ },                                    \
	       sizeof((struct datum[]){ __VA_ARGS__ }))

static struct datum known(uint64_t value)
{
	return value ? datum_unsigned(value) : NO_DATUM;
}

static struct datum known_id(int32_t id)
{
	return id >= 0 ? datum_integer(id) : NO_DATUM;
}

static struct datum known_text(const char *text)
{
	return datum_text(*text ? text : NULL);
}

static size_t count_one(const struct source *source UNUSED)
{
	return 1;
}

static void fill_recording(struct facts_cursor *own, const struct source *source,
			   size_t index UNUSED)
{
	const struct machine *machine = &source->recording.machine;
	const struct run *run = &source->recording.run;
	const struct outcome *outcome = &source->recording.outcome;
	SET_ROW(own, datum_text(source->origin->name), datum_text(source->ops->format),
		known_text(machine->host), known_text(machine->kernel), known_text(machine->arch),
		known_text(machine->cpuid), known_text(machine->model),
		datum_integer(machine->paranoid), known_text(run->command),
		known_text(run->command_line), known_text(run->build_id), datum_integer(run->trial),
		known(run->wall_ns), known(run->monotonic_ns), datum_unsigned(run->interval_ns),
		datum_unsigned(source->last_tick_ns), known_text(run->read_method),
		outcome->has_command ? datum_integer(outcome->status) : NO_DATUM,
		outcome->has_command ? datum_unsigned(outcome->user_ns) : NO_DATUM,
		outcome->has_command ? datum_unsigned(outcome->system_ns) : NO_DATUM,
		known(outcome->max_rss_kb), datum_unsigned(source->missed_ticks),
		datum_unsigned(outcome->records_lost), datum_unsigned(outcome->threads_alive),
		known(outcome->signal),
		known_text(parameters_as_json(&own->pool, run->parameters)));
}

static const struct relation_column recording_columns[] = {
	{ "recording", "INTEGER" },
	{ "file", "TEXT" },
	{ "format", "TEXT" },
	{ "host", "TEXT" },
	{ "kernel", "TEXT" },
	{ "arch", "TEXT" },
	{ "cpuid", "TEXT" },
	{ "cpu_model", "TEXT" },
	{ "paranoid", "INTEGER" },
	{ "command", "TEXT" },
	{ "command_line", "TEXT" },
	{ "build_id", "TEXT" },
	{ "trial", "INTEGER" },
	{ "wall_start_ns", "INTEGER" },
	{ "monotonic_start_ns", "INTEGER" },
	{ "interval_ns", "INTEGER" },
	{ "end_ns", "INTEGER" },
	{ "read_method", "TEXT" },
	{ "exit_status", "INTEGER" },
	{ "user_ns", "INTEGER" },
	{ "system_ns", "INTEGER" },
	{ "max_rss_kb", "INTEGER" },
	{ "missed_ticks", "INTEGER" },
	{ "records_lost", "INTEGER" },
	{ "threads_alive", "INTEGER" },
	{ "exit_signal", "INTEGER" },
	{ "parameters", "TEXT" },
	{ 0 },
};

static size_t count_events(const struct source *source)
{
	return source->recording.events.count;
}

static void fill_event(struct facts_cursor *own, const struct source *source, size_t index)
{
	const struct event *event = &source->recording.events.at[index];
	const struct perf_event_attr *attr = &event->attr.perf;
	if (index == 0)
		find_nested_cgroups(&source->recording, &own->is_nested);
	struct datum config = datum_text(pool_printf(&own->pool, "0x%llx", attr->config));
	struct datum config1 = datum_text(pool_printf(&own->pool, "0x%llx", attr->config1));
	struct datum config2 = datum_text(pool_printf(&own->pool, "0x%llx", attr->config2));
	SET_ROW(own, datum_unsigned(index), datum_text(event->name), known_text(event->pmu),
		known_text(event->cgroup), datum_text(event_levels(event)),
		datum_integer(attr->type), config, config1, config2,
		known_id((int32_t)event->group), datum_text(event->unit), datum_real(event->scale),
		datum_integer(!!(event->flags & EVENT_PER_PKG)),
		datum_integer(!!(event->flags & EVENT_SNAPSHOT)), known_text(event->filter),
		known_text(event->failure), datum_integer(own->is_nested.at[index]));
}

static const struct relation_column event_columns[] = {
	{ "recording", "INTEGER" },
	{ "event", "INTEGER" },
	{ "name", "TEXT" },
	{ "pmu", "TEXT" },
	{ "cgroup", "TEXT" },
	{ "levels", "TEXT" },
	{ "type", "INTEGER" },
	{ "config", "TEXT" },
	{ "config1", "TEXT" },
	{ "config2", "TEXT" },
	{ "leader", "INTEGER" },
	{ "unit", "TEXT" },
	{ "scale", "REAL" },
	{ "per_pkg", "INTEGER" },
	{ "snapshot", "INTEGER" },
	{ "event_filter", "TEXT" },
	{ "failure", "TEXT" },
	{ "cgroup_is_nested", "INTEGER" },
	{ 0 },
};

static size_t count_cpus(const struct source *source)
{
	return source->recording.machine.cpus.count;
}

static void fill_cpu(struct facts_cursor *own, const struct source *source, size_t index)
{
	const struct cpu *cpu = &source->recording.machine.cpus.at[index];
	SET_ROW(own, datum_integer(cpu->number), datum_integer(cpu->online), known_id(cpu->socket),
		known_id(cpu->die), known_id(cpu->cluster), known_id(cpu->core),
		known_id(cpu->node), known_id(cpu->cache[0]), known_id(cpu->cache[1]),
		known_id(cpu->cache[2]), known_id(cpu->cache[3]));
}

static const struct relation_column cpu_columns[] = {
	{ "recording", "INTEGER" },
	{ "cpu", "INTEGER" },
	{ "online", "INTEGER" },
	{ "socket", "INTEGER" },
	{ "die", "INTEGER" },
	{ "cluster", "INTEGER" },
	{ "core", "INTEGER" },
	{ "node", "INTEGER" },
	{ "l1", "INTEGER" },
	{ "l2", "INTEGER" },
	{ "l3", "INTEGER" },
	{ "l4", "INTEGER" },
	{ 0 },
};

static size_t count_threads(const struct source *source)
{
	return source->recording.threads.count;
}

static void find_processes(const struct recording *recording, u32_vec *process_of)
{
	SCOPED(intern) pids = { 0 };
	u32_vec latest = { 0 }; /* For each pid, the last process that had it. */
	vec_reserve(&latest, recording->threads.count);
	process_of->count = 0;
	vec_each (thread, &recording->threads) {
		uint32_t index = vec_index(&recording->threads, thread);
		uint32_t parent = recording_find_thread(recording, thread->parent);
		uint32_t pid = intern_add(&pids, &thread->pid, sizeof(thread->pid));
		if (pid == latest.count)
			vec_push(&latest, index);
		if (thread->tid == thread->pid)
			latest.at[pid] = index;
		uint32_t process = latest.at[pid];
		if (thread->process)
			process = recording_find_thread(recording, thread->process);
		else if (parent < index && recording->threads.at[parent].pid == thread->pid)
			process = process_of->at[parent];
		vec_push(process_of, process);
	}
	vec_free(&latest);
}

static void set_thread(struct facts_cursor *own, const struct thread *thread, const char *args)
{
	SET_ROW(own, datum_unsigned(thread->id), known(thread->pid), datum_integer(thread->tid),
		datum_text(thread->comm), datum_text(thread->first_comm), known(thread->parent),
		datum_unsigned(thread->birth_ns),
		thread->flags & THREAD_EXITED ? datum_unsigned(thread->exit_ns) : NO_DATUM,
		known_text(args), known_text(thread->cgroup));
}

static void fill_thread(struct facts_cursor *own, const struct source *source, size_t index)
{
	const struct thread *threads = source->recording.threads.at;
	if (source->recording.run.has_slices) {
		set_thread(own, &own->gone.threads.at[index], own->gone.threads.at[index].args);
		return;
	}
	if (index == 0)
		find_processes(&source->recording, &own->process_of);
	uint32_t process = own->process_of.at[index];
	set_thread(own, &threads[index], process == NONE ? "" : threads[process].args);
}

/* Returns how many threads have left. */
static size_t follow_roster(struct facts_cursor *own, enum step reached)
{
	struct source *source = own->walk.source;
	source->slices_from_ns = TIME_NEVER - 1; /* Their threads, and nothing else. */
	slices_reset(&own->gone);
	if (reached == STEP_SLICES)
		roster_follow(&own->roster, &source->slices, &own->gone);
	else if (reached == STEP_END)
		roster_follow(&own->roster, &(struct slices){ .is_roster = true }, &own->gone);
	return own->gone.threads.count;
}

static const struct relation_column thread_columns[] = {
	{ "recording", "INTEGER" }, { "thread", "INTEGER" },   { "pid", "INTEGER" },
	{ "tid", "INTEGER" },	    { "comm", "TEXT" },	       { "first_comm", "TEXT" },
	{ "parent", "INTEGER" },    { "birth_ns", "INTEGER" }, { "exit_ns", "INTEGER" },
	{ "args", "TEXT" },	    { "cgroup", "TEXT" },      { 0 },
};

static size_t count_notes(const struct source *source)
{
	return source->notes.count;
}

static void fill_note(struct facts_cursor *own, const struct source *source, size_t index)
{
	const struct note *note = &source->notes.at[index];
	SET_ROW(own, datum_unsigned(note->time_ns), datum_text(note_kind_name(note->kind)),
		known_text(note->text), datum_unsigned(note->number));
}

static const struct relation_column note_columns[] = {
	{ "recording", "INTEGER" }, { "time_ns", "INTEGER" }, { "kind", "TEXT" },
	{ "name", "TEXT" },	    { "number", "INTEGER" },  { 0 },
};

static bool is_about_gap(const struct source *source, size_t index)
{
	uint32_t kind = source->notes.at[index].kind;
	return kind == NOTE_GAP || kind == NOTE_GAP_END || kind == NOTE_LATE_READ;
}

static bool is_other_note(const struct source *source, size_t index)
{
	return !is_about_gap(source, index);
}

static void fill_gap(struct facts_cursor *own, const struct source *source, size_t index)
{
	const struct note *note = &source->notes.at[index];
	SCOPED(buffer) series = { 0 };
	for (uint32_t i = 0; i < note->series_count; i++)
		buffer_printf(&series, "%s%u", i ? "," : "", note->series[i]);
	const char *list =
		series.count ? pool_printf(&own->pool, "[%s]", buffer_string(&series)) : NULL;
	SET_ROW(own, datum_unsigned(note->time_ns), datum_text(note_kind_name(note->kind)),
		known(note->number), known_text(note->text), datum_text(list));
}

static const struct relation_column gap_columns[] = {
	{ "recording", "INTEGER" },
	{ "time_ns", "INTEGER" },
	{ "kind", "TEXT" },
	{ "gap", "INTEGER" },
	{ "cause", "TEXT" },
	{ "series", "TEXT" },
	{ 0 },
};

static size_t describe(const struct relation *relation, const struct view *view UNUSED,
		       struct relation_column *columns)
{
	return relation_copy_columns(((const struct facts *)relation->detail)->columns, columns);
}

static struct error *step(struct relation_cursor *cursor)
{
	struct facts_cursor *own = (struct facts_cursor *)cursor;
	const struct facts *facts = cursor->relation->detail;
	own->walk.inputs = cursor->context->inputs;
	own->walk.options.skip_parts = cursor->relation != &threads_relation;
	while (own->next == own->count ||
	       (facts->is_left_out && facts->is_left_out(own->walk.source, own->next))) {
		if (own->next < own->count) {
			own->next++;
			continue;
		}
		enum step reached;
		if (own->walk.is_in_recording)
			source_skip_to(own->walk.source, TIME_NEVER,
				       SPAN_HAS_NOTES |
					       (own->walk.options.skip_parts
							? 0
							: SPAN_HAS_PARTS | SPAN_HAS_SLICES));
		TRY(walk_next(&own->walk, &reached));
		cursor->is_done = reached == STEP_DONE;
		if (cursor->is_done)
			return NULL;
		own->next = 0;
		if (cursor->relation == &threads_relation &&
		    own->walk.source->recording.run.has_slices)
			own->count = follow_roster(own, reached);
		else
			own->count = reached == facts->when ? facts->count(own->walk.source) : 0;
	}
	pool_clear(&own->pool);
	own->row[0] = datum_integer(own->walk.recording);
	facts->fill(own, own->walk.source, own->next++);
	return NULL;
}

static struct datum value(const struct relation_cursor *cursor, size_t column)
{
	return ((const struct facts_cursor *)cursor)->row[column];
}

static void clear(struct relation_cursor *cursor)
{
	struct facts_cursor *own = (struct facts_cursor *)cursor;
	if (own->walk.inputs)
		walk_clear(&own->walk);
	pool_clear(&own->pool);
	vec_free(&own->is_nested);
	vec_free(&own->process_of);
	roster_clear(&own->roster);
	slices_clear(&own->gone);
}

#define FACTS(name, ...)                                                                           \
	{                                                                                          \
		name, sizeof(struct facts_cursor), describe, step, value, clear,                   \
			&(const struct facts)                                                      \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
const struct relation recordings_relation =
	FACTS("recordings", recording_columns, STEP_END, count_one, fill_recording);
const struct relation events_relation =
	FACTS("events", event_columns, STEP_END, count_events, fill_event);
const struct relation cpus_relation = FACTS("cpus", cpu_columns, STEP_END, count_cpus, fill_cpu);
const struct relation threads_relation =
	FACTS("threads", thread_columns, STEP_END, count_threads, fill_thread);
const struct relation marks_relation =
	FACTS("marks", note_columns, STEP_NOTES, count_notes, fill_note, is_about_gap);
const struct relation gaps_relation =
	FACTS("gaps", gap_columns, STEP_NOTES, count_notes, fill_gap, is_other_note);
