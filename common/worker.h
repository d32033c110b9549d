/* One job at a time on another core. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct worker {
	pthread_t thread;
	bool is_running;
};

/* False if no thread is to be had. The job is only ever a head start, so that is no error. */
static inline bool worker_start(struct worker *worker, void *(*job)(void *), void *argument)
{
	worker->is_running = pthread_create(&worker->thread, NULL, job, argument) == 0;
	return worker->is_running;
}

static inline void worker_join(struct worker *worker)
{
	if (worker->is_running)
		pthread_join(worker->thread, NULL);
	worker->is_running = false;
}
