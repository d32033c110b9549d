#include "record/count/counter.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "common/clock.h"
#include "common/file.h"

static bool has_rings(const struct layout *layout, enum counter_use use)
{
	return layout->follows_children && (use == USE_TASK || use == USE_COMMAND);
}

static void set_shared_fields(const struct layout *layout, enum counter_use use,
			      struct perf_event_attr *attr)
{
	attr->size = ATTR_SIZE;
	attr->inherit = (use == USE_TASK || use == USE_COMMAND) && !layout->target->no_inherit &&
			!layout->is_traced;
	if (!has_rings(layout, use))
		return;
	attr->use_clockid = attr->sample_id_all = attr->watermark = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->sample_type = PERF_SAMPLE_TIME;
	attr->wakeup_watermark = (uint32_t)(layout->ring_pages * (size_t)getpagesize() / 4);
}

/*
 * Each member writes an exiting thread's totals to a ring of its own, which takes nothing else:
 * the exiting CPU writes to every CPU's rings, and a shared ring would lose records silently.
 */
union attr counter_attr(const struct layout *layout, const struct group *group, uint32_t member,
			enum counter_use use)
{
	const struct planned *planned =
		group->members.count ? &layout->plan->events.at[group->members.at[member]] : NULL;
	union attr attr = planned ? planned->event.attr : helper_attr(PERF_COUNT_SW_DUMMY);
	bool leads = member == 0;
	set_shared_fields(layout, use, &attr.perf);
	attr.perf.read_format = READ_TIMES | (leads ? PERF_FORMAT_GROUP : 0);
	/* A member that joins an enabled leader reads 0, so the leader is enabled last. */
	attr.perf.disabled = leads;
	attr.perf.enable_on_exec = leads && use == USE_COMMAND;
	attr.perf.pinned &= leads;
	attr.perf.exclusive &= leads;
	attr.perf.inherit_stat = has_rings(layout, use) && layout->has_exit_records;
	if (planned && use == USE_REGION)
		attr.perf.config1 |= planned->user_read_config1;
	return attr;
}

/* The first group's helper hears of births, names and exits. Any helper may sample its group. */
static union attr ring_helper_attr(const struct layout *layout, const struct group *group,
				   enum counter_use use)
{
	union attr attr = helper_attr(layout->sample_period_ns ? PERF_COUNT_SW_TASK_CLOCK
							       : PERF_COUNT_SW_DUMMY);
	set_shared_fields(layout, use, &attr.perf);
	attr.perf.task = attr.perf.comm = attr.perf.comm_exec = group == layout->groups.at;
	attr.perf.sample_type |= PERF_SAMPLE_TID;
	/* Even with no period, this keeps the kernel from mixing up the values of two tasks. */
	if (layout->sample_period_ns || layout->has_exit_records) {
		attr.perf.sample_type |= PERF_SAMPLE_READ;
		attr.perf.read_format = READ_TIMES | PERF_FORMAT_GROUP;
	}
	if (layout->sample_period_ns) {
		attr.perf.sample_period = layout->sample_period_ns;
		attr.perf.exclude_kernel = !layout->samples_kernel;
	}
	return attr;
}

static struct error *open_member(struct counter *counter, const struct layout *layout,
				 enum counter_use use, struct event_place place)
{
	const struct group *group = counter->group;
	uint32_t member = counter->fd_count;
	const struct planned *planned =
		member < group->members.count ? &layout->plan->events.at[group->members.at[member]]
					      : NULL;
	union attr attr = member < counter->counted ? counter_attr(layout, group, member, use)
						    : ring_helper_attr(layout, group, use);
	int fd = event_open(attr, place, member ? counter->fds[0] : -1);
	if (fd < 0)
		return explain_refusal(
			error_os("cannot count %s", planned ? planned->event.name : "time"),
			planned, layout->target, layout->host->machine.paranoid);
	counter->fds[counter->fd_count++] = fd;
	if (planned && *planned->event.filter &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, planned->event.filter) != 0)
		return error_hint(error_os("the kernel refuses the filter '%s' for %s",
					   planned->event.filter, planned->event.name),
				  "the tracepoint's format file in tracefs lists its fields");
	return NULL;
}

struct error *counter_open(struct counter *counter, const struct layout *layout,
			   const struct group *group, enum counter_use use, pid_t tid, int32_t cpu,
			   bool *lacks_memory)
{
	AUTO_CLOSE int cgroup = group->cgroup_folder ? open(group->cgroup_folder,
							    O_RDONLY | O_DIRECTORY | O_CLOEXEC)
						     : -1;
	if (group->cgroup_folder && cgroup < 0)
		return error_hint(error_os("cannot open the cgroup %s", group->cgroup_folder),
				  "names are paths from the root of the hierarchy");
	*counter =
		(struct counter){ .group = group,
				  .cpu = cpu,
				  .series = NONE,
				  .counted = (uint32_t)MAX(group->members.count, 1),
				  .is_dormant = cpu != CPU_ANY &&
						!machine_cpu(&layout->host->machine, cpu)->online };
	size_t count =
		counter->counted + (has_rings(layout, use) && layout_has_helper(layout, group));
	counter->fds = xcalloc(count, sizeof(*counter->fds));
	struct error *error = NULL;
	while (!error && counter->fd_count < count)
		error = open_member(
			counter, layout, use,
			(struct event_place){ cgroup >= 0 ? cgroup : tid, cpu, cgroup >= 0 });
	counter->rings = has_rings(layout, use) ? xcalloc(count, sizeof(*counter->rings)) : NULL;
	size_t first_ring = layout->has_exit_records ? 0 : counter->counted;
	for (size_t i = first_ring; !error && counter->rings && i < count; i++) {
		error = ring_map(&counter->rings[i], counter->fds[i], layout->ring_pages);
		*lacks_memory = error != NULL;
	}
	if (error)
		counter_close(counter);
	return error;
}

void counter_enable(const struct counter *counter, bool is_on)
{
	if (counter->fd_count)
		ioctl(counter->fds[0], is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Taking a CPU offline splits its groups. The members still hold their last values. */
static bool read_split_group(const struct counter *counter, uint64_t *values)
{
	struct recrep_read member;
	for (uint32_t i = 1; i < counter->counted; i++) {
		if (read(counter->fds[i], &member, sizeof(member)) != sizeof(member))
			return false;
		values[COLUMN_VAL + i] = member.val;
	}
	return true;
}

static bool read_by_syscall(struct counter *counter, uint64_t *words, bool insists)
{
	/* A group cannot be read while a child's copy of it is being built or torn down. */
	enum { QUICK_TRIES = 8, PATIENT_TRIES = 2000 };
	size_t size = 8 * (1 + COLUMN_VAL + (size_t)counter->fd_count);
	for (int tries = 0; tries < (insists ? PATIENT_TRIES : QUICK_TRIES); tries++) {
		ssize_t got = read(counter->fds[0], words, size);
		if (got == (ssize_t)size)
			return true;
		counter->is_dead |= got > 0;
		if (got >= 0 || errno != ECHILD) {
			counter->has_failed |= got <= 0;
			return got > 0 && read_split_group(counter, words + 1);
		}
		if (tries >= QUICK_TRIES)
			clock_sleep(100 * NS_PER_US);
	}
	counter->has_failed |= insists;
	return false;
}

bool counter_read(struct counter *counter, struct tick_log *log, bool insists)
{
	/* The kernel's layout is the log's, once its first word has become our tag. */
	vec_reserve(&log->words, log->words.count + 1 + COLUMN_VAL + counter->fd_count);
	uint64_t *words = log->words.at + log->words.count, *values = words + 1;
	bool by_page = counter->pages && page_read_group(counter->pages, counter->counted, values);
	if (!counter->fd_count || (!by_page && !read_by_syscall(counter, words, insists)))
		return false;
	counter->last_ena = values[COLUMN_ENA];
	counter->last_run = values[COLUMN_RUN];
	counter->is_dormant &= values[COLUMN_RUN] == 0;
	if (!counter->is_dormant) {
		words[0] = tick_log_tag(counter->series, counter_width(counter));
		log->words.count += 1 + counter_width(counter);
	}
	return true;
}

void counter_define(struct counter *counter, struct recording *recording, uint32_t thread,
		    uint32_t clock)
{
	counter->series = (uint32_t)recording->series.count;
	vec_push(&recording->series, { .cpu = counter->cpu,
				       .thread = thread,
				       .clock = clock,
				       .member_count = (uint32_t)counter->group->members.count,
				       .members = counter->group->members.at });
}

void counter_close(struct counter *counter)
{
	for (uint32_t i = counter->fd_count; i-- > 0;) {
		if (counter->rings)
			ring_unmap(&counter->rings[i]);
		close(counter->fds[i]);
	}
	counter->fd_count = 0;
	free(TAKE(counter->fds));
	free(TAKE(counter->rings));
}
