/* Named regions. This runs inside other people's programs, so it never prints and never aborts. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "common/clock.h"
#include "record/library/page.h"
#include "record/library/protocol.h"

struct thread_regions {
	int socket;
	struct region_offer offer;
	struct table_shape shape;
	size_t event_count;
	int fds[REGION_EVENTS];
	event_page *pages[REGION_EVENTS];
	struct region_table *table;
	uint32_t refused_depth; /* How many of the open regions were past a limit. */
	uint64_t now[1 + 3 * REGION_EVENTS];
};

static bool is_recorded;
static pthread_key_t exit_key;
static _Thread_local struct thread_regions *own;
static _Thread_local bool has_asked;

static void release(struct thread_regions *regions, bool has_pages)
{
	for (size_t i = 0; i < regions->event_count; i++) {
		page_unmap(has_pages ? regions->pages[i] : NULL);
		close(regions->fds[i]);
	}
	if (regions->table)
		munmap(regions->table, region_table_size(regions->shape));
	close(regions->socket);
	free(regions);
}

static void leave_at_exit(void *regions)
{
	own = NULL;
	release(regions, true);
}

/* The child is another thread, and starts outside every region. */
static void leave_after_fork(void)
{
	if (own)
		release(own, false);
	own = NULL;
	has_asked = false;
	pthread_setspecific(exit_key, NULL);
}

__attribute__((constructor(101))) static void look_for_recorder(void)
{
	is_recorded = secure_getenv(ENV_REGIONS) &&
		      pthread_key_create(&exit_key, leave_at_exit) == 0 &&
		      pthread_atfork(NULL, NULL, leave_after_fork) == 0;
}

static bool receive_offer(struct thread_regions *regions)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE((1 + REGION_EVENTS) * sizeof(int))];
	} rights;
	struct iovec body = { &regions->offer, sizeof(regions->offer) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };
	if (TEMP_FAILURE_RETRY(recvmsg(regions->socket, &message, MSG_CMSG_CLOEXEC)) !=
		    sizeof(regions->offer) ||
	    !CMSG_FIRSTHDR(&message))
		return false;
	int table_fd;
	regions->event_count = (rights.header.cmsg_len - CMSG_LEN(sizeof(int))) / sizeof(int);
	memcpy(&table_fd, CMSG_DATA(&rights.header), sizeof(int));
	memcpy(regions->fds, CMSG_DATA(&rights.header) + sizeof(int),
	       regions->event_count * sizeof(int));
	regions->shape = (struct table_shape){ .width = regions->event_count +
							2 * (size_t)regions->offer.group_count + 1,
					       .is_timed = true };
	void *table = message.msg_flags & MSG_CTRUNC
			      ? MAP_FAILED
			      : mmap(NULL, region_table_size(regions->shape),
				     PROT_READ | PROT_WRITE, MAP_SHARED, table_fd, 0);
	close(table_fd);
	regions->table = table == MAP_FAILED ? NULL : table;
	return regions->table;
}

static void map_pages(struct thread_regions *regions)
{
	for (size_t i = 0; i < regions->event_count; i++) {
		event_page *page = page_map(regions->fds[i]);
		/* Pages count as locked memory, so one that will never serve is given back. */
		if (page && page->cap_user_rdpmc)
			regions->pages[i] = page;
		else
			page_unmap(page);
	}
}

static struct thread_regions *connect_thread(void)
{
	struct control_request request = { .kind = REQUEST_TIMED_REGIONS,
					   .tid = (uint32_t)syscall(SYS_gettid) };
	struct thread_regions *regions = calloc(1, sizeof(*regions));
	if (!regions)
		return NULL;
	regions->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (!control_connect(regions->socket, secure_getenv(ENV_REGIONS) ?: "@") ||
	    TEMP_FAILURE_RETRY(send(regions->socket, &request, sizeof(request), MSG_NOSIGNAL)) <
		    0 ||
	    !receive_offer(regions)) {
		release(regions, false);
		return NULL;
	}
	map_pages(regions);
	pthread_setspecific(exit_key, regions);
	return regions;
}

static struct region_row *row_at(const struct thread_regions *regions, uint32_t row)
{
	return region_row(regions->table, regions->shape, row);
}

/* Gives what has been counted since the last boundary to the current region. */
static void account(struct thread_regions *regions)
{
	uint64_t *last = regions->table->words,
		 *sums = row_at(regions, regions->table->current)->values;
	for (size_t group = 0, event = 0; group < regions->offer.group_count; group++) {
		size_t members = regions->offer.members[group], width = 2 + members;
		uint64_t *now = regions->now + 1;
		bool is_read = page_read_group(regions->pages + event, members, now) ||
			       read(regions->fds[event], regions->now, 8 * (1 + width)) > 0;
		regions->table->refused += !is_read;
		/* A time from the page is extrapolated, and can be ahead of the next read(). */
		for (size_t i = 0; is_read && i < width; i++) {
			if (now[i] > last[i]) {
				sums[i] += now[i] - last[i];
				last[i] = now[i];
			}
		}
		event += members;
		last += width;
		sums += width;
	}
	uint64_t now_ns = clock_now();
	*sums += now_ns - *last;
	*last = now_ns;
}

/* Finds or adds the current region's child of this name. 0 if that would pass a limit. */
static uint32_t child_named(struct thread_regions *regions, const char *name)
{
	struct region_table *table = regions->table;
	struct region_row *parent = row_at(regions, table->current);
	for (uint32_t row = parent->first_child; row; row = row_at(regions, row)->next_sibling)
		if (strcmp(row_at(regions, row)->name, name) == 0)
			return row;
	if (table->row_count == REGION_ROWS || parent->depth == REGION_DEPTH ||
	    strlen(name) >= REGION_NAME_SIZE)
		return 0;
	uint32_t row = table->row_count;
	struct region_row *child = row_at(regions, row);
	*child = (struct region_row){ .parent = table->current,
				      .next_sibling = parent->first_child,
				      .depth = parent->depth + 1 };
	memcpy(child->name, name, strlen(name));
	parent->first_child = row;
	__atomic_store_n(&table->row_count, row + 1, __ATOMIC_RELEASE);
	return row;
}

static void step_sequence(struct region_table *table)
{
	__atomic_add_fetch(&table->sequence, 1, __ATOMIC_ACQ_REL);
}

static void enter(struct thread_regions *regions, const char *name)
{
	uint32_t row = regions->refused_depth ? 0 : child_named(regions, name);
	if (!row) {
		regions->refused_depth++;
		regions->table->refused++;
		return;
	}
	struct region_row *entered = row_at(regions, row);
	entered->entries++;
	memcpy(region_row_values(entered, regions->shape, ROW_SUMS_AT_ENTRY), entered->values,
	       8 * regions->shape.width);
	account(regions);
	regions->table->current = row;
}

/* If the recorder takes a larger value just now, this entry had ended by then, and is covered. */
static void keep_largest(const struct thread_regions *regions, struct region_row *row)
{
	const uint64_t *at_entry = region_row_values(row, regions->shape, ROW_SUMS_AT_ENTRY);
	uint64_t *largest = region_row_values(row, regions->shape, ROW_LARGEST);
	for (size_t i = 0; i < regions->shape.width; i++) {
		uint64_t candidate = row->values[i] - at_entry[i] + 1;
		if (candidate > __atomic_load_n(&largest[i], __ATOMIC_RELAXED))
			__atomic_store_n(&largest[i], candidate, __ATOMIC_RELAXED);
	}
}

static void leave(struct thread_regions *regions)
{
	if (regions->refused_depth) {
		regions->refused_depth--;
		return;
	}
	account(regions);
	struct region_row *left = row_at(regions, regions->table->current);
	keep_largest(regions, left);
	regions->table->current = left->parent;
}

/* Enters the region @name, or with NULL leaves the current one. */
static void cross(struct thread_regions *regions, const char *name)
{
	struct region_table *table = regions->table;
	/* A signal handler has broken into a boundary. */
	if (table->sequence % 2)
		return;
	int saved = errno;
	step_sequence(table);
	if (name)
		enter(regions, name);
	else
		leave(regions);
	step_sequence(table);
	errno = saved;
}

/* Times empty regions, on a row that is never shown. The least is the cost; the rest is noise. */
static void measure_cost(struct thread_regions *regions)
{
	enum { ROUNDS = 32 };
	struct region_table *table = regions->table;
	uint64_t *least = table->words + regions->shape.width, least_ns = UINT64_MAX;
	struct region_row *row = row_at(regions, child_named(regions, COST_ROW_NAME));
	for (int round = 0; round < ROUNDS; round++) {
		memset(row->values, 0, 8 * regions->shape.width);
		uint64_t start = clock_now();
		recrep_begin(COST_ROW_NAME);
		recrep_end();
		uint64_t took = clock_now() - start;
		if (took < least_ns)
			least_ns = took;
		for (size_t i = 0; i < regions->shape.width; i++)
			if (round == 0 || row->values[i] < least[i])
				least[i] = row->values[i];
	}
	__atomic_store_n(&table->cost_ns, least_ns ?: 1, __ATOMIC_RELEASE);
}

static void join(void)
{
	int saved = errno;
	has_asked = true;
	own = connect_thread();
	if (own) {
		own->table->row_count = 1;
		if (own->offer.measures_cost)
			measure_cost(own);
	}
	errno = saved;
}

void recrep_begin(const char *name)
{
	if (!is_recorded)
		return;
	if (!has_asked)
		join();
	if (own)
		cross(own, name ?: "(null)");
}

void recrep_end(void)
{
	if (is_recorded && own)
		cross(own, NULL);
}
