#include "record/count/tools.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

/* The nth number of @text, from 0, as a time. /proc counts in clock ticks. */
static uint64_t field_ns(const char *text, int n)
{
	for (; text && n > 0; n--)
		text = strchr(text + 1, ' ');
	return text ? strtoull(text, NULL, 10) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) : 0;
}

static void add_task(struct cpu_times *times, const char *stat, bool with_children)
{
	enum { USER = 12, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM }; /* After the name. */
	const char *fields = stat ? strrchr(stat, ')') : NULL;
	times->user_ns +=
		field_ns(fields, USER) + (with_children ? field_ns(fields, CHILDREN_USER) : 0);
	times->system_ns +=
		field_ns(fields, SYSTEM) + (with_children ? field_ns(fields, CHILDREN_SYSTEM) : 0);
}

static void add_cpus(struct cpu_times *times, struct pool *pool, struct cpus chosen)
{
	enum { USER = 1, NICE, SYSTEM };
	string_vec lines = { 0 };
	text_split(pool, file_text(pool, "/proc/stat") ?: "", "\n", &lines);
	vec_each (line, &lines) {
		if (!text_starts_with(*line, "cpu") || (*line)[3] == ' ' ||
		    (chosen.count && !cpus_has(chosen, (int32_t)strtol(*line + 3, NULL, 10))))
			continue;
		times->user_ns += field_ns(*line, USER) + field_ns(*line, NICE);
		times->system_ns += field_ns(*line, SYSTEM);
	}
	vec_free(&lines);
}

static struct cpu_times read_times(const struct tools *tools)
{
	const struct target *target = tools->target;
	SCOPED(pool) pool = { 0 };
	struct cpu_times times = { 0 };
	vec_each (pid, &target->pids)
		add_task(&times, file_text(&pool, "/proc/%u/stat", *pid), true);
	vec_each (tid, &target->tids)
		add_task(&times, file_text(&pool, "/proc/%u/task/%u/stat", *tid, *tid), false);
	if (tools->command_pid)
		add_task(&times, file_text(&pool, "/proc/%u/stat", tools->command_pid), true);
	else if (target->counts_cpus)
		add_cpus(&times, &pool, target->cpus);
	return times;
}

void tools_start(struct tools *tools, struct recording *recording, const struct target *target,
		 uint32_t command_pid)
{
	*tools = (struct tools){ .target = target, .command_pid = command_pid };
	vec_each (event, &recording->events) {
		if (!(event->flags & EVENT_TOOL))
			continue;
		uint32_t *member = pool_calloc(&recording->pool, 1, sizeof(*member));
		*member = vec_index(&recording->events, event);
		vec_push(&tools->all, { (uint32_t)recording->series.count, event->name[0] });
		vec_push(&recording->series, { .cpu = CPU_ANY,
					       .thread = NONE,
					       .clock = NONE,
					       .member_count = 1,
					       .members = member });
		tools->needs_times |= event->name[0] != 'd';
	}
	if (tools->needs_times)
		tools->highest = read_times(tools);
}

/* A task that has gone reads 0, and what it had used still stands. */
static void advance(struct tools *tools, struct cpu_times now)
{
	struct cpu_times before = tools->highest;
	tools->highest = (struct cpu_times){ MAX(before.user_ns, now.user_ns),
					     MAX(before.system_ns, now.system_ns) };
	if (!tools->is_on)
		return;
	tools->counted.user_ns += tools->highest.user_ns - before.user_ns;
	tools->counted.system_ns += tools->highest.system_ns - before.system_ns;
}

void tools_switch(struct tools *tools, bool is_on)
{
	if (tools->needs_times)
		advance(tools, read_times(tools));
	tools->is_on = is_on;
}

void tools_read(struct tools *tools, struct tick_log *log, uint64_t counted_ns,
		const struct outcome *outcome)
{
	if (tools->needs_times)
		advance(tools, tools->command_pid && outcome->has_command
				       ? (struct cpu_times){ outcome->user_ns, outcome->system_ns }
				       : read_times(tools));
	vec_each (tool, &tools->all) {
		uint64_t *values = tick_log_add(log, tool->series, COLUMN_VAL + 1);
		values[COLUMN_ENA] = values[COLUMN_RUN] = counted_ns;
		values[COLUMN_VAL] = tool->kind == 'u'	 ? tools->counted.user_ns
				     : tool->kind == 's' ? tools->counted.system_ns
							 : counted_ns;
	}
}

void tools_clear(struct tools *tools)
{
	vec_free(&tools->all);
}
