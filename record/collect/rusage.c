/* The collector of duration_time, user_time and system_time, which need no perf event. */
#include "record/collect/kinds.h"

struct rusage_times {
	struct collector base;
	VEC(struct tool_series {
		enum tool_event tool;
		uint32_t event, series;
	}) all;
	bool needs_cpu_times, is_on;
	VEC(struct cpu_times) highest; /* So far, for each of those that read_times() reads. */
	struct cpu_times counted;      /* The part of that which was used while counting was on. */
};

/* With -p or -t a command only sets the length of the run. */
static bool times_command(const struct collector *collector)
{
	return collector->command_pid && !target_attaches(&collector->plan->request->target);
}

/* A task that has gone reads 0, and what it had used still stands. */
static void advance(struct rusage_times *self, size_t index, struct cpu_times now)
{
	vec_resize(&self->highest, MAX(self->highest.count, index + 1));
	struct cpu_times *highest = &self->highest.at[index], before = *highest;
	highest->user_ns = MAX(before.user_ns, now.user_ns);
	highest->system_ns = MAX(before.system_ns, now.system_ns);
	if (!self->is_on)
		return;
	self->counted.user_ns += highest->user_ns - before.user_ns;
	self->counted.system_ns += highest->system_ns - before.system_ns;
}

static void read_times(struct rusage_times *self)
{
	const struct collector *collector = &self->base;
	const struct target *target = &collector->plan->request->target;
	size_t index = 0;
	vec_each (pid, &target->pids)
		advance(self, index++, times_of_process(*pid));
	vec_each (tid, &target->tids)
		advance(self, index++, times_of_thread(*tid));
	if (times_command(collector))
		advance(self, index, times_of_process(collector->command_pid));
	else if (target_is_cpu_wide(target))
		advance(self, index, times_of_cpus(target->cpus));
}

static struct error *rusage_open(struct collector *collector)
{
	struct rusage_times *self = (struct rusage_times *)collector;
	const planned_event_vec *events = &collector->plan->events;
	vec_each (planned, events)
		if ((planned->event.flags & EVENT_TOOL) &&
		    event_tool(&planned->event) != TOOL_EVENT_MAX_RSS)
			vec_push(&self->all, { .tool = event_tool(&planned->event),
					       .event = vec_index(events, planned) });
	vec_each (own, &self->all) {
		struct series series = { .cpu = CPU_ANY,
					 .thread = NONE,
					 .clock = NONE,
					 .member_count = 1,
					 .members = &own->event };
		own->series = sink_add_series(collector->sink, &series);
		self->needs_cpu_times |= own->tool != TOOL_EVENT_DURATION;
	}
	if (!self->needs_cpu_times)
		return NULL;
	TRY(error_wrap(tasks_check_visible(), "user_time and system_time"));
	read_times(self);
	return NULL;
}

static void rusage_enable(struct collector *collector, struct enabling enabling)
{
	struct rusage_times *self = (struct rusage_times *)collector;
	/* The last tick may bring the command's exact times, and they are still to be counted. */
	if (enabling.ends)
		return;
	if (self->needs_cpu_times && !enabling.begins)
		read_times(self);
	self->is_on = enabling.is_on;
}

static void rusage_tick(struct collector *collector, const struct tick *tick)
{
	struct rusage_times *self = (struct rusage_times *)collector;
	if (self->needs_cpu_times && tick->death && times_command(collector))
		advance(self, 0,
			(struct cpu_times){ tick->death->user_ns, tick->death->system_ns });
	else if (self->needs_cpu_times)
		read_times(self);
	const uint64_t val_of[] = { [TOOL_EVENT_DURATION] = tick->counted_ns,
				    [TOOL_EVENT_USER_TIME] = self->counted.user_ns,
				    [TOOL_EVENT_SYSTEM_TIME] = self->counted.system_ns };
	vec_each (own, &self->all) {
		const uint64_t values[] = { [COLUMN_ENA] = tick->counted_ns,
					    [COLUMN_RUN] = tick->counted_ns,
					    [COLUMN_VAL] = val_of[own->tool] };
		sink_put_read(collector->sink, own->series, values, ARRAY_SIZE(values));
	}
}

static void rusage_close(struct collector *collector)
{
	struct rusage_times *self = (struct rusage_times *)collector;
	vec_free(&self->all);
	vec_free(&self->highest);
}

const struct collector_ops rusage_collector = {
	.size = sizeof(struct rusage_times),
	.stage = STAGE_LAST,
	.open = rusage_open,
	.enable = rusage_enable,
	.tick = rusage_tick,
	.close = rusage_close,
};
