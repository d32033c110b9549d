#include "record/run/meter.h"

#include <inttypes.h>

#include "common/clock.h"
#include "format/definitions.h"

static bool counts_command(const struct settings *settings)
{
	return !settings->target.counts_cpus && !target_attaches(&settings->target);
}

static enum counter_use task_use(const struct settings *settings)
{
	return counts_command(settings) && !settings->delay_ns ? USE_COMMAND : USE_TASK;
}

static void close_roots(root_vec *roots)
{
	vec_each (root, roots)
		root_close(root);
	vec_free(roots);
}

static struct error *open_roots(struct meter *meter, pid_t command, const char *program,
				bool *lacks_memory)
{
	if (target_attaches(&meter->settings->target))
		return roots_attach(&meter->roots, meter->layout, lacks_memory);
	if (!counts_command(meter->settings))
		return NULL;
	struct root root = { .pid = (uint32_t)command, .tid = (uint32_t)command };
	strncpy(root.comm, basename(program), COMM_SIZE - 1);
	TRY(root_open(&root, meter->layout, task_use(meter->settings), lacks_memory));
	vec_push(&meter->roots, root);
	return NULL;
}

static void copy_topology(struct meter *meter)
{
	vec_each (cpu, &meter->layout->host->machine.cpus)
		*machine_add_cpu(&meter->recording.machine, cpu->number) = *cpu;
}

static void describe(struct meter *meter)
{
	const struct layout *layout = meter->layout;
	const struct target *target = layout->target;
	struct recording *recording = &meter->recording;
	recording_reset(recording);
	recording->machine = layout->host->machine;
	recording->machine.cpus = (__typeof__(recording->machine.cpus)){ 0 };
	copy_topology(meter);
	vec_each (planned, &layout->plan->events)
		vec_push(&recording->events, planned->event);
	vec_each (group, &layout->groups)
		for (uint32_t i = 0; i < group->members.count; i++)
			recording->events.at[group->members.at[i]].attr = counter_attr(
				layout, group, i,
				group->is_cpu_wide ? USE_CPU : task_use(meter->settings));
	recording_find_families(recording);
	vec_each (metric, &layout->plan->metrics)
		vec_push(&recording->metrics, *metric);

	struct run *run = &recording->run;
	run->interval_ns = target->interval_ns;
	run->counts_cpus = meter->settings->request.counts_cpus;
	run->core_wide = request_is_core_wide(&meter->settings->request, &recording->machine);
	run->keeps_cpus = target->counts_cpus || (layout->split & SPLIT_CPU);
	run->follows_children = layout->follows_children || layout->is_traced;
	run->keeps_threads = !target->counts_cpus && (run->follows_children || target->no_inherit);
	run->keeps_regions = meter->settings->regions;
	run->is_timed_by_command = meter->settings->commands.count &&
				   !meter->settings->own_cgroup && !counts_command(meter->settings);
	vec_each (root, &meter->roots) {
		uint64_t id = vec_index(&meter->roots, root) + 1;
		struct thread thread = { .id = id,
					 .root = id,
					 .pid = root->pid,
					 .tid = root->tid,
					 .comm = root->comm,
					 .first_comm = root->comm };
		root_define(root, recording, recording_put_thread(recording, &thread));
	}
	cpu_counters_define(&meter->cpus, recording);
}

struct error *meter_open(struct meter *meter, const struct settings *settings,
			 struct layout *layout, pid_t command, const char *program)
{
	meter->settings = settings;
	meter->layout = layout;
	for (bool lacks_memory = true; lacks_memory;) {
		lacks_memory = false;
		close_roots(&meter->roots);
		struct error *error = open_roots(meter, command, program, &lacks_memory);
		TRY(lacks_memory ? layout_shrink(layout, error) : error);
	}
	TRY(cpu_counters_open(&meter->cpus, layout, settings->read_method));
	describe(meter);
	tools_start(&meter->tools, &meter->recording, layout->target,
		    target_attaches(layout->target) ? 0 : (uint32_t)command);
	return settings->regions
		       ? regions_start(&meter->regions, layout, &meter->tracker, &meter->recording)
		       : NULL;
}

uint64_t meter_now(const struct meter *meter)
{
	return clock_now() - meter->start_ns;
}

static void put_note(struct meter *meter, enum note_kind kind, uint64_t time_ns, uint64_t number,
		     const char *text)
{
	record_put(&meter->batch->notes, RECORD_NOTE,
		   &(struct note){ kind, time_ns, number, text });
}

void meter_warn(struct meter *meter, const char *fmt, ...)
{
	enum { MOST_WARNINGS = 100 };
	AUTO_FREE char *text = FORMAT_ARGS(fmt);
	uint32_t before = intern_count(&meter->warnings);
	if (before == MOST_WARNINGS || intern_text(&meter->warnings, text) < before)
		return;
	put_note(meter, NOTE_WARNING, meter->last_tick_ns, 0, text);
	if (meter->recording.run.trial == 1)
		say("%s", text);
}

static void switch_counters(struct meter *meter, bool is_on, bool with_tasks)
{
	/* A child that is being forked just now can miss the first pass. */
	int passes = !with_tasks ? 0 : meter->layout->target->no_inherit ? 1 : 2;
	meter->is_on = is_on;
	if (!is_on)
		regions_enable(&meter->regions, false);
	cpu_counters_enable(&meter->cpus, is_on);
	for (int pass = 0; pass < passes; pass++)
		vec_each (root, &meter->roots)
			vec_each (counter, &root->counters)
				counter_enable(counter, is_on);
	tracer_enable(&meter->tracer, is_on);
	if (is_on)
		regions_enable(&meter->regions, true);
}

void meter_start(struct meter *meter, struct spool *spool)
{
	meter->spool = spool;
	meter->batch = spool_batch(spool);
	meter->recording.run.wall_ns = clock_ns(CLOCK_REALTIME);
	meter->recording.run.monotonic_ns = meter->start_ns = clock_now();
	meter->tools.is_on = !meter->settings->delay_ns;
	if (!meter->settings->delay_ns)
		switch_counters(meter, true, task_use(meter->settings) == USE_TASK);
	cpu_counters_start_readers(&meter->cpus);
}

void meter_announce(struct meter *meter)
{
	tracker_start(&meter->tracker, &meter->roots, meter->start_ns);
	if (meter->layout->is_traced)
		tracer_start(&meter->tracer, meter->layout, &meter->tracker, meter->is_on);
	meter->recording.run.read_method = readers_method(&meter->cpus.readers);
	meter->batch->begins = true;
	definitions_put(&meter->batch->definitions, &meter->recording);
	if (!meter->is_on)
		put_note(meter, NOTE_DISABLED, 0, 0, "");
	vec_each (warning, &meter->layout->plan->warnings)
		meter_warn(meter, "%s", *warning);
	vec_each (warning, &meter->layout->warnings)
		meter_warn(meter, "%s", *warning);
	meter_flush(meter);
}

void meter_switch(struct meter *meter, bool is_on)
{
	if (is_on == meter->is_on)
		return;
	uint64_t now = meter_now(meter);
	tools_switch(&meter->tools, is_on);
	switch_counters(meter, is_on, true);
	meter->off_ns += is_on ? now - meter->switched_ns : 0;
	meter->switched_ns = now;
	put_note(meter, is_on ? NOTE_ENABLED : NOTE_DISABLED, now, 0, "");
}

static void follow_hotplug(struct meter *meter, uint64_t time_ns)
{
	if (!meter->cpus.has_dead && time_ns - meter->last_hotplug_check_ns < 50 * NS_PER_MS)
		return;
	meter->last_hotplug_check_ns = time_ns;
	if (!cpu_counters_follow_hotplug(&meter->cpus, time_ns, &meter->batch->notes))
		return;
	copy_topology(meter);
	cpu_counters_define(&meter->cpus, &meter->recording);
	meter->batch->definitions.count = 0;
	definitions_put(&meter->batch->definitions, &meter->recording);
}

/* @outcome is NULL but for the last tick, which was taken at @time_ns as counting stopped. */
static void take_tick(struct meter *meter, uint64_t time_ns, const struct outcome *outcome)
{
	struct batch *batch = meter->batch;
	time_ns = meter->last_tick_ns = MAX(time_ns, meter->last_tick_ns + 1);
	uint64_t off_ns =
		meter->off_ns + (meter->is_on ? 0 : time_ns - MIN(time_ns, meter->switched_ns));
	/* Regions go first: they are parts of the tasks, and must not get ahead of them. */
	regions_read(&meter->regions, -1, time_ns, &batch->parts, &batch->notes);
	cpu_counters_read(&meter->cpus, &batch->log);
	if (meter->layout->is_traced)
		tracer_read(&meter->tracer, &batch->log, time_ns);
	else
		vec_each (root, &meter->roots)
			root_read(root, &batch->log, outcome != NULL);
	tools_read(&meter->tools, &batch->log, time_ns - off_ns, outcome ?: &(struct outcome){ 0 });
	uint64_t now = meter_now(meter);
	tick_log_close_tick(&batch->log, (uint64_t[TICK_COLUMNS]){ time_ns, now - MIN(now, time_ns),
								   meter->missed, off_ns });
	meter->ticks++;
	follow_hotplug(meter, time_ns);
}

void meter_tick(struct meter *meter)
{
	take_tick(meter, meter_now(meter), NULL);
	if (tick_log_is_full(&meter->batch->log))
		meter_flush(meter);
}

void meter_mark(struct meter *meter, const char *name)
{
	take_tick(meter, meter_now(meter), NULL);
	meter->phase.count = 0;
	record_put(
		&meter->phase, RECORD_NOTE,
		&(struct note){ .kind = NOTE_MARK, .time_ns = meter->last_tick_ns, .text = name });
	buffer_put(&meter->batch->notes, meter->phase.at, meter->phase.count);
	if (tick_log_is_full(&meter->batch->log))
		meter_flush(meter);
}

static void note_losses(struct meter *meter)
{
	if (meter->tracker.lost > meter->noted_lost)
		put_note(meter, NOTE_LOST, meter_now(meter),
			 meter->tracker.lost - meter->noted_lost, "");
	meter->noted_lost = meter->tracker.lost;
}

/* What the next file must be told, should the output be rotated after this batch. */
static void put_carried_notes(struct meter *meter, struct buffer *notes)
{
	const struct tracker *tracker = &meter->tracker;
	if (!output_rotates(&meter->settings->output))
		return;
	buffer_put(notes, meter->phase.at, meter->phase.count);
	bool may_have_missed_forks =
		meter->recording.run.follows_children && (tracker->lost || meter->is_undrained);
	vec_each (family, &tracker->families)
		if (family->descendants || may_have_missed_forks)
			record_put(notes, RECORD_NOTE,
				   &(struct note){ NOTE_HAD_FORKED, meter->last_tick_ns,
						   vec_index(&tracker->families, family) + 1, "" });
}

static void submit_last(struct meter *meter)
{
	struct batch *batch = meter->batch;
	note_losses(meter);
	batch->anchor =
		(struct anchor){ .time_ns = meter_now(meter), .wall_ns = clock_ns(CLOCK_REALTIME) };
	/* The two clocks run at one rate, so only a step of the wall clock is worth storing. */
	uint64_t expected_ns = meter->recording.run.wall_ns + batch->anchor.time_ns;
	if (batch->anchor.wall_ns - expected_ns + 10 * NS_PER_MS < 20 * NS_PER_MS)
		batch->anchor.wall_ns = expected_ns;
	put_carried_notes(meter, &batch->carried);
	spool_submit(meter->spool, batch);
}

static void submit(struct meter *meter)
{
	submit_last(meter);
	meter->batch = spool_batch(meter->spool);
}

void meter_drain(struct meter *meter)
{
	enum { MOST_PARTS_BYTES = 1 << 20 };
	tracer_adopt_orphans(&meter->tracer);
	/* The rings then overflow, which is recorded, and the totals stay right. */
	meter->is_undrained =
		!meter->recording.run.follows_children || spool_is_stalled(meter->spool);
	if (meter->is_undrained)
		return;
	tracker_drain(&meter->tracker, &meter->batch->parts);
	if (meter->batch->parts.count > MOST_PARTS_BYTES)
		submit(meter);
}

void meter_flush(struct meter *meter)
{
	meter_drain(meter);
	const struct batch *batch = meter->batch;
	if (batch->log.ticks.count || batch->parts.count || batch->notes.count ||
	    batch->definitions.count)
		submit(meter);
}

static void warn_of_failed_reads(struct meter *meter, const counter_vec *counters)
{
	vec_each (counter, counters)
		if (counter->has_failed && counter->group->members.count)
			meter_warn(meter,
				   "%s could not always be read, so its count may stop short; a "
				   "pinned event stops for good when it finds no free counter",
				   meter->recording.events.at[counter->group->members.at[0]].name);
}

static void finish_tracing(struct meter *meter)
{
	struct tracer *tracer = &meter->tracer;
	tracer_finish(tracer);
	tracker_drain(&meter->tracker, &meter->batch->parts);
	if (tracer->uncounted)
		meter_warn(meter,
			   "counts are incomplete, since %" PRIu64 " threads got no counters: %s",
			   tracer->uncounted, tracer->refusal->message);
}

void meter_stop(struct meter *meter, const struct outcome *outcome)
{
	uint64_t end_ns = meter_now(meter);
	bool was_on = meter->is_on;
	switch_counters(meter, false, true);
	meter->is_on = was_on;
	meter->last_hotplug_check_ns = end_ns - MIN(end_ns, NS_PER_S);
	take_tick(meter, end_ns, outcome);
	if (meter->layout->is_traced)
		finish_tracing(meter);
	if (meter->layout->follows_children)
		tracker_finish(&meter->tracker, &meter->batch->parts, meter->last_tick_ns);
	if (meter->layout->follows_children && !meter->layout->has_exit_records &&
	    meter->tracker.forks)
		meter_warn(
			meter,
			"this kernel does not report the totals of exiting threads, so by thread "
			"they go to the row 'other'; for a command, rec --ptrace gets them");
	if (meter->tracker.was_throttled)
		put_note(meter, NOTE_THROTTLED, end_ns, 0, "");
	warn_of_failed_reads(meter, &meter->cpus.counters);
	vec_each (root, &meter->roots)
		warn_of_failed_reads(meter, &root->counters);
	if (meter->regions.has_refused)
		meter_warn(meter,
			   "some regions were past a limit (%d bytes a name, %d deep, %d a "
			   "thread), and count towards the one around them",
			   REGION_NAME_SIZE - 1, REGION_DEPTH, REGION_ROWS - 2);
	meter->batch->is_last = true;
	if (!outcome->has_command)
		submit(meter);
}

void meter_end(struct meter *meter, struct outcome *outcome)
{
	outcome->forks = meter->tracker.forks;
	outcome->cells_per_fork =
		counts_command(meter->settings) ? layout_cells_per_task(meter->layout) : 0;
	outcome->threads_alive = meter->tracker.alive;
	outcome->records_lost = meter->tracker.lost;
	outcome->region_cost_ns = meter->regions.cost_ns;
	meter->batch->ends = true;
	meter->batch->outcome = *outcome;
	submit_last(meter);
	meter->batch = NULL;
}

void meter_clear(struct meter *meter)
{
	regions_clear(&meter->regions);
	tracer_clear(&meter->tracer);
	tracker_clear(&meter->tracker);
	tools_clear(&meter->tools);
	cpu_counters_clear(&meter->cpus);
	close_roots(&meter->roots);
	recording_clear(&meter->recording);
	buffer_clear(&meter->phase);
	intern_clear(&meter->warnings);
}
