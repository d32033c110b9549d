#include "common/thread_pool.h"

#include <assert.h>
#include <sched.h>
#include <sys/param.h>

/* Called with the lock held. */
static void run_first(struct thread_pool *pool, size_t worker)
{
	struct job *job = pool->queue;
	pool->queue = job->next;
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	job->run(job, worker);
	pthread_mutex_lock(&pool->lock);
	job->state = JOB_IDLE;
	pthread_cond_signal(&pool->has_finished);
}

static void *serve(void *argument)
{
	struct thread_pool *pool = argument;
	pthread_mutex_lock(&pool->lock);
	size_t worker = ++pool->workers_started;
	while (pool->state == THREADS_RUNNING) {
		if (pool->queue)
			run_first(pool, worker);
		else
			pthread_cond_wait(&pool->has_work, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

size_t thread_pool_start(struct thread_pool *pool, size_t most)
{
	if (pool->state != THREADS_NEW)
		return pool->thread_count;
	*pool = (struct thread_pool){ .lock = PTHREAD_MUTEX_INITIALIZER,
				      .has_work = PTHREAD_COND_INITIALIZER,
				      .has_finished = PTHREAD_COND_INITIALIZER,
				      .state = THREADS_RUNNING };
	/* Left to itself, the scheduler often wakes a thread on the CPU of its busy waker. */
	cpu_set_t others;
	pthread_attr_t attr;
	if (sched_getaffinity(0, sizeof(others), &others) != 0 || pthread_attr_init(&attr) != 0)
		return 0;
	CPU_CLR((size_t)sched_getcpu(), &others);
	pthread_attr_setaffinity_np(&attr, sizeof(others), &others);
	most = MIN(MIN(most, THREAD_POOL_MOST), (size_t)CPU_COUNT(&others));
	while (pool->thread_count < most &&
	       pthread_create(&pool->threads[pool->thread_count], &attr, serve, pool) == 0)
		pool->thread_count++;
	pthread_attr_destroy(&attr);
	return pool->thread_count;
}

void thread_pool_submit(struct thread_pool *pool, struct job *job)
{
	assert(pool->state == THREADS_RUNNING);
	pthread_mutex_lock(&pool->lock);
	assert(job->state == JOB_IDLE);
	struct job **end = &pool->queue;
	while (*end)
		end = &(*end)->next;
	*end = job;
	job->next = NULL;
	job->state = JOB_QUEUED;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->has_work);
}

void thread_pool_withdraw(struct thread_pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	struct job **link = &pool->queue;
	while (*link && *link != job)
		link = &(*link)->next;
	if (*link) {
		*link = job->next;
		job->state = JOB_IDLE;
	}
	pthread_mutex_unlock(&pool->lock);
}

void thread_pool_wait(struct thread_pool *pool, struct job *job)
{
	if (pool->state != THREADS_RUNNING)
		return;
	pthread_mutex_lock(&pool->lock);
	while (job->state != JOB_IDLE) {
		if (pool->queue)
			run_first(pool, 0);
		else
			pthread_cond_wait(&pool->has_finished, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}

void thread_pool_clear(struct thread_pool *pool)
{
	if (pool->state != THREADS_RUNNING)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->state = THREADS_STOPPING;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->has_work);
	for (size_t i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
}
