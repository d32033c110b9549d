/* Plain reads and scaling, for programs that want no file. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/scale.h"
#include "record/library/page.h"

struct recrep_counter {
	int fd;
	event_page *page;
	uint64_t owner, process;
};

/* Unlike a pthread_t, these are not reused by a later thread or kept across a fork. */
static _Thread_local uint64_t this_thread;
static uint64_t threads_seen, this_process;

static void forget_identity(void)
{
	this_thread = 0;
	this_process++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_identity);
}

struct recrep_counter *recrep_counter_open(const struct perf_event_attr *attr)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	union {
		struct perf_event_attr attr;
		char room[512]; /* The caller's headers may be newer than ours. */
	} own = { .room = { 0 } };
	if (attr->size > sizeof(own)) {
		errno = E2BIG;
		return NULL;
	}
	memcpy(&own, attr, attr->size ?: PERF_ATTR_SIZE_VER0);
	own.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	own.attr.disabled = own.attr.inherit = 0;
	struct recrep_counter *counter = malloc(sizeof(*counter));
	int fd = counter ? (int)syscall(SYS_perf_event_open, &own, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)
			 : -1;
	if (fd < 0) {
		free(counter);
		return NULL;
	}
	pthread_once(&once, watch_forks);
	this_thread = this_thread ?: __atomic_add_fetch(&threads_seen, 1, __ATOMIC_RELAXED);
	*counter = (struct recrep_counter){ fd, page_map(fd), this_thread, this_process };
	return counter;
}

int recrep_counter_read(struct recrep_counter *counter, struct recrep_read *result)
{
	if (counter->owner == this_thread && page_read(counter->page, result))
		return 1;
	ssize_t size = read(counter->fd, result, sizeof(*result));
	if (size == 0)
		errno = EBUSY; /* It is pinned, and found no counter. */
	return size == sizeof(*result) ? 0 : -1;
}

void recrep_counter_close(struct recrep_counter *counter)
{
	if (!counter)
		return;
	/* A child of fork() does not get the page, and may have something else at its address. */
	if (counter->process == this_process)
		page_unmap(counter->page);
	close(counter->fd);
	free(counter);
}

int recrep_scale(const struct recrep_read *before, const struct recrep_read *after, uint64_t *count)
{
	struct recrep_read start = before ? *before : (struct recrep_read){ 0 };
	if (after->val < start.val || after->ena < start.ena || after->run < start.run)
		return -1;
	uint64_t val = after->val - start.val;
	enum estimate estimate =
		scale_estimate(val, after->ena - start.ena, after->run - start.run, count);
	/* Released programs may rely on getting the raw count along with the failure. */
	if (estimate == ESTIMATE_NONE)
		*count = val;
	return estimate == ESTIMATE_EXACT || estimate == ESTIMATE_SCALED ? 0 : -1;
}
