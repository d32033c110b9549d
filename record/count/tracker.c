#include "record/count/tracker.h"

#include <uthash.h>

#include "common/clock.h"
#include "common/file.h"

struct tracked {
	UT_hash_handle hh;
	uint32_t key; /* Its tid now. An exec can change that. */
	struct thread thread;
	char comm[COMM_SIZE], first_comm[COMM_SIZE];
	uint32_t root, exit_records, holders, sessions;
	bool is_changed;
	/* From its exit records, for the counters on which it ran. */
	VEC(struct exit_read {
		const struct counter *counter;
		uint64_t *values;
	}) exits;
};

const struct thread *tracked_thread(const struct tracked *tracked)
{
	return &tracked->thread;
}

uint32_t tracked_next_session(struct tracked *tracked)
{
	return tracked->sessions++;
}

void tracker_release(struct tracked *tracked)
{
	if (--tracked->holders)
		return;
	vec_each (exit, &tracked->exits)
		free(exit->values);
	vec_free(&tracked->exits);
	free(tracked);
}

static struct tracked *find(const struct tracker *tracker, uint32_t tid)
{
	struct tracked *tracked;
	HASH_FIND(hh, tracker->by_tid, &tid, sizeof(tid), tracked);
	return tracked;
}

size_t tracker_count(const struct tracker *tracker)
{
	return HASH_COUNT(tracker->by_tid);
}

static void forget(struct tracker *tracker, struct tracked *tracked)
{
	HASH_DEL(tracker->by_tid, tracked);
	tracker_release(tracked);
}

/* A thread that still has the tid has lost its last records, and stays unfinished. */
static void list_under(struct tracker *tracker, struct tracked *tracked, uint32_t tid)
{
	struct tracked *stale = find(tracker, tid);
	if (stale) {
		tracker->lost += stale->thread.id != stale->thread.root;
		forget(tracker, stale);
	}
	tracked->key = tid;
	HASH_ADD(hh, tracker->by_tid, key, sizeof(tracked->key), tracked);
}

static void mark_changed(struct tracker *tracker, struct tracked *tracked)
{
	if (tracked->is_changed)
		return;
	tracked->is_changed = true;
	tracked->holders++;
	vec_push(&tracker->changed, tracked);
}

static struct tracked *add(struct tracker *tracker, uint32_t root, uint32_t pid, uint32_t tid,
			   const char *comm)
{
	struct tracked *tracked = xcalloc(1, sizeof(*tracked));
	tracked->root = root;
	tracked->holders = 1;
	tracked->thread = (struct thread){ .id = ++tracker->last_id,
					   .root = root + 1,
					   .pid = pid,
					   .tid = tid,
					   .comm = tracked->comm,
					   .first_comm = tracked->first_comm };
	memcpy(tracked->comm, comm, strnlen(comm, COMM_SIZE - 1));
	memcpy(tracked->first_comm, tracked->comm, COMM_SIZE);
	list_under(tracker, tracked, tid);
	return tracked;
}

void tracker_start(struct tracker *tracker, root_vec *roots, uint64_t start_ns)
{
	*tracker = (struct tracker){ .roots = roots, .start_ns = start_ns };
	vec_each (root, roots) {
		add(tracker, vec_index(roots, root), root->pid, root->tid, root->comm);
		struct lineage_count *family = vec_push(&tracker->families, { 0 });
		vec_each (counter, &root->counters)
			family->exit_rings +=
				counter->rings && counter->rings[0].page ? counter->counted : 0;
	}
}

struct tracked *tracker_hold(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	SCOPED(pool) pool = { 0 };
	struct tracked *tracked =
		find(tracker, tid)
			?: add(tracker, 0, pid, tid, file_text(&pool, "/proc/%u/comm", tid) ?: "");
	tracked->holders++;
	return tracked;
}

static uint64_t since_start(const struct tracker *tracker, uint64_t time_ns)
{
	return time_ns - MIN(time_ns, tracker->start_ns);
}

static void note_birth(struct tracker *tracker, struct tracked *child, uint64_t parent_id,
		       uint64_t birth_ns)
{
	child->thread.parent = parent_id;
	child->thread.birth_ns = birth_ns;
	tracker->families.at[child->root].descendants++;
	tracker->families.at[child->root].unfinished++;
	tracker->forks++;
	mark_changed(tracker, child);
}

struct tracked *tracker_add_child(struct tracker *tracker, const struct tracked *parent,
				  uint32_t pid, uint32_t tid, const char *comm, uint64_t time_ns)
{
	struct tracked *child = add(tracker, 0, pid, tid, comm);
	note_birth(tracker, child, parent ? parent->thread.id : 0, time_ns);
	child->holders++;
	return child;
}

void tracker_rename(struct tracker *tracker, struct tracked *tracked, const char *comm)
{
	if (strncmp(tracked->comm, comm, COMM_SIZE - 1) == 0)
		return;
	strncpy(tracked->comm, comm, COMM_SIZE - 1);
	mark_changed(tracker, tracked);
}

void tracker_move(struct tracker *tracker, struct tracked *tracked, uint32_t tid)
{
	HASH_DEL(tracker->by_tid, tracked);
	list_under(tracker, tracked, tid);
}

static void note_exit(struct tracker *tracker, struct tracked *tracked, uint64_t exit_ns)
{
	tracked->thread.flags |= THREAD_EXITED;
	tracked->thread.exit_ns = exit_ns;
	mark_changed(tracker, tracked);
}

void tracker_end(struct tracker *tracker, struct tracked *tracked, uint64_t time_ns)
{
	note_exit(tracker, tracked, time_ns);
	forget(tracker, tracked);
}

void tracker_promise_ticks(struct tracker *tracker, struct tracked *tracked)
{
	tracked->thread.flags |= THREAD_READ_AT_TICKS;
	mark_changed(tracker, tracked);
}

void tracker_complete(struct tracker *tracker, struct tracked *tracked)
{
	tracked->thread.flags |= THREAD_COMPLETE;
	tracker->families.at[tracked->root].unfinished--;
	mark_changed(tracker, tracked);
}

static void take_fork(struct tracker *tracker, const struct ring_record *record,
		      const uint64_t *words)
{
	const struct tracked *parent = find(tracker, word_high(words[2]));
	uint64_t parent_id = parent ? parent->thread.id : 0;
	struct tracked *child = add(tracker, record->root, word_low(words[1]), word_low(words[2]),
				    parent ? parent->comm : "");
	note_birth(tracker, child, parent_id, since_start(tracker, record->time_ns));
}

/* A thread that calls exec takes over the tid of its leader, which has just exited. */
static struct tracked *find_successor(struct tracker *tracker, uint32_t pid)
{
	for (struct tracked *tracked = tracker->by_tid; tracked; tracked = tracked->hh.next) {
		if (tracked->thread.pid == pid && !(tracked->thread.flags & THREAD_EXITED)) {
			tracker_move(tracker, tracked, pid);
			return tracked;
		}
	}
	return NULL;
}

static void take_name(struct tracker *tracker, const uint64_t *words, size_t size)
{
	struct tracked *tracked = find(tracker, word_high(words[1]));
	if ((word_high(words[0]) & PERF_RECORD_MISC_COMM_EXEC) &&
	    (!tracked || (tracked->thread.flags & THREAD_EXITED)))
		tracked = find_successor(tracker, word_low(words[1]));
	if (!tracked)
		return;
	memset(tracked->comm, 0, COMM_SIZE);
	memcpy(tracked->comm, words + 2,
	       strnlen((const char *)(words + 2), MIN(8 * (size - 2), COMM_SIZE - 1)));
	mark_changed(tracker, tracked);
}

void tracker_put_part(struct tracker *tracker, enum part_kind kind, struct tracked *tracked,
		      const struct counter *counter, uint64_t time_ns, const uint64_t *values)
{
	mark_changed(tracker, tracked);
	record_put(&tracker->reads, RECORD_PART,
		   &(struct part){ .kind = kind,
				   .series = counter->series,
				   .thread = tracked->thread.id,
				   .time_ns = time_ns,
				   .value_count = counter_width(counter),
				   .values = values });
}

static void finish_if_whole(struct tracker *tracker, struct tracked *tracked)
{
	struct lineage_count *family = &tracker->families.at[tracked->root];
	/* One that came and went while we attached has counted nothing, whatever records it made.
	 */
	bool is_whole = tracked->exit_records >= family->exit_rings || tracked->thread.exit_ns == 0;
	if (!(tracked->thread.flags & THREAD_EXITED) ||
	    tracked->thread.id == tracked->thread.root || !is_whole)
		return;
	/* Its totals will never come, so there is nothing to wait for, and nothing was lost. */
	if (!family->exit_rings && tracked->thread.exit_ns) {
		forget(tracker, tracked);
		return;
	}
	tracker_complete(tracker, tracked);
	vec_each (exit, &tracked->exits)
		tracker_put_part(tracker, PART_EXIT, tracked, exit->counter,
				 tracked->thread.exit_ns, exit->values);
	forget(tracker, tracked);
}

static void take_exit(struct tracker *tracker, const struct ring_record *record,
		      const uint64_t *words)
{
	struct tracked *tracked = find(tracker, word_low(words[2]));
	if (!tracked)
		return;
	note_exit(tracker, tracked, since_start(tracker, record->time_ns));
	finish_if_whole(tracker, tracked);
}

static uint64_t *exit_values(struct tracked *tracked, const struct counter *counter)
{
	for (size_t i = tracked->exits.count; i-- > 0;)
		if (tracked->exits.at[i].counter == counter)
			return tracked->exits.at[i].values;
	return vec_push(&tracked->exits,
			{ counter, xcalloc(COLUMN_VAL + counter->counted, sizeof(uint64_t)) })
		->values;
}

/* A leader's record reads count, ena, run, val; a member's reads val, ena, run. */
static void take_totals(struct tracker *tracker, const struct ring_record *record,
			const uint64_t *words)
{
	struct tracked *tracked = find(tracker, word_high(words[1]));
	uint64_t val = words[record->member ? 2 : 5], ena = words[3], run = words[4];
	if (!tracked) {
		tracker->lost += val != 0;
		return;
	}
	if (val || run) {
		uint64_t *values = exit_values(tracked, record->counter);
		values[COLUMN_VAL + record->member] = val;
		if (record->member == 0) {
			values[COLUMN_ENA] = ena;
			values[COLUMN_RUN] = run;
		}
	}
	tracked->exit_records++;
	finish_if_whole(tracker, tracked);
}

static void take_sample(struct tracker *tracker, const struct ring_record *record,
			const uint64_t *words)
{
	enum { FIRST_VALUE = 4 }; /* After the header, the ids, the time and the count. */
	struct tracked *tracked = find(tracker, word_high(words[1]));
	/* Until a root forks, its series are its own. */
	if (tracked && !(tracked->thread.flags & THREAD_EXITED) &&
	    tracker->families.at[record->root].descendants && !tracker->was_throttled &&
	    record->size >= FIRST_VALUE + counter_width(record->counter) &&
	    words[3] == record->counter->fd_count)
		tracker_put_part(tracker, PART_SAMPLE, tracked, record->counter,
				 since_start(tracker, record->time_ns), words + FIRST_VALUE);
}

static void take_record(struct tracker *tracker, const struct ring_record *record)
{
	const uint64_t *words = tracker->words.at + record->words;
	uint32_t type = word_low(words[0]);
	if (type == PERF_RECORD_FORK)
		take_fork(tracker, record, words);
	else if (type == PERF_RECORD_EXIT)
		take_exit(tracker, record, words);
	else if (type == PERF_RECORD_COMM)
		take_name(tracker, words, record->size);
	else if (type == PERF_RECORD_READ && record->size >= 6 &&
		 record->member < record->counter->counted)
		take_totals(tracker, record, words);
	else if (type == PERF_RECORD_SAMPLE)
		take_sample(tracker, record, words);
	else if (type == PERF_RECORD_LOST)
		tracker->lost += words[2];
	else if (type == PERF_RECORD_THROTTLE)
		tracker->was_throttled = true;
}

/*
 * Only records up to @horizon_ns are taken. Whatever led to one of those was written before it, so
 * it is in its ring by now, whichever ring that is.
 */
static void collect(struct tracker *tracker, struct ring_record record, uint64_t horizon_ns)
{
	enum { SMALLEST_RECORD = 4, ROOM_FOR_ONE = 64 };
	struct ring *ring = &record.counter->rings[record.member];
	if (!ring->page)
		return;
	uint64_t head = ring_head(ring), at = ring_tail(ring);
	if (head == at)
		return;
	/* The kernel tells of a loss only with its next record, and there may never be one. */
	tracker->lost +=
		ring->size - (head - at) < ROOM_FOR_ONE + 8 * (size_t)record.counter->fd_count;
	for (; at < head; at += 8 * record.size) {
		record.words = tracker->words.count;
		record.size = ring_copy(ring, at, head, &tracker->words) / 8;
		if (record.size < SMALLEST_RECORD) {
			tracker->lost++;
			at = head;
			break;
		}
		const uint64_t *words = tracker->words.at + record.words;
		record.time_ns =
			words[word_low(words[0]) == PERF_RECORD_SAMPLE ? 2 : record.size - 1];
		if (record.time_ns > horizon_ns)
			break;
		vec_push(&tracker->records, record);
	}
	ring_release(ring, at);
}

static int compare_records(const void *first, const void *second)
{
	const struct ring_record *a = first, *b = second;
	return ORDER(a->time_ns, b->time_ns) ?: ORDER(a->words, b->words);
}

/* Each thread comes before its parts, so that a block needs no other to be understood. */
static void put_changes(struct tracker *tracker, struct buffer *parts)
{
	vec_each (tracked, &tracker->changed) {
		record_put(parts, RECORD_THREAD, &(*tracked)->thread);
		(*tracked)->is_changed = false;
		tracker_release(*tracked);
	}
	buffer_put(parts, tracker->reads.at, tracker->reads.count);
	tracker->changed.count = tracker->reads.count = 0;
}

void tracker_drain(struct tracker *tracker, struct buffer *parts)
{
	uint64_t horizon_ns = clock_now();
	tracker->records.count = tracker->words.count = 0;
	vec_each (root, tracker->roots)
		vec_each (counter, &root->counters)
			for (uint32_t i = 0; counter->rings && i < counter->fd_count; i++)
				/* A root that has not forked has no exit records to give. */
				if (i == counter->counted || !root->watch.page ||
				    root->watch.page->data_head)
					collect(tracker,
						(struct ring_record){
							.root = vec_index(tracker->roots, root),
							.member = i,
							.counter = counter },
						horizon_ns);
	vec_sort(&tracker->records, compare_records);
	vec_each (record, &tracker->records)
		take_record(tracker, record);
	put_changes(tracker, parts);
}

/* Sets tracker->alive, and returns how many have exited without all their records. */
static uint64_t count_unfinished(struct tracker *tracker)
{
	uint64_t half_gone = 0;
	tracker->alive = 0;
	for (const struct tracked *tracked = tracker->by_tid; tracked; tracked = tracked->hh.next)
		if (tracked->thread.id != tracked->thread.root &&
		    tracker->families.at[tracked->root].descendants)
			*(tracked->thread.flags & THREAD_EXITED ? &half_gone : &tracker->alive) +=
				1;
	return half_gone;
}

static struct tracked *find_root(const struct tracker *tracker, uint32_t root)
{
	struct tracked *tracked = find(tracker, tracker->roots->at[root].tid);
	return tracked && tracked->thread.id == root + 1 ? tracked : NULL;
}

static void put_settled(struct tracker *tracker, struct tracked *root, struct counter *counter,
			uint64_t end_ns)
{
	AUTO_FREE uint64_t *values = xcalloc(COLUMN_VAL + counter->counted, sizeof(*values));
	for (uint32_t i = counter->counted; i-- > 0;) {
		OWNED(error) error = ring_map(&counter->rings[i], counter->fds[i], 0);
		if (error)
			return;
		const struct perf_event_mmap_page *page = counter->rings[i].page;
		values[COLUMN_ENA] = page->time_enabled;
		values[COLUMN_RUN] = page->time_running;
		values[COLUMN_VAL + i] = (uint64_t)page->offset;
	}
	tracker_put_part(tracker, PART_SETTLED, root, counter, end_ns, values);
}

static bool needs_settling(const struct tracker *tracker, const struct root *root)
{
	const struct lineage_count *family = &tracker->families.at[vec_index(tracker->roots, root)];
	return family->exit_rings && family->unfinished &&
	       find_root(tracker, vec_index(tracker->roots, root));
}

/*
 * read() cannot tell a root from its live descendants. A page that has just been mapped can: it
 * holds the root's own count and those of its dead, whose totals we have.
 */
static void settle_roots(struct tracker *tracker, uint64_t end_ns)
{
	vec_each (root, tracker->roots)
		vec_each (counter, &root->counters)
			for (uint32_t i = 0; needs_settling(tracker, root) && i < counter->counted;
			     i++)
				ring_unmap(&counter->rings[i]);
	vec_each (root, tracker->roots)
		vec_each (counter, &root->counters)
			if (needs_settling(tracker, root))
				put_settled(tracker,
					    find_root(tracker, vec_index(tracker->roots, root)),
					    counter, end_ns);
}

/* True if a thread has exited since the last drain. Its count may then be in the pages. */
static bool has_late_exit(const struct tracker *tracker)
{
	u64_vec words = { 0 };
	bool found = false;
	vec_each (root, tracker->roots) {
		vec_each (counter, &root->counters) {
			const struct ring *ring = counter->fd_count > counter->counted
							  ? &counter->rings[counter->counted]
							  : NULL;
			uint64_t head = ring && needs_settling(tracker, root) ? ring_head(ring) : 0;
			for (uint64_t at = head ? ring_tail(ring) : 0, size;
			     at < head && (size = ring_copy(ring, at, head, &words)); at += size) {
				found |= word_low(words.at[0]) == PERF_RECORD_EXIT;
				words.count = 0;
			}
		}
	}
	vec_free(&words);
	return found;
}

void tracker_finish(struct tracker *tracker, struct buffer *parts, uint64_t end_ns)
{
	enum { MOST_WAITS = 20 };
	tracker_drain(tracker, parts);
	for (int waits = 0; count_unfinished(tracker) && waits < MOST_WAITS; waits++) {
		clock_sleep(NS_PER_MS / 2);
		tracker_drain(tracker, parts);
	}
	/* Those that exit after the end were alive at it, and nothing of theirs is lost. */
	uint64_t half_gone = count_unfinished(tracker);
	for (const struct tracked *tracked = tracker->by_tid; half_gone && tracked;
	     tracked = tracked->hh.next)
		if (tracked->thread.id != tracked->thread.root &&
		    (tracked->thread.flags & THREAD_EXITED))
			*(tracked->thread.exit_ns > end_ns ? &tracker->alive : &tracker->lost) += 1;
	if (!tracker->alive || half_gone || tracker->lost)
		return;
	settle_roots(tracker, end_ns);
	if (has_late_exit(tracker))
		tracker->reads.count = 0;
	put_changes(tracker, parts);
}

void tracker_clear(struct tracker *tracker)
{
	struct tracked *next = tracker->by_tid;
	HASH_CLEAR(hh, tracker->by_tid);
	for (struct tracked *tracked; (tracked = next);) {
		next = tracked->hh.next;
		tracker_release(tracked);
	}
	vec_free(&tracker->changed);
	vec_free(&tracker->families);
	vec_free(&tracker->records);
	vec_free(&tracker->words);
	buffer_clear(&tracker->reads);
}
