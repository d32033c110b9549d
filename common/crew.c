#include "common/crew.h"

#include <sched.h>
#include <sys/param.h>

/* Called with the lock held. */
static void run_first(struct crew *crew, size_t seat)
{
	struct job *job = crew->queue;
	crew->queue = job->next;
	job->state = JOB_RUNNING;
	pthread_mutex_unlock(&crew->lock);
	job->run(job, seat);
	pthread_mutex_lock(&crew->lock);
	job->state = JOB_IDLE;
	pthread_cond_signal(&crew->has_finished);
}

static void *serve(void *argument)
{
	struct crew *crew = argument;
	pthread_mutex_lock(&crew->lock);
	for (size_t seat = ++crew->seats_taken; crew->state == CREW_WORKING;) {
		if (crew->queue)
			run_first(crew, seat);
		else
			pthread_cond_wait(&crew->has_work, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

size_t crew_start(struct crew *crew, size_t most)
{
	if (crew->state != CREW_NEW)
		return crew->thread_count;
	*crew = (struct crew){ .lock = PTHREAD_MUTEX_INITIALIZER,
			       .has_work = PTHREAD_COND_INITIALIZER,
			       .has_finished = PTHREAD_COND_INITIALIZER,
			       .state = CREW_WORKING };
	/* Left to itself, the scheduler often wakes a thread on the CPU of its busy waker. */
	cpu_set_t others;
	pthread_attr_t attr;
	if (sched_getaffinity(0, sizeof(others), &others) != 0 || pthread_attr_init(&attr) != 0)
		return 0;
	CPU_CLR((size_t)sched_getcpu(), &others);
	pthread_attr_setaffinity_np(&attr, sizeof(others), &others);
	most = MIN(MIN(most, CREW_MOST_THREADS), (size_t)CPU_COUNT(&others));
	while (crew->thread_count < most &&
	       pthread_create(&crew->threads[crew->thread_count], &attr, serve, crew) == 0)
		crew->thread_count++;
	pthread_attr_destroy(&attr);
	return crew->thread_count;
}

void crew_submit(struct crew *crew, struct job *job)
{
	pthread_mutex_lock(&crew->lock);
	struct job **end = &crew->queue;
	while (*end)
		end = &(*end)->next;
	*end = job;
	job->next = NULL;
	job->state = JOB_QUEUED;
	pthread_mutex_unlock(&crew->lock);
	pthread_cond_signal(&crew->has_work);
}

void crew_finish(struct crew *crew, struct job *job)
{
	if (crew->state != CREW_WORKING)
		return;
	pthread_mutex_lock(&crew->lock);
	while (job->state != JOB_IDLE) {
		if (crew->queue)
			run_first(crew, 0);
		else
			pthread_cond_wait(&crew->has_finished, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
}

void crew_clear(struct crew *crew)
{
	if (crew->state != CREW_WORKING)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->state = CREW_LEAVING;
	pthread_mutex_unlock(&crew->lock);
	pthread_cond_broadcast(&crew->has_work);
	for (size_t i = 0; i < crew->thread_count; i++)
		pthread_join(crew->threads[i], NULL);
}
