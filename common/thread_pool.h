/*
 * Threads that give jobs a head start on the other cores.
 *
 * One thread owns a pool. It calls thread_pool_start(), submits jobs, and waits for each before it
 * reads the job's results or submits that job again. A pool with no threads still works: the owner
 * runs the jobs as it waits.
 */
#pragma once

#include <pthread.h>
#include <stddef.h>

enum { THREAD_POOL_MOST = 3 };

/* The first member of a struct that holds the job's inputs and results. */
struct job {
	/* @worker is 0 for the owner, else 1 to THREAD_POOL_MOST. Each runs one job at a time. */
	void (*run)(struct job *job, size_t worker);
	enum { JOB_IDLE, JOB_QUEUED, JOB_RUNNING } state;
	struct job *next;
};

/* All zeros is a pool that has not started. It must not move once it has. */
struct thread_pool {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_finished;
	pthread_t threads[THREAD_POOL_MOST];
	size_t thread_count, workers_started;
	struct job *queue;
	enum { THREADS_NEW, THREADS_RUNNING, THREADS_STOPPING } state;
};

/* Starts up to @most threads the first time. Returns how many there are: none on a single CPU. */
size_t thread_pool_start(struct thread_pool *pool, size_t most);
void thread_pool_submit(struct thread_pool *pool, struct job *job);
/* Takes @job off the queue, unless it has begun. Wait for it all the same. */
void thread_pool_withdraw(struct thread_pool *pool, struct job *job);
/* Returns once @job has run, if it was submitted. Rather than wait, the caller runs jobs too. */
void thread_pool_wait(struct thread_pool *pool, struct job *job);
/* Drops the jobs that have not begun, and waits for the others. */
void thread_pool_clear(struct thread_pool *pool);
