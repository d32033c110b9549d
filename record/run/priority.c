#include "record/run/priority.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/prctl.h>

void priority_adjust(struct priority *priority, size_t threads, uint64_t missed)
{
	enum { MANY_THREADS = 1024 };
	if (priority->state == PRIORITY_USUAL && threads >= MANY_THREADS) {
		bool is_raised = sched_getscheduler(0) == SCHED_OTHER &&
				 sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
						    &(struct sched_param){ 1 }) == 0;
		*priority =
			(struct priority){ is_raised ? PRIORITY_RAISED : PRIORITY_FINAL, missed };
	}
	/* If ticks are missed even so, the reads are too slow, and would take a whole CPU. */
	if (missed > priority->missed_before)
		priority_restore(priority);
}

void priority_restore(struct priority *priority)
{
	if (priority->state != PRIORITY_RAISED)
		return;
	priority->state = PRIORITY_FINAL;
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	/* __setscheduler_params() (Linux 6.12) has put the default slack back. */
	prctl(PR_SET_TIMERSLACK, 1);
}
