#include "record/kernel/ring.h"

#include <sys/mman.h>
#include <unistd.h>

enum { WORD = sizeof(uint64_t) };

/* The records as the kernel lays them out. The last word of all but a sample is a time. */

struct task_layout {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
};

struct comm_layout {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[COMM_SIZE]; /* Only as many words as it needs. */
};

struct mmap_layout {
	struct perf_event_header header;
	uint32_t pid, tid;
};

struct member_read_layout {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t val, ena, run;
};

/* It is written while the group is being taken apart, so only the leader's own val is certain. */
struct leader_read_layout {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t nr, ena, run, val;
};

/* Then ena, run, and @nr vals. */
struct sample_layout {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time_ns, nr;
};

struct lost_layout {
	struct perf_event_header header;
	uint64_t id, count;
};

union layout {
	struct perf_event_header header;
	struct task_layout task;
	struct comm_layout comm;
	struct mmap_layout mmap;
	struct member_read_layout member_read;
	struct leader_read_layout leader_read;
	struct sample_layout sample;
	struct lost_layout lost;
};

/* No record of ours is smaller, and the layouts of FORK, EXIT, SAMPLE and LOST fit in it. */
enum { SMALLEST_RECORD = 4 * WORD };

struct error *ring_map(struct ring *ring, int fd, size_t pages, bool reads_group)
{
	size_t page_size = (size_t)getpagesize(), length = (1 + pages) * page_size;
	void *base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED) {
		struct error *error =
			error_os("cannot lock %zu KB of memory for a ring", length >> 10);
		error->kind = ERROR_EXHAUSTED;
		return error;
	}
	*ring = (struct ring){ .page = base,
			       .data = (const uint64_t *)base + page_size / WORD,
			       .size = pages * page_size,
			       .reads_group = reads_group };
	return NULL;
}

void ring_unmap(struct ring *ring)
{
	if (ring->page)
		munmap(TAKE(ring->page), ring->size + (size_t)getpagesize());
}

void ring_open_cursor(const struct ring *ring, struct ring_cursor *cursor)
{
	cursor->ring = ring;
	cursor->position = 0;
	cursor->head = 0;
	if (!ring->page || !ring->size)
		return;
	cursor->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	cursor->position = ring->page->data_tail;
}

size_t ring_cursor_room(const struct ring_cursor *cursor)
{
	return cursor->ring->size - (cursor->head - cursor->position);
}

static void decode_read(const union layout *raw, size_t size, bool reads_group,
			struct ring_record *record)
{
	size_t needed = reads_group ? sizeof(raw->leader_read) : sizeof(raw->member_read);
	if (size < needed)
		return;
	record->type = RING_READ;
	record->pid = raw->member_read.pid;
	record->tid = raw->member_read.tid;
	if (reads_group) {
		record->read.val = raw->leader_read.val;
		record->read.ena = raw->leader_read.ena;
		record->read.run = raw->leader_read.run;
	} else {
		record->read.val = raw->member_read.val;
		record->read.ena = raw->member_read.ena;
		record->read.run = raw->member_read.run;
	}
}

static void decode_sample(const struct sample_layout *raw, const uint64_t *words, size_t size,
			  struct ring_record *record)
{
	size_t value_count = (size - sizeof(*raw)) / WORD;
	record->time_ns = raw->time_ns;
	if (value_count < COLUMN_VAL || raw->nr > value_count - COLUMN_VAL)
		return;
	record->type = RING_SAMPLE;
	record->pid = raw->pid;
	record->tid = raw->tid;
	record->sample.members = (uint32_t)raw->nr;
	record->sample.values = words + sizeof(*raw) / WORD;
}

/* A record that is too short for its type becomes RING_OTHER. */
static void decode(const uint64_t *words, size_t size, bool reads_group, struct ring_record *record)
{
	union layout raw = { .leader_read = { { 0 } } };
	memcpy(&raw, words, MIN(size, sizeof(raw)));
	*record = (struct ring_record){ .type = RING_OTHER, .time_ns = words[size / WORD - 1] };
	switch (raw.header.type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->type = raw.header.type == PERF_RECORD_FORK ? RING_FORK : RING_EXIT;
		record->pid = raw.task.pid;
		record->tid = raw.task.tid;
		record->fork.parent_tid = raw.task.parent_tid;
		break;
	case PERF_RECORD_COMM:
		record->type = RING_COMM;
		record->pid = raw.comm.pid;
		record->tid = raw.comm.tid;
		record->comm.is_exec = raw.header.misc & PERF_RECORD_MISC_COMM_EXEC;
		memset(record->comm.name, 0, COMM_SIZE);
		memcpy(record->comm.name, raw.comm.name, strnlen(raw.comm.name, COMM_SIZE - 1));
		break;
	case PERF_RECORD_MMAP:
		record->type = RING_MMAP;
		record->pid = raw.mmap.pid;
		record->tid = raw.mmap.tid;
		break;
	case PERF_RECORD_READ:
		decode_read(&raw, size, reads_group, record);
		break;
	case PERF_RECORD_SAMPLE:
		decode_sample(&raw.sample, words, size, record);
		break;
	case PERF_RECORD_LOST:
		record->type = RING_LOST;
		record->lost.count = raw.lost.count;
		break;
	case PERF_RECORD_THROTTLE:
		record->type = RING_THROTTLE;
		break;
	default:
		break;
	}
}

enum ring_step ring_next(struct ring_cursor *cursor, struct ring_record *record)
{
	if (cursor->position >= cursor->head)
		return RING_STEP_END;
	const struct ring *ring = cursor->ring;
	size_t offset = cursor->position & (ring->size - 1);
	const uint64_t *words = ring->data + offset / WORD;
	struct perf_event_header header;
	memcpy(&header, words, sizeof(header));
	size_t size = header.size;
	if (size < SMALLEST_RECORD || size % WORD || size > cursor->head - cursor->position) {
		cursor->position = cursor->head;
		return RING_STEP_TORN;
	}
	size_t before_end = ring->size - offset;
	if (size > before_end) {
		vec_resize(&cursor->copy, size / WORD);
		memcpy(cursor->copy.at, words, before_end);
		memcpy(cursor->copy.at + before_end / WORD, ring->data, size - before_end);
		words = cursor->copy.at;
	}
	decode(words, size, ring->reads_group, record);
	cursor->position += size;
	return RING_STEP_RECORD;
}

void ring_release(struct ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

void ring_cursor_clear(struct ring_cursor *cursor)
{
	vec_free(&cursor->copy);
}
