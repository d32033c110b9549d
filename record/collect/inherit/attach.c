#include "record/collect/inherit/attach.h"

#include <errno.h>

#include "common/clock.h"

/* copy_process() (Linux 6.12) copies the events some time before perf_event_fork() reports it. */
#define FORK_TAKES_NS (300 * NS_PER_US)
enum { HASTY_ROUNDS = 3, MOST_ROUNDS = 30 };

struct attachment {
	root_vec *roots;
	const struct plan *plan;
	struct sink *sink;
	int round;
	task_id_vec pending;	/* To be opened in the next round. */
	struct intern done;	/* Tids that are roots, have inherited, or have gone. */
	bool has_unseen_births; /* Some thread may have inherited without our knowing. */
	bool may_miss_threads;
};

static void attachment_clear(struct attachment *attachment)
{
	vec_free(&attachment->pending);
	intern_clear(&attachment->done);
}

static void mark_done(struct attachment *attachment, uint32_t tid)
{
	intern_add(&attachment->done, &tid, sizeof(tid));
}

/* Appends the tids born by @before_ns, and leaves the records where they are. */
static void list_births(const struct ring *ring, uint64_t before_ns, u32_vec *tids)
{
	SCOPED(ring_cursor) cursor = { 0 };
	struct ring_record record;
	ring_open_cursor(ring, &cursor);
	while (ring_next(&cursor, &record) == RING_STEP_RECORD)
		if (record.type == RING_FORK && record.time_ns <= before_ns)
			vec_push(tids, record.tid);
}

static bool outlives_a_wait(const u32_vec *tids)
{
	enum { MOST_WAITS = 20 };
	int waits = 0;
	vec_each (tid, tids) {
		while (task_process(*tid)) {
			if (waits == MOST_WAITS)
				return true;
			clock_sleep(NS_PER_MS);
			waits++;
		}
	}
	return false;
}

/* True if a child that was born while the root was being opened could spoil the counts. */
static bool must_reopen(struct attachment *attachment, const struct root *root)
{
	u32_vec suspects = { 0 };
	list_births(&root->sentinel, root->opened_ns + FORK_TAKES_NS, &suspects);
	bool is_spoilt =
		suspects.count && (attachment->round < HASTY_ROUNDS || outlives_a_wait(&suspects));
	vec_free(&suspects);
	if (!is_spoilt || attachment->round < MOST_ROUNDS - 1)
		return is_spoilt;
	sink_begin_gap(attachment->sink, (struct gap){ 0 },
		       "thread %u kept forking while we attached, so a few of its children may be "
		       "counted only in part",
		       root->task.tid);
	return false;
}

static void mark_roots_and_heirs(struct attachment *attachment)
{
	const struct task_settings *tasks = &attachment->plan->tasks;
	u32_vec heirs = { 0 };
	vec_each (root, attachment->roots) {
		mark_done(attachment, root->task.tid);
		list_births(&root->sentinel, TIME_NEVER, &heirs);
		vec_each (group, &root->groups)
			if (group_tracking_ring(group))
				list_births(group_tracking_ring(group), TIME_NEVER, &heirs);
		/* A sentinel hears only of its own task's children, not of theirs. */
		bool may_hide_births = !root->sentinel.page || heirs.count;
		if (may_hide_births && tasks->inherits && !tasks->has_rings)
			attachment->has_unseen_births = true;
	}
	vec_each (tid, &heirs)
		mark_done(attachment, *tid);
	vec_free(&heirs);
}

static struct error *open_thread(struct attachment *attachment, struct task_id thread)
{
	SCOPED(pool) pool = { 0 };
	struct root root;
	const char *comm = task_comm(&pool, thread) ?: "";
	OWNED(error) error = root_open(&root, attachment->plan, thread, comm);
	if (!error)
		vec_push(attachment->roots, root);
	else if (error->code == ESRCH || !task_process(thread.tid))
		mark_done(attachment, thread.tid);
	else
		return TAKE(error);
	return NULL;
}

/* Opens the pending threads, and leaves pending those that must be opened again. */
static struct error *attach_round(struct attachment *attachment)
{
	root_vec *roots = attachment->roots;
	size_t kept = roots->count;
	vec_each (thread, &attachment->pending)
		TRY(open_thread(attachment, *thread));
	attachment->pending.count = 0;
	clock_sleep(2 * FORK_TAKES_NS);
	for (size_t i = kept; i < roots->count; i++) {
		struct root *root = &roots->at[i];
		if (must_reopen(attachment, root)) {
			vec_push(&attachment->pending, root->task);
			root_close(root);
		} else {
			roots->at[kept++] = *root;
		}
	}
	roots->count = kept;
	return NULL;
}

static void add_newcomers(struct attachment *attachment)
{
	const struct target *target = &attachment->plan->request->target;
	SCOPED(pool) pool = { 0 };
	task_id_vec present = { 0 };
	tasks_list(&target->pids, &target->tids, &present);
	pool_keep(&pool, present.at);
	if (attachment->roots->count)
		clock_sleep(FORK_TAKES_NS);
	mark_roots_and_heirs(attachment);
	SCOPED(intern) listed = { 0 };
	vec_each (thread, &attachment->pending)
		intern_add(&listed, &thread->tid, sizeof(thread->tid));
	vec_each (thread, &present) {
		if (intern_find(&attachment->done, &thread->tid, sizeof(thread->tid)) != NONE ||
		    intern_find(&listed, &thread->tid, sizeof(thread->tid)) != NONE)
			continue;
		/* One that may have inherited without our knowing is better missed than doubled. */
		if (attachment->has_unseen_births) {
			attachment->may_miss_threads = true;
			return;
		}
		intern_add(&listed, &thread->tid, sizeof(thread->tid));
		vec_push(&attachment->pending, *thread);
	}
}

/* By process, each leader first. */
static int compare_roots(const void *first, const void *second)
{
	struct task_id a = ((const struct root *)first)->task;
	struct task_id b = ((const struct root *)second)->task;
	if (a.pid != b.pid)
		return ORDER(a.pid, b.pid);
	return ORDER(a.tid != a.pid, b.tid != b.pid) ?: ORDER(a.tid, b.tid);
}

struct error *attach_roots(root_vec *roots, const struct plan *plan, struct sink *sink)
{
	SCOPED(attachment) attachment = { .roots = roots, .plan = plan, .sink = sink };
	/* Without inheritance, later threads are not counted anyway. */
	int rounds = plan->tasks.inherits ? MOST_ROUNDS : 1;
	for (; attachment.round < rounds; attachment.round++) {
		add_newcomers(&attachment);
		if (!attachment.pending.count)
			break;
		TRY(attach_round(&attachment));
	}
	if (!roots->count)
		return error_new(ERROR_INPUT, "the target has already exited");
	if (attachment.may_miss_threads)
		sink_begin_gap(sink, (struct gap){ 0 },
			       "threads were born while we attached, and some may not be counted; "
			       "with --split=cpu,thread every one is found");
	vec_sort(roots, compare_roots);
	return NULL;
}
