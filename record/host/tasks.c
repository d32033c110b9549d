#include "record/host/tasks.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

/* The fields of a task's stat file, counted from the ')' that ends its name. */
enum {
	STAT_STATE = 1,
	STAT_PARENT,
	STAT_USER = 12,
	STAT_SYSTEM,
	STAT_CHILDREN_USER,
	STAT_CHILDREN_SYSTEM,
};
/* Those of a CPU's line in /proc/stat. */
enum { CPU_USER = 1, CPU_NICE, CPU_SYSTEM };

/* NULL if the file is. A name may itself hold spaces and parentheses. */
static const char *after_name(const char *stat)
{
	return stat ? strrchr(stat, ')') : NULL;
}

/* Field @n of a line, from 0. It is "" if there is none. */
static const char *field(const char *line, int n)
{
	for (int i = 0; line && i < n; i++) {
		const char *space = strchr(line, ' ');
		line = space ? space + 1 : NULL;
	}
	return line ?: "";
}

static uint64_t field_ns(const char *line, int n)
{
	return strtoull(field(line, n), NULL, 10) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint32_t task_process(uint32_t tid)
{
	static const char label[] = "\nTgid:";
	SCOPED(pool) pool = { 0 };
	const char *line = strstr(file_text(&pool, "/proc/%u/status", tid) ?: "", label);
	return line ? (uint32_t)strtoul(line + strlen(label), NULL, 10) : 0;
}

const char *task_comm(struct pool *pool, struct task_id task)
{
	return file_text(pool, "/proc/%u/task/%u/comm", task.pid, task.tid);
}

bool task_exists(struct task_id task)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task/%u", task.pid, task.tid);
	return access(path, F_OK) == 0;
}

bool task_has_exited(struct task_id task)
{
	SCOPED(pool) pool = { 0 };
	const char *stat = file_text(&pool, "/proc/%u/task/%u/stat", task.pid, task.tid);
	/* It may be only that we are out of descriptors. */
	if (!stat)
		return !task_exists(task);
	return !after_name(stat) || *field(after_name(stat), STAT_STATE) == 'Z';
}

bool process_descends_from_us(uint32_t pid)
{
	enum { MOST_GENERATIONS = 1000 };
	for (int generation = 0; pid > 1 && generation < MOST_GENERATIONS; generation++) {
		SCOPED(pool) pool = { 0 };
		const char *fields = after_name(file_text(&pool, "/proc/%u/stat", pid));
		pid = (uint32_t)strtoul(field(fields, STAT_PARENT), NULL, 10);
		if (pid == (uint32_t)getpid())
			return true;
	}
	return false;
}

struct error *tasks_check(const u32_vec *pids, const u32_vec *tids)
{
	vec_each (pid, pids) {
		uint32_t process = task_process(*pid);
		if (!process)
			return error_new(ERROR_INPUT, "there is no process %u", *pid);
		if (process != *pid)
			return error_new(ERROR_USAGE,
					 "%u is a thread of process %u; use -t %u or -p %u", *pid,
					 process, *pid, process);
	}
	vec_each (tid, tids)
		if (!task_process(*tid))
			return error_new(ERROR_INPUT, "there is no thread %u", *tid);
	return NULL;
}

static void list_threads(uint32_t pid, task_id_vec *threads)
{
	SCOPED(pool) pool = { 0 };
	struct listing names = file_list(&pool, "/proc/%u/task", pid);
	if (names.count)
		vec_push(threads, { .pid = pid, .tid = pid });
	vec_each (name, &names) {
		uint64_t tid;
		if (text_to_u64(*name, &tid) && tid != pid)
			vec_push(threads, { .pid = pid, .tid = (uint32_t)tid });
	}
}

void tasks_list(const u32_vec *pids, const u32_vec *tids, task_id_vec *threads)
{
	vec_each (pid, pids)
		list_threads(*pid, threads);
	vec_each (tid, tids)
		vec_push(threads, { .pid = task_process(*tid), .tid = *tid });
}

void times_add_process(struct cpu_times *times, uint32_t pid)
{
	SCOPED(pool) pool = { 0 };
	const char *fields = after_name(file_text(&pool, "/proc/%u/stat", pid));
	times->user_ns += field_ns(fields, STAT_USER) + field_ns(fields, STAT_CHILDREN_USER);
	times->system_ns += field_ns(fields, STAT_SYSTEM) + field_ns(fields, STAT_CHILDREN_SYSTEM);
}

void times_add_thread(struct cpu_times *times, uint32_t tid)
{
	SCOPED(pool) pool = { 0 };
	const char *fields = after_name(file_text(&pool, "/proc/%u/task/%u/stat", tid, tid));
	times->user_ns += field_ns(fields, STAT_USER);
	times->system_ns += field_ns(fields, STAT_SYSTEM);
}

void times_add_cpus(struct cpu_times *times, struct cpus chosen)
{
	SCOPED(pool) pool = { 0 };
	string_vec lines = { 0 };
	text_split(&pool, file_text(&pool, "/proc/stat") ?: "", "\n", &lines);
	vec_each (line, &lines) {
		if (!text_starts_with(*line, "cpu") || text_starts_with(*line, "cpu "))
			continue;
		int32_t cpu = (int32_t)strtol(*line + strlen("cpu"), NULL, 10);
		if (chosen.count && !cpus_has(chosen, cpu))
			continue;
		times->user_ns += field_ns(*line, CPU_USER) + field_ns(*line, CPU_NICE);
		times->system_ns += field_ns(*line, CPU_SYSTEM);
	}
	vec_free(&lines);
}
