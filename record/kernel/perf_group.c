#include "record/kernel/perf_group.h"

#include <assert.h>
#include <errno.h>
#include <sys/ioctl.h>

#include "common/clock.h"
#include "common/file.h"

static size_t read_size(uint32_t members)
{
	return sizeof(struct read_format) + (COLUMN_VAL + (size_t)members) * sizeof(uint64_t);
}

void perf_group_init(struct perf_group *group, uint32_t counted, uint32_t others)
{
	uint32_t capacity = counted + others;
	*group = (struct perf_group){ .fds = xcalloc(capacity, sizeof(*group->fds)),
				      .capacity = capacity,
				      .counted = counted,
				      .last = xcalloc(1, read_size(capacity)) };
}

bool perf_group_add(struct perf_group *group, union attr attr, struct event_place place)
{
	assert(group->count < group->capacity && !group->pages);
	int fd = perf_event_open(attr, place, group->count ? group->fds[0] : NO_LEADER);
	if (fd < 0)
		return false;
	group->fds[group->count++] = fd;
	return true;
}

bool perf_group_set_filter(const struct perf_group *group, const char *filter)
{
	return ioctl(group->fds[group->count - 1], PERF_EVENT_IOC_SET_FILTER, filter) == 0;
}

void perf_group_enable(const struct perf_group *group, bool is_on)
{
	ioctl(group->fds[0], is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* perf_poll() (Linux 6.12) hangs up on any event that is not mapped, so it is for a moment. */
bool perf_group_is_dropped(const struct perf_group *group)
{
	event_page *page = page_map(group->fds[0]);
	bool hangs_up = page ? fd_is_ready(group->fds[0], 0) : errno == ENODEV;
	page_unmap(page);
	return hangs_up;
}

/*
 * When a CPU goes offline, __perf_event_exit_context() (Linux 6.12) takes its groups apart. The
 * leader then answers for itself alone, and the members still hold their last values.
 */
static enum read_result read_former_members(struct perf_group *group)
{
	for (uint32_t i = 1; i < group->counted; i++) {
		struct recrep_read member;
		if (read(group->fds[i], &member, sizeof(member)) != sizeof(member))
			return GROUP_SPLIT_UNREADABLE;
		group->last->values[COLUMN_VAL + i] = member.val;
	}
	return GROUP_SPLIT;
}

enum read_result perf_group_read(struct perf_group *group)
{
	size_t size = read_size(group->count);
	ssize_t got = read(group->fds[0], group->last, size);
	if (got == (ssize_t)size)
		return GROUP_WHOLE;
	if (got > 0)
		return read_former_members(group);
	/*
	 * __perf_read_group_add() (Linux 6.6, and stable kernels) gives ECHILD while a child's copy
	 * of the group is being built or torn down.
	 */
	return got < 0 && errno == ECHILD ? GROUP_BUSY : GROUP_FAILED;
}

void perf_group_map_pages(struct perf_group *group)
{
	assert(!group->pages && group->count == group->counted);
	group->pages = xcalloc(group->count, sizeof(event_page *));
	for (uint32_t i = 0; i < group->count; i++)
		group->pages[i] = page_map(group->fds[i]);
}

bool perf_group_read_pages(struct perf_group *group)
{
	return group->pages && page_read_group(group->pages, group->count, group->last->values);
}

/* Copies the read to @values, and lowers *least_ns to the time that it took. */
static bool timed_read(struct perf_group *group, bool by_page, uint64_t *values, uint64_t *least_ns)
{
	uint64_t start_ns = clock_now();
	bool is_read =
		by_page ? perf_group_read_pages(group) : perf_group_read(group) == GROUP_WHOLE;
	uint64_t took_ns = clock_now() - start_ns;
	*least_ns = MIN(*least_ns, took_ns);
	memcpy(values, group->last->values, (COLUMN_VAL + group->count) * sizeof(*values));
	return is_read;
}

double perf_group_check_pages(struct perf_group *group, int rounds)
{
	/* The page's times are extrapolated from another clock than the kernel reads. */
	const uint64_t time_slack_ns = 2 * NS_PER_US;
	const size_t width = COLUMN_VAL + group->count;
	AUTO_FREE uint64_t *before = xcalloc(width, sizeof(*before));
	AUTO_FREE uint64_t *middle = xcalloc(width, sizeof(*middle));
	AUTO_FREE uint64_t *after = xcalloc(width, sizeof(*after));
	uint64_t page_ns = UINT64_MAX, syscall_ns = UINT64_MAX;
	bool agrees = true, has_served = false;
	for (int round = 0; round < rounds; round++) {
		if (!timed_read(group, false, before, &syscall_ns) ||
		    !timed_read(group, true, middle, &page_ns) ||
		    !timed_read(group, false, after, &syscall_ns))
			continue;
		has_served = true;
		for (size_t i = 0; i < width; i++) {
			uint64_t slack = i < COLUMN_VAL ? time_slack_ns : 0;
			agrees &= before[i] <= middle[i] + slack && middle[i] <= after[i] + slack;
		}
	}
	if (!has_served)
		return 0;
	return agrees ? (double)syscall_ns / (double)MAX(page_ns, 1) : -1;
}

void perf_group_unmap_pages(struct perf_group *group)
{
	if (!group->pages)
		return;
	for (uint32_t i = 0; i < group->count; i++)
		page_unmap(group->pages[i]);
	free(TAKE(group->pages));
}

void perf_group_close(struct perf_group *group)
{
	perf_group_unmap_pages(group);
	/* The leader goes last, or perf_group_detach() would make a group of each member. */
	for (uint32_t i = group->count; i-- > 0;)
		close(group->fds[i]);
	free(group->fds);
	free(group->last);
	*group = (struct perf_group){ 0 };
}
