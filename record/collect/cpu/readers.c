#include "record/collect/cpu/readers.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "common/clock.h"

struct pinned_reader {
	struct readers *readers;
	pthread_t thread;
	sem_t wake;
	int32_t cpu;
	VEC(struct reading {
		struct group *group;
		bool is_fresh; /* It was read at this tick. */
	}) readings;
	bool is_claimed; /* Somebody has taken, or is taking, this tick's reads. */
	bool uses_pages;
};

struct readers {
	VEC(struct pinned_reader) all;
	size_t started;
	enum read_method method;
	sem_t done;
	bool is_stopping;
};

static void unmap_pages(const struct pinned_reader *reader)
{
	vec_each (reading, &reader->readings)
		perf_group_unmap_pages(&reading->group->perf);
}

/* A multiplexed group may be off the PMU just now, so one good group vouches for its CPU. */
static void choose_method(struct pinned_reader *reader)
{
	enum { CHECK_ROUNDS = 4 };
	double best = 0, worst = 0;
	vec_each (reading, &reader->readings) {
		struct group *group = reading->group;
		if (group->planned->is_software || group->planned->is_uncore)
			continue;
		perf_group_map_pages(&group->perf);
		double speedup = perf_group_check_pages(&group->perf, CHECK_ROUNDS);
		best = MAX(best, speedup);
		worst = MIN(worst, speedup);
	}
	double worthwhile = reader->readers->method == READ_USER ? 0 : 1;
	reader->uses_pages = worst >= 0 && best > worthwhile;
	if (!reader->uses_pages)
		unmap_pages(reader);
}

static void take_reads(struct pinned_reader *reader, bool by_page)
{
	vec_each (reading, &reader->readings)
		reading->is_fresh = (by_page && perf_group_read_pages(&reading->group->perf)) ||
				    group_read(reading->group, TRY_BRIEFLY);
}

static bool claim(struct pinned_reader *reader)
{
	return !__atomic_exchange_n(&reader->is_claimed, true, __ATOMIC_ACQ_REL);
}

static void await(sem_t *semaphore)
{
	(void)TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void *serve(void *argument)
{
	struct pinned_reader *reader = argument;
	struct readers *readers = reader->readers;
	/* Our cpuset may lack the CPU. Then its reads are remote, as they would be without us. */
	if (cpus_bind((struct cpus){ &reader->cpu, 1 }))
		choose_method(reader);
	sem_post(&readers->done);
	while (true) {
		await(&reader->wake);
		if (__atomic_load_n(&readers->is_stopping, __ATOMIC_ACQUIRE))
			return NULL;
		if (!claim(reader))
			continue;
		take_reads(reader, reader->uses_pages && sched_getcpu() == reader->cpu);
		/* Hotplug moved us, so the pages may have led to another CPU's counters. */
		if (reader->uses_pages && sched_getcpu() != reader->cpu)
			take_reads(reader, false);
		sem_post(&readers->done);
	}
}

struct readers *readers_start(group_vec *groups, enum read_method method)
{
	enum { STACK_SIZE = 256 << 10 };
	struct readers *readers = xcalloc(1, sizeof(*readers));
	readers->method = method;
	sem_init(&readers->done, 0, 0);
	struct pinned_reader *last = NULL;
	vec_each (group, groups) {
		if (!last || last->cpu != group->cpu)
			last = vec_push(
				&readers->all,
				{ .readers = readers, .cpu = group->cpu, .is_claimed = true });
		vec_push(&last->readings, { .group = group });
	}

	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	vec_each (reader, &readers->all) {
		sem_init(&reader->wake, 0, 0);
		if (pthread_create(&reader->thread, &attributes, serve, reader) != 0)
			break;
		readers->started++;
	}
	pthread_attr_destroy(&attributes);
	for (size_t i = 0; i < readers->started; i++)
		await(&readers->done);
	if (readers->started < readers->all.count)
		readers_cleanup(&readers);
	return readers;
}

void readers_read(struct readers *readers, struct sink *sink)
{
	struct timespec deadline = clock_timespec(clock_ns(CLOCK_REALTIME) + NS_PER_MS / 2);
	size_t waiting = readers->all.count;
	vec_each (reader, &readers->all) {
		__atomic_store_n(&reader->is_claimed, false, __ATOMIC_RELEASE);
		sem_post(&reader->wake);
	}
	while (waiting && sem_timedwait(&readers->done, &deadline) == 0)
		waiting--;
	/* A reader that cannot get its CPU must not hold up the tick. */
	vec_each (reader, &readers->all) {
		if (waiting && claim(reader)) {
			take_reads(reader, false);
			waiting--;
		}
	}
	for (; waiting; waiting--)
		await(&readers->done);
	vec_each (reader, &readers->all)
		vec_each (reading, &reader->readings)
			if (reading->is_fresh)
				group_store(reading->group, sink);
}

bool readers_use_pages(const struct readers *readers)
{
	vec_each (reader, &readers->all)
		if (reader->uses_pages)
			return true;
	return false;
}

void readers_cleanup(struct readers **readers_pointer)
{
	struct readers *readers = TAKE(*readers_pointer);
	if (!readers)
		return;
	__atomic_store_n(&readers->is_stopping, true, __ATOMIC_RELEASE);
	for (size_t i = 0; i < readers->started; i++)
		sem_post(&readers->all.at[i].wake);
	for (size_t i = 0; i < readers->started; i++)
		pthread_join(readers->all.at[i].thread, NULL);
	vec_each (reader, &readers->all) {
		unmap_pages(reader);
		vec_free(&reader->readings);
	}
	vec_free(&readers->all);
	free(readers);
}
