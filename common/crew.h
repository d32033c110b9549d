/* Threads that give jobs a head start on the other cores. One thread submits and finishes them. */
#pragma once

#include <pthread.h>
#include <stddef.h>

enum { CREW_MOST_THREADS = 3 };

/* The first member of a struct that holds the job's inputs and results. */
struct job {
	/* No two jobs that run at once have the same @seat, which is at most CREW_MOST_THREADS. */
	void (*run)(struct job *job, size_t seat);
	enum { JOB_IDLE, JOB_QUEUED, JOB_RUNNING } state;
	struct job *next;
};

/* All zeros is a crew that has not started. It must not move once it has. */
struct crew {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_finished;
	pthread_t threads[CREW_MOST_THREADS];
	size_t thread_count, seats_taken;
	struct job *queue;
	enum { CREW_NEW, CREW_WORKING, CREW_LEAVING } state;
};

/* Starts up to @most threads the first time. Returns how many there are: none on a single CPU. */
size_t crew_start(struct crew *crew, size_t most);
void crew_submit(struct crew *crew, struct job *job);
/* Returns once @job has run, if it was submitted. Rather than wait, the caller runs jobs too. */
void crew_finish(struct crew *crew, struct job *job);
/* Drops the jobs that have not begun, and waits for the others. */
void crew_clear(struct crew *crew);
