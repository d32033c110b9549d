/*
 * Attaches to running threads. A thread that is born while we do so may have all of its parent's
 * counters, some or none. With some, its parent is opened again; with none, it becomes a root.
 */
#include <errno.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "record/count/root.h"

/* A fork copies the counters some time before it is reported. */
#define FORK_TAKES_NS (300 * NS_PER_US)
enum { HASTY_ROUNDS = 3, MOST_ROUNDS = 30 };

struct attacher {
	root_vec *roots;
	struct layout *layout;
	int round;
	struct intern settled;	/* Tids that are roots, have inherited, or have gone. */
	bool has_unseen_births; /* Some thread may have inherited without our knowing. */
};

static uint32_t process_of(uint32_t tid)
{
	SCOPED(pool) pool = { 0 };
	const char *line = strstr(file_text(&pool, "/proc/%u/status", tid) ?: "", "\nTgid:");
	return line ? (uint32_t)strtoul(line + strlen("\nTgid:"), NULL, 10) : 0;
}

/* Appends the threads of a process, the leader first. */
static void list_threads(uint32_t pid, root_vec *threads)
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

static void list_target(const struct target *target, root_vec *threads)
{
	vec_each (pid, &target->pids)
		list_threads(*pid, threads);
	vec_each (tid, &target->tids)
		vec_push(threads, { .pid = process_of(*tid), .tid = *tid });
}

struct error *roots_count(const struct target *target, size_t *count)
{
	vec_each (pid, &target->pids) {
		uint32_t process = process_of(*pid);
		if (!process)
			return error_new(ERROR_INPUT, "there is no process %u", *pid);
		if (process != *pid)
			return error_new(ERROR_USAGE,
					 "%u is a thread of process %u; use -t %u or -p %u", *pid,
					 process, *pid, process);
	}
	vec_each (tid, &target->tids)
		if (!process_of(*tid))
			return error_new(ERROR_INPUT, "there is no thread %u", *tid);
	root_vec threads = { 0 };
	list_target(target, &threads);
	*count = threads.count;
	vec_free(&threads);
	return NULL;
}

/* Appends the tids born by @before_ns, and leaves the records where they are. */
static void list_births(const struct ring *ring, uint64_t before_ns, u32_vec *tids)
{
	u64_vec words = { 0 };
	uint64_t head = ring->page && ring->size ? ring_head(ring) : 0;
	for (uint64_t at = head ? ring_tail(ring) : 0, size;
	     at < head && (size = ring_copy(ring, at, head, &words)); at += size) {
		if (word_low(words.at[0]) == PERF_RECORD_FORK && words.count > 3 &&
		    words.at[3] <= before_ns)
			vec_push(tids, word_low(words.at[2]));
		words.count = 0;
	}
	vec_free(&words);
}

static bool outlives_a_wait(const u32_vec *tids)
{
	enum { MOST_WAITS = 20 };
	int waits = 0;
	vec_each (tid, tids)
		while (process_of(*tid) && waits++ < MOST_WAITS)
			clock_sleep(NS_PER_MS);
	return waits > MOST_WAITS;
}

/* True if a child that was born while the root was being opened could spoil the counts. */
static bool is_spoilt(struct attacher *attacher, const struct root *root)
{
	u32_vec suspects = { 0 };
	list_births(&root->watch, root->opened_ns + FORK_TAKES_NS, &suspects);
	bool is_bad =
		suspects.count && (attacher->round < HASTY_ROUNDS || outlives_a_wait(&suspects));
	vec_free(&suspects);
	if (is_bad && attacher->round == MOST_ROUNDS - 1)
		vec_push(&attacher->layout->warnings,
			 pool_printf(&attacher->layout->host->pool,
				     "thread %u kept forking while we attached, so a few of its "
				     "children may be counted only in part",
				     root->tid));
	return is_bad && attacher->round < MOST_ROUNDS - 1;
}

static void settle_roots(struct attacher *attacher)
{
	u32_vec heirs = { 0 };
	vec_each (root, attacher->roots) {
		intern_add(&attacher->settled, &root->tid, sizeof(root->tid));
		list_births(&root->watch, TIME_NEVER, &heirs);
		vec_each (counter, &root->counters)
			if (counter->fd_count > counter->counted)
				list_births(&counter->rings[counter->counted], TIME_NEVER, &heirs);
		bool is_blind = !root->watch.page || heirs.count;
		attacher->has_unseen_births |= is_blind && !attacher->layout->follows_children &&
					       !attacher->layout->target->no_inherit;
	}
	vec_each (tid, &heirs)
		intern_add(&attacher->settled, tid, sizeof(*tid));
	vec_free(&heirs);
}

static struct error *open_thread(struct attacher *attacher, struct root root, bool *lacks_memory)
{
	SCOPED(pool) pool = { 0 };
	strncpy(root.comm, file_text(&pool, "/proc/%u/task/%u/comm", root.pid, root.tid) ?: "",
		COMM_SIZE - 1);
	OWNED(error) error = root_open(&root, attacher->layout, USE_TASK, lacks_memory);
	if (!error)
		vec_push(attacher->roots, root);
	else if (error->code == ESRCH || !process_of(root.tid))
		intern_add(&attacher->settled, &root.tid, sizeof(root.tid));
	else
		return TAKE(error);
	return NULL;
}

/* Opens the threads in @pending, and leaves in it those that must be opened again. */
static struct error *attach_round(struct attacher *attacher, root_vec *pending, bool *lacks_memory)
{
	root_vec *roots = attacher->roots;
	size_t kept = roots->count;
	vec_each (thread, pending)
		TRY(open_thread(attacher, *thread, lacks_memory));
	pending->count = 0;
	clock_sleep(2 * FORK_TAKES_NS);
	for (size_t i = kept; i < roots->count; i++) {
		struct root *root = &roots->at[i];
		if (is_spoilt(attacher, root)) {
			vec_push(pending, { .pid = root->pid, .tid = root->tid });
			root_close(root);
		} else {
			roots->at[kept++] = *root;
		}
	}
	roots->count = kept;
	return NULL;
}

/* Where we cannot tell whether a thread has inherited, it is better missed than counted twice. */
static void add_newcomers(struct attacher *attacher, root_vec *pending)
{
	SCOPED(intern) listed = { 0 };
	root_vec present = { 0 };
	list_target(attacher->layout->target, &present);
	if (attacher->roots->count)
		clock_sleep(FORK_TAKES_NS);
	settle_roots(attacher);
	vec_each (thread, pending)
		intern_add(&listed, &thread->tid, sizeof(thread->tid));
	vec_each (thread, &present) {
		uint32_t before = intern_count(&listed);
		if (!attacher->has_unseen_births &&
		    intern_find(&attacher->settled, &thread->tid, sizeof(thread->tid)) == NONE &&
		    intern_add(&listed, &thread->tid, sizeof(thread->tid)) == before)
			vec_push(pending, *thread);
	}
	vec_free(&present);
}

static int compare_roots(const void *first, const void *second)
{
	const struct root *a = first, *b = second;
	return ORDER(a->pid, b->pid) ?: ORDER(a->tid != a->pid, b->tid != b->pid) ?: ORDER(a->tid, b->tid);
}

struct error *roots_attach(root_vec *roots, struct layout *layout, bool *lacks_memory)
{
	struct attacher attacher = { .roots = roots, .layout = layout };
	/* Without inheritance, later threads are not counted anyway. */
	int rounds = layout->target->no_inherit ? 1 : MOST_ROUNDS;
	root_vec pending = { 0 };
	struct error *error = NULL;
	for (; !error && attacher.round < rounds; attacher.round++) {
		add_newcomers(&attacher, &pending);
		if (!pending.count)
			break;
		error = attach_round(&attacher, &pending, lacks_memory);
	}
	vec_free(&pending);
	intern_clear(&attacher.settled);
	vec_sort(roots, compare_roots);
	return error || roots->count ? error
				     : error_new(ERROR_INPUT, "the target has already exited");
}
