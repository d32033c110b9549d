/*
 * The collector that follows a command's threads with ptrace. Each is stopped at birth and gets
 * counters of its own, so it can be read exactly at any time and on any kernel.
 */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <uthash.h>

#include "common/clock.h"
#include "record/collect/kinds.h"
#include "record/collect/ptrace/tree.h"
#include "record/host/arguments.h"

struct tracee {
	UT_hash_handle hh;
	struct task_id task;   /* An exec can change its tid. */
	struct branch *branch; /* &own, or for the command's first thread the tree's root. */
	struct branch own;
	bool is_new; /* It has not reached its first stop. */
	bool is_uncounted;
	uint64_t started_ns; /* At its birth or its last exec. */
};

struct tracer {
	struct collector base;
	struct thread_table *threads;
	struct traced_tree tree;
	struct tracee *by_tid;
	/* New tasks that stay stopped until their parents have told us of them. */
	VEC(struct early_birth {
		struct wait_report report;
		uint64_t time_ns;
	}) early;
	bool is_idle; /* No report was waiting when we last looked. */
	bool has_seen_exec;

	uint64_t uncounted; /* How many tracees are. */
	uint64_t gap;	    /* It lasts as long as any is. */
};

static struct tracee *find(const struct tracer *self, uint32_t tid)
{
	struct tracee *tracee;
	HASH_FIND(hh, self->by_tid, &tid, sizeof(tid), tracee);
	return tracee;
}

static void list(struct tracer *self, struct tracee *tracee)
{
	HASH_ADD(hh, self->by_tid, task.tid, sizeof(tracee->task.tid), tracee);
}

static void unlist(struct tracer *self, struct tracee *tracee)
{
	assert(self->by_tid);
	HASH_DEL(self->by_tid, tracee);
}

static struct tracee *add(struct tracer *self, struct task_id task)
{
	struct tracee *tracee = xcalloc(1, sizeof(*tracee));
	tracee->task = task;
	tracee->branch = &tracee->own;
	list(self, tracee);
	return tracee;
}

static void discard(struct tracee *tracee)
{
	branch_clear(&tracee->own);
	free(tracee);
}

static bool wants_args(const struct tracer *self)
{
	return self->base.plan->request->target.args != ARGS_NONE;
}

static void read_cgroup(const struct tracer *self, const struct tracee *tracee)
{
	SCOPED(pool) pool = { 0 };
	thread_table_set_cgroup(self->threads, tracee->task.tid, task_cgroup(&pool, tracee->task));
}

/* A tracee keeps its pid until we reap it, and cannot get past an exec without our knowing. */
static void read_args(const struct tracer *self, const struct tracee *tracee)
{
	if (!wants_args(self) || tracee->task.tid != tracee->task.pid)
		return;
	AUTO_FREE char *args = arguments_of_process(tracee->task.pid);
	thread_table_set_args(self->threads, tracee->task.tid, args);
}

/* It may have set its title, or been moved, since its exec. */
static void take_last_look(const struct tracer *self, const struct tracee *tracee)
{
	/* Hardly so soon, and the reads would add a tenth to the cost of a fork. */
	if (sink_now(self->base.sink) - tracee->started_ns < 2 * NS_PER_MS)
		return;
	/* Until then the command has our own arguments. */
	if (self->has_seen_exec)
		read_args(self, tracee);
	read_cgroup(self, tracee);
}

static struct error *tracer_open(struct collector *collector)
{
	struct tracer *self = (struct tracer *)collector;
	uint32_t pid = collector->command_pid;
	struct thread_root root = {
		.pid = pid, .tid = pid, .comm = collector->command_name, .is_read_at_ticks = true
	};
	self->threads = sink_threads(collector->sink);
	TRY(error_wrap(tasks_check_visible(), "tracing"));
	TRY(tree_open(&self->tree, collector->plan, collector->sink, &root));
	struct tracee *first = add(self, (struct task_id){ pid, pid });
	first->branch = &self->tree.root;
	if (wants_args(self)) {
		AUTO_FREE char *args = arguments_of_argv(collector->command_argv);
		thread_table_set_args(self->threads, pid, args);
	}
	return error_hint(ptrace_seize((pid_t)pid),
			  "a debugger, kernel.yama.ptrace_scope or a seccomp filter can forbid it; "
			  "--split=cpu needs no ptrace");
}

/* @why may be NULL if another thread is uncounted for the same reason. */
static void mark_uncounted(struct tracer *self, struct tracee *tracee, const char *why)
{
	struct sink *sink = self->base.sink;
	const uint64_t time_ns = sink_now(sink);
	tracee->is_uncounted = true;
	thread_table_mark_uncounted(self->threads, tracee->task.tid, time_ns);
	if (self->uncounted++) {
		if (why)
			sink_warn(sink, "%s", why);
		return;
	}
	struct gap gap = { GAP_UNCOUNTED_THREADS, groups_series(&self->tree.root.groups), time_ns };
	self->gap = sink_begin_gap(sink, gap, "%s", why);
}

/* While it is off its CPU, so that its clocks and counters all start at the same moment. */
static void open_counters(struct tracer *self, struct tracee *tracee,
			  const struct wait_report *first_stop)
{
	tracee->is_new = false;
	ptrace_await_rest(first_stop);
	OWNED(error) error = tree_add(&self->tree, tracee->branch, tracee->task.tid);
	if (!error) {
		thread_table_promise_ticks(self->threads, tracee->task.tid);
		return;
	}
	/* One that was killed at birth has nothing to count. */
	if (error->code == ESRCH)
		return;
	error = error_wrap(error, "counts are incomplete, since some threads got no counters");
	/* The children of a program that is not dumpable are not either. */
	bool is_explained = self->uncounted && error->code == EACCES;
	mark_uncounted(self, tracee, is_explained ? NULL : error->message);
}

static void read_name(const struct tracer *self, const struct tracee *tracee)
{
	SCOPED(pool) pool = { 0 };
	const char *comm = task_comm(&pool, tracee->task);
	if (comm)
		thread_table_rename(self->threads, tracee->task.tid, comm);
}

static void take_death(struct tracer *self, struct tracee *tracee)
{
	uint64_t time_ns = sink_now(self->base.sink);
	uint32_t tid = tracee->task.tid;
	tree_read(&self->tree, tracee->branch);
	/* A root has no totals of its own: they are what is left of its series. */
	if (tracee->branch == &self->tree.root)
		tree_put_sample(&self->tree, tracee->branch, tid, time_ns);
	else
		tree_put_totals(&self->tree, tracee->branch, tid, time_ns);
	thread_table_exit(self->threads, tid, time_ns);
	if (tracee->is_uncounted && --self->uncounted == 0)
		sink_end_gap(self->base.sink, self->gap);
	unlist(self, tracee);
	discard(tracee);
}

/* @parent may be NULL. */
static struct tracee *add_child(struct tracer *self, const struct tracee *parent, uint32_t tid)
{
	struct task_id task = { .pid = parent ? parent->task.pid : tid, .tid = tid };
	/* Signal 0 only asks whether the task belongs to that process. */
	if (syscall(SYS_tgkill, task.pid, tid, 0) != 0 && errno == ESRCH)
		task.pid = tid;
	SCOPED(pool) pool = { 0 };
	struct thread_birth birth = { .pid = task.pid,
				      .tid = tid,
				      .parent_tid = parent ? parent->task.tid : 0,
				      .comm = task_comm(&pool, task) ?: "",
				      .time_ns = sink_now(self->base.sink) };
	thread_table_birth(self->threads, &birth);
	struct tracee *child = add(self, task);
	child->is_new = true;
	child->started_ns = birth.time_ns;
	return child;
}

/* Takes @tid off the list of early births. False if it is not there. */
static bool claim_early(struct tracer *self, pid_t tid, struct wait_report *report)
{
	vec_each (birth, &self->early) {
		if (birth->report.tid != tid)
			continue;
		*report = birth->report;
		self->early.count--;
		*birth = self->early.at[self->early.count];
		return true;
	}
	return false;
}

static void take_birth(struct tracer *self, const struct tracee *parent, pid_t tid)
{
	struct wait_report first_stop;
	if (claim_early(self, tid, &first_stop)) {
		struct tracee *child = add_child(self, parent, (uint32_t)tid);
		open_counters(self, child, &first_stop);
		ptrace_resume(&first_stop);
		return;
	}
	/* It may have been adopted already, or killed and reaped. */
	if (find(self, (uint32_t)tid) || (kill(tid, 0) != 0 && errno == ESRCH))
		return;
	add_child(self, parent, (uint32_t)tid);
}

static void look_for_dropped_counters(struct tracer *self, struct tracee *tracee)
{
	const group_vec *groups = &tracee->branch->groups;
	if (tracee->is_uncounted || !groups->count || groups->at[0].is_absent ||
	    !perf_group_is_dropped(&groups->at[0].perf))
		return;
	SCOPED(pool) pool = { 0 };
	const char *name = task_comm(&pool, tracee->task) ?: "one of these";
	mark_uncounted(self, tracee, pool_printf(&pool, DROPPED_AT_EXEC, name));
}

/*
 * In de_thread() (Linux 6.12) a thread that calls exec takes over the tid of its leader, whose
 * death is never reported.
 */
static void take_exec(struct tracer *self, struct tracee *leader, const struct wait_report *report)
{
	struct tracee *caller = find(self, (uint32_t)ptrace_other_tid(report));
	self->has_seen_exec = true;
	if (!caller) {
		/* It has been killed since, but its old arguments are void all the same. */
		thread_table_exec(self->threads, leader->task.tid, leader->task.tid);
		return;
	}
	uint32_t old_tid = caller->task.tid;
	if (caller != leader) {
		uint32_t tid = leader->task.tid;
		take_death(self, leader);
		unlist(self, caller);
		caller->task.tid = tid;
		list(self, caller);
	}
	thread_table_exec(self->threads, caller->task.tid, old_tid);
	read_name(self, caller);
	read_args(self, caller);
	read_cgroup(self, caller);
	caller->started_ns = sink_now(self->base.sink);
	look_for_dropped_counters(self, caller);
}

static void take_stop(struct tracer *self, struct tracee *tracee, const struct wait_report *report)
{
	enum wait_kind kind = wait_kind(report);
	if (tracee->is_new)
		open_counters(self, tracee, report);
	if (kind == WAIT_FORKED) {
		pid_t child = ptrace_other_tid(report);
		ptrace_resume(report);
		if (child)
			take_birth(self, tracee, child);
		return;
	}
	if (kind == WAIT_EXECED)
		take_exec(self, tracee, report);
	if (kind == WAIT_EXITING) {
		read_name(self, tracee);
		take_last_look(self, tracee);
	}
	ptrace_resume(report);
}

static void take_report(struct tracer *self, const struct wait_report *report)
{
	struct tracee *tracee = find(self, (uint32_t)report->tid);
	enum wait_kind kind = wait_kind(report);
	if (tracee && kind == WAIT_DIED) {
		take_death(self, tracee);
	} else if (tracee) {
		take_stop(self, tracee, report);
	} else if (kind == WAIT_STOPPED) {
		vec_push(&self->early, { *report, sink_now(self->base.sink) });
	} else {
		/* It was killed before it ever ran. */
		struct wait_report first_stop;
		claim_early(self, report->tid, &first_stop);
		if (kind != WAIT_DIED)
			ptrace_resume(report);
	}
}

static bool tracer_reap(struct collector *collector, struct wait_report *death)
{
	enum { MOST_REPORTS = 64 };
	struct tracer *self = (struct tracer *)collector;
	for (int count = 0; count < MOST_REPORTS; count++) {
		struct wait_report report;
		self->is_idle = !ptrace_poll(&report);
		if (self->is_idle)
			return false;
		take_report(self, &report);
		if ((uint32_t)report.tid == collector->command_pid &&
		    wait_kind(&report) == WAIT_DIED) {
			*death = report;
			return true;
		}
	}
	/* A storm of forks must not hold up the ticks, so we come back for the rest. */
	raise(SIGCHLD);
	return false;
}

/* A parent that is killed while it forks never tells us of its child, so we adopt that. */
static void tracer_drain(struct collector *collector, bool is_stalled UNUSED)
{
	struct tracer *self = (struct tracer *)collector;
	if (!self->is_idle)
		return;
	for (size_t i = self->early.count; i-- > 0;)
		if (sink_now(collector->sink) - self->early.at[i].time_ns > NS_PER_S)
			take_birth(self, NULL, self->early.at[i].report.tid);
}

static void tracer_enable(struct collector *collector, struct enabling enabling)
{
	struct tracer *self = (struct tracer *)collector;
	self->tree.is_on = enabling.is_on;
	if (enabling.begins && (!enabling.is_on || collector->plan->tasks.enables_on_exec))
		return;
	for (const struct tracee *tracee = self->by_tid; tracee; tracee = tracee->hh.next)
		groups_enable(&tracee->branch->groups, enabling.is_on);
}

static void tracer_tick(struct collector *collector, const struct tick *tick)
{
	struct tracer *self = (struct tracer *)collector;
	for (const struct tracee *tracee = self->by_tid; tracee; tracee = tracee->hh.next) {
		if (tree_read(&self->tree, tracee->branch))
			read_name(self, tracee);
		tree_put_sample(&self->tree, tracee->branch, tracee->task.tid, tick->time_ns);
	}
	vec_each (group, &self->tree.root.groups)
		group_note_failure(group, collector->plan, collector->sink);
	tree_store(&self->tree);
}

/* Every tracee is let go, or will report soon; whoever waits for the command next detaches it. */
static void tracer_finish(struct collector *collector, uint64_t end_ns)
{
	struct tracer *self = (struct tracer *)collector;
	for (const struct tracee *tracee = self->by_tid; tracee; tracee = tracee->hh.next) {
		take_last_look(self, tracee);
		ptrace_interrupt((pid_t)tracee->task.tid);
	}
	vec_each (birth, &self->early)
		ptrace_detach(&birth->report);
	self->early.count = 0;
	thread_table_finish(self->threads, end_ns);
}

static void tracer_close(struct collector *collector)
{
	struct tracer *self = (struct tracer *)collector;
	struct tracee *tracee = self->by_tid;
	HASH_CLEAR(hh, self->by_tid);
	while (tracee) {
		struct tracee *next = tracee->hh.next;
		discard(tracee);
		tracee = next;
	}
	traced_tree_clear(&self->tree);
	vec_free(&self->early);
}

const struct collector_ops ptrace_collector = {
	.size = sizeof(struct tracer),
	.stage = STAGE_TASKS,
	.open = tracer_open,
	.enable = tracer_enable,
	.tick = tracer_tick,
	.drain = tracer_drain,
	.reap = tracer_reap,
	.finish = tracer_finish,
	.close = tracer_close,
};
