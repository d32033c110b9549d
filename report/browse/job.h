/*
 * Works something out in a child process. A question about a week can take minutes, and no key may
 * wait for it; a process can be stopped at any point, and takes its memory with it.
 */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"
#include "common/error.h"

/* Runs in the child. */
typedef struct error *job_fn(const void *context, struct buffer *answer);

/* All zeros is an idle one. */
struct job {
	pid_t pid;
	int fd; /* To wait on, while it runs. */
	struct buffer received;
	uint64_t start_ns;
	uint64_t rested_ns; /* From then on it may be repeated, without taking much of a CPU. */
};

/* Stops any that runs. */
MUST_CHECK struct error *job_start(struct job *job, job_fn *work, const void *context);
/*
 * Reads what has come. True if the job has ended: then *error is its own, or else *answer is
 * borrowed until the next start.
 */
bool job_receive(struct job *job, struct cursor *answer, struct error **error);
void job_stop(struct job *job);
void job_clear(struct job *job);

static inline bool job_is_running(const struct job *job)
{
	return job->pid > 0;
}

/* For answers. A text that is taken is borrowed from the answer. */
void answer_put_text(struct buffer *answer, const char *text);
const char *answer_take_text(struct cursor *answer);
void answer_put_number(struct buffer *answer, double number);
double answer_take_number(struct cursor *answer);
