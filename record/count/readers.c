#include "record/count/readers.h"

#include <errno.h>
#include <sched.h>

#include "common/clock.h"

static bool timed_read(struct counter *counter, event_page **pages, struct tick_log *log,
		       uint64_t *least_ns)
{
	uint64_t start = clock_now();
	counter->pages = NULL;
	bool is_read = pages ? page_read_group(pages, counter->counted,
					       tick_log_add(log, 0, counter_width(counter)))
			     : counter_read(counter, log, false);
	uint64_t took = clock_now() - start;
	*least_ns = MIN(*least_ns, took);
	return is_read;
}

double pages_check(struct counter *counter, int rounds)
{
	/* The page's times are extrapolated from another clock than the kernel reads. */
	const uint64_t time_slack_ns = 2 * NS_PER_US;
	event_page **pages = counter->pages;
	uint64_t page_ns = UINT64_MAX, syscall_ns = UINT64_MAX;
	size_t stride = 1 + counter_width(counter);
	bool agrees = true, has_served = false;
	SCOPED(tick_log) log = { 0 };
	for (int round = 0; round < rounds; round++) {
		log.words.count = 0;
		if (!timed_read(counter, NULL, &log, &syscall_ns) ||
		    !timed_read(counter, pages, &log, &page_ns) ||
		    !timed_read(counter, NULL, &log, &syscall_ns))
			continue;
		has_served = true;
		const uint64_t *before = log.words.at + 1, *middle = before + stride,
			       *after = middle + stride;
		for (uint32_t i = 0; i < counter_width(counter); i++) {
			uint64_t slack = i < COLUMN_VAL ? time_slack_ns : 0;
			agrees &= before[i] <= middle[i] + slack && middle[i] <= after[i] + slack;
		}
	}
	counter->pages = pages;
	return !has_served ? 0 : !agrees ? -1 : (double)syscall_ns / (double)MAX(page_ns, 1);
}

static void drop_pages(struct counter *counter)
{
	for (uint32_t i = 0; counter->pages && i < counter->counted; i++)
		page_unmap(counter->pages[i]);
	free(TAKE(counter->pages));
}

/* A multiplexed group may be off the PMU just now, so one good group vouches for its CPU. */
static void choose_method(struct pinned_reader *reader)
{
	enum { CHECK_ROUNDS = 4 };
	double best = 0, worst = 0;
	for (struct counter *counter = reader->counters; counter < reader->counters + reader->count;
	     counter++) {
		if (counter->group->is_pack || counter->group->is_uncore || !counter->fd_count)
			continue;
		counter->pages = xcalloc(counter->counted, sizeof(event_page *));
		for (uint32_t i = 0; i < counter->counted; i++)
			counter->pages[i] = page_map(counter->fds[i]);
		double speedup = pages_check(counter, CHECK_ROUNDS);
		best = MAX(best, speedup);
		worst = MIN(worst, speedup);
	}
	reader->uses_pages = worst >= 0 && best > (reader->readers->method == READ_USER ? 0 : 1);
	for (size_t i = 0; !reader->uses_pages && i < reader->count; i++)
		drop_pages(&reader->counters[i]);
}

static void take_reads(struct pinned_reader *reader, bool is_on_cpu)
{
	reader->log.words.count = 0;
	for (struct counter *counter = reader->counters; counter < reader->counters + reader->count;
	     counter++) {
		event_page **pages = counter->pages;
		counter->pages = is_on_cpu ? pages : NULL;
		counter_read(counter, &reader->log, false);
		counter->pages = pages;
	}
}

static bool claim(struct pinned_reader *reader)
{
	return !__atomic_exchange_n(&reader->is_claimed, true, __ATOMIC_ACQ_REL);
}

static void *serve(void *argument)
{
	struct pinned_reader *reader = argument;
	const int cpu = reader->counters->cpu;
	size_t set_size = CPU_ALLOC_SIZE((size_t)cpu + 1);
	AUTO_FREE cpu_set_t *set = xcalloc(1, set_size);
	CPU_SET_S((size_t)cpu, set_size, set);
	/* Our cpuset may lack the CPU. Then its reads are remote, as they would be without us. */
	if (sched_setaffinity(0, set_size, set) == 0)
		choose_method(reader);
	sem_post(&reader->readers->done);
	while (sem_wait(&reader->wake) != 0 ||
	       !__atomic_load_n(&reader->readers->is_stopping, __ATOMIC_ACQUIRE)) {
		if (!claim(reader))
			continue;
		take_reads(reader, reader->uses_pages && sched_getcpu() == cpu);
		/* Hotplug moved us, so the pages may have led to another CPU's counters. */
		if (reader->uses_pages && sched_getcpu() != cpu)
			take_reads(reader, false);
		sem_post(&reader->readers->done);
	}
	return NULL;
}

void readers_start(struct readers *readers, counter_vec *counters, enum read_method method)
{
	enum { STACK_SIZE = 256 << 10 };
	*readers = (struct readers){ .method = method };
	sem_init(&readers->done, 0, 0);
	vec_each (counter, counters) {
		if (counter == counters->at || counter[-1].cpu != counter->cpu)
			vec_push(&readers->all,
				 { .readers = readers, .counters = counter, .is_claimed = true });
		readers->all.at[readers->all.count - 1].count++;
	}
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	size_t started = 0;
	vec_each (reader, &readers->all) {
		sem_init(&reader->wake, 0, 0);
		if (pthread_create(&reader->thread, &attributes, serve, reader) != 0)
			break;
		started++;
	}
	pthread_attr_destroy(&attributes);
	for (size_t i = 0; i < started; i++)
		(void)TEMP_FAILURE_RETRY(sem_wait(&readers->done));
	if (started < readers->all.count) {
		readers->all.count = started;
		readers_stop(readers);
	}
}

void readers_read(struct readers *readers, struct tick_log *log)
{
	struct timespec patience = clock_timespec(clock_ns(CLOCK_REALTIME) + NS_PER_MS / 2);
	size_t waiting = readers->all.count;
	vec_each (reader, &readers->all) {
		__atomic_store_n(&reader->is_claimed, false, __ATOMIC_RELEASE);
		sem_post(&reader->wake);
	}
	while (waiting && sem_timedwait(&readers->done, &patience) == 0)
		waiting--;
	/* A reader that cannot get its CPU must not hold up the tick. */
	vec_each (reader, &readers->all) {
		if (waiting && claim(reader)) {
			take_reads(reader, false);
			waiting--;
		}
	}
	for (; waiting; waiting--)
		(void)TEMP_FAILURE_RETRY(sem_wait(&readers->done));
	vec_each (reader, &readers->all) {
		vec_reserve(&log->words, log->words.count + reader->log.words.count);
		vec_each (word, &reader->log.words)
			log->words.at[log->words.count++] = *word;
	}
}

const char *readers_method(const struct readers *readers)
{
	vec_each (reader, &readers->all)
		if (reader->uses_pages)
			return "pinned user";
	return readers->all.count ? "pinned syscall" : "syscall";
}

void readers_stop(struct readers *readers)
{
	__atomic_store_n(&readers->is_stopping, true, __ATOMIC_RELEASE);
	vec_each (reader, &readers->all)
		sem_post(&reader->wake);
	vec_each (reader, &readers->all) {
		pthread_join(reader->thread, NULL);
		for (size_t i = 0; i < reader->count; i++)
			drop_pages(&reader->counters[i]);
		tick_log_clear(&reader->log);
	}
	vec_free(&readers->all);
}
